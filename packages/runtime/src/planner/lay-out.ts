/** Works out, for one launch of a packed stage, which pieces of each array it needs and the uniforms that address them. */
import type { FootprintFunction } from "../abi/kernel.ts";
import type { Interval, TilingDefinition } from "../abi/tiling.ts";
import type { BoundArray } from "../calls/bound-array.ts";
import { bound, unite } from "./intervals.ts";
import {
  type Box,
  boxOf,
  elementsIn,
  endOf,
  flatBox,
  INDEX_LIMIT,
  join,
  overlapsItself,
  type Piece,
  packedSize,
  type ReachedIndex,
  translate,
} from "./pieces.ts";

/** Half-open, in each axis. */
export interface Points {
  readonly from: readonly number[];
  readonly to: readonly number[];
}

/** A part of the reduction. */
export interface Cut {
  readonly from: number;
  readonly to: number;
  readonly isFirst: boolean;
  readonly isLast: boolean;
}

export interface Job {
  readonly tiling: TilingDefinition;
  readonly arrays: readonly BoundArray[];
  readonly uniforms: readonly number[];
  readonly workPerPoint?: number;
}

export interface StreamedJob extends Job {
  readonly workPerPoint: number;
  readonly footprint: FootprintFunction;
}

/** One array's pieces, packed one after another into one allocation. */
export interface Segment {
  readonly pieces: readonly {
    readonly box: Box;
    readonly base: number;
    readonly read: boolean;
    readonly written: boolean;
  }[];
  readonly byteLength: number;
  /** Equal for two segments with the same elements in the same places. */
  readonly key: string;
}

export interface Layout {
  readonly segments: readonly Segment[];
  readonly uniforms: readonly number[];
}

export function layOut(job: Job, points: Points, cut: Cut | undefined): Layout {
  const { tiling, arrays } = job;
  const cutUniforms = cut ? [cut.from, cut.to, Number(cut.isFirst), Number(cut.isLast)] : [];
  const reached = traceIndices(tiling, [...job.uniforms, ...cutUniforms], points);
  const addresses = tiling.accesses.map((): number[] => []);
  const segments = arrays.map(({ elements, elementBytes }, array): Segment => {
    const own = [...reached].filter(([id]) => tiling.accesses[id].array === array);
    let size = 0;
    const pieces = piecesOf(own, elements, tiling.stage.arrays[array].written).map(({ box, members }) => {
      const base = size;
      size += packedSize(box);
      for (const [id, index] of own) if (members.has(id)) addresses[id] = translate(index, box, members.get(id), base);
      const some = (use: "read" | "written"): boolean => [...members.keys()].some((id) => tiling.accesses[id][use]);
      return { box, base, read: some("read"), written: some("written") };
    });
    const key = pieces.map(({ box }) => keyOf(box)).join(";");
    return { pieces, byteLength: size * elementBytes, key };
  });
  const accessUniforms: number[] = [];
  for (const [id, { free, wrapping }] of tiling.accesses.entries()) {
    for (let at = 0; at < 1 + free + 2 * wrapping.length; at++) accessUniforms.push(addresses[id][at] | 0);
  }
  return {
    segments,
    uniforms: [...job.uniforms, ...cutUniforms, ...(cut ? partialAddress(points) : []), ...accessUniforms],
  };
}

export function keyOf({ start, dimensions }: Box): string {
  let key = `${start}`;
  for (const { count, stride, gap } of dimensions)
    key += `,${count}*${stride}${gap ? `-${gap.at}+${gap.skipped}` : ""}`;
  return key;
}

/** The offset and strides that number a tile's points from 0. */
function partialAddress({ from, to }: Points): number[] {
  const strides = from.map((_, axis) => countPoints({ from: from.slice(axis + 1), to: to.slice(axis + 1) }));
  return [-from.reduce((sum, start, axis) => sum + start * strides[axis], 0) | 0, ...strides];
}

export function arrayBytesOf({ arrays }: Job): number {
  return arrays.reduce((total, { elements, elementBytes }) => total + elements * elementBytes, 0);
}

export function countPoints({ from, to }: Points): number {
  return from.reduce((product, start, axis) => product * (to[axis] - start), 1);
}

/** An offset or coefficient is exact, unless its uniforms go through an operation that intervals can't follow. */
export class UnknownStride extends Error {}

/** The bounds of the loop that may be cut, if there is one. */
export function reductionOf({ tiling, uniforms }: Job): [start: number, end: number] | undefined {
  const bounds = tiling.reduction?.(bound, uniforms);
  if (bounds?.some(([least, greatest]) => least !== greatest)) throw new UnknownStride();
  return bounds && [bounds[0][0], Math.max(bounds[0][0], bounds[1][0])];
}

/** All of the reduction as one part. */
export function uncut(job: Job): Cut | undefined {
  const reduction = reductionOf(job);
  return reduction && { from: reduction[0], to: reduction[1], isFirst: true, isLast: true };
}

export function traceIndices(
  tiling: TilingDefinition,
  uniforms: readonly number[],
  { from, to }: Points,
): Map<number, ReachedIndex> {
  const exact = ([least, greatest]: Interval): number => {
    if (least !== greatest) throw new UnknownStride();
    return least;
  };
  const reached = new Map<number, ReachedIndex>();
  const axes = from.map((start, axis): Interval => [start, to[axis] - 1]);
  tiling.trace(
    bound,
    (id, offset, ...pairs) => {
      const earlier = reached.get(id)?.terms;
      const terms = pairs.map(([coefficient, values], at) => ({
        coefficient: exact(coefficient),
        values: earlier ? unite(earlier[at].values, values) : values,
      }));
      const { free, wrapping } = tiling.accesses[id];
      reached.set(id, { offset: exact(offset), terms, fixed: pairs.length - free, wrapping });
    },
    uniforms,
    axes,
  );
  return reached;
}

/** Neighbouring boxes share a piece. In a written array, so must any that might have an element in common. */
function piecesOf(indices: readonly (readonly [number, ReachedIndex])[], length: number, isWritten: boolean): Piece[] {
  const flatten = (...parts: Piece[]): Piece => {
    const [start, end] = [
      Math.min(...parts.map(({ box }) => box.start)),
      Math.max(...parts.map(({ box }) => endOf(box))),
    ];
    const box =
      Math.max(-start, end) > INDEX_LIMIT ? flatBox(0, length) : flatBox(Math.max(start, 0), Math.min(end, length));
    return {
      box,
      members: new Map(parts.flatMap(({ members }) => [...members.keys()].map((id) => [id, [0]] as const))),
    };
  };
  const cheapest = (piece: Piece): Piece => {
    const flat = flatten(piece);
    const isUsable = endOf(piece.box) - piece.box.start <= INDEX_LIMIT && !(isWritten && overlapsItself(piece.box));
    return isUsable && packedSize(piece.box) < packedSize(flat.box) ? piece : flat;
  };
  const merge = (a: Piece, b: Piece): Piece | undefined => {
    const joined = join(a, b);
    const merged = joined ? cheapest(joined) : flatten(a, b);
    const mayShare = a.box.start < endOf(b.box) && b.box.start < endOf(a.box);
    return (isWritten && mayShare) || elementsIn(merged.box) <= elementsIn(a.box) + elementsIn(b.box)
      ? merged
      : undefined;
  };

  const pending = indices.map(([id, index]) => {
    const { box } = boxOf(index);
    return cheapest({ box, members: new Map([[id, box.dimensions.map(() => 0)]]) });
  });
  const pieces: Piece[] = [];
  for (const piece of pending) {
    const mergers = pieces.map((other) => merge(other, piece));
    const at = mergers.findIndex((merged) => merged !== undefined);
    if (at < 0) pieces.push(piece);
    else {
      pieces.splice(at, 1);
      pending.push(mergers[at] as Piece);
    }
  }
  return pieces;
}
