// What the manual names must exist, and what the product has must be in the manual.
import fs from "node:fs";
import path from "node:path";
import { COMMANDS } from "@homp/cli/command-table";
import { SETTING_VARIABLES } from "@homp/runtime/settings";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { CHART, drawChart } from "../../scripts/chart.js";
import { root } from "../support/homp.ts";
import { pageNamed, pages, samples } from "./pages.ts";

const manifest = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));

test.each(pages)("the links of $name lead somewhere", ({ name, links }) => {
  const broken = links.filter((link) => {
    if (/^[a-z]+:/.test(link)) return false;
    const [file, anchor] = link.split("#");
    const target = file ? path.posix.join(path.posix.dirname(name), decodeURIComponent(file)) : name;
    return !fs.existsSync(path.join(root, target)) || (anchor && !pageNamed(target)?.anchors.includes(anchor));
  });
  expect(broken).toEqual([]);
});

test.each(pages)("the commands, flags and scripts in $name exist", ({ text }) => {
  const unknown = [];
  for (const [, words] of text.matchAll(/(?:^|`|npx |&& |=\S+ )homp ([a-z].*?)(?=`| -- | #|&&|$)/gm)) {
    const command = COMMANDS.find(({ name }) => `${words} `.startsWith(`${name} `) || name.startsWith(`${words} `));
    const flags = [...words.matchAll(/--([a-z-]+)/g)].map(([, flag]) => flag);
    const known = ["help", ...(command?.flags ?? []).map(({ name }) => name)];
    // A line of prose may start with the name too.
    if (
      command
        ? flags.some((flag) => !known.includes(flag))
        : text.includes(`\`homp ${words}\``) || text.includes(`npx homp ${words}`)
    )
      unknown.push(`homp ${words}`);
  }
  for (const [, script] of text.matchAll(/npm run ([\w:-]+)/g)) if (!(script in manifest.scripts)) unknown.push(script);
  expect(unknown).toEqual([]);
});

test.each(samples.filter(({ language }) => /^([jt]sx?|json)$/.test(language)))(
  "$title parses, and imports only what the package exports",
  ({ language, code }) => {
    transformSync(code, { loader: language });
    const entries = [...code.matchAll(/(?:from |import |require\()"homp(\/[^"]*)?"/g)].map(
      ([, entry = ""]) => `.${entry}`,
    );
    expect(Object.keys(manifest.exports)).toEqual(expect.arrayContaining(entries));
  },
);

test("the README leads to every page", () => {
  const linked = pageNamed("README.md").links.map((link) => link.split("#")[0]);
  expect(pages.map(({ name }) => name).filter((name) => name.startsWith("docs/") && !linked.includes(name))).toEqual(
    [],
  );
});

test("docs/cli.md has every command and setting", () => {
  const names = [...COMMANDS.map(({ name }) => `\`homp ${name}`), ...Object.values(SETTING_VARIABLES)];
  expect(names.filter((name) => !pageNamed("docs/cli.md").text.includes(name))).toEqual([]);
});

test("the chart shows the figures of docs/performance.md", () => {
  expect(fs.readFileSync(CHART, "utf8"), "run `npm run chart`").toBe(drawChart());
});
