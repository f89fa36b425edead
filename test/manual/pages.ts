// Every Markdown file of the project, parsed. docs/contributing.md says how samples are marked.
import fs from "node:fs";
import path from "node:path";
import Slugger from "github-slugger";
import { marked } from "marked";
import { root } from "../support/homp.ts";

function markdownIn(folder: string): string[] {
  return fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = path.posix.join(folder, entry.name);
    if (/^(\.|node_modules$|dist$|scratch$)/.test(entry.name)) return [];
    return entry.isDirectory() ? markdownIn(name) : name.endsWith(".md") ? [name] : [];
  });
}

function parse(name: string) {
  const text = fs.readFileSync(path.join(root, name), "utf8");
  const [slugger, anchors, links, samples] = [new Slugger(), [], [], []];
  let around;
  marked.walkTokens(marked.lexer(text), (token) => {
    if (token.type === "heading") anchors.push(slugger.slug(token.text.replace(/\]\(.*?\)/g, "")));
    else if (token.type === "link" || token.type === "image") links.push(token.href);
    else if (token.type === "html") around = /^<!-- around\n([\s\S]*)-->/.exec(token.text)?.[1];
    else if (token.type === "code") {
      const [language, ...marks] = (token.lang ?? "").split(/\s+/);
      const file = marks.find((mark) => mark.startsWith("file="))?.slice("file=".length);
      const code = around ? around.replace(/^\.\.\.$/m, () => token.text) : token.text;
      if (marks.includes("output")) samples.at(-1).output = code;
      else samples.push({ page: name, title: `${name}, sample ${samples.length + 1}`, language, marks, file, code });
      around = undefined;
    }
  });
  return { name, text, anchors, links, samples };
}

export const pages = markdownIn("").map(parse);
export const samples = pages.flatMap((page) => page.samples);

export function pageNamed(name: string) {
  return pages.find((page) => page.name === name);
}
