/**
 * Chooses how to cut a launch so that each tile fits a device and the fewest bytes move. Cutting only the axes is the
 * inner-product plan (PUMMA); cutting the reduction too makes room for larger tiles (SUMMA).
 */
import { elementBytes } from "../abi/elements.ts";
import { alignUp } from "../align.ts";
import type { BoundArray } from "../calls/bound-array.ts";
import type { PlanKind } from "../settings.ts";
import { bound } from "./intervals.ts";
import { type Cut, countPoints, type Job, type Layout, layOut, type Points, UnknownStride } from "./lay-out.ts";
import { elementsIn } from "./pieces.ts";

export interface Plan {
  /** In an order in which each shares as much as it can with the one before. */
  readonly tiles: readonly Points[];
  /** Every tile runs each of these in turn. A stage with no reduction to cut has one, which is absent. */
  readonly cuts: readonly (Cut | undefined)[];
  /** A tile's size along each axis, and then along the reduction. */
  readonly shape: readonly number[];
  readonly predictedBytes: number;
}

export interface Room {
  readonly totalBytes: number;
  readonly allocationBytes: number;
}

/** No plan fits. `leastBytes` would have been enough. */
export class NoRoom extends Error {
  constructor(
    readonly leastBytes: number,
    /** The array that no cut makes small, if there is one. */
    readonly culprit?: string,
  ) {
    super();
  }
}

/** Other costs, as the bytes that could be moved in their time. */
const LAUNCH_COST = 4096;
const ROW_COST = 64;
/** Reading and writing one point's partial result, in the device's own memory. */
const PARTIAL_COST = 8 / 100;
/** A pool rounds allocations up by at most this. */
const ROUNDING = 17 / 16;
const MAX_LAUNCHES = 1 << 18;
/** If parts of a reduction as short as this don't fit, something else is too large. */
const LEAST_RETRIED_CUT = 256;
/** A tile's side is a multiple of the first of these that is at most an eighth of it, so that workgroups are full. */
const SIDE_MULTIPLES = [128, 16, 4, 1];
/** Where along each axis tiles are sampled. One of them may hold the seam of a wrap-around. */
const SAMPLES = [0.37, 0.71];

export class Planner {
  readonly #job: Job;
  readonly #room: Room;
  /** The axes, and then the reduction if it can be cut. */
  readonly #whole: Points;
  readonly #extents: readonly number[];
  readonly #axes: number;
  readonly #partialBytes: number;
  readonly #estimates = new Map<string, { load: number; cost: number; bytes: number }>();

  constructor(job: Job, points: Points, room: Room) {
    this.#job = job;
    this.#room = room;
    this.#axes = points.from.length;
    const reduction = job.tiling.reduction?.(bound, job.uniforms);
    if (reduction?.some(([least, greatest]) => least !== greatest)) throw new UnknownStride();
    const [start, end] = reduction?.map(([value]) => value) ?? [];
    this.#whole = reduction ? { from: [...points.from, start], to: [...points.to, Math.max(start, end)] } : points;
    this.#extents = this.#whole.from.map((from, at) => Math.max(1, this.#whole.to[at] - from));
    const partials = job.tiling.stage.arrays.slice(job.arrays.length);
    this.#partialBytes = partials.reduce((sum, { element }) => sum + elementBytes(element), 0);
  }

  plan(kind: PlanKind): Plan {
    const dimensions = [...this.#extents.keys()];
    const hasCut = dimensions.length > this.#axes;
    const free = {
      auto: dimensions,
      summa: dimensions,
      pumma: dimensions.slice(0, this.#axes),
      rows: dimensions.slice(0, 1),
    }[kind];
    const start = [...this.#extents];
    if (kind === "summa" && hasCut) start[this.#axes] = Math.ceil(start[this.#axes] / 2);
    let shape = this.#improve(this.#shrinkToFit(start, free), start, free);
    for (;;) {
      try {
        return this.#planOf(shape);
      } catch (error) {
        // A guard may have spared the samples a reduction that other points run.
        if (!(error instanceof NoRoom && free.includes(this.#axes) && shape[this.#axes] > LEAST_RETRIED_CUT))
          throw error;
        const excess = Math.max(2, error.leastBytes / this.#room.totalBytes);
        shape = shape.with(this.#axes, Math.ceil(shape[this.#axes] / excess));
      }
    }
  }

  #planOf(shape: readonly number[]): Plan {
    const cuts = shape.length > this.#axes ? this.#cutsOf(shape[this.#axes]) : [undefined];
    const tiles: Points[] = [];
    for (const tile of this.#tilesOf(shape, cuts.length)) this.#addFitting(tile, cuts, tiles);
    return { tiles, cuts, shape, predictedBytes: this.#estimate(shape).bytes };
  }

  /** The share of the room that a launch takes. Past 1 it doesn't fit. */
  #load(layout: Layout, tile: Points, isCut: boolean): number {
    const sizes = [
      ...layout.segments.map(({ byteLength }) => byteLength),
      isCut ? this.#partialBytes * countPoints(tile) : 0,
    ];
    const total = sizes.reduce((sum, size) => sum + alignUp(Math.max(size, 1) * ROUNDING, 16), 0);
    return Math.max(total / this.#room.totalBytes, Math.max(...sizes) / this.#room.allocationBytes);
  }

  #sample(shape: readonly number[], position: number, shifted = -1): { layout: Layout; tile: Points } {
    const from = shape.map((size, at) => {
      const start = Math.floor(position * (this.#extents[at] - size));
      return this.#whole.from[at] + (at === shifted ? start + 1 : start);
    });
    const to = from.map((start, at) => start + shape[at]);
    const tile = { from: from.slice(0, this.#axes), to: to.slice(0, this.#axes) };
    const cut =
      from.length > this.#axes
        ? { from: from[this.#axes], to: to[this.#axes], isFirst: true, isLast: true }
        : undefined;
    return { layout: layOut(this.#job, tile, cut), tile };
  }

  /** An array moves again whenever the innermost loop over tiles that it depends on takes a step. */
  #estimate(shape: readonly number[]): { load: number; cost: number; bytes: number } {
    const known = this.#estimates.get(shape.join());
    if (known) return known;
    const counts = shape.map((size, at) => Math.ceil(this.#extents[at] / size));
    const stepsTo = (depth: number): number => counts.slice(0, depth).reduce((product, count) => product * count, 1);
    const isCut = counts[this.#axes] > 1;
    const samples = SAMPLES.map((position) => {
      const { layout, tile } = this.#sample(shape, position);
      return { position, layout, load: this.#load(layout, tile, isCut), points: countPoints(tile) };
    });
    const { position, layout, load, points } = samples.reduce((a, b) => (b.load < a.load ? b : a));
    const neighbours = counts.map((count, at) => (count > 1 ? this.#sample(shape, position, at).layout : layout));
    let [bytes, rows] = [0, 0];
    for (const [array, { key, pieces }] of layout.segments.entries()) {
      const depth = 1 + neighbours.findLastIndex(({ segments }) => segments[array].key !== key);
      // The last tile along an axis is a smaller one.
      const filled = counts.slice(0, depth).reduce((share, count, at) => {
        const moves = neighbours[at].segments[array].key !== key;
        return moves ? (share * this.#extents[at]) / (count * shape[at]) : share;
      }, 1);
      for (const { box, read, written } of pieces) {
        const trips = stepsTo(depth) * filled * (Number(read) + Number(written));
        bytes += trips * elementsIn(box) * this.#job.arrays[array].elementBytes;
        rows += (trips * elementsIn(box)) / Math.max(1, box.dimensions[0].count);
      }
    }
    const perLaunch = LAUNCH_COST + (isCut ? points * PARTIAL_COST : 0);
    const estimate = { load, bytes, cost: bytes + rows * ROW_COST + stepsTo(shape.length) * perLaunch };
    this.#estimates.set(shape.join(), estimate);
    return estimate;
  }

  /** Halves the side that frees the most room, until the tile fits. */
  #shrinkToFit(start: readonly number[], free: readonly number[]): readonly number[] {
    let shape = start;
    while (this.#estimate(shape).load > 1) {
      const options = free.filter((at) => shape[at] > 1).map((at) => shape.with(at, Math.ceil(shape[at] / 2)));
      if (options.length === 0)
        throw new NoRoom(this.#estimate(shape).load * this.#room.totalBytes, this.#culprit(shape));
      shape = options.reduce((a, b) => (this.#estimate(b).load < this.#estimate(a).load ? b : a));
    }
    return shape;
  }

  #culprit(shape: readonly number[]): string | undefined {
    const { segments } = this.#sample(shape, SAMPLES[0]).layout;
    const isTooLarge = ({ elements, elementBytes }: BoundArray, at: number): boolean =>
      segments[at].byteLength >= Math.max(elements * elementBytes, this.#room.allocationBytes) / 2;
    return this.#job.arrays.find(isTooLarge)?.tracked.account?.name;
  }

  /** For each pair of sides, tries sizes of one with the largest that then fits of the other. */
  #improve(start: readonly number[], largest: readonly number[], free: readonly number[]): readonly number[] {
    let best = start;
    for (let previous: readonly number[] | undefined; previous !== best; ) {
      previous = best;
      for (const [varied, grown] of free.flatMap((a) => free.map((b) => [a, b]))) {
        const current = best[varied];
        const sides =
          varied === grown
            ? [current]
            : this.#sidesOf(varied, largest[varied]).filter((side) => side <= 4 * current && 16 * side >= current);
        for (const side of sides) {
          const shape = this.#growToFit(best.with(varied, side), grown, largest[grown]);
          if (shape && this.#estimate(shape).cost < 0.99 * this.#estimate(best).cost) best = shape;
        }
      }
    }
    return best;
  }

  #growToFit(shape: readonly number[], at: number, largest: number): readonly number[] | undefined {
    const sides = this.#sidesOf(at, largest);
    let [low, high] = [0, sides.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#estimate(shape.with(at, sides[middle])).load <= 1) high = middle;
      else low = middle + 1;
    }
    return low < sides.length ? shape.with(at, sides[low]) : undefined;
  }

  /** Sizes that cut a dimension into nearly equal parts, largest first. */
  #sidesOf(at: number, largest: number): number[] {
    const sides = new Set([largest]);
    for (let count = 2; count <= 2 * this.#extents[at]; count = Math.max(count + 1, Math.floor(1.25 * count))) {
      const side = Math.ceil(this.#extents[at] / count);
      const rounded = alignUp(side, SIDE_MULTIPLES.find((multiple) => 8 * multiple <= side) ?? 1);
      if (rounded < largest) sides.add(rounded);
    }
    return [...sides].sort((a, b) => b - a);
  }

  #cutsOf(size: number): Cut[] {
    const [start, end] = [this.#whole.from[this.#axes], this.#whole.to[this.#axes]];
    const count = Math.ceil(this.#extents[this.#axes] / size);
    return Array.from({ length: count }, (_, at) => ({
      from: start + at * size,
      to: Math.min(end, start + (at + 1) * size),
      isFirst: at === 0,
      isLast: at === count - 1,
    }));
  }

  /** Back and forth, so that a row of tiles starts with the piece that the last one ended with. */
  #tilesOf(shape: readonly number[], launchesEach: number): Points[] {
    let tiles: Points[] = [{ from: [], to: [] }];
    for (let axis = 0; axis < this.#axes; axis++) {
      const [size, first, end] = [shape[axis], this.#whole.from[axis], this.#whole.to[axis]];
      const count = Math.ceil(this.#extents[axis] / size);
      const excess = (tiles.length * count * launchesEach) / MAX_LAUNCHES;
      if (excess > 1) throw new NoRoom(2 * excess * this.#room.totalBytes);
      const starts = Array.from({ length: count }, (_, at) => first + at * size);
      tiles = tiles.flatMap(({ from, to }, row) =>
        (row % 2 ? starts.toReversed() : starts).map((start) => ({
          from: [...from, start],
          to: [...to, Math.min(end, start + size)],
        })),
      );
    }
    return tiles;
  }

  /** A tile that is larger than the samples, such as one across a seam, is halved until its parts fit. */
  #addFitting(tile: Points, cuts: Plan["cuts"], tiles: Points[]): void {
    const loadOf = (part: Points): number =>
      cuts.reduce((most, cut) => Math.max(most, this.#load(layOut(this.#job, part, cut), part, cuts.length > 1)), 0);
    const load = loadOf(tile);
    if (load <= 1) {
      tiles.push(tile);
      return;
    }
    const splits = tile.from.flatMap((from, axis) => {
      const middle = Math.floor((from + tile.to[axis]) / 2);
      if (middle === from) return [];
      const halves = [
        { ...tile, to: tile.to.with(axis, middle) },
        { ...tile, from: tile.from.with(axis, middle) },
      ];
      return [{ halves, load: Math.min(...halves.map(loadOf)) }];
    });
    if (splits.length === 0 || tiles.length * cuts.length > MAX_LAUNCHES)
      throw new NoRoom(load * this.#room.totalBytes);
    for (const half of splits.reduce((a, b) => (b.load < a.load ? b : a)).halves) this.#addFitting(half, cuts, tiles);
  }
}
