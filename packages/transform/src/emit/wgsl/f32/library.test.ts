import { openWebGpuDevice } from "@homp/runtime/webgpu/webgpu-device";
import { afterAll, expect, test } from "vitest";
import { parseStage } from "../../../../../../test/support/parse-stage.ts";
import { runShader } from "../../../../../../test/support/run-shader.ts";
import { emitShaders } from "../emit-shaders.ts";

const device = openWebGpuDevice();
afterAll(() => device.close());

let state = 1;
function random() {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return state / 2 ** 32;
}

const LEAST_NORMAL = 2 ** -126;
const SPECIAL = [0, 0.25, 0.49999997, 0.5, 0.99999994, 1, 1.0000001, 1.5, 2, 2.5, 3, 4, 5, 7, 10, 21, 49, 88.5, 89.2]
  .concat([100, 252.89821, 1000, 8388609, 2 ** 31, 3e9, 1e10, 1e30, 7.7291789e28, 3.4e38, 1e-30, 2e-38, Infinity, NaN])
  .flatMap((value) => [value, -value]);

const anySize = () => (random() < 0.5 ? -1 : 1) * 2 ** (random() * 252 - 125);
const within = (limit) => () => (2 * random() - 1) * limit;
const whole = (limit) => () => Math.round(within(limit)());
const nearOne = () => 1 + (2 * random() - 1) * 2 ** (-20 * random());
const PAIRS = [
  [anySize, anySize],
  [within(1), within(100)],
  [within(100), within(4)],
  [within(1000), whole(12)],
  [whole(20), whole(9)],
  [nearOne, within(1e4)],
  [() => 2 * random(), within(200)],
  [() => (whole(3000)() * Math.PI) / 2, () => whole(8)() / 2],
];
const pairs = [
  ...SPECIAL.flatMap((x) => SPECIAL.map((y) => [x, y])),
  ...PAIRS.flatMap((pair) => Array.from({ length: 2000 }, () => pair.map((draw) => draw()))),
];

/** Each expression of `x` and `y`, for each pair, on the device. */
function compute(expressions, inputs = pairs, on = device) {
  const stage = parseStage(`(i: axis, n: i32, xs: f32[], ys: f32[], out: f32[]) => {
    const x = xs[i]; const y = ys[i];
    ${expressions.map((code, at) => `out[n * ${at} + i] = ${code};`).join("\n")}
  }`);
  const n = inputs.length;
  const [xs, ys] = [0, 1].map((side) => Float32Array.from(inputs, (pair) => pair[side]));
  const run = { arrays: [xs, ys, new Float32Array(n * expressions.length)], uniforms: [n], extents: [n] };
  const out = runShader(on, stage, emitShaders(stage, "f32")[0], run)[2];
  return expressions.map((code, at) => ({ code, xs, ys, results: out.subarray(at * n, at * n + n) }));
}

function unitsApart(actual, exact) {
  const expected = Math.fround(exact);
  if (Object.is(actual, expected)) return 0;
  if (exact !== 0 && Math.abs(exact) < 2 * LEAST_NORMAL && Math.abs(actual) < 2 * LEAST_NORMAL) return 0;
  if (expected === 0 || !Number.isFinite(expected) || !Number.isFinite(actual)) return Infinity;
  return Math.abs(actual - exact) / 2 ** (Math.floor(Math.log2(Math.abs(expected))) - 23);
}

const HELPERS =
  "const f32 = Number, i32 = (x) => x | 0, u32 = (x) => x >>> 0, truthy = Boolean, { isInteger } = Number;";

/** The worst result of each expression that is more than `limit` units in the last place from JavaScript's. */
function failures(limit, expressions, inputs?, on?) {
  return compute(expressions, inputs, on).flatMap(({ code, xs, ys, results }) => {
    const reference = new Function(`${HELPERS} with (Math) return (x, y) => ${code}`)();
    const errors = Array.from(results, (result, at) => unitsApart(result, reference(xs[at], ys[at])));
    const at = errors.reduce((worst, error, index) => (error > errors[worst] ? index : worst), 0);
    return errors[at] > limit ? [`${code} at ${xs[at]}, ${ys[at]} gives ${results[at]}: ${errors[at]} units`] : [];
  });
}

const ofX = (names) => names.split(" ").map((name) => `${name}(x)`);

test("comparisons, rounding, remainders and conversions are exact, special values included", () => {
  const predicates = ["x < y", "x <= y", "x > y", "x >= y", "x == y", "x != y", "!(x < y)", "x != x", "x < Infinity"];
  const exact = [
    ...[...predicates, ...ofX("truthy isNaN isFinite isInteger")].map((holds) => `f32(${holds})`),
    ...ofX("abs sign floor ceil round trunc"),
    ...["-x", "x % y", "min(x, y)", "max(x, y)", "f32(i32(x) >> 8)", "f32(i32(x) & 255)", "f32(u32(x) >>> 8)"],
    ...["x * 0", "x - x", "x + 0", "x / 0", "max(x, NaN)", "3e38 * 10 + y * 0 > 0 ? 1.0 : 0.0"],
  ];
  expect(failures(0, exact)).toEqual([]);
});

test("quotients and square roots are within two units", () => {
  expect(failures(2, ["x / y", "sqrt(x)", "x / x", "1.0 / x", "1.0 / sqrt(x)"])).toEqual([]);
});

test.each([
  [ofX("exp expm1 log log1p log2 log10 cbrt")],
  [ofX("sinh cosh tanh asinh acosh atanh")],
  [[...ofX("sin cos tan asin acos atan"), "atan2(x, y)", "hypot(x, y)"]],
  [["pow(x, y)", "pow(x, 2.0)", "pow(x, 1.5)", "pow(x, -0.5)", "pow(x, -2.0)"]],
])("%j are within a few units over the whole range", (expressions) => {
  expect(failures(4, expressions)).toEqual([]);
});

test("whole results come out whole", () => {
  const roots = Array.from({ length: 250 }, (_, at) => at + 2);
  const products = roots.flatMap((root) => [3, 7, 49, 1001].map((factor) => [root * factor, factor]));
  const powers = [2, 3, 5, 10].flatMap((base) => [1, 2, 3, 5, 6, 7].map((exponent) => [base, exponent]));
  const exponents = [1, 2, 3, 5, 6, 9, 10].map((exponent) => [2 ** exponent, 10 ** exponent]);
  const selves = roots.map((root) => [root, root]);
  expect(failures(0, ["x / y"], products)).toEqual([]);
  expect(failures(0, ["sqrt(x * y)", "cbrt(x * x * y)", "hypot(x * 3, y * 4)", "pow(x * y, 0.5)"], selves)).toEqual([]);
  expect(failures(0, ["pow(x, y)"], powers)).toEqual([]);
  expect(failures(0, ["log2(x)", "log10(y)", "pow(2.0, -log2(x))"], exponents)).toEqual([]);
});

test("the shortcuts that a device has proved keep those bounds, on operands that a driver could see through too", () => {
  const trying = openWebGpuDevice({ triesShortcuts: true });
  const quotients = ["x / y", "x / x", "1.0 / x", "x / 7.0", "f32(x < y) / y", "sqrt(x)"];
  expect(failures(2, quotients, pairs, trying)).toEqual([]);
  expect(failures(4, ["exp(x)", "exp(-x)", "exp(-0.5 * x)", "log(x)"], pairs, trying)).toEqual([]);
  const multiples = Array.from({ length: 500 }, (_, at) => [49 * (at + 1), 49]);
  expect(failures(0, ["x / y", "x / 49.0"], multiples, trying)).toEqual([]);
  trying.close();
});
