/** Cuts a launch into tiles for workers. Only parallel loops are cut, so no sum depends on who computed what. */
import { alignUp, clamp } from "@homp/runtime/arithmetic";
import { countPoints, type Job, layOut, type Points, type Segment, uncut } from "@homp/runtime/planner/lay-out";
import { elementsIn } from "@homp/runtime/planner/pieces";

const TILES_PER_DEVICE = { least: 2, most: 16 };
/** Twice the operations that a core does in the time that each tile costs, whatever its size. */
const TILE_OVERHEAD_WORK = 2 ** 29;
/** No more than this is lost with a worker. */
const MOST_TILE_WORK = 2 ** 38;
const MOST_TILES = 2 ** 16;
/** Nothing is computed until the first tiles have arrived, so their bytes weigh more than later ones. */
const FIRST_TILE_WEIGHT = 2;
/** Gathering a row costs as much as moving this many bytes. */
const ROW_BYTES = 64;
/** The last axis is cut between whole vectors and cache lines, and the others between blocks of rows. */
const GRAINS = { last: 64, other: 8 };

export interface Wish {
  readonly tiles: number;
  readonly tileBytes: number;
  readonly workers: number;
}

/** The wait for the last tile shrinks with their number, and their overhead grows: the sum is least at a square root. */
export function tilesWorthMaking(operations: number, devices: number): number {
  const { least, most } = TILES_PER_DEVICE;
  const each = clamp(Math.sqrt(operations / devices / TILE_OVERHEAD_WORK), least, most);
  return Math.max(each * devices, Math.min(operations / MOST_TILE_WORK, MOST_TILES / most));
}

/** What the tile reaches of each array, over its whole reduction. */
export function segmentsOf(job: Job, tile: Points): readonly Segment[] {
  return layOut(job, tile, uncut(job)).segments;
}

export function bytesIn(segments: readonly Segment[]): number {
  return segments.reduce((sum, { byteLength }) => sum + byteLength, 0);
}

/** Nothing if no cut makes tiles small enough. Tiles are judged by a sample, so one with a seam may be too large. */
export function cutTiles(job: Job, whole: Points, wish: Wish): Points[] | undefined {
  const extents = whole.to.map((to, axis) => to - whole.from[axis]);
  let best = estimate(job, whole, extents, wish.workers);
  while (best.tileBytes > wish.tileBytes || best.tiles < wish.tiles) {
    const { shape } = best;
    const options = shape.flatMap((side, axis) => {
      const grain = axis === shape.length - 1 ? GRAINS.last : GRAINS.other;
      const half = alignUp(side / 2, side > grain ? grain : 1);
      return half < side ? [estimate(job, whole, shape.with(axis, half), wish.workers)] : [];
    });
    if (options.length === 0 || best.tiles > MOST_TILES) break;
    const measure = best.tileBytes > wish.tileBytes ? "tileBytes" : "cost";
    best = options.reduce((a, b) => (b[measure] < a[measure] ? b : a));
  }
  return best.tileBytes <= wish.tileBytes ? tilesOf(whole, best.shape) : undefined;
}

interface Estimate {
  readonly shape: readonly number[];
  readonly tiles: number;
  readonly tileBytes: number;
  /** In bytes that leave or enter the store. */
  readonly cost: number;
}

/** A piece that is only read goes to each worker once at most, however many tiles share it. */
function estimate(job: Job, whole: Points, shape: readonly number[], workers: number): Estimate {
  const counts = countsOf(whole, shape);
  const sample = (shifted = -1): readonly Segment[] => {
    const from = whole.from.map(
      (start, axis) => start + shape[axis] * ((counts[axis] - 1) >> 1) + Number(axis === shifted),
    );
    return segmentsOf(job, { from, to: from.map((start, axis) => start + shape[axis]) });
  };
  const segments = sample();
  const neighbours = counts.map((count, axis) => (count > 1 ? sample(axis) : segments));
  const tiles = countPoints({ from: counts.map(() => 0), to: counts });
  let cost = 0;
  for (const [array, { key, pieces, byteLength }] of segments.entries()) {
    const distinct = counts.reduce((all, count, axis) => (neighbours[axis][array].key === key ? all : all * count), 1);
    const trips = job.tiling.stage.arrays[array].written ? tiles : Math.min(tiles, distinct * workers);
    const rows = pieces.reduce((sum, { box }) => sum + elementsIn(box) / Math.max(1, box.dimensions[0].count), 0);
    cost += (trips + FIRST_TILE_WEIGHT * workers) * (byteLength + ROW_BYTES * rows);
  }
  return { shape, tiles, tileBytes: bytesIn(segments), cost };
}

function countsOf({ from, to }: Points, shape: readonly number[]): number[] {
  return shape.map((side, axis) => Math.ceil((to[axis] - from[axis]) / side));
}

/** The axis with the fewest cuts has the largest shared pieces, so it changes most slowly. */
function tilesOf(whole: Points, shape: readonly number[]): Points[] {
  const counts = countsOf(whole, shape);
  let tiles: Points[] = [{ from: whole.from, to: whole.to }];
  for (const axis of [...shape.keys()].sort((a, b) => counts[a] - counts[b])) {
    const starts = Array.from({ length: counts[axis] }, (_, at) => whole.from[axis] + at * shape[axis]);
    tiles = tiles.flatMap(({ from, to }) =>
      starts.map((start) => ({
        from: from.with(axis, start),
        to: to.with(axis, Math.min(to[axis], start + shape[axis])),
      })),
    );
  }
  return tiles;
}
