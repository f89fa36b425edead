import { openCpuDevice } from "@homp/runtime/cpu/cpu-device";
import { describe, expect, test } from "vitest";
import { parseStage } from "../../../../../../test/support/parse-stage.ts";
import { seededRandom } from "../../../../../../test/support/random.ts";
import { runWasm } from "../../../../../../test/support/run-wasm.ts";
import { writeWat } from "../emit-wasm.ts";

const device = openCpuDevice(1);
const CLASSES = { f32: Float32Array, f64: Float64Array };
const SAMPLES = 10_000;

const EDGES = [0, 1, 2, 3, 0.5, 1.5, 2.5, 10, 27, 1000, 0.49999997, 0.49999999999999994, 1 - 2 ** -24, 1 - 2 ** -53]
  .concat([1 + 2 ** -23, 1 + 2 ** -52, 88.7, 89.3, 103.9, 709.7, 710.4, 745.1, 2 ** 23 + 1, 2 ** 52 + 1, 2 ** 53])
  .concat([Math.PI, Math.PI / 2, 1e6 * Math.PI, 6381956970095103 * 2 ** 797, 2 ** 15, 2 ** 30, 1e22, 1e-40, 1e-310])
  .concat([2 ** -149, 3.4028234e38, Number.MIN_VALUE, Number.MAX_VALUE, Infinity, NaN])
  .flatMap((value) => [value, -value]);

/** Every pair of edges, then numbers of every size, with more of them where functions change most. */
function argumentsFor(type) {
  const random = seededRandom(7);
  const sizes = [1, 1, 3, 8, 32, type === "f32" ? 150 : 1075];
  const sample = () => {
    const exponent = (2 * random() - 1) * sizes[Math.floor(random() * sizes.length)];
    const value = random() < 0.1 ? 1 + (random() - 0.5) * 2 ** (-30 * random()) : 2 ** exponent * (1 + random() / 3);
    return (random() < 0.3 ? -1 : 1) * (random() < 0.1 ? Math.round(value) : value);
  };
  const pairs = EDGES.flatMap((x) => EDGES.map((y) => [x, y]));
  for (let count = 0; count < SAMPLES; count++) pairs.push([sample(), sample()]);
  return [0, 1].map((side) => CLASSES[type].from(pairs, (pair) => pair[side]));
}

function unitsApart(got, wanted, type) {
  if (Object.is(got, wanted)) return 0;
  if (!Number.isFinite(got - wanted) || got === wanted) return Infinity;
  const [bits, least] = type === "f32" ? [23, 2 ** -149] : [52, Number.MIN_VALUE];
  return Math.abs(got - wanted) / Math.max(least, 2 ** (Math.floor(Math.log2(Math.abs(wanted))) - bits));
}

/** Computes the formula in vector code and in scalar code. */
async function compute(formula, type, [xs, ys], precision = type) {
  const head = `xs: ${type}[], ys: ${type}[], out: ${type}[]`;
  const body = `{ const x = xs[i]; const y = ys[i]; out[i] = ${formula}; }`;
  const vector = parseStage(`(i: axis, ${head}) => ${body}`);
  const scalar = parseStage(`(n: i32, ${head}) => { for (let i = 0; i < n; i++) ${body} }`);
  const arrays = [xs, ys, xs.map(() => 0)];
  const [, , inVectors] = await runWasm(device, vector, { arrays, extents: [xs.length] }, precision);
  const [, , inScalars] = await runWasm(device, scalar, { arrays, uniforms: [xs.length], extents: [] }, precision);
  expect(inVectors.findIndex((value, index) => !Object.is(value, inScalars[index]))).toBe(-1);
  return { results: inVectors, text: writeWat(vector, precision).text };
}

const ROUNDED = "exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh cbrt";
const CASES = [
  ...ROUNDED.split(" ").map((name) => [`${name}(x)`, Math[name], 4]),
  ...["atan2", "hypot", "pow"].map((name) => [`${name}(x, y)`, Math[name], 4]),
  ...["sqrt", "abs", "sign", "floor", "ceil", "trunc", "round"].map((name) => [`${name}(x)`, Math[name], 0]),
  ...["min", "max"].map((name) => [`${name}(x, y)`, Math[name], 0]),
  ...[2, 3, 0.5, 1.5, -0.5, -1].map((power) => [`pow(x, x * 0 + ${power})`, (x) => x ** power, 2]),
  ...["min", "max"].flatMap((name) => [0, 1].map((bound) => [`${name}(x, K${bound})`, (x) => Math[name](x, bound), 0])),
  ["x % y", (x, y) => x % y, 0],
  ["T(i32(x) >> 8)", (x) => x >> 8, 0],
  ["T(i32(x) & 255)", (x) => x & 255, 0],
  ["T(u32(x))", (x) => x >>> 0, 0],
  ["T(isInteger(x))", (x) => Number(Number.isInteger(x)), 0],
  ["T(isFinite(x))", (x) => Number(Number.isFinite(x)), 0],
  ["T(truthy(x) && !isNaN(y))", (x, y) => Number(Boolean(x) && !Number.isNaN(y)), 0],
];

describe.each(["f32", "f64"])("in %s", (type) => {
  const [xs, ys] = argumentsFor(type);
  const round = type === "f32" ? Math.fround : Number;

  test.each(CASES)("%s is JavaScript's, in vectors and scalars alike", async (formula, original, units) => {
    const typed = formula.replace("T(", `${type}(`).replace(/K(\d)|x \* 0 \+ ([\d.-]+)/, `${type}($1$2)`);
    const { results, text } = await compute(typed, type, [xs, ys]);
    expect(text).toContain("v128.store");
    expect(text).not.toContain('(import "Math"');
    const errors = Array.from(results, (got, at) => unitsApart(got, round(original(xs[at], ys[at])), type));
    const worst = errors.reduce((most, error, at) => (error > errors[most] ? at : most), 0);
    expect(errors[worst], `at ${xs[worst]}, ${ys[worst]} it is ${results[worst]}`).toBeLessThanOrEqual(units);
  });
});

test.each([
  ["pow(x, y)", (base, power) => [base, power, Number(BigInt(base) ** BigInt(power))]],
  ["cbrt(x)", (base, power) => [(base * power) ** 3, 0, base * power]],
  ["log2(x)", (base, power) => [2 ** (base - power), 0, base - power]],
  ["log10(x)", (_, power) => [Number(`1e${power}`), 0, power]],
  ["hypot(x, y)", (m, n) => [m * m - n * n, 2 * m * n, m * m + n * n]],
])("%s is exact where the answer is a whole number", async (formula, caseOf) => {
  const cases = [];
  for (let base = 2; base < 200; base++) {
    for (let power = 0; base ** power <= 2 ** 53; power++) cases.push(caseOf(base, power));
  }
  const [xs, ys, wanted] = [0, 1, 2].map((column) => Float64Array.from(cases, (row) => row[column]));
  expect((await compute(formula, "f64", [xs, ys])).results).toEqual(wanted);
});

test("precision=exact has JavaScript's own bits", async () => {
  const [xs, ys] = argumentsFor("f64");
  const { results } = await compute("sin(x) + pow(x, y) * exp(y) + hypot(x, y)", "f64", [xs, ys], "exact");
  expect(results).toEqual(xs.map((x, at) => Math.sin(x) + x ** ys[at] * Math.exp(ys[at]) + Math.hypot(x, ys[at])));
});
