// Every feature of the codelet language, in whole programs, on both back ends against the plain run.
import fs from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const FOLDER = new URL("fixtures/language/", import.meta.url);
const CALLS = 104;
/** The others need doubles, have no parallel loop, or may need integers past 32 bits. */
const CALLS_ON_GPU = 61;
const CALLS_IN_ORIGINALS = 47;

let program: Workspace;
beforeAll(() => {
  const files = fs.readdirSync(FOLDER).map((name) => [name, fs.readFileSync(new URL(name, FOLDER), "utf8")]);
  const entry = files.map(([name]) => `import "./${name}";`).join("\n");
  program = new Workspace({ "app.ts": entry, ...Object.fromEntries(files) }).build();
});

test.each([
  { target: "cpu", least: CALLS },
  { target: "webgpu", least: CALLS_ON_GPU },
])("the answers on $target are JavaScript's, and only calls that must run the original do", ({ target, least }) => {
  const { calls, fallbacks } = program.check(target, { tolerance: 1e-5 });
  expect(calls[target]).toBeGreaterThanOrEqual(least);
  const files = Object.keys(fallbacks).map((place) => place.split(":")[0]);
  expect(files).toEqual(Array(CALLS_IN_ORIGINALS).fill("originals.ts"));
});

test("--verify finds no difference in any of them", () => {
  expect(program.check("cpu", { env: { HOMP_VERIFY: "1" } }).calls.cpu).toBeGreaterThanOrEqual(CALLS);
});
