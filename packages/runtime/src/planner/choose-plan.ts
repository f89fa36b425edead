/**
 * Chooses how to cut a launch so that each tile fits a device and the whole takes the least time. Cutting only the axes
 * is the inner-product plan (PUMMA); cutting the reduction too makes room for larger tiles (SUMMA).
 */
import { alignUp, grainWithin } from "../arithmetic.ts";
import type { PlanKind } from "../settings.ts";
import { bytesMovedBy, type Culprit, Estimator, type Room } from "./estimate.ts";
import { arrayBytesOf, type Cut, type Job, layOut, type Points } from "./lay-out.ts";
import { type Effort, type Machine, predictMs, usualMs } from "./time-model.ts";

export interface Plan {
  /** In an order in which each shares as much as it can with the one before. */
  readonly tiles: readonly Points[];
  /** Every tile runs each of these in turn. A stage with no reduction to cut has one, which is absent. */
  readonly cuts: readonly (Cut | undefined)[];
  /** A tile's size along each axis, and then along the reduction. */
  readonly shape: readonly number[];
  readonly effort: Effort;
}

/** No plan fits, nor would one in less than `leastBytes`. */
export class NoRoom extends Error {
  constructor(
    readonly leastBytes: number,
    /** The array that no cut makes small, if there is one. */
    readonly culprit?: Culprit,
  ) {
    super();
  }
}

/** Bytes are certain and times are not, so a quicker plan may move only this many times what the most frugal does. */
const MOST_EXTRA_BYTES = 1.2;
/** So that the most frugal plan isn't a silly one, a launch and a row count as this many bytes. */
const LAUNCH_BYTES = 4096;
const ROW_BYTES = 64;
const MAX_LAUNCHES = 1 << 18;
/** A plan that moves its arrays this many times, and more than its operations could read, packs mostly gaps. */
const WASTE = { passes: 16, bytesPerOperation: 32 };
/** Seams split a few tiles. If there come to be this many times too many, the samples were misleading. */
const MOST_TILES_PER_PLANNED = 32;
/** If parts of a reduction as short as this don't fit, something else is too large. */
const LEAST_RETRIED_CUT = 256;

type Cost = (effort: Effort) => number;

function frugality(effort: Effort): number {
  return (
    bytesMovedBy(effort) + ROW_BYTES * (effort.uploads.rows + effort.downloads.rows) + LAUNCH_BYTES * effort.launches
  );
}

/** Every plan has the same operations to do, whose time would hide the differences between plans. */
function avoidableMs(effort: Effort, machine: Machine): number {
  const operationsMs = usualMs({ ...effort, launches: 0, partials: 0 }, machine.kind).compute * machine.pace.compute;
  return predictMs(effort, machine).totalMs - operationsMs;
}

export class Planner {
  readonly #job: Job;
  readonly #room: Room;
  readonly #estimator: Estimator;
  readonly #whole: Points;
  readonly #extents: readonly number[];
  readonly #axes: number;

  constructor(job: Job, points: Points, room: Room) {
    this.#job = job;
    this.#room = room;
    this.#estimator = new Estimator(job, points, room);
    this.#whole = this.#estimator.whole;
    this.#extents = this.#estimator.extents;
    this.#axes = this.#estimator.axes;
  }

  /** With no machine to predict times for, it is the plan that moves the fewest bytes. */
  plan(kind: PlanKind, machine?: Machine): Plan {
    const { start, free } = this.#freedomOf(kind);
    const frugal = this.#improve(this.#shrinkToFit(start, free), start, free, frugality);
    const mostBytes = MOST_EXTRA_BYTES * bytesMovedBy(this.#estimator.effortOf(frugal));
    let shape = frugal;
    if (machine) {
      const cost: Cost = (effort) => (bytesMovedBy(effort) <= mostBytes ? avoidableMs(effort, machine) : Infinity);
      shape = this.#improve(frugal, start, free, cost);
    }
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

  /** A quick answer, which errs towards no. */
  seemsToFit(kind: PlanKind): boolean {
    const { start, free } = this.#freedomOf(kind);
    try {
      const shape = this.#shrinkToFit(start, free);
      const onePoint = shape.map((size, at) => (at < this.#axes ? 1 : size));
      const effort = this.#estimator.effortOf(shape);
      const isSensible = effort.launches <= MAX_LAUNCHES / 2 && !this.#isWasteful(effort);
      return isSensible && this.#estimator.loadAtEnds(onePoint) <= 1;
    } catch (error) {
      if (error instanceof NoRoom) return false;
      throw error;
    }
  }

  /** The largest shape that the kind of plan allows, and the sides that it may shorten. */
  #freedomOf(kind: PlanKind): { start: number[]; free: number[] } {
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
    return { start, free };
  }

  #planOf(shape: readonly number[]): Plan {
    const effort = this.#estimator.effortOf(shape);
    if (effort.launches > MAX_LAUNCHES || this.#isWasteful(effort)) throw new NoRoom(this.#room.totalBytes);
    const cuts = shape.length > this.#axes ? this.#cutsOf(shape[this.#axes]) : [undefined];
    const mostLaunches = Math.min(MAX_LAUNCHES, MOST_TILES_PER_PLANNED * (effort.launches + cuts.length));
    const tiles: Points[] = [];
    for (const tile of this.#tilesOf(shape)) this.#addFitting(tile, cuts, tiles, mostLaunches);
    return { tiles, cuts, shape, effort };
  }

  #isWasteful(effort: Effort): boolean {
    const arrayBytes = arrayBytesOf(this.#job);
    const usefulBytes = Math.max(WASTE.passes * arrayBytes, WASTE.bytesPerOperation * (effort.operations || Infinity));
    return bytesMovedBy(effort) > usefulBytes;
  }

  /** Halves the side that frees the most room, until the tile fits. */
  #shrinkToFit(start: readonly number[], free: readonly number[]): readonly number[] {
    let shape = start;
    while (this.#estimator.loadOf(shape) > 1) {
      const options = free.filter((at) => shape[at] > 1).map((at) => shape.with(at, Math.ceil(shape[at] / 2)));
      if (options.length === 0)
        throw new NoRoom(this.#estimator.loadOf(shape) * this.#room.totalBytes, this.#estimator.culprit(shape));
      shape = options.reduce((a, b) => (this.#estimator.loadOf(b) < this.#estimator.loadOf(a) ? b : a));
    }
    return shape;
  }

  /** For each pair of sides, tries sizes of one with the largest that then fits of the other. */
  #improve(
    start: readonly number[],
    largest: readonly number[],
    free: readonly number[],
    cost: Cost,
  ): readonly number[] {
    const costOf = (shape: readonly number[]): number => cost(this.#estimator.effortOf(shape));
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
          if (shape && costOf(shape) < 0.99 * costOf(best)) best = shape;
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
      if (this.#estimator.loadOf(shape.with(at, sides[middle])) <= 1) high = middle;
      else low = middle + 1;
    }
    return low < sides.length ? shape.with(at, sides[low]) : undefined;
  }

  /** Sizes that cut a dimension into nearly equal parts, largest first. */
  #sidesOf(at: number, largest: number): number[] {
    const sides = new Set([largest]);
    for (let count = 2; count <= 2 * this.#extents[at]; count = Math.max(count + 1, Math.floor(1.25 * count))) {
      const side = Math.ceil(this.#extents[at] / count);
      const rounded = alignUp(side, grainWithin(side / 8));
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
  #tilesOf(shape: readonly number[]): Points[] {
    let tiles: Points[] = [{ from: [], to: [] }];
    for (let axis = 0; axis < this.#axes; axis++) {
      const [size, first, end] = [shape[axis], this.#whole.from[axis], this.#whole.to[axis]];
      const count = Math.ceil(this.#extents[axis] / size);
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
  #addFitting(tile: Points, cuts: Plan["cuts"], tiles: Points[], mostLaunches: number): void {
    const loadOf = (part: Points): number =>
      cuts.reduce(
        (most, cut) => Math.max(most, this.#estimator.load(layOut(this.#job, part, cut), part, cuts.length > 1)),
        0,
      );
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
    if (splits.length === 0 || tiles.length * cuts.length > mostLaunches)
      throw new NoRoom(load * this.#room.totalBytes);
    for (const half of splits.reduce((a, b) => (b.load < a.load ? b : a)).halves)
      this.#addFitting(half, cuts, tiles, mostLaunches);
  }
}
