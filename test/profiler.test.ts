import fs from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const source = `
// #pragma homp codelet
function scale(a: Float32Array, factor: number): void {
  for (let i = 0; i < a.length; i++) a[i] *= factor;
}
const rounds = Number(process.argv[2]);
const data = new Float32Array(100).fill(0); // data
const pool = [data, data.subarray(10)]; // pool
const mixed = { data, size: 100 }; // mixed
let sum = 0;
for (let round = 0; round < rounds; round++) { // rounds
  const scratch = new Float32Array(8 + (round % 2)); // scratch
  // #pragma homp callsite
  scale(scratch, 1);
  for (let i = 5; i < 20; i++) pool[1][i] = round; // write
  if (round % 4 === 0) sum += mixed.data[3]; // branch
  switch (round % 3) {
    case 0: sum++; // falls through
    case 1: continue; // joined
  }
  try { // attempt
    if (round % 2) throw new Error("odd");
  } catch {
    sum--;
  }
}
for (const factor of [2, 0.5]) {
  // #pragma homp callsite
  scale(data, factor); // site
}
console.log(sum, data[15]);
process.exitCode = 7;`;

const app = new Workspace(source);
const lineOf = (mark) => source.split("\n").findIndex((line) => line.endsWith(`// ${mark}`)) + 1;
const entriesAt = (section, mark) => Object.entries(section).filter(([, { line }]) => line === lineOf(mark));
const at = (section, mark) => entriesAt(section, mark)[0][1];
const record = (out, rounds, ...flags) =>
  app.homp("profile", "app.ts", "--out", out, "--target", "cpu", ...flags, "--", `${rounds}`);
let run, profile;
beforeAll(() => {
  run = record("p.json", 120);
  profile = JSON.parse(app.read("p.json"));
});

test("the program keeps its output and exit code, and the file has a version and no absolute path", () => {
  expect(run).toMatchObject({ status: 7, stdout: "20 119\n" });
  expect(profile).toMatchObject({ format: "homp-profile", version: 1, runs: 1 });
  expect(app.read("p.json")).not.toContain(app.folder);
});

test("memory sets have a creation point, a content type, a free point and blocks", () => {
  const blocks = [{ count: 1, size: { min: 400, max: 400 } }];
  expect(at(profile.sets, "data")).toMatchObject({ content: "value", freedAt: "end", blocks });
  expect(at(profile.sets, "pool").content).toBe("address");
  expect(at(profile.sets, "mixed").content).toBe("both");
  const scratch = at(profile.sets, "scratch");
  expect(scratch.blocks.reduce((sum, { count }) => sum + count, 0)).toBe(120);
  expect(scratch.blocks.at(-1).size).toEqual({ min: 32, max: 36 });
  expect(scratch.freedAt).toMatch(/^app\.ts#/);
});

test("a reference has its set, block, least and greatest offset and mode, through views too", () => {
  const [[data]] = entriesAt(profile.sets, "data");
  const write = entriesAt(profile.references, "write").find(([, { mode }]) => mode === "W")[1];
  expect(write.ranges).toEqual([{ set: data, block: 0, count: 120 * 15, offset: { min: 60, max: 116 } }]);
  expect(at(profile.references, "branch")).toMatchObject({
    mode: "R",
    ranges: [{ count: 30, offset: { min: 12, max: 12 } }],
  });
});

test("every choice has its count, though only some edges have counters", () => {
  expect(at(profile.choices, "rounds").counts).toEqual({ true: 120, false: 1 });
  expect(at(profile.choices, "branch").counts).toEqual({ true: 30, false: 90 });
  expect(at(profile.choices, "falls through").counts).toEqual({ taken: 40 });
  expect(at(profile.choices, "joined").counts).toEqual({ taken: 40 });
  expect(at(profile.choices, "attempt").counts).toEqual({ tried: 40, caught: 0 });
});

test("a site has sizes, times and the working set, which a freed set has left", () => {
  const site = at(profile.sites, "site");
  expect(site).toMatchObject({ times: { cpu: { calls: 2 } }, scalars: { factor: { min: 0.5, max: 2 } } });
  expect(site.times.cpu.totalMs).toBeGreaterThan(0);
  expect(site.arrays).toMatchObject([{ input: "a", size: { min: 400, max: 400 } }]);
  expect(site.workingSet).toContain(entriesAt(profile.sets, "data")[0][0]);
  expect(site.workingSet).not.toContain(entriesAt(profile.sets, "scratch")[0][0]);
});

test("a run a hundred times longer has the same entries, and --merge adds the two up", () => {
  app.write({ "merged.json": app.read("p.json") });
  record("merged.json", 12_000, "--merge");
  const merged = JSON.parse(app.read("merged.json"));
  expect(merged.runs).toBe(2);
  expect(at(merged.choices, "branch").counts).toEqual({ true: 3030, false: 9090 });
  const shape = (text) => text.replace(/[\d.e-]+(?=[,}])/g, "0");
  expect(shape(app.read("merged.json"))).toBe(shape(app.read("p.json")));
});

test("--merge keeps another program's entries for as long as their code exists", () => {
  const shared = `
    // #pragma homp codelet
    function inc(a: Int32Array): void { for (let i = 0; i < a.length; i++) a[i]++; }
    export function step(a: Int32Array): void {
      // #pragma homp callsite
      inc(a);
    }
    export const clear = (a: Int32Array) => a.fill(0);`;
  const program = (more) => `import { clear, step } from "./shared.ts"; const a = new Int32Array(8); step(a); ${more}`;
  const both = new Workspace({ "train.ts": program("clear(a);"), "infer.ts": program("a[0]++;"), "shared.ts": shared });
  const keys = () => both.read("homp.profile.json").match(/^ {4}"[^"]*"/gm);
  both.profile();
  const trained = keys();
  expect(both.homp("profile", "infer.ts", "--merge").stderr).toBe("homp: wrote homp.profile.json (2 runs).\n");
  expect(keys()).toEqual(expect.arrayContaining(trained));
  const warningOf = (entry) => both.homp("explain", entry, "--profile", "homp.profile.json").stderr;
  expect([warningOf("train.ts"), warningOf("infer.ts")]).toEqual(["", ""]);
  fs.writeFileSync(both.path("third.ts"), "console.log(1);");
  expect(warningOf("third.ts")).toContain("is of another program");
  fs.rmSync(both.path("train.ts"));
  expect(warningOf("infer.ts")).toMatch(/stale entr.*\(train\.ts/);
});

test("unrelated edits lose nothing, and changed code is dropped with a warning", () => {
  const edited = new Workspace(
    `// New.\nfunction other() { return [1, 2][0]; }\n${source.replaceAll("  ", "\t")}\nother();`,
  );
  edited.write({ "p.json": app.read("p.json") });
  const statuses = () => {
    const { stdout, stderr } = edited.homp("explain", "app.ts", "--profile", "p.json", "--json");
    return { stderr, dynamic: JSON.parse(stdout).accesses.map(({ dynamic }) => dynamic) };
  };
  expect(statuses()).toEqual({ stderr: "", dynamic: [1, 1] });
  edited.write({ "app.ts": source.replace("[i] = round", "[i + 1] = round") });
  expect(statuses()).toEqual({
    stderr: expect.stringMatching(/p\.json has 2 stale entries.*app\.ts/),
    dynamic: [1, 3],
  });
});

test.each([
  ["cut short", (text) => text.slice(0, 200), /bad\.json is damaged: it is not valid JSON.*homp profile/],
  ["of another kind", () => "{}", /bad\.json is not a homp profile/],
  ["of a later version", (text) => text.replace('"version": 1', '"version": 9'), /version 9.*Update homp/],
  [
    "with a wrong field",
    (text) => text.replace('"true":120', '"true":"many"'),
    /damaged at choices\..*counts\.true: expected number/,
  ],
])("a file %s is refused, and left as it is", (_, damage, message) => {
  const damaged = damage(app.read("p.json"));
  app.write({ "bad.json": damaged });
  expect(record("bad.json", 1, "--merge")).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
  expect(app.read("bad.json")).toBe(damaged);
});
