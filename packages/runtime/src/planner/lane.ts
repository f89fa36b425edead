/** One device's part in a streamed launch: the segments that it holds, and the tiles whose results it hasn't sent home. */
import { elementBytes } from "../abi/elements.ts";
import type { FootprintFunction } from "../abi/kernel.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { intersect, NO_RANGES, type Ranges } from "../coherence/ranges.ts";
import { settings } from "../current-settings.ts";
import type { Allocation } from "../device.ts";
import type { Plan } from "./choose-plan.ts";
import { countPoints, type Job, type Layout, layOut, type Points, type Segment } from "./lay-out.ts";
import { downloadSegment, rangesOf, uploadSegment } from "./move-segments.ts";

export interface StreamedJob extends Job {
  readonly workPerPoint: number;
  readonly footprint: FootprintFunction;
}

interface Held {
  readonly segment: Segment;
  readonly allocation: Allocation;
  /** Of a written array: the buffer's bytes that the segment holds. */
  readonly ranges: Ranges;
  /** Its pieces as they were when a launch last wrote any. */
  changed: Segment | undefined;
}

export class Lane {
  /** Tiles that have run, and would be lost with the device. */
  unsaved: Points[] = [];
  /** Some of their results have reached the host, and others haven't. */
  isHalfSaved = false;
  readonly #held = new Map<number, Held>();
  #partials: Allocation[] = [];

  constructor(
    readonly memory: DeviceMemory,
    private readonly job: StreamedJob,
    /** All the lanes of the launch, this one among them. */
    private readonly lanes: readonly Lane[],
  ) {}

  run(tile: Points, cuts: Plan["cuts"]): void {
    const { tiling, arrays, workPerPoint } = this.job;
    const { device } = this.memory;
    const layouts = cuts.map((cut) => layOut(this.job, tile, cut));
    const last = layouts[layouts.length - 1];
    if ([...this.#held].some(([array, { changed }]) => changed && changed.key !== last.segments[array].key))
      this.save();
    if (cuts.length > 1) this.save();
    this.#freePartials();

    for (const layout of layouts) {
      const allocations = this.#hold(layout, tile);
      if (this.#partials.length === 0) {
        const cells = cuts.length > 1 ? countPoints(tile) : 1;
        for (const { element } of tiling.stage.arrays.slice(arrays.length))
          this.#partials.push(this.#allocate(cells * elementBytes(element)));
      }
      const launch = {
        ...tile,
        stage: tiling.stage,
        uniforms: layout.uniforms,
        allocations: [...allocations, ...this.#partials],
        origins: tiling.stage.arrays.map(() => 0),
        workPerPoint: workPerPoint / cuts.length,
      };
      this.memory.makingRoom(() => device.launch(launch));
      if (!settings.overlap) device.finish();
    }
    for (const [array, held] of this.#held) {
      if (last.segments[array].pieces.some(({ written }) => written))
        held.changed = withWrites(last.segments[array], held.changed);
    }
    this.unsaved.push(tile);
  }

  /** Sends every result home, and lets go of the written arrays. */
  save(): void {
    const written = [...this.#held].filter(([array]) => this.job.tiling.stage.arrays[array].written);
    if (written.some(([, { changed }]) => changed)) this.memory.device.finish();
    this.isHalfSaved = true;
    for (const [array, { changed, allocation }] of written) {
      if (changed) downloadSegment(this.memory.device, allocation, this.job.arrays[array], changed);
      this.#free(array);
    }
    this.isHalfSaved = false;
    this.unsaved = [];
  }

  close(): void {
    for (const array of [...this.#held.keys()]) this.#free(array);
    this.#freePartials();
  }

  #hold({ segments }: Layout, tile: Points): Allocation[] {
    for (const [array, { segment }] of this.#held) if (segment.key !== segments[array].key) this.#free(array);
    return segments.map((segment, array) => (this.#held.get(array) ?? this.#load(array, segment, tile)).allocation);
  }

  #load(at: number, segment: Segment, tile: Points): Held {
    const array = this.job.arrays[at];
    const ranges = this.job.tiling.stage.arrays[at].written ? rangesOf(array, segment.pieces) : NO_RANGES;
    // A piece goes home whole, so two devices can't hold the same element of a written array.
    for (const other of this.lanes) {
      if (other !== this && intersect(other.#held.get(at)?.ranges ?? NO_RANGES, ranges).length > 0) other.save();
    }
    const held = { segment, allocation: this.#allocate(segment.byteLength), ranges, changed: undefined };
    this.#held.set(at, held);
    const [, , mustWrite] = this.job.footprint(tile.from, tile.to)[at];
    uploadSegment(this.memory.device, held.allocation, array, segment, mustWrite);
    return held;
  }

  #allocate(byteLength: number): Allocation {
    return this.memory.makingRoom(() => this.memory.device.allocate(Math.max(byteLength, 16)));
  }

  #free(array: number): void {
    const held = this.#held.get(array);
    if (held) this.memory.device.free(held.allocation);
    this.#held.delete(array);
  }

  #freePartials(): void {
    for (const partial of this.#partials) this.memory.device.free(partial);
    this.#partials = [];
  }
}

function withWrites(segment: Segment, earlier: Segment | undefined): Segment {
  const pieces = segment.pieces.map((piece, at) => ({
    ...piece,
    written: piece.written || (earlier?.pieces[at].written ?? false),
  }));
  return { ...segment, pieces };
}
