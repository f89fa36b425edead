import type { WasmDefinition } from "../abi/kernel.ts";
import { alignUp } from "../arithmetic.ts";

/**
 * The last axis is cut at multiples of this, which every vector width divides. A point is then computed by the same
 * instructions however the launch is cut, and threads seldom write to one cache line.
 */
const LAST_AXIS_GRAIN = 64;
const BLOCK_ROW_GRAIN = 8;

/** The size of a tile along each axis, so that there are about `wanted` tiles where the extents allow it. */
export function tileSizes(extents: readonly number[], wanted: number, tiling: WasmDefinition["tiling"]): number[] {
  const blocked: readonly number[] = typeof tiling === "object" ? tiling.blocks : [];
  const grains = extents.map((_, axis) => {
    if (axis === extents.length - 1) return LAST_AXIS_GRAIN;
    return blocked.includes(axis) ? BLOCK_ROW_GRAIN : 1;
  });
  const sizes = [...extents];
  const sizeOfPart = (axis: number, parts: number): number =>
    Math.min(sizes[axis], alignUp(sizes[axis] / parts, grains[axis]));

  for (let axis = 0; axis < extents.length; axis++) {
    if (!blocked.includes(axis)) sizes[axis] = sizeOfPart(axis, Math.ceil(wanted / countTiles(extents, sizes)));
  }
  while (countTiles(extents, sizes) < wanted) {
    const divisible = blocked.filter((axis) => sizeOfPart(axis, 2) < sizes[axis]);
    if (divisible.length === 0) break;
    const longest = divisible.reduce((best, axis) => (sizes[axis] > sizes[best] ? axis : best));
    sizes[longest] = sizeOfPart(longest, 2);
  }
  return sizes;
}

export function countTiles(extents: readonly number[], sizes: readonly number[]): number {
  return extents.reduce((count, extent, axis) => count * Math.ceil(extent / sizes[axis]), 1);
}
