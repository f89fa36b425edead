/** f32 constants as WGSL text. */
import { upTo } from "../text.ts";

export function f32Literal(value: number): string {
  const rounded = Math.fround(value);
  if (Number.isNaN(rounded)) return "f32_nan()";
  if (!Number.isFinite(rounded)) return rounded > 0 ? "f32_infinity()" : "f32_neg(f32_infinity())";
  if (Object.is(rounded, -0)) return "f32_neg(0f)";
  if (rounded < 0) return `(-${f32Literal(-rounded)})`;
  if (Number.isInteger(rounded) && rounded < 1e9) return `${rounded}f`;
  // The largest f32 must not be rounded up in decimal, which would be an overflow.
  const digits = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((count) => Number(rounded.toPrecision(count)));
  const shortest = digits.find((decimal) => Math.fround(decimal) === rounded && decimal < 3.4e38);
  return `${shortest ?? rounded}f`;
}

/** The polynomial in `x` whose `terms` coefficients, lowest first, are given by a formula. */
export function polynomial(x: string, terms: number, coefficient: (power: number) => number): string {
  let code = f32Literal(coefficient(terms - 1));
  for (let power = terms - 2; power >= 0; power--) code = `fma(${code}, ${x}, ${f32Literal(coefficient(power))})`;
  return code;
}

/** The polynomial in `x` that meets a function at the Chebyshev points of a range. It needs fewer terms than Taylor's. */
export function fitted(x: string, terms: number, [from, to]: [number, number], exact: (x: number) => number): string {
  const points = upTo(terms).map((at) => (from + to + (to - from) * Math.cos((Math.PI * (at + 0.5)) / terms)) / 2);
  const coefficients = points.map(exact);
  // Newton's divided differences, which are then multiplied out.
  for (let order = 1; order < terms; order++) {
    for (let at = terms - 1; at >= order; at--)
      coefficients[at] = (coefficients[at] - coefficients[at - 1]) / (points[at] - points[at - order]);
  }
  for (let order = terms - 2; order >= 0; order--) {
    for (let at = order; at < terms - 1; at++) coefficients[at] -= points[order] * coefficients[at + 1];
  }
  return polynomial(x, terms, (power) => coefficients[power]);
}

/** A double as an f32 of at most `bits` significant bits, and the rest. */
export function splitConstant(value: number, bits: number): [high: number, low: number] {
  const unit = 2 ** (Math.floor(Math.log2(Math.abs(value))) + 1 - bits);
  const high = Math.round(value / unit) * unit;
  return [high, value - high];
}

/** A double as a `vec2f` whose parts add up to it. */
export function pairLiteral(value: number): string {
  return `vec2f(${splitConstant(value, 24).map(f32Literal).join(", ")})`;
}
