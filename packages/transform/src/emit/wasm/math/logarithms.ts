/** Logarithms, by log(m) = 2 atanh((m - 1) / (m + 1)) on a mantissa near 1, and the functions built on them. */
import type { Value } from "../value.ts";
import { ln2Pieces, log10ePieces } from "./constants.ts";
import { bitsOf, exactSum, formatOf, leadingBits, patternOf, series, unless, withSignOf } from "./floats.ts";

/** ln 2 as a piece whose product with any exponent is exact, and the rest. */
export function splitLn2(x: Value): number[] {
  return ln2Pieces(x.type === "f32" ? 15 : 40, 53);
}

/** A positive finite `x` as `mantissa * 2^exponent`, with the mantissa from the root of 1/2 to the root of 2. */
export function decompose(x: Value): { mantissa: Value; exponent: Value } {
  const { fractionBits, bias } = formatOf(x);
  const isDenormal = x.is("lt", 2 ** (1 - bias)).keep();
  const normal = isDenormal.select(x.mul(2 ** fractionBits), x);
  const least = patternOf(x, Math.SQRT1_2);
  const shifted = bitsOf(normal)
    .add(patternOf(x, 1) - least)
    .keep();
  const fraction = shifted.and((1n << BigInt(fractionBits)) - 1n);
  const units = 2 ** fractionBits;
  const biased = shifted.shift("shr_u", fractionBits).or(patternOf(x, units)).as(x.type);
  const offset = isDenormal.select(x.like(units + bias + fractionBits), units + bias);
  return { mantissa: fraction.add(least).as(x.type).keep("mantissa"), exponent: biased.sub(offset).keep("exponent") };
}

/** `usual` where `x` is positive and finite, and elsewhere what every logarithm gives. */
function withLimits(x: Value, usual: Value): Value {
  const isOrdinary = x.is("gt", 0).and(x.is("lt", Infinity));
  return unless(isOrdinary.not(), () => x.is("eq", 0).select(x.like(-Infinity), x.unary("sqrt")), usual);
}

/** log(mantissa) is `excess - deficit`, of which the first is exact and the second small. */
function logOfMantissa(mantissa: Value, terms: number): { excess: Value; deficit: Value } {
  const excess = mantissa.sub(1).keep("excess");
  const s = excess.div(mantissa.add(1)).keep("s");
  const square = s.mul(s).keep();
  const tail = square.mul(series(square, terms, (n) => 2 / (2 * n + 3)));
  return { excess, deficit: s.mul(excess.sub(tail)) };
}

function termsFor(x: Value): number {
  return x.type === "f32" ? 4 : 10;
}

export function logWith(x: Value, terms: number): Value {
  const [ln2High, ln2Low] = splitLn2(x);
  const { mantissa, exponent } = decompose(x);
  const { excess, deficit } = logOfMantissa(mantissa, terms);
  return withLimits(x, exponent.mul(ln2High).add(excess.sub(deficit.sub(exponent.mul(ln2Low)))));
}

export function log(x: Value): Value {
  return logWith(x, termsFor(x));
}

export function log2(x: Value): Value {
  const { mantissa, exponent } = decompose(x);
  const { excess, deficit } = logOfMantissa(mantissa, termsFor(x));
  return withLimits(x, exponent.add(excess.sub(deficit).mul(Math.LOG2E)));
}

export function log1p(x: Value): Value {
  const sum = x.add(1).keep();
  const lost = x.sub(sum.sub(1)).div(sum).keep("lost");
  const corrected = log(sum).add(lost.is("eq", lost).select(lost, 0));
  return sum.is("eq", 1).select(x, corrected);
}

/** The logarithm of an `f64` to about 64 bits, as a sum. The low part means nothing unless the high one is finite. */
export function extendedLog(x: Value): [Value, Value] {
  const [ln2High, ln2Low] = splitLn2(x);
  const { mantissa, exponent } = decompose(x);
  const excess = mantissa.sub(1).keep("excess");
  const divisor = mantissa.add(1).keep();
  // atanh is taken at s, a short multiple of 3 near the true argument, where the first two terms are exact.
  const third = leadingBits(excess.div(divisor.mul(3)), 16);
  const s = third.mul(3).keep("s");
  const square = s.mul(s).keep();
  const cubic = square.mul(third).mul(2).keep("cubic");
  const tail = cubic.mul(square).mul(series(square, 11, (n) => 3 / (2 * n + 5)));
  // By the addition formula, what is left is atanh(gap).
  const excessHigh = leadingBits(excess, 26);
  const miss = excess.sub(s.mul(2)).sub(s.mul(excessHigh));
  const gap = miss
    .sub(s.mul(excess.sub(excessHigh)))
    .div(divisor.sub(excess.mul(s)))
    .keep("gap");
  const correction = gap.mul(
    gap
      .mul(gap)
      .mul(2 / 3)
      .add(2),
  );

  const [leading, firstLoss] = exactSum(s.mul(2), cubic);
  const [total, secondLoss] = exactSum(exponent.mul(ln2High), leading);
  const rest = firstLoss.add(secondLoss).add(exponent.mul(ln2Low)).add(correction).add(tail);
  const [high, low] = exactSum(total, rest);
  return [withLimits(x, high), low];
}

/** For an `f64`. Exact at the powers of ten, on which the counting of digits relies. */
export function log10(x: Value): Value {
  const [factorHigh, factorLow] = log10ePieces(26, 53);
  const [high, low] = extendedLog(x);
  const leading = leadingBits(high, 26);
  const rest = high.sub(leading).add(low).mul(Math.LOG10E).add(leading.mul(factorLow));
  return withLimits(x, leading.mul(factorHigh).add(rest));
}

/** Past this, 1 is lost beside the square, and the square may overflow. */
const LARGE = 2 ** 28;

/** log1p(small), or for a large `a`, log(2a). */
function log1pOrDoubled(a: Value, small: Value): Value {
  const isLarge = a.is("gt", LARGE).keep();
  return log1p(isLarge.select(a.sub(1), small).keep()).add(isLarge.select(a.like(Math.LN2), 0));
}

export function asinh(x: Value): Value {
  const a = x.abs().keep();
  const square = a.mul(a).keep();
  return withSignOf(x, log1pOrDoubled(a, a.add(square.div(square.add(1).unary("sqrt").add(1)))));
}

export function acosh(x: Value): Value {
  const excess = x.sub(1).keep();
  const result = log1pOrDoubled(x, excess.add(excess.mul(x.add(1)).unary("sqrt")));
  return x.is("ge", 1).select(result, NaN);
}

export function atanh(x: Value): Value {
  const a = x.abs().keep();
  return withSignOf(x, log1p(a.mul(2).div(a.like(1).sub(a)).keep()).mul(0.5));
}
