/** A set of bytes as `[from, to, from, to, ...]`: half-open, ascending, and never touching. Never changed in place. */
export type Ranges = readonly number[];

export const NO_RANGES: Ranges = [];

export function range(from: number, to: number): Ranges {
  return from < to ? [from, to] : NO_RANGES;
}

/** How many boundaries lie at or before the position. It is odd inside a range. */
function rank(ranges: Ranges, position: number): number {
  let low = 0;
  let high = ranges.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ranges[middle] <= position) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function covers(ranges: Ranges, from: number, to: number): boolean {
  if (from >= to) return true;
  const at = rank(ranges, from);
  return at % 2 === 1 && ranges[at] >= to;
}

export function overlaps(ranges: Ranges, from: number, to: number): boolean {
  if (from >= to) return false;
  const at = rank(ranges, from);
  return at % 2 === 1 || (at < ranges.length && ranges[at] < to);
}

function coversHull(ranges: Ranges, other: Ranges): boolean {
  return other.length === 0 || covers(ranges, other[0], other[other.length - 1]);
}

function missesHull(ranges: Ranges, other: Ranges): boolean {
  return other.length === 0 || !overlaps(ranges, other[0], other[other.length - 1]);
}

function combine(left: Ranges, right: Ranges, keeps: (inLeft: boolean, inRight: boolean) => boolean): Ranges {
  const result: number[] = [];
  let l = 0;
  let r = 0;
  while (l < left.length || r < right.length) {
    const nextLeft = l < left.length ? left[l] : Infinity;
    const nextRight = r < right.length ? right[r] : Infinity;
    if (nextLeft <= nextRight) l++;
    if (nextRight <= nextLeft) r++;
    if (keeps(l % 2 === 1, r % 2 === 1) !== (result.length % 2 === 1)) result.push(Math.min(nextLeft, nextRight));
  }
  return result;
}

/** Puts one range in the set or takes it out, and leaves the copying of the others to the engine. */
function withRange(ranges: Ranges, from: number, to: number, isIn: boolean): Ranges {
  let first = rank(ranges, from);
  if (first > 0 && ranges[first - 1] === from) first--;
  const end = rank(ranges, to);
  const result = ranges.slice(0, first);
  if ((first % 2 === 0) === isIn) result.push(from);
  if ((end % 2 === 0) === isIn) result.push(to);
  return result.concat(ranges.slice(end));
}

/** The part of the set that lies in one range, without a walk over the rest. */
function clip(ranges: Ranges, [from, to]: Ranges): Ranges {
  const [first, end] = [rank(ranges, from), rank(ranges, to - 1)];
  const result = ranges.slice(first, end);
  if (first % 2 === 1) result.unshift(from);
  if (end % 2 === 1) result.push(to);
  return result;
}

export function union(left: Ranges, right: Ranges): Ranges {
  if (coversHull(left, right)) return left;
  if (coversHull(right, left)) return right;
  if (right.length === 2) return withRange(left, right[0], right[1], true);
  return combine(left, right, (inLeft, inRight) => inLeft || inRight);
}

export function intersect(left: Ranges, right: Ranges): Ranges {
  if (coversHull(right, left)) return left;
  if (missesHull(left, right)) return NO_RANGES;
  if (right.length === 2) return clip(left, right);
  return combine(left, right, (inLeft, inRight) => inLeft && inRight);
}

export function subtract(left: Ranges, right: Ranges): Ranges {
  if (missesHull(left, right)) return left;
  if (coversHull(right, left)) return NO_RANGES;
  if (right.length === 2) return withRange(left, right[0], right[1], false);
  return combine(left, left.length === 2 ? clip(right, left) : right, (inLeft, inRight) => inLeft && !inRight);
}

/** One range around both, each of which is one range or none. */
export function hullOfBoth(left: Ranges, right: Ranges): Ranges {
  if (left.length === 0 || right.length === 0) return left.length > 0 ? left : right;
  return [Math.min(left[0], right[0]), Math.max(left[1], right[1])];
}

/** Fills every gap of at most this size. */
export function bridge(ranges: Ranges, gap: number): Ranges {
  if (ranges.length <= 2) return ranges;
  const result = [ranges[0]];
  for (let at = 1; at + 1 < ranges.length; at += 2) {
    if (ranges[at + 1] - ranges[at] > gap) result.push(ranges[at], ranges[at + 1]);
  }
  result.push(ranges[ranges.length - 1]);
  return result;
}

export function sizeOf(ranges: Ranges): number {
  let size = 0;
  for (let at = 0; at < ranges.length; at += 2) size += ranges[at + 1] - ranges[at];
  return size;
}

export function forEachRange(ranges: Ranges, action: (from: number, to: number) => void): void {
  for (let at = 0; at < ranges.length; at += 2) action(ranges[at], ranges[at + 1]);
}

/** Adds a range that starts no earlier than the last one does. */
export function append(ranges: number[], from: number, to: number): void {
  if (from >= to) return;
  const last = ranges.length - 1;
  if (last > 0 && from <= ranges[last]) ranges[last] = Math.max(ranges[last], to);
  else ranges.push(from, to);
}
