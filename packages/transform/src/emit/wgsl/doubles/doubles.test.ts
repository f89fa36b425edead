import { openWebGpuDevice } from "@homp/runtime/webgpu/webgpu-device";
import { afterAll, expect, test } from "vitest";
import { parseStage } from "../../../../../../test/support/parse-stage.ts";
import { defineStage, runShader } from "../../../../../../test/support/run-shader.ts";
import { emitShaders } from "../emit-shaders.ts";
import { splitDouble } from "./df64-constants.ts";

const device = openWebGpuDevice();
afterAll(() => device.close());

let state = 7;
function word() {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return state >>> 5;
}
const random = () => (word() + word() / 2 ** 27) / 2 ** 27;
const within = (limit) => () => (2 * random() - 1) * limit;
const whole = (bits) => () => Math.round(within(2 ** (bits * random()))());
const anySize = (powers) => () => within(1)() * 2 ** Math.round(within(powers)());
const nearOne = () => 1 + within(2 ** (-30 * random()))();

function pairsOf(specials, draws) {
  const signed = [...specials, Infinity, NaN].flatMap((value) => [value, -value]);
  const drawn = draws.flatMap(([x, y]) => Array.from({ length: 1500 }, () => [x(), y()]));
  return [...signed.flatMap((x) => signed.map((y) => [x, y])), ...drawn];
}

function stageFor(type, expressions) {
  const [open, close] = type === "f64" ? ["", ""] : [`${type}(`, ")"];
  return parseStage(`(i: axis, n: i32, xs: f64[], ys: f64[], out: f64[]) => {
    const x = ${open}xs[i]${close}; const y = ${open}ys[i]${close};
    ${expressions.map((code, at) => `out[n * ${at} + i] = f64(${code});`).join("\n")}
  }`);
}

const HELPERS = `const f32 = Math.fround, i32 = (x) => x | 0, u32 = (x) => x >>> 0, f64 = Number, df64 = Number;
  const truthy = Boolean, { isInteger, isFinite, isNaN } = Number;`;

/** For each expression of `x` and `y`, the first pair on which the device is too far from JavaScript. */
function failures(type, expressions, pairs, isClose) {
  const stage = stageFor(type, expressions);
  const n = pairs.length;
  const [xs, ys] = [0, 1].map((side) => Float64Array.from(pairs, (pair) => pair[side]));
  const run = { arrays: [xs, ys, new Float64Array(n * expressions.length)], uniforms: [n], extents: [n] };
  const out = runShader(device, stage, emitShaders(stage, "df64")[0], run)[2];
  return expressions.flatMap((code, row) => {
    const reference = new Function(`${HELPERS} with (Math) return (x, y) => Number(${code})`)();
    const at = pairs.findIndex(([x, y], at) => {
      const [actual, expected] = [out[row * n + at], reference(x, y)];
      return !Object.is(actual, expected) && !isClose?.(actual, expected, x, y);
    });
    return at < 0 ? [] : [`${code} at ${pairs[at]} gives ${out[row * n + at]}, not ${reference(...pairs[at])}`];
  });
}

const EXACT = [
  ...["x < y", "x <= y", "x > y", "x >= y", "x == y", "x != y", "truthy(x)", "isNaN(x)", "isFinite(x)", "isInteger(x)"],
  ...["-x", "abs(x)", "sign(x)", "min(x, y)", "max(x, y)", "floor(x)", "ceil(x)", "round(x)", "trunc(x)"],
  ...["i32(x)", "u32(x)"],
];
const SMALL = [0, 0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 7, 10, 49, 100, 2 ** 24 + 1, 2 ** 31, 2 ** 32 - 1, 2 ** 40 + 0.5];

test("software doubles are JavaScript's, bit for bit", () => {
  const extremes = [5e-324, 3e-308, 2 ** -1022, 1e-300, 0.49999999999999994, 2 ** 52 - 0.5, 2 ** 53, 1e21, 1.7e308];
  const draws = [
    [anySize(1070), anySize(1070)],
    [anySize(70), anySize(70)],
    [whole(60), whole(33)],
    [nearOne, nearOne],
    [() => whole(26)() ** 2, () => whole(8)() / 2],
  ];
  const expressions = [...EXACT, "x + y", "x - y", "x * y", "x / y", "x % y", "sqrt(x)"];
  expect(failures("f64", expressions, pairsOf([...SMALL, ...extremes, Number.MAX_VALUE], draws))).toEqual([]);
});

test("doubles round to f32 as Math.fround does, denormals aside", () => {
  const pairs = pairsOf(
    [...SMALL, 3.4028235e38, 3.4028236e38, 1e39],
    [
      [anySize(100), random],
      [whole(26), random],
    ],
  );
  expect(failures("f64", ["f32(x)"], pairs)).toEqual([]);
});

test("whole powers are exact wherever a double holds them", () => {
  const pairs = pairsOf([0, 1, 2, 3, 10, 53], [[whole(5), whole(4)]]);
  const isInexact = (actual, expected) => !Number.isSafeInteger(expected) && Math.abs(actual / expected - 1) < 1e-14;
  expect(failures("f64", ["pow(x, y)"], pairs, isInexact)).toEqual([]);
});

test("logarithms and cube roots of 32-bit integers round as JavaScript's do", () => {
  const powers = Array.from({ length: 1625 }, (_, k) => [k ** 3, 2 ** (k % 33), 10 ** (k % 10)]).flat();
  const pairs = powers.flatMap((power) => [-1, 0, 1].map((step) => [power + step, 0]));
  const expressions = ["log2", "log10", "cbrt"].flatMap((name) => [`floor(${name}(x))`, `ceil(${name}(x))`]);
  expect(failures("f64", expressions, pairs)).toEqual([]);
});

const asDf64 = (pairs) =>
  pairs.map((pair) => pair.map((value) => splitDouble(value).reduce((a, b) => (b ? a + b : a))));
const DF64_PAIRS = asDf64(
  pairsOf(SMALL, [
    [anySize(40), anySize(40)],
    [within(1), within(30)],
    [within(80), within(4)],
    [whole(22), whole(4)],
    [nearOne, nearOne],
    [() => 2 * random(), within(40)],
  ]),
);

/** Results past `f32`'s range overflow, and those near its bottom lose their second part. */
function hasBits(bits) {
  return (actual, expected) => {
    if (expected !== 0 && Math.abs(expected) < 2 ** -80) return Math.abs(actual - expected) < 2 ** -100;
    if (!Number.isFinite(Math.fround(expected))) return actual === Math.fround(expected);
    return expected !== 0 && Math.abs(actual / expected - 1) <= 2 ** -bits;
  };
}

test("df64 compares and rounds exactly", () => {
  expect(failures("df64", ["x", ...EXACT], DF64_PAIRS)).toEqual([]);
});

test("df64 arithmetic has 44 bits, and JavaScript's special values", () => {
  const expressions = ["x + y", "x - y", "x * y", "x / y", "x % y", "sqrt(x)", "df64(i32(x))", "df64(u32(x))"];
  expect(failures("df64", expressions, DF64_PAIRS, hasBits(44))).toEqual([]);
});

test.each([
  ["exp(x)", "expm1(x)", "log(x)", "log2(x)", "log10(x)", "log1p(x)", "cbrt(x)", "hypot(x, y)", "pow(x, y)"],
  ["sinh(x)", "cosh(x)", "tanh(x)", "asinh(x)", "acosh(x)", "atanh(x)"],
  ["sin(x)", "cos(x)", "tan(x)", "asin(x)", "acos(x)", "atan(x)", "atan2(x, y)"],
])("df64's Math is good to a few units: %s and its kin", (...expressions) => {
  expect(failures("df64", expressions, DF64_PAIRS, hasBits(41))).toEqual([]);
});

test("a device is trusted with df64 only if it keeps rounding errors", () => {
  const stage = stageFor("df64", ["x + y"]);
  const [shader] = emitShaders(stage, "df64");
  // What a driver does that takes floats for real numbers.
  const folded = shader.proof.replace(/let rest = .*;/, "let rest = 0f;");
  expect(device.prepare(defineStage(stage, shader))).toBe(true);
  expect(device.prepare(defineStage(stage, { ...shader, proof: folded }))).toBe(false);
});
