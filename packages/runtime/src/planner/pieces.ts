/**
 * The part of an array that a tile reaches, as a box in the array's own dimensions (Sakai), and where each of its
 * elements lies once the box is packed densely. The dimensions come from the numbers in the indices alone.
 */
import type { Interval } from "../abi/tiling.ts";
import { alignUp } from "../align.ts";

/** Rows and pieces start at multiples of this many elements, for words and vectors. */
export const ALIGNMENT = 4;
/** Rows with a gap of at most this between them are cheaper to move as one. */
const BRIDGED_GAP = 8;

export interface Dimension {
  readonly count: number;
  readonly stride: number;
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
}

export function elementsIn({ dimensions }: Box): number {
  return dimensions.reduce((product, { count }) => product * count, 1);
}

/** One past the last element. */
export function endOf({ start, dimensions }: Box): number {
  return dimensions.reduce((end, { count, stride }) => end + (count - 1) * stride, start + 1);
}

/** The strides of the packed box, and then its size. */
export function packedStrides({ dimensions }: Box): number[] {
  const strides = [1, alignUp(dimensions[0].count, ALIGNMENT)];
  for (const { count } of dimensions.slice(1)) strides.push(strides[strides.length - 1] * count);
  return strides;
}

export function packedSize(box: Box): number {
  return packedStrides(box)[box.dimensions.length];
}

export function flatBox(start: number, end: number): Box {
  return { start, dimensions: [{ count: Math.max(0, end - start), stride: 1 }] };
}

/** The term's value at the box's first element. */
function firstValue({ coefficient, values }: ReachedIndex["terms"][number]): number {
  return values[coefficient < 0 ? 1 : 0];
}

/** The index's box, and the dimension that each of its terms moves along. */
export function boxOf(index: ReachedIndex): { box: Box; along: number[] } {
  const { offset, terms, fixed } = index;
  const weight = (at: number): number => (at < fixed ? 0 : Math.abs(terms[at].coefficient));
  const dimensions = [{ count: 1, stride: 1 }];
  const along = terms.map(() => 0);
  let start = offset;
  for (const at of [...terms.keys()].sort((a, b) => weight(a) - weight(b))) {
    const { coefficient, values } = terms[at];
    const [step, steps] = [Math.abs(coefficient), values[1] - values[0]];
    const outer = dimensions[dimensions.length - 1];
    const reach = outer.count * outer.stride + (dimensions.length === 1 ? BRIDGED_GAP : 0);
    if (at < fixed || (step % outer.stride === 0 && step <= reach)) outer.count += (steps * step) / outer.stride;
    else dimensions.push({ count: steps + 1, stride: step });
    along[at] = dimensions.length - 1;
    start += coefficient * firstValue(terms[at]);
  }
  return { box: { start, dimensions }, along };
}

/** Whether an element lies in the box twice. A copy of such a box can be read, but not written. */
export function overlapsItself({ dimensions }: Box): boolean {
  let span = 1;
  for (const { count, stride } of dimensions) {
    if (count > 1 && stride < span) return true;
    span += (count - 1) * stride;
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

/** The offset and free coefficients that make the index address the piece, which is packed from `base` on. */
export function translate(
  index: ReachedIndex,
  piece: Box,
  position: readonly number[] | undefined,
  base: number,
): number[] {
  const { offset, terms, fixed } = index;
  if (piece.dimensions.length === 1 || !position) {
    return [offset - piece.start + base, ...terms.slice(fixed).map(({ coefficient }) => coefficient)];
  }
  const strides = packedStrides(piece);
  const { along } = boxOf(index);
  const coefficients = terms.map(
    ({ coefficient }, at) => (coefficient / piece.dimensions[along[at]].stride) * strides[along[at]],
  );
  const first = position.reduce((sum, steps, at) => sum + steps * strides[at], base);
  return [
    terms.reduce((sum, term, at) => sum - coefficients[at] * firstValue(term), first),
    ...coefficients.slice(fixed),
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
    const { count, stride } = box.dimensions[at];
    if (at > 0) {
      for (let step = 0; step < count; step++) walk(at - 1, start + step * stride, packed + step * strides[at]);
      return;
    }
    const [from, to] = [Math.max(start, 0), Math.min(start + count, length)];
    if (from < to) visit(from, packed + from - start, to - from);
  };
  walk(box.dimensions.length - 1, box.start, 0);
}
