/** What tiles of one shape would take of a device's room, and ask of it and of the host, judged from a few samples. */
import { elementBytes } from "../abi/elements.ts";
import { alignUp } from "../arithmetic.ts";
import type { BoundArray } from "../calls/bound-array.ts";
import { countPoints, type Job, type Layout, layOut, type Points, reductionOf, traceIndices } from "./lay-out.ts";
import { type Box, elementsIn } from "./pieces.ts";
import { addTraffic, type Effort, NO_TRAFFIC, type Traffic } from "./time-model.ts";

export interface Room {
  readonly totalBytes: number;
  readonly allocationBytes: number;
}

export interface Culprit {
  readonly name: string;
  /** As far as is known, an index may pass its ends. */
  readonly isUnbounded: boolean;
}

interface Sample {
  readonly position: number;
  readonly layout: Layout;
  readonly load: number;
}

/** A pool rounds allocations up by at most this. */
export const ROUNDING = 17 / 16;
/** Where along each axis tiles are sampled. One of them may hold the seam of a wrap-around. */
const SAMPLES = [0.37, 0.71];

export function trafficOf(box: Box, { elementBytes }: BoundArray): Traffic {
  const elements = elementsIn(box);
  return { bytes: elements * elementBytes, rows: elements / Math.max(1, box.dimensions[0].count), pieces: 1 };
}

export function bytesMovedBy({ uploads, downloads }: Effort): number {
  return uploads.bytes + downloads.bytes;
}

/** A shape is a tile's size along each axis, and then along the reduction if that can be cut. */
export class Estimator {
  /** In the dimensions of a shape. */
  readonly whole: Points;
  readonly extents: readonly number[];
  readonly axes: number;
  readonly #job: Job;
  readonly #room: Room;
  readonly #points: number;
  readonly #partialBytes: number;
  readonly #samples = new Map<string, Sample>();
  readonly #efforts = new Map<string, Effort>();

  constructor(job: Job, points: Points, room: Room) {
    this.#job = job;
    this.#room = room;
    this.#points = countPoints(points);
    this.axes = points.from.length;
    const reduction = reductionOf(job);
    this.whole = reduction ? { from: [...points.from, reduction[0]], to: [...points.to, reduction[1]] } : points;
    this.extents = this.whole.from.map((from, at) => Math.max(1, this.whole.to[at] - from));
    const partials = job.tiling.stage.arrays.slice(job.arrays.length);
    this.#partialBytes = partials.reduce((sum, { element }) => sum + elementBytes(element), 0);
  }

  /** The share of the room that a launch takes. Past 1 it doesn't fit. */
  load(layout: Layout, tile: Points, isCut: boolean): number {
    const sizes = [
      ...layout.segments.map(({ byteLength }) => byteLength),
      isCut ? this.#partialBytes * countPoints(tile) : 0,
    ];
    const total = sizes.reduce((sum, size) => sum + alignUp(Math.max(size, 1) * ROUNDING, 16), 0);
    return Math.max(total / this.#room.totalBytes, Math.max(...sizes) / this.#room.allocationBytes);
  }

  loadOf(shape: readonly number[]): number {
    return this.#leastSample(shape).load;
  }

  effortOf(shape: readonly number[]): Effort {
    const effort = this.#efforts.get(shape.join()) ?? this.#estimate(shape);
    this.#efforts.set(shape.join(), effort);
    return effort;
  }

  /** The larger load of the first tile and the last, which may well be the largest, as in a triangle. */
  loadAtEnds(shape: readonly number[]): number {
    const isCut = shape[this.axes] < this.extents[this.axes];
    const samples = [0, 1].map((position) => this.#sample(shape, position));
    return Math.max(...samples.map(({ layout, tile }) => this.load(layout, tile, isCut)));
  }

  /** The array that even tiles of this shape need most of, if there is one. */
  culprit(shape: readonly number[]): Culprit | undefined {
    const { layout, tile } = this.#sample(shape, SAMPLES[0]);
    const { arrays, tiling } = this.#job;
    const array = arrays.findIndex(
      ({ elements, elementBytes }, at) =>
        layout.segments[at].byteLength >= Math.max(elements * elementBytes, this.#room.allocationBytes) / 2,
    );
    const name = arrays[array]?.tracked.account?.name;
    if (name === undefined) return undefined;
    const isUnbounded = [...traceIndices(tiling, layout.uniforms, tile)].some(
      ([id, { terms }]) =>
        tiling.accesses[id].array === array &&
        terms.some(({ values: [least, greatest] }) => greatest - least >= arrays[array].elements),
    );
    return { name, isUnbounded };
  }

  #leastSample(shape: readonly number[]): Sample {
    const isCut = shape[this.axes] < this.extents[this.axes];
    const least =
      this.#samples.get(shape.join()) ??
      SAMPLES.map((position) => {
        const { layout, tile } = this.#sample(shape, position);
        return { position, layout, load: this.load(layout, tile, isCut) };
      }).reduce((a, b) => (b.load < a.load ? b : a));
    this.#samples.set(shape.join(), least);
    return least;
  }

  #sample(shape: readonly number[], position: number, shifted = -1): { layout: Layout; tile: Points } {
    const { axes } = this;
    const from = shape.map((size, at) => {
      const start = Math.floor(position * (this.extents[at] - size));
      return this.whole.from[at] + (at === shifted ? start + 1 : start);
    });
    const to = from.map((start, at) => start + shape[at]);
    const tile = { from: from.slice(0, axes), to: to.slice(0, axes) };
    const cut = from.length > axes ? { from: from[axes], to: to[axes], isFirst: true, isLast: true } : undefined;
    return { layout: layOut(this.#job, tile, cut), tile };
  }

  /** An array moves again whenever the innermost loop over tiles that it depends on takes a step. */
  #estimate(shape: readonly number[]): Effort {
    const counts = shape.map((size, at) => Math.ceil(this.extents[at] / size));
    const stepsTo = (depth: number): number => counts.slice(0, depth).reduce((product, count) => product * count, 1);
    const cuts = counts[this.axes] ?? 1;
    const { position, layout } = this.#leastSample(shape);
    const neighbours = counts.map((count, at) => (count > 1 ? this.#sample(shape, position, at).layout : layout));
    let [uploads, downloads] = [NO_TRAFFIC, NO_TRAFFIC];
    for (const [array, { key, pieces }] of layout.segments.entries()) {
      const depth = 1 + neighbours.findLastIndex(({ segments }) => segments[array].key !== key);
      // The last tile along an axis is a smaller one.
      const filled = counts.slice(0, depth).reduce((share, count, at) => {
        const moves = neighbours[at].segments[array].key !== key;
        return moves ? (share * this.extents[at]) / (count * shape[at]) : share;
      }, 1);
      for (const { box, read, written } of pieces) {
        const traffic = trafficOf(box, this.#job.arrays[array]);
        if (read) uploads = addTraffic(uploads, traffic, stepsTo(depth) * filled);
        if (written) downloads = addTraffic(downloads, traffic, stepsTo(depth) * filled);
      }
    }
    const operations = this.#points * (this.#job.workPerPoint ?? 0);
    const partials = cuts > 1 ? this.#points * cuts : 0;
    return { launches: stepsTo(shape.length), operations, partials, uploads, downloads };
  }
}
