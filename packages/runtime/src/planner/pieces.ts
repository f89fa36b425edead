/**
 * The part of an array that a tile reaches, as a box in the array's own dimensions (Sakai), and where each of its
 * elements lies once the box is packed densely. The dimensions come from the numbers in the indices alone.
 */
import type { StridedBox } from "../abi/kernel.ts";
import type { Interval } from "../abi/tiling.ts";
import { alignUp } from "../arithmetic.ts";

/** Rows and pieces start at multiples of this many elements, for words and vectors. */
export const ALIGNMENT = 4;
/** Rows with a gap of at most this between them are cheaper to move as one. */
const BRIDGED_GAP = 8;
/** Past this, an index may have wrapped, and only the whole array is sure to hold it. */
export const INDEX_LIMIT = 2 ** 31;

export interface Dimension {
  readonly count: number;
  readonly stride: number;
  /** Where an index wraps around: `skipped` steps are left out before the step `at`. Only what is read has one. */
  readonly gap?: { readonly at: number; readonly skipped: number };
}

/** The elements `start + sum(k * stride)`. The first dimension has stride 1, and the strides grow. */
export interface Box {
  readonly start: number;
  readonly dimensions: readonly Dimension[];
}

/** An access's index within one tile: `offset + sum(coefficient * term)`. */
export interface ReachedIndex {
  readonly offset: number;
  readonly terms: readonly { readonly coefficient: number; readonly values: Interval }[];
  /** So many of the first terms can't be given another coefficient. */
  readonly fixed: number;
  /** The terms whose gaps may be left out. */
  readonly wrapping: readonly number[];
}

function lastStep({ count, gap }: Dimension): number {
  return count - 1 + (gap?.skipped ?? 0);
}

function hasGap({ dimensions }: Box): boolean {
  return dimensions.some(({ gap }) => gap);
}

export function elementsIn({ dimensions }: Box): number {
  return dimensions.reduce((product, { count }) => product * count, 1);
}

/** One past the last element. */
export function endOf({ start, dimensions }: Box): number {
  return dimensions.reduce((end, dimension) => end + lastStep(dimension) * dimension.stride, start + 1);
}

/** The strides of the packed box, and then its size. */
function packedStrides({ dimensions }: Box): number[] {
  const strides = [1, alignUp(dimensions[0].count, ALIGNMENT)];
  for (const { count } of dimensions.slice(1)) strides.push(strides[strides.length - 1] * count);
  return strides;
}

export function packedSize(box: Box): number {
  return packedStrides(box)[box.dimensions.length];
}

/** The same elements, in boxes that have no gaps. */
export function stridedBoxesOf({ start, dimensions }: Box): StridedBox[] {
  let boxes: StridedBox[] = [[start]];
  for (const { count, stride, gap } of dimensions) {
    boxes = boxes.flatMap(([first, ...inner]) => [
      [first, ...inner, gap?.at ?? count, stride],
      ...(gap ? [[first + (gap.at + gap.skipped) * stride, ...inner, count - gap.at, stride]] : []),
    ]);
  }
  return boxes;
}

export function flatBox(start: number, end: number): Box {
  return { start, dimensions: [{ count: Math.max(0, end - start), stride: 1 }] };
}

/** The term's value at the box's first element. */
function firstValue({ coefficient, values }: ReachedIndex["terms"][number]): number {
  return values[coefficient < 0 ? 1 : 0];
}

/** Leaves out the steps `from <= step < to`, or as many of them as keeps what follows aligned. */
function withGap(dimension: Dimension, from: number, to: number, alignment: number): Dimension {
  const at = alignUp(from, alignment);
  return at < to ? { ...dimension, count: dimension.count - (to - at), gap: { at, skipped: to - at } } : dimension;
}

/** The index's box, the dimension that each of its terms moves along, and the steps that each term's gap skips. */
export function boxOf(index: ReachedIndex): { box: Box; along: number[]; skipped: number[] } {
  const { offset, terms, fixed, wrapping } = index;
  const weight = (at: number): number => Math.abs(terms[at].coefficient);
  const order = [...terms.keys()].sort((a, b) => Number(b < fixed) - Number(a < fixed) || weight(a) - weight(b));
  const dimensions: Dimension[] = [{ count: 1, stride: 1 }];
  const [along, skipped] = [terms.map(() => 0), terms.map(() => 0)];
  let start = offset;
  for (const at of order) {
    const { coefficient, values } = terms[at];
    const [step, steps] = [weight(at), values[1] - values[0]];
    const outer = dimensions[dimensions.length - 1];
    // A gap is one run of steps only if the term is the outermost of its dimension.
    const isOutermost = at >= fixed || (at === order[fixed - 1] && outer.count <= step);
    const gap = wrapping.includes(at) && coefficient > 0 && isOutermost ? values[2] : undefined;
    const reach = outer.gap ? 0 : outer.count * outer.stride + (dimensions.length === 1 ? BRIDGED_GAP : 0);
    const extendsOuter = at < fixed || (!gap && step % outer.stride === 0 && step <= reach);
    if (extendsOuter) dimensions.pop();
    let dimension = extendsOuter
      ? { ...outer, count: outer.count + (steps * step) / outer.stride }
      : { count: steps + 1, stride: step };
    if (gap) {
      const [from, to] = gap.map((value) => ((value - values[0]) * step) / dimension.stride);
      dimension = withGap(dimension, from, to, extendsOuter ? ALIGNMENT : 1);
      skipped[at] = dimension.gap?.skipped ?? 0;
    }
    along[at] = dimensions.push(dimension) - 1;
    start += coefficient * firstValue(terms[at]);
  }
  return { box: { start, dimensions }, along, skipped };
}

/** Whether an element lies in the box twice. A copy of such a box can be read, but not written. */
export function overlapsItself({ dimensions }: Box): boolean {
  let span = 1;
  for (const dimension of dimensions) {
    if (dimension.count > 1 && dimension.stride < span) return true;
    span += lastStep(dimension) * dimension.stride;
  }
  return false;
}

/** Where one box starts in the dimensions of another, by the nearest multiple of each stride, or of all but the first. */
function displacement(from: Box, to: Box): number[] {
  let rest = to.start - from.start;
  const steps = from.dimensions.map(() => 0);
  for (let at = steps.length - 1; at >= 0; at--) {
    steps[at] = Math.round(rest / from.dimensions[at].stride);
    rest -= steps[at] * from.dimensions[at].stride;
  }
  return steps;
}

/** A box, with where each of the boxes that were joined into it starts, along each dimension. */
export interface Piece {
  readonly box: Box;
  readonly members: ReadonlyMap<number, readonly number[]>;
}

/** The least box around two with the same strides, as a stencil's neighbours have. */
export function join(a: Piece, b: Piece): Piece | undefined {
  const [left, right] = [a.box.dimensions, b.box.dimensions];
  if (left.length !== right.length || left.some(({ stride }, at) => stride !== right[at].stride)) return undefined;
  if (hasGap(a.box) || hasGap(b.box)) return undefined;
  const steps = displacement(a.box, b.box);
  const corner = steps.map((step) => Math.min(0, step));
  const dimensions = left.map(({ count, stride }, at) => ({
    stride,
    count: Math.max(count, steps[at] + right[at].count) - corner[at],
  }));
  const start = corner.reduce((sum, step, at) => sum + step * left[at].stride, a.box.start);
  const moved = ({ members }: Piece, by: readonly number[]): [number, number[]][] =>
    [...members].map(([id, position]) => [id, position.map((own, at) => own + (by[at] ?? 0) - corner[at])]);
  return { box: { start, dimensions }, members: new Map([...moved(a, []), ...moved(b, steps)]) };
}

/** The offset, free coefficients, seams and jumps that make the index address the piece, which is packed from `base` on. */
export function translate(
  index: ReachedIndex,
  piece: Box,
  position: readonly number[] | undefined,
  base: number,
): number[] {
  const { offset, terms, fixed, wrapping } = index;
  if ((piece.dimensions.length === 1 && !hasGap(piece)) || !position) {
    return [offset - piece.start + base, ...terms.slice(fixed).map(({ coefficient }) => coefficient)];
  }
  const strides = packedStrides(piece);
  const { along, skipped } = boxOf(index);
  const coefficients = terms.map(
    ({ coefficient }, at) => (coefficient / piece.dimensions[along[at]].stride) * strides[along[at]],
  );
  const first = position.reduce((sum, steps, at) => sum + steps * strides[at], base);
  return [
    terms.reduce((sum, term, at) => sum - coefficients[at] * firstValue(term), first),
    ...coefficients.slice(fixed),
    ...wrapping.flatMap((at) => [terms[at].values[2]?.[1] ?? 0, -skipped[at] * strides[along[at]]]),
  ];
}

/** Each row's part within the array: where it starts there and in the packed box, and its length. */
export function forEachRow(
  box: Box,
  length: number,
  visit: (start: number, packed: number, count: number) => void,
): void {
  const strides = packedStrides(box);
  const walk = (at: number, start: number, packed: number): void => {
    const { count, stride, gap } = box.dimensions[at];
    walkSteps(at, start, packed, gap?.at ?? count);
    if (gap) walkSteps(at, start + (gap.at + gap.skipped) * stride, packed + gap.at * strides[at], count - gap.at);
  };
  const walkSteps = (at: number, start: number, packed: number, count: number): void => {
    if (at > 0) {
      const { stride } = box.dimensions[at];
      for (let step = 0; step < count; step++) walk(at - 1, start + step * stride, packed + step * strides[at]);
      return;
    }
    const [from, to] = [Math.max(start, 0), Math.min(start + count, length)];
    if (from < to) visit(from, packed + from - start, to - from);
  };
  walk(box.dimensions.length - 1, box.start, 0);
}
