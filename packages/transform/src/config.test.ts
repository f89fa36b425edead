import fs from "node:fs";
import { expect, test } from "vitest";
import { root, Workspace } from "../../../test/support/homp.ts";
import { CONFIG_KEYS, loadConfig } from "./config.ts";

const app = new Workspace({ "src/app.ts": "" });
function read(contents: string | Buffer) {
  fs.writeFileSync(app.path("homp.config.json"), contents);
  return loadConfig(app.path("src"));
}

const TYPED =
  '{\r\n // why\r\n "target": ["webgpu", "cpu"], /* or "js", */ "verify": true,\r\n "stats": "a//b,}.json", "threshold": "50%",\r\n}';

test.each([
  ["comments and a last comma", TYPED],
  ["a BOM", `\uFEFF${TYPED}`],
  ["UTF-16", Buffer.from(`\uFEFF${TYPED}`, "utf16le")],
])("a file with %s is read, and its paths start from its folder", (_, contents) => {
  expect(read(contents)).toEqual({
    threshold: 0.5,
    variables: { HOMP_TARGET: "webgpu,cpu", HOMP_VERIFY: "true", HOMP_STATS: app.path("a/b,}.json") },
  });
});

test.each([
  ['{ "deviceMemory": "1G" }', "did you mean `device-memory`?"],
  ['{ "inject-faults": "lost:1" }', "not a key"],
  ['{ "target": "cuda" }', "`target` takes auto, webgpu, cpu"],
  ['{ "threads": null }', "`threads` takes a whole number"],
  ['{ "threshold": 8 }', "takes a probability"],
  ['{ "entries": ["src/**"] }', "with no wildcards"],
  ['{ "version": 2 }', "a later one may read more"],
  ['{\n"target": "cpu"\n"verify": true }', "homp.config.json:3 is not valid JSON"],
  ["[]", "must hold an object"],
])("%j is refused", (contents, message) => {
  expect(() => read(contents)).toThrow(message);
});

test("the shipped schema has the keys that the reader takes", () => {
  const { properties } = JSON.parse(fs.readFileSync(`${root}dist/config.schema.json`, "utf8"));
  expect(Object.keys(properties).sort()).toEqual(CONFIG_KEYS.toSorted());
});
