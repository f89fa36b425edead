/**
 * A driver's footprint gives up on an index that it can't put into a formula, such as one that wraps around by hand.
 * Intervals still bound it, so that a device with a part of a stencil needs only that part and its halo.
 */
import type { Region } from "../abi/kernel.ts";
import type { Launch } from "../calls/tile.ts";
import { atLeast, hullOf } from "../coherence/boxes.ts";
import { sizeOf } from "../coherence/ranges.ts";
import { bound } from "./intervals.ts";
import { type Job, type Points, traceIndices, UnknownStride } from "./lay-out.ts";
import { type Box, boxOf, elementsIn, endOf, INDEX_LIMIT, stridedBoxesOf } from "./pieces.ts";
import { twinOf } from "./twins.ts";

/** Reads that span no more of their array than this many times the part's share have been bounded already. */
const SLACK = 1.25;
/** Less than this costs less to move than to think about. */
const LEAST_BYTES = 4096;

export function narrowReads(launch: Launch): Launch {
  const { stage, arrays, extents } = launch;
  const tiling = twinOf(stage);
  if (!tiling) return launch;
  const footprint = (from: readonly number[], to: readonly number[]): Region[] => {
    const share = extents.reduce((product, extent, axis) => (product * (to[axis] - from[axis])) / extent, 1);
    let reached: readonly Box[][] | undefined;
    return launch.footprint(from, to).map((region, at): Region => {
      const [reads, ...writes] = region;
      const array = arrays[at];
      const expectedBytes = Math.max(LEAST_BYTES, SLACK * share * array.elements * array.elementBytes);
      if (sizeOf(hullOf(reads, array)) <= expectedBytes) return region;
      reached ??= boxesRead({ ...launch, tiling }, { from, to });
      const isSmall = (box: Box): boolean =>
        elementsIn(box) < array.elements && Math.max(-box.start, endOf(box)) <= INDEX_LIMIT;
      if (!reached[at]?.every(isSmall)) return region;
      const narrowed = reached[at].flatMap(stridedBoxesOf);
      return sizeOf(atLeast(narrowed, array)) < sizeOf(atLeast(reads, array)) ? [narrowed, ...writes] : region;
    });
  };
  return { ...launch, footprint };
}

/** For each array, or for none if the indices can't be followed. */
function boxesRead({ tiling, arrays, uniforms }: Job, points: Points): Box[][] {
  const [start, end] = tiling.reduction?.(bound, uniforms) ?? [];
  const wholeCut = start && end ? [start[0], end[1], 1, 1] : [];
  const boxes = arrays.map((): Box[] => []);
  try {
    for (const [id, index] of traceIndices(tiling, [...uniforms, ...wholeCut], points)) {
      const { array, read } = tiling.accesses[id];
      if (read) boxes[array].push(boxOf(index).box);
    }
    return boxes;
  } catch (error) {
    if (error instanceof UnknownStride) return [];
    throw error;
  }
}
