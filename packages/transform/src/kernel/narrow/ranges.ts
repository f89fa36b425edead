/** Intervals of whole numbers whose ends are terms. One whose ends cross is empty. */
import {
  difference,
  greatest,
  isAtMost,
  isInfinite,
  keyOf,
  least,
  literal,
  negated,
  offset,
  product,
  quotient,
  sum,
  type Term,
  times,
  ZERO,
} from "./terms.ts";

export interface Range {
  readonly low: Term;
  readonly high: Term;
}

/** Ends that grow past this are replaced by constants, which keeps the compiler fast and the driver short. */
const LONGEST_KEY = 600;

export function range(low: Term, high: Term): Range {
  const tamed = (end: Term, fallback: number, widest: number): Term => {
    if (Number.isNaN(end.constant)) return literal(widest);
    return keyOf(end).length > LONGEST_KEY ? literal(fallback) : end;
  };
  return { low: tamed(low, low.min, -Infinity), high: tamed(high, high.max, Infinity) };
}

export function between(low: number, high: number): Range {
  return range(literal(low), literal(high));
}

export function point(term: Term): Range {
  return range(term, term);
}

export const UNBOUNDED = between(-Infinity, Infinity);
export const I32 = between(-(2 ** 31), 2 ** 31 - 1);
export const U32 = between(0, 2 ** 32 - 1);
/** The driver bails on any longer array. */
export const LENGTHS = between(0, 2 ** 31 - 1);
/** Where doubles hold every whole number. */
export const SAFE = between(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);

export function isBounded({ low, high }: Range): boolean {
  return !isInfinite(low) && !isInfinite(high);
}

export function isWithin(inner: Range, outer: Range): boolean {
  return isAtMost(outer.low, inner.low) && isAtMost(inner.high, outer.high);
}

export function mayBeZero({ low, high }: Range): boolean {
  return low.min <= 0 && high.max >= 0;
}

/** The constant range that holds this one in every call. */
export function widest({ low, high }: Range): Range {
  return between(low.min, high.max);
}

export function hull(a: Range, b: Range): Range {
  return a === b ? a : range(least(a.low, b.low), greatest(a.high, b.high));
}

export function intersection(a: Range, b: Range): Range {
  return range(greatest(a.low, b.low), least(a.high, b.high));
}

export function addRanges(a: Range, b: Range): Range {
  return range(sum(a.low, b.low), sum(a.high, b.high));
}

export function negateRange({ low, high }: Range): Range {
  return range(negated(high), negated(low));
}

export function absoluteRange({ low, high }: Range): Range {
  if (low.min >= 0) return range(low, high);
  return range(greatest(ZERO, greatest(low, negated(high))), greatest(high, negated(low)));
}

export function multiplyRanges(a: Range, b: Range): Range {
  if (!isBounded(a) || !isBounded(b)) {
    const corners = [a.low.min, a.high.max].flatMap((end) => [times(end, b.low.min), times(end, b.high.max)]);
    return between(Math.min(...corners), Math.max(...corners));
  }
  if (b.low.min >= 0) return scaleEnds(a, b, product, "grows");
  if (a.low.min >= 0) return scaleEnds(b, a, product, "grows");
  if (b.high.max <= 0) return negateRange(multiplyRanges(a, negateRange(b)));
  const corners = [a.low, a.high].flatMap((end) => [product(end, b.low), product(end, b.high)]);
  return range(corners.reduce(least), corners.reduce(greatest));
}

/** The quotients rounded down, for divisors of at least 1. */
export function floorDivideRanges(dividend: Range, divisor: Range): Range {
  if (!isBounded(divisor)) return hull(dividend, point(ZERO));
  return scaleEnds(dividend, divisor, quotient, "shrinks");
}

/** How many values of the range there are, counting in steps of at least `step`. */
export function countSteps({ low, high }: Range, step: Term): Term {
  return greatest(ZERO, offset(quotient(difference(high, low), step), 1));
}

/** Applies an operation that keeps the sign of its first operand, and grows or shrinks it with the second. */
function scaleEnds(a: Range, by: Range, apply: (a: Term, b: Term) => Term, effect: "grows" | "shrinks"): Range {
  const [inward, outward] = effect === "grows" ? [by.low, by.high] : [by.high, by.low];
  const end = (term: Term, isOutward: boolean, isInward: boolean, either: typeof least): Term => {
    if (isOutward || isInward) return apply(term, isOutward ? outward : inward);
    return either(apply(term, inward), apply(term, outward));
  };
  return range(
    end(a.low, a.low.max <= 0, a.low.min >= 0, least),
    end(a.high, a.high.min >= 0, a.high.max <= 0, greatest),
  );
}
