import { describe, expect, test } from "vitest";
import { interpretKernel, interpretPlan } from "../../../../../test/support/interpret.ts";
import { lowerKernels } from "../../../../../test/support/lower.ts";
import { verifyPlan } from "../../ir/verify.ts";
import { allExpressions, allStatements } from "../../ir/walk.ts";
import { parallelize } from "../parallelize/parallelize.ts";
import { narrowPlan } from "./narrow-plan.ts";

const kernels = lowerKernels(`
function guardedStencil(w: number, h: number, a: Int16Array, b: Int32Array) {
  for (let y = 0; y < h; y++) for (let x = 0; x < w; x++) {
    const at = y * w + x;
    b[at] = (x > 0 ? a[at - 1] : 0) + (x < w - 1 ? a[at + 1] : 0) + (y > 0 ? a[at - w] : 0) + (y + 1 < h ? a[at + w] : 0);
  }
}
function borderedStencil(w: number, h: number, a: Int16Array, b: Int32Array) {
  for (let y = 0; y < h; y++) for (let x = 0; x < w; x++) {
    const at = y * w + x;
    if (x === 0 || y === 0 || x === w - 1 || y === h - 1) continue;
    b[at] = a[at - 1] + a[at + 1] + a[at - w] + a[at + w];
  }
}
function torus(w: number, h: number, a: Int16Array, b: Int32Array) {
  for (let y = 0; y < h; y++) for (let x = 0; x < w; x++) b[y * w + x] = a[((y + h - 1) % h) * w + ((x + 1) % w)];
}
function boxBlur(w: number, h: number, a: Int16Array, b: Int32Array) {
  for (let y = 0; y < h; y++) for (let x = 0; x < w; x++) {
    let sum = 0, count = 0;
    for (let row = y - 2; row <= y + 2; row++) for (let column = x - 2; column <= x + 2; column++) {
      if (row < 0 || row >= h || column < 0 || column >= w) continue;
      sum += a[row * w + column];
      count++;
    }
    b[y * w + x] = sum / count;
  }
}
function causalFilter(w: number, h: number, a: Int16Array, b: Int32Array) {
  for (let i = 0; i < w * h; i++) {
    let sum = 0;
    for (let j = 0; j <= i; j++) sum += a[i - j];
    b[i] = sum;
  }
}
function insertion(w: number, h: number, a: Int16Array, b: Int32Array) {
  for (let y = 0; y < h; y++) {
    const window = new Int32Array(3);
    let count = 0;
    for (let x = 0; x < 3; x++) {
      let slot = count++;
      for (; slot > 0 && window[slot - 1] > a[y * w + x]; slot--) window[slot] = window[slot - 1];
      window[slot] = a[y * w + x];
    }
    b[y] = window[1];
  }
}

function gather(width: number, rows: Int32Array, table: Int16Array, out: Float32Array) {
  for (let i = 0; i < rows.length; i++) for (let j = 0; j < 2; j++) out[2 * i + j] = table[rows[i] * width + j] + 1;
}
function search(keys: Int32Array, out: Int32Array) {
  for (let i = 0; i < out.length; i++) {
    let low = 0, high = keys.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (keys[middle] < i) low = middle + 1; else high = middle;
    }
    out[i] = low;
  }
}
function random(seed: number, out: Uint32Array) {
  for (let i = 0; i < out.length; i++) {
    let state = (seed + Math.imul(i, 0x9e3779b9)) >>> 0;
    for (let turn = 0; turn < 3; turn++) state = (state * 1664525 + 1013904223) % 2 ** 32;
    out[i] = state;
  }
}
function escape(left: number, step: number, out: Float32Array) {
  for (let i = 0; i < out.length; i++) {
    let z = 0;
    for (let turns = 0; turns < 4 && Math.abs(z) < 1e9; turns++) z = z * z + (left + i * step);
    out[i] = z;
  }
}
function scale(factor: number, a: Int32Array, out: Float32Array) {
  for (let i = 0; i < a.length; i++) out[i] = (a[i] - 16777216) * factor;
}
function multiples(factor: number, out: Int32Array) {
  for (let i = 0; i < out.length; i++) out[i] = (i * factor) % 1021;
}
function count(n: number, out: Int32Array) {
  for (let i = 0; i < n; i++) out[i] = i;
}
function total(a: Int32Array) {
  let sum = 0;
  for (const value of a) sum += value;
  return sum;
}
function dot(a: Float32Array) {
  let sum = 0;
  for (const value of a) sum += value * value;
  return sum;
}
function weigh(bins: Int32Array, where: Uint8Array, weights: Int32Array) {
  for (let i = 0; i < where.length; i++) bins[where[i] & 1] += weights[i];
}
function share(bins: Int32Array, where: Uint8Array, parts: Int32Array) {
  for (let i = 0; i < where.length; i++) bins[where[i] & 1] += 7 % parts[i];
}
function divide(by: number, a: Int32Array, out: Float32Array, bytes: Uint8ClampedArray) {
  for (let i = 0; i < a.length; i++) {
    out[4 * i] = Math.floor(a[i] / by) % 4096;
    out[4 * i + 1] = Math.ceil(a[i] / by) % 4096;
    out[4 * i + 2] = Math.round(a[i] / by) % 4096;
    out[4 * i + 3] = a[i] % by;
    bytes[i] = a[i] / by;
  }
}`);

/** Checks that the narrowed plan computes what the kernel does, and says what the stages that it launched are made of. */
function run(name, ...inputs) {
  const plan = narrowPlan(parallelize(kernels[name]));
  verifyPlan(plan, "narrowed");
  const [expected, actual] = [structuredClone(inputs), structuredClone(inputs)];
  const stages = [];
  const outcome = interpretPlan(plan, actual, { checkFootprints: true, onLaunch: (stage) => stages.push(stage) });
  if (!outcome.bailed) expect([outcome, actual]).toEqual([interpretKernel(kernels[name], expected), expected]);
  const expressions = stages.flatMap((stage) => allExpressions(stage.body));
  return {
    bailed: outcome.bailed,
    usesDoubles: expressions.some((expr) => expr.type === "f64"),
    checksBounds: stages.some((stage) => stage.uniforms.some((uniform) => uniform.name.endsWith("_length"))),
    temporaries: allStatements(plan.driver.body).flatMap((stmt) =>
      stmt.kind === "allocate" ? stmt.array.element : [],
    ),
  };
}

const ramp = (Class, length) => Class.from({ length }, (_, at) => ((at * 7919) % 201) - 100);
const EDGES = Int32Array.of(0, 1, -1, 5, -5, 6, -6, 7, -21, 509, 16777217, 2147483647, -2147483648);

describe.each(["guardedStencil", "borderedStencil", "torus", "boxBlur", "causalFilter", "insertion"])("%s", (name) => {
  test("needs neither doubles nor bounds checks when its arrays are just long enough", () => {
    const facts = run(name, 7, 5, ramp(Int16Array, 35), new Int32Array(35));
    expect(facts).toMatchObject({ usesDoubles: false, checksBounds: false });
  });

  test("checks bounds when they are too short", () => {
    expect(run(name, 7, 5, ramp(Int16Array, 20), new Int32Array(31)).checksBounds).toBe(true);
  });
});

test("an indirect index that passes 32 bits is out of bounds, and needs no doubles", () => {
  const rows = Int32Array.of(0, 1, -1, 2, 2 ** 30, 2 ** 30 + 1, -(2 ** 30), 2 ** 31 - 1);
  expect(run("gather", 4, rows, ramp(Int16Array, 9), new Float32Array(16)).usesDoubles).toBe(false);
  expect(run("gather", 2 ** 30, rows, ramp(Int16Array, 9), new Float32Array(16)).usesDoubles).toBe(true);
});

test("a binary search stays in 32 bits", () => {
  expect(run("search", Int32Array.of(1, 3, 3, 8), new Int32Array(10)).usesDoubles).toBe(false);
});

test("sums and products that only give their low bits wrap, whatever the seed", () => {
  expect(run("random", 0xdeadbeef, new Uint32Array(9)).usesDoubles).toBe(false);
});

test("arguments are floats if they are fractions, and exact if they are whole", () => {
  expect(run("escape", -0.5, 0.5, new Float32Array(2)).usesDoubles).toBe(false);
  expect(run("escape", 101, 1, new Float32Array(3)).usesDoubles).toBe(true);
  expect(run("scale", 3, EDGES, new Float32Array(EDGES.length)).usesDoubles).toBe(true);
});

test("a product goes to doubles only in calls where it can pass 32 bits", () => {
  expect(run("multiples", 7919, new Int32Array(100)).usesDoubles).toBe(false);
  expect(run("multiples", 2654435761, new Int32Array(100)).usesDoubles).toBe(true);
});

test("partial sums are exact for integers, and f32 for floats", () => {
  // The `i32` is the flag of the search for the largest element, which bounds a sum of many.
  expect(new Set(run("total", new Int32Array(9000).fill(2147483647)).temporaries)).toEqual(new Set(["f64", "i32"]));
  expect(new Set(run("dot", Float32Array.of(1.5, -2)).temporaries)).toEqual(new Set(["f32"]));
});

test("a parallel loop too long for a 32-bit axis is left to the original", () => {
  expect(run("count", 2 ** 31, new Int32Array(4)).bailed).toMatch(/2\^31/);
});

test("a scatter whose order would matter bails", () => {
  const where = Uint8Array.of(0, 1, 0, 1);
  expect(run("weigh", new Int32Array(2), where, Int32Array.of(1, 2, 3, 4)).bailed).toBeUndefined();
  expect(run("weigh", new Int32Array(2), where, Int32Array.of(1, 2)).bailed).toMatch(/outside/);
  expect(run("share", new Int32Array(2), where, Int32Array.of(1, 1, 1, 1)).bailed).toBeUndefined();
  expect(run("share", new Int32Array(2), where, Int32Array.of(1, 1, 0, 1)).bailed).toMatch(/order/);
});

test.each([1, 2, 3, 14, 2147483647, 0, -0, -1, -4, 2 ** 32])(
  "quotients by %d round as JavaScript's, to the sign of zero",
  (by) => {
    run("divide", by, EDGES, new Float32Array(4 * EDGES.length), new Uint8ClampedArray(EDGES.length));
  },
);
