import { beforeAll, describe, expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

/** A codelet for each scenario, so that their parameters stay apart. */
const codelet = (label) => `
// #pragma homp ${label} codelet
function ${label}(m: Int32Array, total: Int32Array): void {
  for (let i = 0; i < m.length; i++) total[i] += m[i];
}`;

function decisionsIn(app, source, ...flags) {
  const explanation = app.explain(...flags);
  const lineOf = (mark) => source.split("\n").findIndex((line) => line.endsWith(`// ${mark}`)) + 1;
  const write = (mark) => {
    expect(lineOf(mark)).toBeGreaterThan(0);
    return explanation.accesses.find(({ line, parameter }) => line === lineOf(mark) && parameter === "m");
  };
  return { explanation, lineOf, write };
}

describe("the paper's figure 3", () => {
  const source = `${codelet("sum")}
const [pickP, pickQ, pickR, rareStep] = process.argv.slice(2).map(Number);
const make = (length: number) => new Int32Array(length);
const m = make(256);
const spare = make(256);
const log = make(100);
const neverWritten = make(100);
const total = make(256);
const pool = [m, spare];
const [p, q, r] = [pool[pickP], pool[pickQ], pool[pickR]];
for (let step = 0; step < 100; step++) {
  if (step % 25 === 7) {
    m[200] = step; // sure, rare
  }
  if (step === rareStep) {
    p[201] = 500; // unsure, never ran
    neverWritten[0] = 1; // other, never ran
  }
  if (step % 10 !== 0) {
    for (let i = 0; i < 128; i++) {
      m[i] = step + i; // sure, frequent
    } // end of loop
  } else {
    r[202] = -step; // unsure, seen
  }
  q[203] = step * 2; // unsure, seen elsewhere
  log[step] = step; // other
  // #pragma homp sum callsite
  sum(m, total);
}
console.log(total.join(), log.join());`;
  const app = new Workspace(source);
  let profiled, unprofiled;
  beforeAll(() => {
    app.profile(["1", "1", "0", "-1"]);
    profiled = decisionsIn(app, source, "--profile", "homp.profile.json");
    unprofiled = decisionsIn(app, source);
  });

  test.each([
    ["sure, frequent", 1, 1, "ASAP", false],
    ["unsure, seen", 3, 1, "ASAP", true],
    ["unsure, seen elsewhere", 3, 2, "LATE", true],
    ["unsure, never ran", 3, 3, "LATE", true],
  ])("step 1: %s is (%i, %i), so %s", (mark, known, dynamic, action, checked) => {
    expect(profiled.write(mark)).toMatchObject({ static: known, dynamic, action, checked, step: 1 });
  });

  test("step 1: a sure write is (1, 3) and ASAP with no profile, and an unsure one LATE", () => {
    expect(unprofiled.write("sure, rare")).toMatchObject({ static: 1, dynamic: 3, action: "ASAP" });
    expect(unprofiled.write("unsure, seen")).toMatchObject({ static: 3, dynamic: 3, action: "LATE" });
  });

  test("step 1: a write that can't reach the parameter gets nothing, whether it ran or not", () => {
    expect(profiled.write("other")).toBeUndefined();
    expect(profiled.write("other, never ran")).toBeUndefined();
  });

  test("step 2: the upload leaves its loop", () => {
    expect(profiled.write("sure, frequent").uploads).toEqual([
      { file: "app.ts", line: profiled.lineOf("end of loop") },
    ]);
  });

  test("step 3: an upload that another nearly always follows is delayed", () => {
    expect(profiled.write("sure, rare")).toMatchObject({ static: 1, dynamic: 1, action: "LATE", step: 3 });
  });

  test("a run that contradicts the profile is still right", () => {
    app.build("--profile", "homp.profile.json");
    for (const args of ["1 1 0 -1", "0 0 1 40"]) {
      expect(app.check("webgpu", { args: args.split(" ") }).calls).toMatchObject({ webgpu: 100, js: 0 });
    }
  });

  test("explain prints each decision under its line", () => {
    const { stdout } = app.homp("explain", "app.ts", "--profile", "homp.profile.json");
    expect(stdout).toMatch(/r\[202\] = -step;.*\n.*write to sum's m \(static 3, dynamic 1\): ASAP with a check/);
    expect(stdout).toMatch(/total\[i\] \+= m\[i\];\n.*parallel loop/);
  });
});

describe("steps 2 and 3, and downloads", () => {
  const source = `${["twice", "often", "sometimes", "helped", "seldom", "either", "shared", "fetched"].map(codelet).join("")}
const total = new Int32Array(64);
{
  const m = new Int32Array(64);
  for (let step = 0; step < 20; step++) {
    m[0] = step; // redundant
    if (step % 2) total[1]++;
    m[1] = step; // last
    // #pragma homp callsite
    twice(m, total);
  }
  m[2] = 1; // after the last call
}
{
  const [m, n] = [new Int32Array(64), new Int32Array(64)];
  for (let step = 0; step < 20; step++) {
    m[0] = step; // 90% followed
    if (step % 10 !== 0) m[1] = step;
    n[0] = step; // 75% followed
    if (step % 4 !== 0) n[1] = step;
    // #pragma homp callsite
    often(m, total);
    // #pragma homp callsite
    sometimes(n, total);
  }
}
function setRow(grid: Int32Array, row: number, value: number): void {
  for (let j = 0; j < 8; j++) grid[row * 8 + j] = value; // in a helper
}
{
  const m = new Int32Array(64);
  for (let step = 0; step < 5; step++) {
    for (let row = 0; row < 8; row++) setRow(m, row, step); // the helper's loop
    // #pragma homp callsite
    helped(m, total);
  }
}
{
  const m = new Int32Array(64);
  for (let step = 0; step < 100; step++) {
    m[step % 64] = step; // followed by itself
    // #pragma homp callsite
    if (step % 50 === 49) seldom(m, total);
  }
}
{
  let [front, back] = [new Int32Array(64), new Int32Array(64)];
  for (let step = 0; step < 10; step++) {
    front[step] = step; // swapped
    // #pragma homp callsite
    either(front, total);
    [front, back] = [back, front];
  }
}
function bump(values: Int32Array): void {
  for (let i = 0; i < values.length; i++) values[i]++; // in a shared helper
}
{
  const [m, other] = [new Int32Array(64), new Int32Array(64)];
  for (let step = 0; step < 4; step++) {
    if (step === 0) bump(m); // the helper's call
    // #pragma homp callsite
    shared(m, total);
    m[0] = step; // before the helper writes another
    bump(other);
    // #pragma homp callsite
    shared(m, total);
  }
}
{
  const [m, result] = [new Int32Array(64).fill(1), new Int32Array(64)];
  let seen = 0;
  for (let step = 0; step < 10; step++) {
    // #pragma homp callsite
    fetched(m, result); // launch
    for (let i = 8; i < 40; i++) seen += result[i]; // dense read
    seen += result[(step * 7) % 64]; // scattered read
  }
  console.log(seen);
}
console.log(total.join());`;
  const app = new Workspace(source);
  let placed;
  beforeAll(() => {
    app.profile();
    placed = decisionsIn(app, source, "--profile", "homp.profile.json");
  });

  test("an upload goes if a sure one follows on every path, or no call does", () => {
    expect(placed.write("redundant")).toMatchObject({ action: "none", step: 2 });
    expect(placed.write("last")).toMatchObject({ action: "ASAP" });
    expect(placed.write("after the last call")).toMatchObject({ action: "none", reason: "no call follows it" });
  });

  test("the threshold is 80%, or the user's", () => {
    expect(placed.write("90% followed")).toMatchObject({ action: "LATE", step: 3 });
    expect(placed.write("75% followed")).toMatchObject({ action: "ASAP" });
    const strict = decisionsIn(app, source, "--profile", "homp.profile.json", "--threshold", "70%");
    expect(strict.write("75% followed")).toMatchObject({ action: "LATE", step: 3 });
  });

  test("an upload leaves a helper for the end of its caller's loop", () => {
    const uploads = [{ file: "app.ts", line: placed.lineOf("the helper's loop") }];
    expect(placed.write("in a helper")).toMatchObject({ static: 1, action: "ASAP", uploads });
  });

  test("a helper's upload stands at the calls that pass the parameter, and doesn't count at the others", () => {
    const uploads = [{ file: "app.ts", line: placed.lineOf("the helper's call") }];
    expect(placed.write("in a shared helper")).toMatchObject({ static: 3, dynamic: 1, action: "ASAP", uploads });
    expect(placed.write("before the helper writes another")).toMatchObject({ action: "ASAP" });
  });

  test("a write that repeats many times between calls is delayed", () => {
    expect(placed.write("followed by itself")).toMatchObject({ action: "LATE", step: 3 });
  });

  test("a parameter that differs from call to call is checked", () => {
    expect(placed.write("swapped")).toMatchObject({ static: 3, dynamic: 1, action: "ASAP", checked: true });
  });

  test("only a dense read starts its download early, and only of its range", () => {
    const read = (mark) => placed.explanation.reads.find(({ line }) => line === placed.lineOf(mark));
    expect(read("dense read").startsAfter).toEqual({ file: "app.ts", line: placed.lineOf("launch") });
    expect(read("scattered read").startsAfter).toBeUndefined();
    app.build("--profile", "homp.profile.json");
    expect(app.read("out/app.js")).toMatch(/prefetch\(\S+, 8, 40\)/);
    expect(app.check("webgpu").calls).toMatchObject({ webgpu: 95, js: 0 });
  });
});

describe("bytes moved", () => {
  const MATRIX = 4 * 256 * 256;
  const app = new Workspace(`
// #pragma homp mv codelet
function matvec(n: number, a: Float32Array, x: Float32Array, y: Float32Array): void {
  for (let i = 0; i < n; i++) {
    let sum = 0;
    for (let j = 0; j < n; j++) sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}
const n = 256;
const period = Number(process.argv[2]);
const matrix = Float32Array.from({ length: n * n }, (_, k) => 1 + (k % 7));
const x = new Float32Array(n).fill(1);
const y = new Float32Array(n);
for (let step = 0; step < 50; step++) {
  if (step % period === period - 1) {
    for (let k = 0; k < n * n; k++) matrix[k] = 1 + ((k + step) % 5);
    if (step % 50 !== 9) for (let k = 0; k < n * n; k++) matrix[k] += 1;
  }
  // #pragma homp mv callsite
  matvec(n, matrix, x, y);
  let total = 0;
  for (let i = 0; i < n; i++) total += y[i];
  for (let i = 0; i < n; i++) x[i] = y[i] / total;
}
console.log([...x].map((value) => value.toExponential()).join(" "));`);
  beforeAll(() => {
    app.profile(["2"]);
    app.build("--profile", "homp.profile.json");
  });

  test.each([
    ["auto", 1000, 1],
    ["auto", 10, 6],
    ["late", 10, 6],
    ["asap", 10, 10],
    ["naive", 10, 50],
  ])("--transfers %s with an update every %i steps sends the matrix %i times", (policy, period, uploads) => {
    const stats = app.check("webgpu", { args: [`${period}`], tolerance: 1e-4, env: { HOMP_TRANSFERS: policy } });
    expect(stats.calls.webgpu).toBe(50);
    expect(stats.arrays["mv.a"].uploadedBytes).toBe(uploads * MATRIX);
    expect(stats.downloadedBytes).toBe(50 * 4 * 256);
  });
});

test("filling a new array doesn't send the array of the call before", () => {
  const app = new Workspace(`${codelet("sum")}
    const total = new Int32Array(4096);
    function add(m: Int32Array): number {
      // #pragma homp callsite
      sum(m, total);
      return m.reverse()[1];
    }
    for (let k = 1; k <= 4; k++) console.log(add(new Int32Array(4096).fill(k)));`);
  const stats = app.build().check("webgpu", { env: { HOMP_TRANSFERS: "asap" } });
  expect(stats).toMatchObject({ calls: { webgpu: 4 }, uploadedBytes: 4 * 4 * 4096 });
});
