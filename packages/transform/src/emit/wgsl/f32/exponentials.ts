/** Exponentials, logarithms, powers and hyperbolic functions: a reduction of the range, then a polynomial. */
import { factorial } from "../../factorial.ts";
import type { Routines } from "../number-library.ts";
import { f32Literal, fitted, pairLiteral, polynomial, splitConstant } from "./constants.ts";

// The high part times any exponent of an f32 is exact.
const [LN2_HIGH, LN2_LOW] = splitConstant(Math.LN2, 15).map(f32Literal);
const LN2 = f32Literal(Math.LN2);

function logarithm(name: string, ofPositive: string): string {
  return `fn f32_${name}(x: f32) -> f32 {
    if (bitcast<u32>(x) - 0x00800000u >= 0x7f000000u) { return f32_log_special(x); }
    ${ofPositive}
  }`;
}

/** Computed in pairs, so that a whole result comes out whole. */
function logarithmToBase(name: string, perNaturalLog: number): string {
  return logarithm(
    name,
    `let scaled = f32_pair_product(f32_log_pair(x), ${pairLiteral(perNaturalLog)});
    return scaled.x + scaled.y;`,
  );
}

export const EXPONENTIALS: Routines = {
  f32_exp_split: `// e^(high + low) as a factor near 1, and a power of two in the low bits of a float.
  // Adding 1.5 * 2^23 rounds more cheaply than \`round\`.
  fn f32_exp_split(high: f32, low: f32) -> vec2f {
    let shifted = opaque(high * ${f32Literal(Math.LOG2E)} + 0x1.8p23f);
    let power = opaque(shifted - 0x1.8p23f);
    let r = opaque(high - power * ${LN2_HIGH}) + (low - power * ${LN2_LOW});
    return vec2f(${polynomial("r", 8, (n) => 1 / factorial(n))}, shifted);
  }`,
  f32_exp_pair: `// e^(high + low), where low is small and neither is NaN.
  fn f32_exp_pair(high: f32, low: f32) -> f32 {
    let split = f32_exp_split(clamp(high, -110f, 90f), low);
    return f32_scale(split.x, bitcast<i32>(split.y) - 0x4b400000);
  }`,
  f32_portable_exp: `fn f32_portable_exp(x: f32) -> f32 {
    let split = bitcast<vec2u>(f32_exp_split(x, 0f));
    var power = bitcast<f32>(split.x + (split.y << 23u));
    if (f32_magnitude(x) >= 0x42ac0000u) { power = select(f32_exp_pair(x, 0f), x, f32_isNaN(x)); }
    return power;
  }`,
  f32_expm1: `fn f32_expm1(x: f32) -> f32 {
    if (f32_magnitude(x) >= 0x3f400000u) { return f32_portable_exp(x) - 1f; }
    return x * ${polynomial("x", 10, (n) => 1 / factorial(n + 1))};
  }`,

  f32_log_special: `// The logarithm of anything but a positive normal number.
  fn f32_log_special(x: f32) -> f32 {
    return select(select(f32_nan(), x, bitcast<u32>(x) == 0x7f800000u), f32_neg(f32_infinity()), f32_is_zero(x));
  }`,
  f32_log_parts: `// m and k, where x = m * 2^k and m is within a factor of sqrt(2) of 1.
  fn f32_log_parts(x: f32) -> vec2f {
    let power = (bitcast<i32>(x) - 0x3f3504f3) >> 23u;
    return vec2f(bitcast<f32>(bitcast<i32>(x) - (power << 23u)), f32(power));
  }`,
  f32_log_tail: `// log((1 + s) / (1 - s)) - 2s
  fn f32_log_tail(s: f32) -> f32 {
    let z = s * s;
    return s * z * ${polynomial("z", 6, (n) => 2 / (2 * n + 3))};
  }`,
  f32_log_pair: `// The logarithm of a positive normal number, as two parts that hold about 30 bits.
  fn f32_log_pair(x: f32) -> vec2f {
    let parts = f32_log_parts(x);
    let above = opaque(parts.x - 1f);
    let below = f32_exact_sum(parts.x, 1f);
    let s = opaque(above / below.x);
    let back = f32_exact_product(s, below.x);
    let s_low = (opaque(opaque(above - back.x) - back.y) - s * below.y) / below.x;
    let head = f32_exact_sum(parts.y * ${LN2_HIGH}, 2f * s);
    let small = head.y + parts.y * ${LN2_LOW} + 2f * s_low * (1f + s * s);
    return f32_exact_sum(head.x, opaque(small) + f32_log_tail(s));
  }`,
  f32_pair_product: `fn f32_pair_product(a: vec2f, b: vec2f) -> vec2f {
    let head = f32_exact_product(a.x, b.x);
    return vec2f(head.x, opaque(head.y + a.x * b.y + a.y * b.x));
  }`,
  f32_log_normal: `// The logarithm of a positive normal number.
  fn f32_log_normal(x: f32) -> f32 {
    let parts = f32_log_parts(x);
    let f = opaque(parts.x - 1f);
    let curve = ${fitted("f", 8, [Math.SQRT1_2 - 1, Math.SQRT2 - 1], (f) => (Math.log1p(f) - f + f ** 2 / 2) / f ** 3)};
    return fma(parts.y, ${LN2}, fma(f * fma(curve, f, -0.5f), f, f));
  }`,
  f32_portable_log: logarithm("portable_log", "return f32_log_normal(x);"),
  f32_log2: logarithmToBase("log2", Math.LOG2E),
  f32_log10: logarithmToBase("log10", Math.LOG10E),
  f32_log1p: `fn f32_log1p(x: f32) -> f32 {
    if (f32_magnitude(x) < 0x33000000u) { return x; }
    let sum = f32_exact_sum(1f, x);
    let rough = f32_portable_log(sum.x);
    return select(rough, opaque(rough) + sum.y / sum.x, f32_isFinite(rough));
  }`,

  f32_small_power: `// x^n, for n from 0 to 4.
  fn f32_small_power(x: f32, n: f32) -> f32 {
    let square = x * x;
    return select(select(select(1f, x, n == 1f), square, n == 2f), square * select(x, square, n == 4f), n > 2f);
  }`,
  f32_pow: `// Where the exponent is a constant, the driver keeps only the case that applies.
  fn f32_pow(x: f32, y: f32) -> f32 {
    let size = f32_abs(y);
    let is_small = f32_magnitude(y) <= 0x40800000u;
    if (is_small & f32_isInteger(y) & (y >= 0f)) { return f32_small_power(x, size); }
    let is_moderate = bitcast<u32>(x) - 0x30000000u < 0x1f000000u;
    if (is_small & is_moderate & f32_isInteger(2f * y)) {
      let power = f32_small_power(x, floor(size)) * select(f32_portable_sqrt(x), 1f, f32_isInteger(y));
      return select(power, f32_portable_div(1f, power), y < 0f);
    }
    if (f32_isNaN(x) | f32_isNaN(y)) { return f32_nan(); }
    let is_negative = bitcast<u32>(x) - 0x80800000u < 0x7f000000u;
    if (is_negative & f32_isFinite(y) & !f32_isInteger(y)) { return f32_nan(); }
    let power = f32_positive_power(f32_abs(x), y);
    return select(power, f32_times_sign(power, x), f32_isInteger(y) & !f32_isInteger(0.5f * y));
  }`,
  f32_positive_power: `fn f32_positive_power(x: f32, y: f32) -> f32 {
    if (x == 1f) { return select(f32_nan(), 1f, f32_isFinite(y)); }
    let limit = select(0f, f32_infinity(), (bitcast<u32>(x) > 0x3f800000u) == (f32_sign_bit(y) == 0u));
    if (!f32_is_normal(x) | (f32_magnitude(y) > 0x50000000u)) { return limit; }
    let exponent = f32_pair_product(f32_log_pair(x), vec2f(y, 0f));
    if (abs(exponent.x) > 100f) { return limit; }
    if (f32_significand(x) == 0x800000u && f32_isInteger(y)) { return f32_scale(1f, f32_exponent(x) * i32(y)); }
    let power = f32_exp_pair(exponent.x, exponent.y);
    if (!(f32_isInteger(x) & f32_isInteger(y) & (y > 0f) & (power < 2e7f))) { return power; }
    // A whole result that an f32 can hold comes out exactly.
    var whole = 1u;
    for (var factors = 0u; factors < u32(y); factors++) { whole *= u32(x); }
    return f32(whole);
  }`,
  f32_cbrt: `fn f32_cbrt(x: f32) -> f32 {
    if (!f32_is_normal(x)) { return x; }
    let third = f32_exponent(x) / 3;
    let m = opaque(f32_scale(f32_abs(x), -3 * third));
    let rough = opaque(exp2(log2(m) / 3f));
    let square = f32_exact_product(rough, rough);
    let cube = f32_pair_product(square, vec2f(rough, 0f));
    let root = rough + opaque((opaque(m - cube.x) - cube.y) / (3f * square.x));
    return f32_times_sign(f32_scale(root, third), x);
  }`,

  f32_half_exp: `// e^x / 2, which is finite a little longer than e^x.
  fn f32_half_exp(x: f32) -> f32 {
    return select(f32_exp_pair(x - ${LN2_HIGH}, -${LN2_LOW}), x, f32_isNaN(x));
  }`,
  f32_sinh: `fn f32_sinh(x: f32) -> f32 {
    if (f32_magnitude(x) > 0x41200000u) { return f32_times_sign(f32_half_exp(f32_abs(x)), x); }
    let grown = opaque(f32_expm1(abs(x)));
    return f32_times_sign(0.5f * (grown + grown / (grown + 1f)), x);
  }`,
  f32_cosh: `fn f32_cosh(x: f32) -> f32 {
    if (f32_magnitude(x) > 0x41200000u) { return f32_half_exp(f32_abs(x)); }
    let grown = f32_portable_exp(abs(x));
    return 0.5f * (grown + 1f / grown);
  }`,
  f32_tanh: `fn f32_tanh(x: f32) -> f32 {
    if (f32_magnitude(x) > 0x41200000u) { return f32_sign(x); }
    let grown = opaque(f32_expm1(2f * abs(x)));
    return f32_times_sign(grown / (grown + 2f), x);
  }`,
  f32_asinh: `fn f32_asinh(x: f32) -> f32 {
    let a = f32_abs(x);
    if (f32_magnitude(x) > 0x46000000u) { return f32_times_sign(opaque(f32_portable_log(a)) + ${LN2}, x); }
    return f32_times_sign(f32_log1p(a + a * a / (1f + f32_portable_sqrt(1f + a * a))), x);
  }`,
  f32_acosh: `fn f32_acosh(x: f32) -> f32 {
    if (!f32_ge(x, 1f)) { return f32_nan(); }
    if (f32_magnitude(x) > 0x46000000u) { return opaque(f32_portable_log(x)) + ${LN2}; }
    let above = opaque(x - 1f);
    return f32_log1p(above + f32_portable_sqrt(above * (above + 2f)));
  }`,
  f32_atanh: `fn f32_atanh(x: f32) -> f32 {
    if (f32_magnitude(x) > 0x3f800000u) { return f32_nan(); }
    let a = f32_abs(x);
    return f32_times_sign(0.5f * f32_log1p(f32_portable_div(2f * a, 1f - a)), x);
  }`,
};
