import type { Routines } from "../number-library.ts";

export const CONVERSIONS: Routines = {
  f32_from_i32: "fn f32_from_i32(x: i32) -> f32 { return f32(x); }",
  f32_from_u32: "fn f32_from_u32(x: u32) -> f32 { return f32(x); }",
  f32_to_i32: `fn f32_to_i32(x: f32) -> i32 {
    let power = f32_exponent(x);
    if (power < 31) { return i32(x); }
    let low_bits = select(0i, bitcast<i32>(f32_significand(x) << u32(power - 23)), power < 55);
    return select(low_bits, -low_bits, f32_sign_bit(x) != 0u);
  }`,
};
