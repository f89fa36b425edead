/** Classification, comparison, division and rounding. The printer writes `+`, `-` and `*` itself. */
import type { Routines } from "../number-library.ts";

function comparison(name: string, operator: string): string {
  return `fn f32_${name}(a: f32, b: f32) -> bool {
    return (a ${operator} b) & !(f32_isNaN(a) | f32_isNaN(b));
  }`;
}

function extreme(name: "min" | "max", zerosJoin: "|" | "&"): string {
  return `fn f32_${name}(a: f32, b: f32) -> f32 {
    let tied = bitcast<f32>(bitcast<u32>(a) ${zerosJoin} bitcast<u32>(b));
    return select(select(${name}(a, b), tied, a == b), f32_nan(), f32_isNaN(a) | f32_isNaN(b));
  }`;
}

function rounding(name: string): string {
  return `fn f32_${name}(x: f32) -> f32 { return ${name}(x); }`;
}

export const ARITHMETIC: Routines = {
  f32_nan: "fn f32_nan() -> f32 { return bitcast<f32>(0x7fc00000u | opaque_zero); }",
  f32_infinity: "fn f32_infinity() -> f32 { return bitcast<f32>(0x7f800000u | opaque_zero); }",
  f32_magnitude: "fn f32_magnitude(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffffu; }",
  f32_sign_bit: "fn f32_sign_bit(x: f32) -> u32 { return bitcast<u32>(x) & 0x80000000u; }",
  f32_times_sign: `// x times the sign of y.
  fn f32_times_sign(x: f32, y: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ f32_sign_bit(y)); }`,
  f32_is_normal: `fn f32_is_normal(x: f32) -> bool {
    return f32_magnitude(x) - 0x00800000u < 0x7f000000u;
  }`,
  f32_is_zero: `// Denormals count as zero.
  fn f32_is_zero(x: f32) -> bool { return f32_magnitude(x) < 0x00800000u; }`,
  f32_exponent: "fn f32_exponent(x: f32) -> i32 { return i32(f32_magnitude(x) >> 23u) - 127; }",
  f32_significand: "fn f32_significand(x: f32) -> u32 { return (bitcast<u32>(x) & 0x7fffffu) | 0x800000u; }",
  f32_scale: `// x * 2^power, for a power within 252 of zero.
  fn f32_scale(x: f32, power: i32) -> f32 {
    let part = power >> 1u;
    return opaque(x * bitcast<f32>((part + 127) << 23u)) * bitcast<f32>((power - part + 127) << 23u);
  }`,

  f32_isNaN: "fn f32_isNaN(x: f32) -> bool { return f32_magnitude(x) > 0x7f800000u; }",
  f32_isFinite: "fn f32_isFinite(x: f32) -> bool { return f32_magnitude(x) < 0x7f800000u; }",
  f32_isInteger: "fn f32_isInteger(x: f32) -> bool { return f32_isFinite(x) & (trunc(x) == x); }",
  f32_truthy: "fn f32_truthy(x: f32) -> bool { return f32_magnitude(x) - 1u < 0x7f800000u; }",
  f32_lt: comparison("lt", "<"),
  f32_le: comparison("le", "<="),
  f32_gt: comparison("gt", ">"),
  f32_ge: comparison("ge", ">="),
  f32_eq: comparison("eq", "=="),
  f32_ne: "fn f32_ne(a: f32, b: f32) -> bool { return !f32_eq(a, b); }",
  f32_min: extreme("min", "|"),
  f32_max: extreme("max", "&"),
  f32_max_rank: `// 0 for minus infinity. The subtraction takes negative NaNs round to the top.
  fn f32_max_rank(x: f32) -> u32 {
    return (bitcast<u32>(x) ^ (u32(bitcast<i32>(x) >> 31u) | 0x80000000u)) - 0x007fffffu;
  }`,
  f32_min_rank: `fn f32_min_rank(x: f32) -> u32 {
    return (bitcast<u32>(x) ^ (~u32(bitcast<i32>(x) >> 31u) & 0x7fffffffu)) - 0x007fffffu;
  }`,
  f32_of_max_rank: `fn f32_of_max_rank(rank: u32) -> f32 {
    let ordered = rank + 0x007fffffu + opaque_zero;
    return bitcast<f32>(select(~ordered, ordered ^ 0x80000000u, ordered >= 0x80000000u));
  }`,
  f32_of_min_rank: "fn f32_of_min_rank(rank: u32) -> f32 { return f32_neg(f32_of_max_rank(rank)); }",

  f32_neg: "fn f32_neg(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ 0x80000000u); }",
  f32_abs: "fn f32_abs(x: f32) -> f32 { return bitcast<f32>(f32_magnitude(x)); }",
  f32_sign: "fn f32_sign(x: f32) -> f32 { return select(x, f32_times_sign(1f, x), f32_truthy(x)); }",
  f32_floor: rounding("floor"),
  f32_ceil: rounding("ceil"),
  f32_trunc: rounding("trunc"),
  f32_round: `fn f32_round(x: f32) -> f32 {
    let below = floor(x);
    let nearest = below + select(0f, 1f, x >= below + 0.5f);
    return select(x, f32_times_sign(f32_abs(nearest), x), f32_magnitude(x) < 0x4b000000u);
  }`,

  f32_portable_div: `// A driver's quotient may be a few units off, even where the true one is whole, so it is corrected once.
  fn f32_portable_div(a: f32, b: f32) -> f32 {
    // Keeps the divisor's reciprocal a normal number.
    let scale = select(1f, 0.25f, f32_magnitude(b) > 0x7e800000u);
    // Hidden in different ways, or x / x would be folded to 1.
    let dividend = opaque(a) * scale;
    let divisor = opaque(b * scale);
    let first = opaque(dividend / divisor);
    let miss = fma(-first, divisor, dividend);
    let second = fma(miss, 1f / divisor, first);
    let is_closer = f32_magnitude(fma(-second, divisor, dividend)) < f32_magnitude(miss);
    return select(first, second, is_closer & f32_isFinite(miss));
  }`,
  f32_portable_reciprocal: "fn f32_portable_reciprocal(x: f32) -> f32 { return f32_portable_div(1f, x); }",
  f32_portable_sqrt: `fn f32_portable_sqrt(x: f32) -> f32 {
    let first = opaque(sqrt(x));
    let miss = fma(-first, first, x);
    let second = fma(miss, 0.5f * inverseSqrt(x), first);
    let is_closer = f32_magnitude(fma(-second, second, x)) < f32_magnitude(miss);
    let root = select(x, select(first, second, is_closer), f32_is_normal(x));
    return select(root, f32_nan(), bitcast<u32>(x) >= 0x80800000u);
  }`,
  f32_inverse_sqrt: `fn f32_inverse_sqrt(x: f32) -> f32 {
    return select(inverseSqrt(opaque(x)), f32_nan(), bitcast<u32>(x) >= 0x80800000u);
  }`,
  f32_rem: `// Long division of the significands, eight bits at a time.
  fn f32_rem(a: f32, b: f32) -> f32 {
    if (!f32_isFinite(a) | f32_isNaN(b) | f32_is_zero(b)) { return f32_nan(); }
    if (f32_magnitude(a) < f32_magnitude(b)) { return a; }
    let divisor = f32_significand(b);
    var rest = f32_significand(a);
    rest -= select(0u, divisor, rest >= divisor);
    for (var bits = f32_exponent(a) - f32_exponent(b); bits > 0; bits -= 8) {
      rest = (rest << u32(min(bits, 8))) % divisor;
    }
    return f32_times_sign(f32_scale(f32(rest), f32_exponent(b) - 23), a);
  }`,
  f32_hypot: `fn f32_hypot(a: f32, b: f32) -> f32 {
    if ((f32_magnitude(a) == 0x7f800000u) | (f32_magnitude(b) == 0x7f800000u)) { return f32_infinity(); }
    let power = max(f32_exponent(a), f32_exponent(b));
    let x = opaque(f32_scale(a, -power));
    let y = opaque(f32_scale(b, -power));
    return f32_scale(f32_portable_sqrt(x * x + y * y), power);
  }`,

  f32_exact_sum: `// The rounded sum, and what the rounding lost.
  fn f32_exact_sum(a: f32, b: f32) -> vec2f {
    let sum = opaque(opaque(a) + opaque(b));
    let from_b = opaque(sum - a);
    return vec2f(sum, opaque(a - opaque(sum - from_b)) + opaque(b - from_b));
  }`,
  f32_exact_product: `// The rounded product, and what the rounding lost. Halves of 12 bits multiply exactly, fused or not.
  fn f32_exact_product(a: f32, b: f32) -> vec2f {
    let product = opaque(a * b);
    let high = bitcast<vec2f>(bitcast<vec2u>(vec2f(a, b)) & vec2u(0xfffff000u));
    let low = vec2f(opaque(a - high.x), opaque(b - high.y));
    let lost = opaque(opaque(opaque(high.x * high.y - product) + high.x * low.y) + low.x * high.y);
    return vec2f(product, lost + low.x * low.y);
  }`,
  f32_accumulate: `// Adds a term to a sum, and keeps in \`lost\` what the roundings so far have dropped.
  fn f32_accumulate(sum: f32, term: f32, lost: ptr<function, f32>) -> f32 {
    let corrected = opaque(opaque(term) + *lost);
    let next = opaque(sum + corrected);
    let dropped = corrected - opaque(next - sum);
    *lost = select(0f, dropped, f32_isFinite(dropped));
    return next;
  }`,
};
