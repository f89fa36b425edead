/** One HTML file that needs nothing else. */
import { createHash } from "node:crypto";
import fs from "node:fs";
import { relativePath } from "@homp/transform/source/project";
import type { Run } from "../read-run.ts";
import { arraysSection } from "./arrays.ts";
import { controlFlowSection } from "./control-flow.ts";
import { type Content, Html, html, note } from "./html.ts";
import { kernelsSection } from "./kernels.ts";
import { lineNotes } from "./line-notes.ts";
import { Links } from "./links.ts";
import { sourceSection } from "./source.ts";
import type { Subject } from "./subject.ts";
import { summary } from "./summary.ts";
import { timelineSection } from "./timeline.ts";
import { explainWaste, type Finding, wasteSection } from "./waste.ts";

type Section = readonly [id: string, title: string, content: Content];

export function writePage(subject: Subject): string {
  const { program, run, command } = subject;
  const links = new Links(program.project);
  const findings = run ? explainWaste(run, subject, links) : [];
  const overview = run ? summary(run, links) : note("There was no run, so this is only what the build knows.");
  const measured = run ? sectionsOfRun(run, findings, links) : [];
  const [flow, kernels] = [controlFlowSection(subject, links), kernelsSection(subject, links)];
  const sections: Section[] = [
    ...measured,
    ["source", "Source", sourceSection(program.project, lineNotes(subject, findings), links)],
    ["control-flow", "Control flow", flow],
    ["kernels", "Kernels", kernels],
  ];
  const name = relativePath(program.project, program.project.entry.fileName);
  const script = builtFile("report-script.js");
  // Should anything ever slip past the escaping, it can neither run nor load.
  const policy = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${createHash("sha256").update(script.markup).digest("base64")}'`;
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${name}: homp report</title>
<style>${builtFile("report-style.css")}</style>
</head>
<body>
<nav><a href="#top"><b>homp report</b></a>${sections.map(([id, title]) => html`<a href="#${id}">${title}</a>`)}<button id="theme" aria-label="Switch between light and dark">◐</button></nav>
<main>
<header><h1>${name}</h1><p class="faint"><code>${command.map(quoted).join(" ")}</code></p>${overview}</header>
${sections.map(([id, title, content]) => html`<section id="${id}"><h2>${title}</h2>${content}</section>\n`)}
</main>
<script type="module">${script}</script>
</body>
</html>
`.markup;
}

function sectionsOfRun(run: Run, findings: readonly Finding[], links: Links): Section[] {
  return [
    ["timeline", "Timeline", timelineSection(run, links)],
    ["wasted", "Wasted transfers", wasteSection(findings, links)],
    ["arrays", "Bytes per array", arraysSection(run, links)],
  ];
}

/** The build puts the page's script and style beside this code. */
function builtFile(name: string): Html {
  return new Html(fs.readFileSync(new URL(name, import.meta.url), "utf8").replace(/^.*# sourceMappingURL=.*\n/m, ""));
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
