/** Unsigned 64-bit integers, as a `vec2u` with the low word first. Arithmetic wraps. */
import type { Routines } from "../number-library.ts";

export const U64_ROUTINES: Routines = {
  u64_is_zero: "fn u64_is_zero(a: vec2u) -> bool { return (a.x | a.y) == 0u; }",
  u64_lt: "fn u64_lt(a: vec2u, b: vec2u) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }",
  u64_add: `fn u64_add(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
  }`,
  u64_sub: "fn u64_sub(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }",
  u64_shl: `// For counts below 64.
  fn u64_shl(a: vec2u, count: u32) -> vec2u {
    let n = count & 31u;
    return select(vec2u(a.x << n, (a.y << n) | ((a.x >> 1u) >> (31u - n))), vec2u(0u, a.x << n), count >= 32u);
  }`,
  u64_shr: `// For counts below 64.
  fn u64_shr(a: vec2u, count: u32) -> vec2u {
    let n = count & 31u;
    return select(vec2u((a.x >> n) | ((a.y << 1u) << (31u - n)), a.y >> n), vec2u(a.y >> n, 0u), count >= 32u);
  }`,
  u64_shr_sticky: `// Sets the lowest bit if any that fall off were set, which is all that rounding needs to know of them.
  fn u64_shr_sticky(a: vec2u, count: u32) -> vec2u {
    let n = min(count, 63u);
    let kept = u64_shr(a, n);
    return vec2u(kept.x | u32(any(u64_shl(kept, n) != a)), kept.y);
  }`,
  u64_leading_zeros: `fn u64_leading_zeros(a: vec2u) -> u32 {
    return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u);
  }`,
  u64_product: `fn u64_product(a: u32, b: u32) -> vec2u {
    let lower = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let upper = (a & 0xffffu) * (b >> 16u) + (lower & 0xffffu);
    return vec2u(a * b, (a >> 16u) * (b >> 16u) + (lower >> 16u) + (upper >> 16u));
  }`,
  u64_times: `fn u64_times(a: vec2u, b: u32) -> vec2u {
    let low = u64_product(a.x, b);
    return vec2u(low.x, low.y + a.y * b);
  }`,
  u64_estimate: "fn u64_estimate(a: vec2u) -> f32 { return f32(a.y) * 0x1p32f + f32(a.x); }",
  u64_divide_step: `// Brings down up to 18 zero bits, for a rest below the divisor. The guess is the digit or one less.
  fn u64_divide_step(rest: ptr<function, vec2u>, divisor: vec2u, bits: u32) -> u32 {
    let guess = u32(max(u64_estimate(*rest) / u64_estimate(divisor) * f32(1u << bits) - 0.5f, 0f));
    let left = u64_sub(u64_shl(*rest, bits), u64_times(divisor, guess));
    let is_right = u64_lt(left, divisor);
    *rest = select(u64_sub(left, divisor), left, is_right);
    return guess + u32(!is_right);
  }`,
};
