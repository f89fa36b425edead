import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { root } from "../../support/homp.ts";
import { Batch, BUILDS } from "./batch.ts";
import { generatePrograms } from "./generate-program.ts";

function batchOf(firstSeed: number, count: number, withProfiles: boolean) {
  const made = new Batch(root, generatePrograms(Array.from({ length: count }, (_, offset) => firstSeed + offset)));
  beforeAll(() => made.build({ withProfiles }));
  afterAll(() => made.remove());
  return made;
}

const batch = batchOf(0, 200, false);
// Profiles take three more builds, so fewer programs get them.
const profiled = batchOf(200, 50, true);

async function expectPlainResults(programs: Batch, folder: string, target: string) {
  const { mismatches, deviceCalls, originalCalls } = await programs.run(folder, target);
  expect(mismatches).toEqual([]);
  expect(deviceCalls).toBeGreaterThan(5 * (await programs.expected()).size);
  expect(originalCalls).toBeLessThan(deviceCalls / 10);
}

test("the programs run to their end", async () => {
  const outputs = [...(await batch.expected()).values()];
  expect(outputs).toHaveLength(200);
  expect(outputs.filter((output) => output.includes("threw"))).toEqual([]);
});

test.each(["cpu", "webgpu"])("they match the plain run on %s", (target) => expectPlainResults(batch, "none", target));

test("they match it with a process each", async () => expect(await profiled.runApart("none", "cpu", 15)).toEqual([]));

test("they match it while they are profiled", async () => expect(await profiled.mismatchesWhileProfiled()).toEqual([]));

test.each(BUILDS)("they match the plain run with profile '%s'", (build) => expectPlainResults(profiled, build, "cpu"));

/** For each kind of barrier, a stand-in that only passes values through. `real` is the runtime. */
const DISABLED = {
  read: "read: (value) => value",
  write: "write: (value) => value",
  element: "at: (mode, value, index) => index",
  loop: "walk: () => {}, walkRows: () => {}",
  watchedLoop: "watch: () => ({ idle: true, at: (index) => index, walk() {} })",
  rangedMethod: "ranged: (value) => value",
  cell: "cell: (o, key) => ({ get value() { return o[key]; }, set value(value) { o[key] = value; } })",
  copy: "copying: (value) => value",
  reachable: "touchOrigins: () => {}",
  expose: "expose: (value) => value",
  exposeReachable: "exposeWithin: (value) => value",
  exposeLater: "exposeLater: (value) => value",
  settle: "settle: () => {}",
};

describe("the fuzzer has teeth", () => {
  beforeAll(async () => {
    // A package next to the copied build takes the place of the real one.
    fs.cpSync(path.join(batch.folder, "none"), path.join(batch.folder, "weakened"), { recursive: true });
    const folder = path.join(batch.folder, "weakened/node_modules/homp");
    const real = pathToFileURL(path.join(root, "dist/runtime.js")).href;
    const kinds = Object.entries(DISABLED).map(([kind, member]) => `${kind}: { ${member} }`);
    const files = {
      "package.json": '{ "type": "module", "exports": { "./runtime": "./runtime.js", "./*": "./nothing.js" } }',
      "nothing.js": "",
      "runtime.js": `import * as real from ${JSON.stringify(real)};
        const disabled = { ${kinds.join(",\n")} }[process.env.DISABLED_BARRIER];
        export const { ${Object.keys(await import(real)).join(", ")} } = { ...real, ...disabled };`,
    };
    fs.mkdirSync(folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
  });

  test("the stand-in runtime is right while it disables nothing", () => expectPlainResults(batch, "weakened", "cpu"));

  test.each(Object.keys(DISABLED))("some program goes wrong without the barrier: %s", async (kind) => {
    const { mismatches } = await batch.run("weakened", "cpu", { DISABLED_BARRIER: kind });
    expect(mismatches).not.toEqual([]);
  });
});
