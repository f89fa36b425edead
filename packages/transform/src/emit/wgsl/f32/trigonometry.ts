/** Circular functions and their inverses. WGSL's own are good to 11 bits, and only between -pi and pi. */
import { factorial } from "../../factorial.ts";
import type { Routines } from "../number-library.ts";
import { f32Literal, pairLiteral, polynomial, splitConstant } from "./constants.ts";

/** What `Math.PI / 2` lacks of the true value. */
const HALF_PI_TAIL = 6.123233995736766e-17;

/** pi/2 in four parts. The first three, times a count of quarter turns below 2^9, are exact. */
function halfPiParts(): string[] {
  const [first, afterFirst] = splitConstant(Math.PI / 2, 15);
  const [second, afterSecond] = splitConstant(afterFirst, 15);
  const [third, afterThird] = splitConstant(afterSecond, 15);
  return [first, second, third, afterThird + HALF_PI_TAIL].map(f32Literal);
}

const HALF_PI = f32Literal(Math.PI / 2);

export const TRIGONOMETRY: Routines = {
  f32_angle: `struct f32_angle {
    quarter_turns: u32,
    rest: f32,
  }`,
  f32_reduce_angle: `// For x >= 0. The rest is within pi/4 of zero.
  fn f32_reduce_angle(x: f32) -> f32_angle {
    if (f32_magnitude(x) >= 0x44400000u) { return f32_reduce_large_angle(x); }
    let turns = round(x * ${f32Literal(2 / Math.PI)});
    var rest = x;
    ${halfPiParts()
      .map((part) => `rest = opaque(rest - turns * ${part});`)
      .join("\n")}
    return f32_angle(u32(turns), rest);
  }`,
  f32_two_over_pi: `// The 32 bits of 2/pi that start \`bit\` bits after the place of 2^31.
  fn f32_two_over_pi(bit: u32) -> u32 {
    var words = array(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);
    return (words[bit / 32u] << (bit % 32u)) | ((words[bit / 32u + 1u] >> 1u) >> (31u - bit % 32u));
  }`,
  f32_carry: `// The high word of the product of a 24-bit number and a word.
  fn f32_carry(a: u32, b: u32) -> u32 {
    let middle = (a & 0xffffu) * (b >> 16u) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (((a >> 16u) * (b & 0xffffu) + (middle & 0xffffu)) >> 16u);
  }`,
  f32_reduce_large_angle: `// Multiplies by just those bits of 2/pi that decide the quadrant and 62 bits of fraction.
  fn f32_reduce_large_angle(x: f32) -> f32_angle {
    if (!f32_isFinite(x)) { return f32_angle(0u, f32_nan()); }
    let m = f32_significand(x);
    let bit = u32(f32_exponent(x) + 7);
    let middle = f32_two_over_pi(bit + 32u);
    let low = m * middle + f32_carry(m, f32_two_over_pi(bit + 64u));
    let high = m * f32_two_over_pi(bit) + f32_carry(m, middle) + u32(low < m * middle);
    let fraction = bitcast<i32>((high << 2u) | (low >> 30u));
    let next_bits = ((u32(fraction) & 0xffu) << 16u) | ((low >> 14u) & 0xffffu);
    let head = f32_exact_sum(f32(fraction >> 8u), f32(next_bits) * 0x1p-24f);
    let turns = vec2f(head.x, head.y + f32(low & 0x3fffu) * 0x1p-38f);
    let rest = f32_pair_product(turns, ${pairLiteral(Math.PI / 2 / 2 ** 24)});
    return f32_angle((high + 0x20000000u) >> 30u, rest.x + rest.y);
  }`,
  f32_sine: `fn f32_sine(quarter_turns: u32, rest: f32) -> f32 {
    let z = rest * rest;
    let sine = rest * ${polynomial("z", 5, (n) => (-1) ** n / factorial(2 * n + 1))};
    let cosine = ${polynomial("z", 6, (n) => (-1) ** n / factorial(2 * n))};
    let value = select(sine, cosine, (quarter_turns & 1u) != 0u);
    return select(value, f32_neg(value), (quarter_turns & 2u) != 0u);
  }`,
  f32_sin: `fn f32_sin(x: f32) -> f32 {
    let angle = f32_reduce_angle(f32_abs(x));
    return f32_times_sign(f32_sine(angle.quarter_turns, angle.rest), x);
  }`,
  f32_cos: `fn f32_cos(x: f32) -> f32 {
    let angle = f32_reduce_angle(f32_abs(x));
    return f32_sine(angle.quarter_turns + 1u, angle.rest);
  }`,
  f32_tan: `fn f32_tan(x: f32) -> f32 {
    let angle = f32_reduce_angle(f32_abs(x));
    let sine = f32_sine(angle.quarter_turns, angle.rest);
    return f32_times_sign(f32_portable_div(sine, f32_sine(angle.quarter_turns + 1u, angle.rest)), x);
  }`,

  f32_atan2: `fn f32_atan2(y: f32, x: f32) -> f32 {
    if (f32_isNaN(x) | f32_isNaN(y)) { return f32_nan(); }
    let smaller = bitcast<f32>(min(f32_magnitude(x), f32_magnitude(y)));
    let larger = bitcast<f32>(max(f32_magnitude(x), f32_magnitude(y)));
    let slope = select(select(1f, f32_portable_div(smaller, larger), f32_isFinite(smaller)), 0f, f32_is_zero(smaller));
    let is_steep = slope > 0.5f;
    let t = opaque(select(slope, (slope - 1f) / (slope + 1f), is_steep));
    let z = t * t;
    var angle = opaque(t * ${polynomial("z", 11, (n) => (-1) ** n / (2 * n + 1))});
    angle = opaque(select(angle, angle + ${f32Literal(Math.PI / 4)}, is_steep));
    angle = opaque(select(angle, ${HALF_PI} - angle, f32_magnitude(y) > f32_magnitude(x)));
    return f32_times_sign(select(angle, ${f32Literal(Math.PI)} - angle, f32_sign_bit(x) != 0u), y);
  }`,
  f32_atan: "fn f32_atan(x: f32) -> f32 { return f32_atan2(x, 1f); }",
  f32_other_side: `// sqrt(1 - x^2), without cancellation near 1.
  fn f32_other_side(x: f32) -> f32 { return f32_portable_sqrt(opaque(1f - x) * opaque(1f + x)); }`,
  f32_asin: "fn f32_asin(x: f32) -> f32 { return f32_atan2(x, f32_other_side(x)); }",
  f32_acos: "fn f32_acos(x: f32) -> f32 { return f32_atan2(f32_other_side(x), x); }",
};
