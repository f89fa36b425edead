/**
 * A `df64` is a `vec2f`: the nearest `f32`, and what that leaves over. It has at least 44 bits, and `f32`'s range.
 * The first part alone says whether it is zero, infinite or NaN, and the second is then 0.
 *
 * Everything rests on sums and products that give their own rounding errors. A driver may reason those away, so they
 * are hidden from it by `opaque`, and each device must pass the proof before it runs any of this.
 */
import { f32Literal } from "../f32/constants.ts";
import type { NumberLibrary, Routines } from "../number-library.ts";
import { df64Literal, splitDouble } from "./df64-constants.ts";
import { DF64_MATH } from "./df64-math.ts";

const ARITHMETIC: Routines = {
  df64_pair: `// Adds a correction to a larger number. If that isn't finite, the correction is meaningless.
  fn df64_pair(high: f32, low: f32) -> vec2f {
    let sum = opaque(high + opaque(low));
    let rest = opaque(low - opaque(sum - high));
    let is_corrected = f32_isFinite(high) & f32_is_normal(low);
    return vec2f(select(high, sum, is_corrected), select(0f, rest, is_corrected & f32_isFinite(sum)));
  }`,
  df64_scale: `fn df64_scale(x: vec2f, power: i32) -> vec2f {
    return df64_pair(opaque(f32_scale(x.x, power)), f32_scale(x.y, power));
  }`,
  df64_times_sign: `fn df64_times_sign(x: vec2f, y: f32) -> vec2f {
    return vec2f(f32_times_sign(x.x, y), f32_times_sign(x.y, y));
  }`,
  df64_neg: "fn df64_neg(x: vec2f) -> vec2f { return df64_times_sign(x, -1f); }",
  df64_abs: "fn df64_abs(x: vec2f) -> vec2f { return df64_times_sign(x, x.x); }",
  df64_sign: "fn df64_sign(x: vec2f) -> vec2f { return df64_from_f32(f32_sign(x.x)); }",
  df64_add: `fn df64_add(a: vec2f, b: vec2f) -> vec2f {
    let highs = f32_exact_sum(a.x, b.x);
    let lows = f32_exact_sum(a.y, b.y);
    let first = df64_pair(highs.x, opaque(highs.y) + lows.x);
    return df64_pair(first.x, first.y + opaque(lows.y));
  }`,
  df64_sub: "fn df64_sub(a: vec2f, b: vec2f) -> vec2f { return df64_add(a, df64_neg(b)); }",
  df64_mul: `fn df64_mul(a: vec2f, b: vec2f) -> vec2f {
    let highs = f32_exact_product(opaque(a.x), opaque(b.x));
    return df64_pair(highs.x, opaque(highs.y) + opaque(a.x * b.y + a.y * b.x));
  }`,
  df64_div: `fn df64_div(a: vec2f, b: vec2f) -> vec2f {
    let first = f32_portable_div(a.x, b.x);
    if (!f32_is_normal(first)) { return df64_from_f32(first); }
    let miss = df64_sub(a, df64_mul(b, df64_from_f32(first)));
    return df64_pair(first, f32_portable_div(miss.x, b.x));
  }`,
  df64_sqrt: `fn df64_sqrt(x: vec2f) -> vec2f {
    let first = f32_portable_sqrt(x.x);
    if (!f32_is_normal(first)) { return df64_from_f32(first); }
    let miss = df64_sub(x, df64_mul(df64_from_f32(first), df64_from_f32(first)));
    return df64_pair(first, f32_portable_div(miss.x, 2f * first));
  }`,
  df64_rem:
    "fn df64_rem(a: vec2f, b: vec2f) -> vec2f { return df64_from_f64(f64_rem(f64_from_df64(a), f64_from_df64(b))); }",

  df64_floor: `fn df64_floor(x: vec2f) -> vec2f {
    return df64_pair(f32_floor(x.x), select(0f, f32_floor(x.y), f32_isInteger(x.x)));
  }`,
  df64_ceil: `fn df64_ceil(x: vec2f) -> vec2f {
    return df64_neg(df64_floor(df64_neg(x)));
  }`,
  df64_trunc: "fn df64_trunc(x: vec2f) -> vec2f { return df64_times_sign(df64_floor(df64_abs(x)), x.x); }",
  df64_round: `fn df64_round(x: vec2f) -> vec2f {
    let below = df64_floor(x);
    let nearest = df64_add(below, df64_from_f32(f32(df64_ge(x, df64_add(below, ${df64Literal(0.5)})))));
    return select(df64_times_sign(df64_abs(nearest), x.x), x, df64_eq(below, x));
  }`,
};

const COMPARISONS: Routines = {
  df64_isNaN: "fn df64_isNaN(x: vec2f) -> bool { return f32_isNaN(x.x); }",
  df64_isFinite: "fn df64_isFinite(x: vec2f) -> bool { return f32_isFinite(x.x); }",
  df64_isInteger: "fn df64_isInteger(x: vec2f) -> bool { return f32_isInteger(x.x) & f32_isInteger(x.y); }",
  df64_truthy: "fn df64_truthy(x: vec2f) -> bool { return f32_truthy(x.x); }",
  df64_eq: "fn df64_eq(a: vec2f, b: vec2f) -> bool { return f32_eq(a.x, b.x) & (a.y == b.y); }",
  df64_ne: "fn df64_ne(a: vec2f, b: vec2f) -> bool { return !df64_eq(a, b); }",
  df64_lt: "fn df64_lt(a: vec2f, b: vec2f) -> bool { return f32_lt(a.x, b.x) | (f32_eq(a.x, b.x) & (a.y < b.y)); }",
  df64_le: "fn df64_le(a: vec2f, b: vec2f) -> bool { return df64_lt(a, b) | df64_eq(a, b); }",
  df64_gt: "fn df64_gt(a: vec2f, b: vec2f) -> bool { return df64_lt(b, a); }",
  df64_ge: "fn df64_ge(a: vec2f, b: vec2f) -> bool { return df64_le(b, a); }",
  df64_min: `fn df64_min(a: vec2f, b: vec2f) -> vec2f {
    let least = f32_min(a.x, b.x);
    return vec2f(least, select(select(b.y, a.y, df64_lt(a, b)), 0f, f32_isNaN(least)));
  }`,
  df64_max: "fn df64_max(a: vec2f, b: vec2f) -> vec2f { return df64_neg(df64_min(df64_neg(a), df64_neg(b))); }",
};

const CONVERSIONS: Routines = {
  df64_from_words:
    "fn df64_from_words(words: vec2u) -> vec2f { return df64_pair(bitcast<f32>(words.x), bitcast<f32>(words.y)); }",
  df64_from_f32: "fn df64_from_f32(x: f32) -> vec2f { return vec2f(x, 0f); }",
  f32_from_df64: "fn f32_from_df64(x: vec2f) -> f32 { return x.x; }",
  df64_from_i32: "fn df64_from_i32(x: i32) -> vec2f { return df64_pair(opaque(f32(x & -256)), f32(x & 255)); }",
  df64_from_u32: "fn df64_from_u32(x: u32) -> vec2f { return df64_pair(opaque(f32(x & 0xffffff00u)), f32(x & 255u)); }",
  df64_to_i32: `fn df64_to_i32(x: vec2f) -> i32 {
    let whole = df64_trunc(x);
    return f32_to_i32(whole.x) + f32_to_i32(whole.y);
  }`,
  df64_from_f64: `fn df64_from_f64(x: vec2u) -> vec2f {
    let high = f32_from_f64(x);
    if (!f32_is_normal(high)) { return df64_from_f32(high); }
    let is_rounded_up = ((bitcast<u32>(high) ^ (x.x >> 29u)) & 1u) != 0u;
    let rest = i32(x.x & 0x1fffffffu) - select(0, 0x20000000, is_rounded_up);
    return df64_pair(high, f32_times_sign(f32_scale(f32(rest), f64_exponent(x) - 52), high));
  }`,
  f64_from_df64: `fn f64_from_df64(x: vec2f) -> vec2u {
    if (!f32_is_normal(x.y)) { return f64_from_f32(x.x); }
    return f64_add(f64_from_f32(x.x), f64_from_f32(x.y));
  }`,
};

/** Each result must be within 2^-44 of JavaScript's. The operands are hidden, so the driver can't fold them. */
function proof(): string {
  const hidden = (value: number): string => `vec2f(${splitDouble(value).map((part) => `opaque(${f32Literal(part)})`)})`;
  const [a, b] = [Math.PI, Math.E / 1000].map((value) => splitDouble(value).reduce((high, low) => high + low));
  const results = { "df64_add(a, b)": a + b, "df64_sub(b, a)": b - a, "df64_mul(a, b)": a * b };
  const all = { ...results, "df64_div(a, b)": a / b, "df64_sqrt(a)": Math.sqrt(a) };
  const checks = Object.entries(all).map(([code, value]) => `is_near(${code}, ${df64Literal(value)})`);
  return `@group(0) @binding(1) var<storage, read_write> verdicts: array<u32>;

  fn is_near(actual: vec2f, expected: vec2f) -> bool {
    return (actual.x == expected.x) & (abs(actual.y - expected.y) < abs(expected.x) * 0x1p-44f);
  }

  @compute @workgroup_size(1)
  fn main(@builtin(num_workgroups) groups: vec3u) {
    opaque_zero = groups.z - 1u;
    let a = ${hidden(a)};
    let b = ${hidden(b)};
    let keeps_specials = df64_isNaN(df64_mul(df64_div(a, ${hidden(0)}), ${hidden(0)}));
    let is_proved = ${checks.join(" & ")} & keeps_specials;
    for (var at = 0u; at < arrayLength(&verdicts); at++) { verdicts[at] = u32(is_proved); }
  }`;
}

export const DF64_LIBRARY: NumberLibrary = {
  wgslType: "vec2f",
  routines: { ...ARITHMETIC, ...COMPARISONS, ...CONVERSIONS, ...DF64_MATH },
  literal: df64Literal,
  proof: proof(),
};
