// Runs the manual's samples.
import { spawnSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { cli, Workspace } from "../support/homp.ts";
import { pages, samples } from "./pages.ts";

const filesOf = (own, folder = "") =>
  Object.fromEntries(own.filter(({ file }) => file).map(({ file, code }) => [path.join(folder, file), `${code}\n`]));

/** Labels are shared by a whole project, so each sample's get a number of their own. */
function withOwnLabels(code: string, number: number) {
  const labels = code.matchAll(
    /#pragma homp (\w+) (?:codelet|region)|#pragma homp codelet[\s\S]*?(?:function|const) (\w+)/g,
  );
  return [...labels].reduce(
    (text, [, label, name]) => text.replace(new RegExp(`\\b${label ?? name}\\b`, "g"), `$&${number}`),
    code,
  );
}

// They share a build, which takes longer than all of them do to run.
test("every sample with a directive builds, and gives the original's results on a device", () => {
  const annotated = samples.filter(
    ({ language, file, code }) => /^[jt]s$/.test(language) && !file && code.includes("#pragma homp"),
  );
  const modules = annotated.map(({ page, language, code }, at) => [
    `${page}/sample-${at}.${language}`,
    `${withOwnLabels(code, at)}\nexport {};`,
  ]);
  const program = new Workspace({
    "all.ts": modules.map(([name]) => `import "./${name}";\n`).join(""),
    ...Object.assign({}, ...pages.map((page) => filesOf(page.samples, page.name))),
    ...Object.fromEntries(modules),
  });
  const { status, stderr } = program.homp("run", "all.ts", "--target", "webgpu", "--verify", "--trace", "trace.json");
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });

  const calls = JSON.parse(program.read("trace.json")).traceEvents.filter(
    ({ cat, args }) => cat === "call" && args.device !== "js",
  );
  const idle = modules.filter(([name]) => !calls.some(({ args }) => args.source.startsWith(`${name}:`)));
  expect(modules.length).toBeGreaterThan(0);
  expect(idle).toEqual([]);
});

const walkthroughs = pages.filter((page) => page.samples.some(({ marks }) => marks.includes("run")));

test.each(walkthroughs)("$name can be followed from top to bottom", (page) => {
  const program = new Workspace({});
  for (const sample of page.samples) {
    program.write(filesOf([sample]));
    if (!sample.marks.includes("run")) continue;
    const { status, stdout, stderr } =
      sample.language === "sh"
        ? inShell(sample.code, program.folder)
        : program.node(["--input-type=module", "--eval", sample.code]);
    expect(status, `${sample.title}\n${stdout}${stderr}`).toBe(sample.marks.includes("fails") ? 1 : 0);
    // What homp remarks on depends on the machine.
    const printed = stdout.replace(/^homp: .*\n/gm, "").trim();
    if (sample.output !== undefined) expect(printed, sample.title).toMatch(patternOf(sample.output));
  }
});

function inShell(commands: string, cwd: string) {
  const script = `exec 2>&1; set -e; npx() { "$@"; }; homp() { "$NODE" "$CLI" "$@"; }\n${commands}`;
  const env = { ...process.env, NODE: process.execPath, CLI: cli, NO_COLOR: "1" };
  return spawnSync("sh", ["-c", script], { cwd, env, encoding: "utf8", timeout: 170_000 });
}

function patternOf(output: string) {
  const pieces = output
    .trim()
    .split(/\s*\.\.\.\s*/)
    .map((piece) => piece.replace(/[^\w\s]/g, "\\$&"));
  return new RegExp(`^${pieces.join("[\\s\\S]*")}$`);
}
