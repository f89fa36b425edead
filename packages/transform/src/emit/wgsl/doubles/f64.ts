/**
 * IEEE doubles in software, whose arithmetic is JavaScript's bit for bit. A value is its 64 bits in a `vec2u`, low word
 * first. They keep integers exact where 32 bits may not do, so a stage never has to leave the GPU for that.
 */
import type { NumberLibrary, Routines } from "../number-library.ts";
import { U64_ROUTINES } from "./u64.ts";

function f64Literal(value: number): string {
  const view = new DataView(new ArrayBuffer(8));
  view.setFloat64(0, value);
  const words = Number.isNaN(value) ? [0, 0x7ff80000] : [view.getUint32(4), view.getUint32(0)];
  return `vec2u(${words.map((word) => `0x${word.toString(16)}u`).join(", ")})`;
}

const [NAN, INFINITY, ONE] = [Number.NaN, Infinity, 1].map(f64Literal);

const PARTS: Routines = {
  f64_sign_bit: "fn f64_sign_bit(x: vec2u) -> u32 { return x.y & 0x80000000u; }",
  f64_with_sign: "fn f64_with_sign(size: vec2u, sign_bit: u32) -> vec2u { return vec2u(size.x, size.y | sign_bit); }",
  f64_exponent: "fn f64_exponent(x: vec2u) -> i32 { return i32((x.y >> 20u) & 0x7ffu) - 1023; }",
  f64_is_zero: "fn f64_is_zero(x: vec2u) -> bool { return u64_is_zero(f64_abs(x)); }",
  f64_parts: `// The number significand * 2^power.
  struct f64_parts {
    significand: vec2u,
    power: i32,
  }`,
  f64_unpack: `// For a finite number that isn't zero. The significand's highest bit is bit 52.
  fn f64_unpack(x: vec2u) -> f64_parts {
    if (f64_exponent(x) > -1023) { return f64_parts(vec2u(x.x, (x.y & 0xfffffu) | 0x100000u), f64_exponent(x) - 52); }
    let shift = u64_leading_zeros(f64_abs(x)) - 11u;
    return f64_parts(u64_shl(f64_abs(x), shift), -1074 - i32(shift));
  }`,
  f64_pack: `// Rounds significand * 2^power to the nearest double, ties to even. The significand is below 2^63.
  fn f64_pack(sign_bit: u32, significand: vec2u, power: i32) -> vec2u {
    if (u64_is_zero(significand)) { return vec2u(0u, sign_bit); }
    let shift = u64_leading_zeros(significand) - 1u;
    var bits = u64_shl(significand, shift);
    // One less than the exponent's field, since the significand's highest bit is added to it.
    var field = power - i32(shift) + 62 + 1022;
    if (field > 2045) { return f64_with_sign(${INFINITY}, sign_bit); }
    if (field < 0) {
      bits = u64_shr_sticky(bits, u32(-field));
      field = 0;
    }
    let rounded = u64_shr(u64_add(bits, vec2u(0x1ffu + ((bits.x >> 10u) & 1u), 0u)), 10u);
    return vec2u(rounded.x, (rounded.y + (u32(field) << 20u)) | sign_bit);
  }`,
};

const COMPARISONS: Routines = {
  f64_isNaN: `fn f64_isNaN(x: vec2u) -> bool { return u64_lt(${INFINITY}, f64_abs(x)); }`,
  f64_isFinite: "fn f64_isFinite(x: vec2u) -> bool { return f64_exponent(x) < 1024; }",
  f64_isInteger: "fn f64_isInteger(x: vec2u) -> bool { return f64_isFinite(x) & all(f64_trunc(x) == x); }",
  f64_truthy: "fn f64_truthy(x: vec2u) -> bool { return !f64_is_zero(x) & !f64_isNaN(x); }",
  f64_rank: `// Grows with the number, and puts -0 just below 0.
  fn f64_rank(x: vec2u) -> vec2u { return select(f64_neg(x), ~x, f64_sign_bit(x) != 0u); }`,
  f64_lt: `fn f64_lt(a: vec2u, b: vec2u) -> bool {
    return u64_lt(f64_rank(a), f64_rank(b)) & !f64_is_zero(a | b) & !f64_isNaN(a) & !f64_isNaN(b);
  }`,
  f64_eq: "fn f64_eq(a: vec2u, b: vec2u) -> bool { return (all(a == b) & !f64_isNaN(a)) | f64_is_zero(a | b); }",
  f64_ne: "fn f64_ne(a: vec2u, b: vec2u) -> bool { return !f64_eq(a, b); }",
  f64_le: "fn f64_le(a: vec2u, b: vec2u) -> bool { return f64_lt(a, b) | f64_eq(a, b); }",
  f64_gt: "fn f64_gt(a: vec2u, b: vec2u) -> bool { return f64_lt(b, a); }",
  f64_ge: "fn f64_ge(a: vec2u, b: vec2u) -> bool { return f64_le(b, a); }",
  f64_min: `fn f64_min(a: vec2u, b: vec2u) -> vec2u {
    return select(select(b, a, u64_lt(f64_rank(a), f64_rank(b))), ${NAN}, f64_isNaN(a) | f64_isNaN(b));
  }`,
  f64_max: "fn f64_max(a: vec2u, b: vec2u) -> vec2u { return f64_neg(f64_min(f64_neg(a), f64_neg(b))); }",
};

const ARITHMETIC: Routines = {
  f64_neg: "fn f64_neg(x: vec2u) -> vec2u { return vec2u(x.x, x.y ^ 0x80000000u); }",
  f64_abs: "fn f64_abs(x: vec2u) -> vec2u { return vec2u(x.x, x.y & 0x7fffffffu); }",
  f64_sign: `fn f64_sign(x: vec2u) -> vec2u { return select(x, f64_with_sign(${ONE}, f64_sign_bit(x)), f64_truthy(x)); }`,
  f64_add: `fn f64_add(a: vec2u, b: vec2u) -> vec2u {
    let is_swapped = u64_lt(f64_abs(a), f64_abs(b));
    let larger = select(a, b, is_swapped);
    let smaller = select(b, a, is_swapped);
    if (!f64_isFinite(larger)) { return select(larger, ${NAN}, all(larger == f64_neg(smaller))); }
    if (all(larger == f64_neg(smaller))) { return vec2u(); }
    if (f64_is_zero(smaller)) { return larger; }
    let first = f64_unpack(larger);
    let second = f64_unpack(smaller);
    let major = u64_shl(first.significand, 9u);
    let minor = u64_shr_sticky(u64_shl(second.significand, 9u), u32(first.power - second.power));
    let total = select(u64_sub(major, minor), u64_add(major, minor), f64_sign_bit(a) == f64_sign_bit(b));
    return f64_pack(f64_sign_bit(larger), total, first.power - 9);
  }`,
  f64_sub: "fn f64_sub(a: vec2u, b: vec2u) -> vec2u { return f64_add(a, f64_neg(b)); }",
  f64_mul: `fn f64_mul(a: vec2u, b: vec2u) -> vec2u {
    let sign_bit = f64_sign_bit(a ^ b);
    if (!f64_isFinite(a) | !f64_isFinite(b)) {
      return select(${NAN}, f64_with_sign(${INFINITY}, sign_bit), f64_truthy(a) & f64_truthy(b));
    }
    if (f64_is_zero(a) | f64_is_zero(b)) { return vec2u(0u, sign_bit); }
    let first = f64_unpack(a);
    let second = f64_unpack(b);
    let x = first.significand;
    let y = second.significand;
    let low = u64_product(x.x, y.x);
    let middle = u64_add(u64_add(u64_product(x.x, y.y), u64_product(x.y, y.x)), vec2u(low.y, 0u));
    let high = u64_add(u64_product(x.y, y.y), vec2u(middle.y, 0u));
    let last = (middle.x >> 12u) | u32(((middle.x & 0xfffu) | low.x) != 0u);
    return f64_pack(sign_bit, u64_shl(high, 20u) | vec2u(last, 0u), first.power + second.power + 44);
  }`,
  f64_div: `fn f64_div(a: vec2u, b: vec2u) -> vec2u {
    let sign_bit = f64_sign_bit(a ^ b);
    if (f64_isNaN(a) | f64_isNaN(b) | f64_is_zero(a | b) | !(f64_isFinite(a) | f64_isFinite(b))) { return ${NAN}; }
    if (!f64_isFinite(a) | f64_is_zero(b)) { return f64_with_sign(${INFINITY}, sign_bit); }
    if (!f64_isFinite(b) | f64_is_zero(a)) { return vec2u(0u, sign_bit); }
    let dividend = f64_unpack(a);
    let divisor = f64_unpack(b);
    var rest = dividend.significand;
    var quotient = vec2u();
    for (var digits = 0; digits < 4; digits++) {
      quotient = u64_shl(quotient, 15u) | vec2u(u64_divide_step(&rest, u64_shl(divisor.significand, 1u), 15u), 0u);
    }
    return f64_pack(sign_bit, quotient | vec2u(u32(!u64_is_zero(rest)), 0u), dividend.power - divisor.power - 59);
  }`,
  f64_rem: `fn f64_rem(a: vec2u, b: vec2u) -> vec2u {
    if (!f64_isFinite(a) | !f64_truthy(b)) { return ${NAN}; }
    if (u64_lt(f64_abs(a), f64_abs(b))) { return a; }
    let dividend = f64_unpack(a);
    let divisor = f64_unpack(b);
    var rest = dividend.significand;
    for (var bits = dividend.power - divisor.power + 1; bits > 0; bits -= 18) {
      _ = u64_divide_step(&rest, u64_shl(divisor.significand, 1u), u32(min(bits, 18)));
    }
    return f64_pack(f64_sign_bit(a), rest, divisor.power - 1);
  }`,
  f64_sqrt: `// Grows the root from 27 bits to 55. Each guess is kept a little low, and the last is stepped up to the truth.
  fn f64_sqrt(x: vec2u) -> vec2u {
    if (f64_is_zero(x) | all(x == ${INFINITY})) { return x; }
    if (u64_lt(${INFINITY}, x)) { return ${NAN}; }
    let parts = f64_unpack(x);
    let square = u64_shl(parts.significand, u32(parts.power & 1));
    var size = sqrt(u64_estimate(square));
    var root = vec2u(u32(size) - 96u, 0u);
    var rest = u64_sub(square, u64_product(root.x, root.x));
    for (var digits = 0; digits < 2; digits++) {
      let digit = u32(u64_estimate(rest) / size * (0x1p13f - 0x1p-6f));
      let added = u64_times(u64_add(u64_shl(root, 15u), vec2u(digit, 0u)), digit);
      rest = u64_sub(u64_shl(rest, 28u), added);
      root = u64_add(u64_shl(root, 14u), vec2u(digit, 0u));
      size *= 0x1p14f;
    }
    while (u64_lt(u64_shl(root, 1u), rest)) {
      rest = u64_sub(rest, u64_shl(root, 1u) | vec2u(1u, 0u));
      root = u64_add(root, vec2u(1u, 0u));
    }
    return f64_pack(0u, root | vec2u(u32(!u64_is_zero(rest)), 0u), (parts.power >> 1u) - 28);
  }`,
  f64_pow: `// Exact where the result is a whole number that a double can hold. Fractional powers are floats.
  fn f64_pow(x: vec2u, y: vec2u) -> vec2u {
    if (!f64_isInteger(y)) { return f64_from_df64(df64_pow(df64_from_f64(x), df64_from_f64(y))); }
    var factors = u32(f64_to_i32(f64_abs(y)));
    if (f64_exponent(y) > 30) { factors = 0x80000000u | (factors & 1u); }
    var power = ${ONE};
    for (var square = x; factors != 0u; factors >>= 1u) {
      if ((factors & 1u) != 0u) { power = f64_mul(power, square); }
      square = f64_mul(square, square);
    }
    if (f64_sign_bit(y) != 0u) { return f64_div(${ONE}, power); }
    return power;
  }`,
};

/** `carry` is added to the bits of the fraction before they are cleared. `toOne` is for sizes below 1. */
function rounding(name: string, carry: string, toOne: string): string {
  return `fn f64_${name}(x: vec2u) -> vec2u {
    let exponent = f64_exponent(x);
    let is_negative = f64_sign_bit(x) != 0u;
    if (exponent >= 52) { return x; }
    if (exponent < 0) { return f64_with_sign(select(vec2u(), ${ONE}, ${toOne}), f64_sign_bit(x)); }
    let fraction = u64_shr(vec2u(0xffffffffu, 0xfffffu), u32(exponent));
    return u64_add(x, ${carry}) & ~fraction;
  }`;
}

const ROUNDING: Routines = {
  f64_trunc: rounding("trunc", "vec2u()", "false"),
  f64_floor: rounding("floor", "select(vec2u(), fraction, is_negative)", "is_negative & !f64_is_zero(x)"),
  f64_ceil: "fn f64_ceil(x: vec2u) -> vec2u { return f64_neg(f64_floor(f64_neg(x))); }",
  f64_round: rounding(
    "round",
    "u64_add(u64_shr(fraction, 1u), vec2u(u32(!is_negative), 0u))",
    `(exponent == -1) & any(x != ${f64Literal(-0.5)})`,
  ),
};

/** For whole arguments whose results are to be rounded. `df64` tells a whole result from its neighbours. */
function onWholeNumbers(name: string): string {
  return `fn f64_${name}(x: vec2u) -> vec2u {
    let result = df64_${name}(df64_from_f64(x));
    let whole = df64_round(result);
    return f64_from_df64(select(result, whole, abs(df64_sub(result, whole).x) < abs(whole.x) * 0x1p-43f));
  }`;
}

const MATH: Routines = Object.fromEntries(
  ["cbrt", "log2", "log10"].map((name) => [`f64_${name}`, onWholeNumbers(name)]),
);

const CONVERSIONS: Routines = {
  f64_from_bits: "fn f64_from_bits(bits: vec2u) -> vec2u { return bits; }",
  f64_to_bits: "fn f64_to_bits(x: vec2u) -> vec2u { return x; }",
  f64_from_words: "fn f64_from_words(words: vec2u) -> vec2u { return words; }",
  f64_from_u32: `fn f64_from_u32(x: u32) -> vec2u {
    let zeros = countLeadingZeros(x);
    let bits = x << (zeros & 31u);
    return select(vec2u(bits << 21u, (bits >> 11u) + ((1053u - zeros) << 20u)), vec2u(), x == 0u);
  }`,
  f64_from_i32: `fn f64_from_i32(x: i32) -> vec2u {
    let bits = bitcast<u32>(x);
    return f64_with_sign(f64_from_u32(select(bits, 0u - bits, x < 0)), bits & 0x80000000u);
  }`,
  f64_to_i32: `fn f64_to_i32(x: vec2u) -> i32 {
    let exponent = f64_exponent(x);
    if ((exponent < 0) | (exponent > 83)) { return 0; }
    let significand = f64_unpack(x).significand;
    let low = u64_shr(significand, u32(max(52 - exponent, 0))).x << u32(max(exponent - 52, 0));
    return bitcast<i32>(select(low, 0u - low, f64_sign_bit(x) != 0u));
  }`,
  f64_from_f32: `fn f64_from_f32(x: f32) -> vec2u {
    let size = f32_magnitude(x);
    let bits = vec2u(size << 29u, (size >> 3u) + select(0x70000000u, 0x38000000u, f32_isFinite(x)));
    return f64_with_sign(select(bits, vec2u(), f32_is_zero(x)), f32_sign_bit(x));
  }`,
  f32_from_f64: `fn f32_from_f64(x: vec2u) -> f32 {
    let exponent = f64_exponent(x);
    let rounded = u64_add(f64_abs(x), vec2u(0x0fffffffu + ((x.x >> 29u) & 1u), 0u));
    let finite = select(((rounded.y - 0x38000000u) << 3u) | (rounded.x >> 29u), 0u, exponent < -126);
    let size = select(finite, select(0x7f800000u, 0x7fc00000u, f64_isNaN(x)), exponent > 127);
    return bitcast<f32>(size | f64_sign_bit(x) | opaque_zero);
  }`,
};

export const F64_LIBRARY: NumberLibrary = {
  wgslType: "vec2u",
  routines: { ...U64_ROUTINES, ...PARTS, ...COMPARISONS, ...ARITHMETIC, ...ROUNDING, ...MATH, ...CONVERSIONS },
  literal: f64Literal,
};
