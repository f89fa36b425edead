/** Interval arithmetic for the IR's integer operations. A result that may have wrapped gets its type's whole range. */
import type { Bound, IntegerType, Interval } from "../abi/tiling.ts";
import { clamp } from "../arithmetic.ts";

const WHOLE: Record<IntegerType, Interval> = { i32: [-(2 ** 31), 2 ** 31 - 1], u32: [0, 2 ** 32 - 1], bool: [0, 1] };

const LEAST_GAP_SHARE = 1 / 8;

function partsOf([least, greatest, gap]: Interval): Interval[] {
  if (!gap) return [[least, greatest]];
  return [
    [least, gap[0] - 1],
    [gap[1], greatest],
  ];
}

/** Keeps the widest gap, unless it is a small part of the whole. */
export function unite(...intervals: Interval[]): Interval {
  const parts = intervals.flatMap(partsOf).sort((a, b) => a[0] - b[0]);
  let [least, greatest] = parts[0];
  let gap: Interval[2] = [0, 0];
  for (const [from, to] of parts) {
    if (from - greatest - 1 > gap[1] - gap[0]) gap = [greatest + 1, from];
    greatest = Math.max(greatest, to);
  }
  return gap[1] - gap[0] > LEAST_GAP_SHARE * (greatest + 1 - least) ? [least, greatest, gap] : [least, greatest];
}

function corners(a: Interval, b: Interval, combine: (x: number, y: number) => number): Interval {
  const values = [combine(a[0], b[0]), combine(a[0], b[1]), combine(a[1], b[0]), combine(a[1], b[1])];
  return [Math.min(...values), Math.max(...values)];
}

function truth(always: boolean, sometimes: boolean): Interval {
  return [Number(always), Number(sometimes)];
}

function equal(a: Interval, b: Interval): Interval {
  return truth(a[0] === b[1] && a[1] === b[0], a[0] <= b[1] && b[0] <= a[1]);
}

function not(a: Interval): Interval {
  return [1 - a[1], 1 - a[0]];
}

/** Narrow only while the dividend spans less than one period. */
function remainder(a: Interval, b: Interval): Interval {
  const [divisor] = b;
  if (divisor === b[1] && divisor > 0 && Math.trunc(a[0] / divisor) === Math.trunc(a[1] / divisor)) {
    return [a[0] % divisor, a[1] % divisor];
  }
  if (divisor === b[1] && a[0] >= 0 && a[1] - a[0] < divisor) {
    return unite([0, a[1] % divisor], [a[0] % divisor, divisor - 1]);
  }
  const largest = Math.max(-b[0], b[1], 1) - 1;
  return [Math.max(Math.min(a[0], 0), -largest), Math.min(Math.max(a[1], 0), largest)];
}

function bitAnd(a: Interval, b: Interval): Interval | undefined {
  if (a[0] === a[1] || b[0] === b[1]) return bitwise(a, b, (x, y) => x & y);
  const [least, greatest] = bitwise(a, b, (x, y) => x & y) ?? [0, Infinity];
  const limits = [a, b].filter((operand) => operand[0] >= 0).map((operand) => operand[1]);
  return limits.length > 0 ? [least, Math.min(greatest, ...limits)] : undefined;
}

/** The bits above the highest that varies in either operand are the same in every result. */
function bitwise(a: Interval, b: Interval, combine: (x: number, y: number) => number): Interval | undefined {
  if (b[0] === b[1]) return withConstant(a, b[0], combine);
  if (a[0] === a[1]) return withConstant(b, a[0], combine);
  if (Math.min(a[0], b[0]) < 0 || Math.max(a[1], b[1]) >= 2 ** 31) return undefined;
  const varying = 2 ** (32 - Math.clz32((a[0] ^ a[1]) | (b[0] ^ b[1]))) - 1;
  const first = combine(a[0], b[0]);
  return [first & ~varying, first | varying];
}

/** Cuts the interval into aligned blocks, in each of which the low bits take every value and the others only one. */
function withConstant([least, greatest]: Interval, other: number, combine: (x: number, y: number) => number): Interval {
  const results: Interval[] = [];
  for (let start = least, size = 1; start <= greatest; start += size) {
    size = 1;
    while (size < 2 ** 31 && start % (2 * size) === 0 && start + 2 * size - 1 <= greatest) size *= 2;
    const [lowClear, lowSet] = [combine(start, other), combine(start + size - 1, other)];
    results.push([lowClear & lowSet, lowClear | lowSet]);
  }
  return results.length > 0 ? unite(...results) : [least, greatest];
}

function shiftRight(a: Interval, b: Interval): Interval | undefined {
  const isPlain = a[0] >= 0 && a[1] < 2 ** 31 && b[0] >= 0 && b[1] < 32;
  return isPlain ? corners(a, b, (x, y) => x >> y) : undefined;
}

const RULES: Record<string, (a: Interval, b: Interval, c: Interval) => Interval | undefined> = {
  hull: (a, b) => unite(a, b),
  convert: (a) => a,
  select: (test, a, b) => (test[0] ? a : test[1] ? unite(a, b) : b),
  neg: (a) => [-a[1], -a[0]],
  abs: (a) => [Math.max(a[0], -a[1], 0), Math.max(-a[0], a[1])],
  add: (a, b) => [a[0] + b[0], a[1] + b[1]],
  sub: (a, b) => [a[0] - b[1], a[1] - b[0]],
  mul: (a, b) => corners(a, b, (x, y) => x * y),
  div: (a, b) => (b[0] > 0 || b[1] < 0 ? corners(a, b, (x, y) => Math.trunc(x / y)) : undefined),
  rem: remainder,
  min: (a, b) => corners(a, b, Math.min),
  max: (a, b) => corners(a, b, Math.max),
  bitAnd,
  bitOr: (a, b) => bitwise(a, b, (x, y) => x | y),
  bitXor: (a, b) => bitwise(a, b, (x, y) => x ^ y),
  shl: (a, b) => (b[0] >= 0 && b[1] < 32 ? corners(a, b, (x, y) => x * 2 ** y) : undefined),
  shr: shiftRight,
  ushr: shiftRight,
  lt: (a, b) => truth(a[1] < b[0], a[0] < b[1]),
  le: (a, b) => truth(a[1] <= b[0], a[0] <= b[1]),
  gt: (a, b) => truth(a[0] > b[1], a[1] > b[0]),
  ge: (a, b) => truth(a[0] >= b[1], a[1] >= b[0]),
  eq: equal,
  ne: (a, b) => not(equal(a, b)),
  not,
  and: (a, b) => corners(a, b, Math.min),
  or: (a, b) => corners(a, b, Math.max),
  // What is left of the first operand where the comparison holds. Where it can't, any one value will do.
  "given-lt": (a, b) => [a[0], clamp(b[1] - 1, a[0], a[1])],
  "given-le": (a, b) => [a[0], clamp(b[1], a[0], a[1])],
  "given-gt": (a, b) => [clamp(b[0] + 1, a[0], a[1]), a[1]],
  "given-ge": (a, b) => [clamp(b[0], a[0], a[1]), a[1]],
  // A counter's values, from its start and its bound. With none, the least is above the greatest.
  "while-lt": (start, end) => [start[0], end[1] - 1],
  "while-le": (start, end) => [start[0], end[1]],
  "while-gt": (start, end) => [end[0] + 1, start[1]],
  "while-ge": (start, end) => [end[0], start[1]],
};

export const bound: Bound = (operation, type, a, b, c) => {
  const isSplit = (a?.[2] || b?.[2]) && !/^(while|given)-/.test(operation);
  if (isSplit && a[2]) return unite(...partsOf(a).map((part) => bound(operation, type, part, b, c)));
  if (isSplit) return unite(...partsOf(b).map((part) => bound(operation, type, a, part, c)));
  const [whole, result] = [WHOLE[type], RULES[operation]?.(a, b, c)];
  return result && result[0] >= whole[0] && result[1] <= whole[1] ? result : whole;
};
