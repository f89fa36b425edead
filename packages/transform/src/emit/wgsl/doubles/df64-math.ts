/** `Math`'s functions on `df64`s. Zeros, infinities and NaN are left to the `f32` functions, whose answers are exact. */
import { factorial } from "../../factorial.ts";
import { f32Literal } from "../f32/constants.ts";
import type { Routines } from "../number-library.ts";
import { df64Literal, series, splitDouble } from "./df64-constants.ts";

/** What `Math.LN2` lacks of the true value. */
const LN2_TAIL = 2.3190468138462996e-17;
const [LN2_HIGH, LN2_MIDDLE] = splitDouble(Math.LN2);
const LN2_LOW = Math.LN2 - LN2_HIGH - LN2_MIDDLE + LN2_TAIL;
const [ONE, TWO, LN2] = [1, 2, Math.LN2].map(df64Literal);

/** A function of `x` that defers to `f32`'s unless `x` is a normal number within `domain`. */
function mathFunction(name: string, body: string, domain = "true"): Routines {
  return {
    [`df64_${name}`]: `fn df64_${name}(x: vec2f) -> vec2f {
      if (!(f32_is_normal(x.x) && ${domain})) { return df64_from_f32(f32_${name}(x.x)); }
      ${body}
    }`,
  };
}

const EXPONENTIALS: Routines = {
  df64_expm1_series: series("df64_expm1_series", 12, (n) => 1 / factorial(n + 1)),
  df64_scaled_exp: `// e^x * 2^power, for an x within about 0.4 of zero.
  fn df64_scaled_exp(x: vec2f, power: f32) -> vec2f {
    return df64_scale(df64_add(${ONE}, df64_mul(x, df64_expm1_series(x))), i32(clamp(power, -200f, 200f)));
  }`,
  ...mathFunction(
    "exp",
    `let power = round(x.x * ${f32Literal(Math.LOG2E)});
    var rest = df64_sub(x, f32_exact_product(power, ${f32Literal(LN2_HIGH)}));
    rest = df64_sub(rest, df64_mul(vec2f(power, 0f), ${df64Literal(LN2_MIDDLE + LN2_LOW)}));
    return df64_scaled_exp(rest, power);`,
    "abs(x.x) < 100f",
  ),
  ...mathFunction(
    "expm1",
    `if (abs(x.x) < 0.4f) { return df64_mul(x, df64_expm1_series(x)); }
    return df64_sub(df64_exp(x), ${ONE});`,
  ),
  df64_atanh_series: series("df64_atanh_series", 10, (n) => 2 / (2 * n + 1)),
  df64_log_near_one: `// log(1 + x), for 1 + x between the square roots of 1/2 and 2.
  fn df64_log_near_one(x: vec2f) -> vec2f {
    let ratio = df64_div(x, df64_add(x, ${TWO}));
    return df64_mul(ratio, df64_atanh_series(df64_mul(ratio, ratio)));
  }`,
  df64_nearest_power: `fn df64_nearest_power(x: vec2f) -> i32 {
    return f32_exponent(x.x) + i32(f32_significand(x.x) > ${Math.floor(Math.SQRT2 * 2 ** 23)}u);
  }`,
  df64_log_of_significand: `// What is left of log(x) without the nearest power of two.
  fn df64_log_of_significand(x: vec2f) -> vec2f {
    return df64_log_near_one(df64_sub(df64_scale(x, -df64_nearest_power(x)), ${ONE}));
  }`,
  ...mathFunction(
    "log",
    `return df64_add(df64_mul(df64_from_i32(df64_nearest_power(x)), ${LN2}), df64_log_of_significand(x));`,
    "x.x > 0f",
  ),
  ...mathFunction(
    "log2",
    `return df64_add(df64_from_i32(df64_nearest_power(x)), df64_mul(df64_log_of_significand(x), ${df64Literal(Math.LOG2E)}));`,
    "x.x > 0f",
  ),
  ...mathFunction("log10", `return df64_mul(df64_log(x), ${df64Literal(Math.LOG10E)});`, "x.x > 0f"),
  ...mathFunction(
    "log1p",
    `if (abs(x.x) < 0x1p-60f) { return x; }
    if ((x.x > -0.29f) & (x.x < 0.41f)) { return df64_log_near_one(x); }
    return df64_log(df64_add(x, ${ONE}));`,
  ),
  df64_pow: `fn df64_pow(x: vec2f, y: vec2f) -> vec2f {
    let is_whole = df64_isInteger(y);
    let sign = select(1f, x.x, is_whole & !df64_isInteger(df64_scale(y, -1)));
    if (!f32_is_normal(x.x) | !f32_is_normal(y.x)) { return df64_from_f32(f32_times_sign(f32_pow(f32_abs(x.x), y.x), sign)); }
    if (is_whole & (y.x > 0f) & (y.x <= 4f)) {
      var product = x;
      for (var factors = 1f; factors < y.x; factors += 1f) { product = df64_mul(product, x); }
      return product;
    }
    if ((x.x < 0f) & !is_whole) { return df64_from_f32(f32_nan()); }
    return df64_times_sign(df64_positive_power(df64_abs(x), y), sign);
  }`,
  df64_positive_power: `// 2^(y * log2(x)). The exponent's whole part is taken off before its small parts are added, or they would be lost.
  fn df64_positive_power(x: vec2f, y: vec2f) -> vec2f {
    let whole_log = f32(df64_nearest_power(x));
    let small_log = df64_mul(df64_log_of_significand(x), ${df64Literal(Math.LOG2E)});
    let power = round(y.x * opaque(whole_log + small_log.x));
    if (f32_magnitude(power) > 0x43480000u) { return df64_from_f32(select(f32_infinity(), 0f, f32_sign_bit(power) != 0u)); }
    var rest = df64_sub(df64_mul(vec2f(y.x, 0f), vec2f(whole_log, 0f)), vec2f(power, 0f));
    rest = df64_add(df64_add(rest, df64_mul(y, small_log)), vec2f(y.y * whole_log, 0f));
    return df64_scaled_exp(df64_mul(rest, ${LN2}), power);
  }`,
  ...mathFunction(
    "cbrt",
    `let third = f32_exponent(x.x) / 3;
    let cube = df64_scale(x, -3 * third);
    var root = df64_from_f32(f32_cbrt(cube.x));
    for (var steps = 0; steps < 2; steps++) {
      let miss = df64_sub(cube, df64_mul(df64_mul(root, root), root));
      root = df64_add(root, vec2f(miss.x / (3f * root.x * root.x), 0f));
    }
    return df64_scale(root, third);`,
  ),
  df64_hypot: `fn df64_hypot(a: vec2f, b: vec2f) -> vec2f {
    if (!df64_isFinite(a) | !df64_isFinite(b)) { return df64_from_f32(f32_hypot(a.x, b.x)); }
    let power = max(f32_exponent(a.x), f32_exponent(b.x));
    let x = df64_scale(a, -power);
    let y = df64_scale(b, -power);
    return df64_scale(df64_sqrt(df64_add(df64_mul(x, x), df64_mul(y, y))), power);
  }`,
};

const HYPERBOLICS: Routines = {
  df64_half_exp: `// e^x / 2, which may be finite where e^x isn't.
  fn df64_half_exp(x: vec2f) -> vec2f {
    let root = df64_exp(df64_scale(x, -1));
    return df64_mul(df64_scale(root, -1), root);
  }`,
  ...mathFunction(
    "sinh",
    `if (abs(x.x) > 20f) { return df64_times_sign(df64_half_exp(df64_abs(x)), x.x); }
    let grown = df64_expm1(df64_abs(x));
    return df64_times_sign(df64_scale(df64_add(grown, df64_div(grown, df64_add(grown, ${ONE}))), -1), x.x);`,
  ),
  ...mathFunction(
    "cosh",
    `let half = df64_half_exp(df64_abs(x));
    return df64_add(half, df64_div(${df64Literal(0.25)}, half));`,
  ),
  ...mathFunction(
    "tanh",
    `let grown = df64_expm1(df64_scale(df64_abs(x), 1));
    return df64_times_sign(df64_div(grown, df64_add(grown, ${TWO})), x.x);`,
    "abs(x.x) < 20f",
  ),
  ...mathFunction(
    "asinh",
    `let size = df64_abs(x);
    if (size.x > 0x1p30f) { return df64_times_sign(df64_add(df64_log(size), ${LN2}), x.x); }
    let square = df64_mul(size, size);
    let extra = df64_div(square, df64_add(df64_sqrt(df64_add(square, ${ONE})), ${ONE}));
    return df64_times_sign(df64_log1p(df64_add(size, extra)), x.x);`,
  ),
  ...mathFunction(
    "acosh",
    `if (x.x > 0x1p30f) { return df64_add(df64_log(x), ${LN2}); }
    let above = df64_sub(x, ${ONE});
    return df64_log1p(df64_add(above, df64_sqrt(df64_mul(above, df64_add(x, ${ONE})))));`,
    "x.x >= 1f",
  ),
  ...mathFunction(
    "atanh",
    `let size = df64_abs(x);
    return df64_times_sign(df64_scale(df64_log1p(df64_div(df64_scale(size, 1), df64_sub(${ONE}, size))), -1), x.x);`,
    "abs(x.x) <= 1f",
  ),
};

const TRIGONOMETRY: Routines = {
  df64_quarter_turns: `// x / (pi/2) modulo 4, with 62 bits after the point, for a size of at least 2^-7.
  fn df64_quarter_turns(x: f32) -> vec2u {
    let m = f32_significand(x);
    let bit = u32(f32_exponent(x) + 7);
    let window = vec2u(f32_two_over_pi(bit + 32u), f32_two_over_pi(bit));
    let turns = u64_add(u64_times(window, m), vec2u(u64_product(f32_two_over_pi(bit + 64u), m).y, 0u));
    return select(turns, u64_sub(vec2u(), turns), x < 0f);
  }`,
  df64_sine_series: series("df64_sine_series", 8, (n) => (-1) ** n / factorial(2 * n + 1)),
  df64_cosine_series: series("df64_cosine_series", 9, (n) => (-1) ** n / factorial(2 * n)),
  df64_turned_sine: `// sin(x + quarters * pi/2), for a finite x.
  fn df64_turned_sine(x: vec2f, quarters: u32) -> vec2f {
    var quadrant = quarters;
    var rest = x;
    if (abs(x.x) > 0.78f) {
      var turns = df64_quarter_turns(x.x);
      rest = vec2f(x.y, 0f);
      if (abs(x.y) >= 0x1p-7f) {
        turns = u64_add(turns, df64_quarter_turns(x.y));
        rest = vec2f();
      }
      quadrant += (turns.y + 0x20000000u) >> 30u;
      let fraction = u64_shl(turns, 2u);
      let high = df64_from_i32(bitcast<i32>(fraction.y));
      let whole = df64_add(high, df64_scale(df64_from_u32(fraction.x), -32));
      rest = df64_add(rest, df64_mul(whole, ${df64Literal(Math.PI / 2 / 2 ** 32)}));
    }
    let square = df64_mul(rest, rest);
    let sign = select(1f, -1f, (quadrant & 2u) != 0u);
    if ((quadrant & 1u) != 0u) { return df64_times_sign(df64_cosine_series(square), sign); }
    return df64_times_sign(df64_mul(rest, df64_sine_series(square)), sign);
  }`,
  ...mathFunction("sin", "return df64_turned_sine(x, 0u);"),
  ...mathFunction("cos", "return df64_turned_sine(x, 1u);"),
  ...mathFunction("tan", "return df64_div(df64_turned_sine(x, 0u), df64_turned_sine(x, 1u));"),
  df64_atan2: `// Turns the point back by the f32 angle. What is left is so small that it equals its tangent.
  fn df64_atan2(a: vec2f, b: vec2f) -> vec2f {
    let angle = df64_from_f32(f32_atan2(a.x, b.x));
    if (!f32_is_normal(a.x) | !f32_is_normal(b.x)) {
      let eighths = round(angle.x * ${f32Literal(4 / Math.PI)});
      return select(angle, df64_mul(vec2f(eighths, 0f), ${df64Literal(Math.PI / 4)}), f32_is_normal(angle.x));
    }
    if (abs(angle.x) < 0x1p-30f) { return df64_div(a, b); }
    let power = max(f32_exponent(a.x), f32_exponent(b.x));
    let x = df64_scale(b, -power);
    let y = df64_scale(a, -power);
    let sine = df64_turned_sine(angle, 0u);
    let cosine = df64_turned_sine(angle, 1u);
    let across = df64_sub(df64_mul(y, cosine), df64_mul(x, sine));
    return df64_add(angle, df64_div(across, df64_add(df64_mul(x, cosine), df64_mul(y, sine))));
  }`,
  df64_atan: `fn df64_atan(x: vec2f) -> vec2f { return df64_atan2(x, ${ONE}); }`,
  df64_other_leg: `fn df64_other_leg(x: vec2f) -> vec2f { return df64_sqrt(df64_mul(df64_sub(${ONE}, x), df64_add(${ONE}, x))); }`,
  df64_asin: "fn df64_asin(x: vec2f) -> vec2f { return df64_atan2(x, df64_other_leg(x)); }",
  df64_acos: "fn df64_acos(x: vec2f) -> vec2f { return df64_atan2(df64_other_leg(x), x); }",
};

export const DF64_MATH: Routines = { ...EXPONENTIALS, ...HYPERBOLICS, ...TRIGONOMETRY };
