/** `df64` constants as WGSL text. */
import { f32Literal } from "../f32/constants.ts";

/** The two `f32`s whose sum is nearest to the value. The first is that sum, rounded. */
export function splitDouble(value: number): [high: number, low: number] {
  const high = Math.fround(value);
  const low = Number.isFinite(high) ? Math.fround(value - high) : 0;
  if (low === 0) return [high, 0];
  const rounded = Math.fround(high + low);
  return [rounded, high - rounded + low];
}

export function df64Literal(value: number): string {
  return `vec2f(${splitDouble(value).map(f32Literal).join(", ")})`;
}

/** A routine for the polynomial whose `terms` coefficients, lowest first, are given by a formula. */
export function series(name: string, terms: number, coefficient: (power: number) => number): string {
  const coefficients = Array.from({ length: terms }, (_, power) => df64Literal(coefficient(power)));
  return `fn ${name}(x: vec2f) -> vec2f {
    var coefficients = array(${coefficients.join(", ")});
    var total = coefficients[${terms - 1}];
    for (var power = ${terms - 2}; power >= 0; power--) { total = df64_add(df64_mul(total, x), coefficients[power]); }
    return total;
  }`;
}
