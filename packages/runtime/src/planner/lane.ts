/** One device's part in a streamed launch: the segments that it holds, and the tiles whose results it hasn't sent home. */
import { elementBytes } from "../abi/elements.ts";
import type { BoundArray } from "../calls/bound-array.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { fill } from "../coherence/movement.ts";
import { intersect, NO_RANGES, type Ranges, range } from "../coherence/ranges.ts";
import type { Replica } from "../coherence/tracked-buffer.ts";
import { settings } from "../current-settings.ts";
import { type Allocation, DeviceFault } from "../device.ts";
import type { Plan } from "./choose-plan.ts";
import { countPoints, type Layout, layOut, type Points, type Segment, type StreamedJob } from "./lay-out.ts";
import { downloadSegment, rangesOf, uploadSegment } from "./move-segments.ts";
import type { Stopwatch } from "./stopwatch.ts";

const LEAST_ALLOCATION_BYTES = 16;

interface Held {
  readonly segment: Segment;
  readonly allocation: Allocation;
  /** The allocation's owner, if the segment is a whole buffer that is only read. It stays on the device afterwards. */
  readonly replica?: Replica;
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
    private readonly stopwatch: Stopwatch,
  ) {}

  run(tile: Points, plan: Plan, onLaunch: (operations: number) => void): void {
    const { tiling, arrays, workPerPoint } = this.job;
    const { device } = this.memory;
    const { cuts } = plan;
    const layouts = cuts.map((cut) => layOut(this.job, tile, cut));
    const last = layouts[layouts.length - 1];
    const movesOn = [...this.#held].some(([array, { changed }]) => changed && changed.key !== last.segments[array].key);
    if (movesOn || cuts.length > 1) {
      if (settings.overlap && !this.stopwatch.isTiming(plan)) this.#sendAhead(layouts[0], tile);
      this.save();
    }
    this.#freePartials();

    for (const layout of layouts) {
      const allocations = this.stopwatch.upload(plan, () => this.#hold(layout, tile));
      if (this.#partials.length === 0) {
        const cells = cuts.length > 1 ? countPoints(tile) : 1;
        for (const { element } of tiling.stage.arrays.slice(arrays.length))
          this.#partials.push(this.#allocate(Math.max(cells * elementBytes(element), LEAST_ALLOCATION_BYTES)));
      }
      const launch = {
        ...tile,
        stage: tiling.stage,
        uniforms: layout.uniforms,
        allocations: [...allocations, ...this.#partials],
        origins: tiling.stage.arrays.map(() => 0),
        workPerPoint: workPerPoint / cuts.length,
      };
      this.stopwatch.launch(plan, launch, () => this.memory.makingRoom(() => device.launch(launch)));
      if (!settings.overlap) device.finish();
      onLaunch(countPoints(tile) * launch.workPerPoint);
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
    for (const [at, { changed, allocation }] of written) {
      const array = this.job.arrays[at];
      if (changed)
        this.stopwatch.download(array, changed, () => downloadSegment(this.memory.device, allocation, array, changed));
      this.#free(at);
    }
    this.isHalfSaved = false;
    this.unsaved = [];
  }

  close(): void {
    for (const array of [...this.#held.keys()]) this.#free(array);
    this.#freePartials();
  }

  /** Sends the next tile's inputs while the last one computes, as far as there is room beside its results. */
  #sendAhead({ segments }: Layout, tile: Points): void {
    const { device } = this.memory;
    if (!device.aheadBytes || this.unsaved.length === 0) return;
    const inputs = [...segments.keys()].filter((at) => !this.job.tiling.stage.arrays[at].written);
    const changing = inputs.filter((at) => this.#held.get(at)?.segment.key !== segments[at].key);
    for (const at of changing) this.#free(at);
    try {
      for (const at of changing) {
        if (!this.#canStay(at, segments[at])) this.#load(at, segments[at], tile, (size) => device.allocate(size));
      }
    } catch (error) {
      if (!(error instanceof DeviceFault && error.kind === "memory")) throw error;
    }
  }

  #hold({ segments }: Layout, tile: Points): Allocation[] {
    this.memory.beginOperation(Infinity);
    for (const [at, { segment, replica }] of this.#held) {
      if (segment.key !== segments[at].key) this.#free(at);
      else if (replica) this.memory.use(replica);
    }
    // These first, lest room for the others be made by evicting them.
    for (const [at, segment] of segments.entries()) {
      if (!this.#held.has(at) && this.#canStay(at, segment)) this.#borrow(at, segment);
    }
    return segments.map(
      (segment, at) => (this.#held.get(at) ?? this.#load(at, segment, tile, (size) => this.#allocate(size))).allocation,
    );
  }

  #canStay(at: number, segment: Segment): boolean {
    const { arrays, tiling } = this.job;
    const isWritten = arrays.some(
      ({ tracked }, other) => tracked === arrays[at].tracked && tiling.stage.arrays[other].written,
    );
    return !isWritten && isWholeBuffer(arrays[at], segment);
  }

  #borrow(at: number, segment: Segment): void {
    const { tracked } = this.job.arrays[at];
    const whole = range(0, tracked.byteLength);
    const replica = this.memory.acquire({ tracked, view: whole, touched: whole });
    fill(replica, whole);
    this.#held.set(at, { segment, allocation: replica.allocation, replica, ranges: NO_RANGES, changed: undefined });
  }

  #load(at: number, segment: Segment, tile: Points, allocate: (byteLength: number) => Allocation): Held {
    const array = this.job.arrays[at];
    const ranges = this.job.tiling.stage.arrays[at].written ? rangesOf(array, segment.pieces) : NO_RANGES;
    // A piece goes home whole, so two devices can't hold the same element of a written array.
    for (const other of this.lanes) {
      if (other !== this && intersect(other.#held.get(at)?.ranges ?? NO_RANGES, ranges).length > 0) other.save();
    }
    const held = {
      segment,
      allocation: allocate(Math.max(segment.byteLength, LEAST_ALLOCATION_BYTES)),
      ranges,
      changed: undefined,
    };
    this.#held.set(at, held);
    const region = this.job.footprint(tile.from, tile.to)[at];
    this.stopwatch.noteUpload(array, uploadSegment(this.memory.device, held.allocation, array, segment, region));
    return held;
  }

  #allocate(byteLength: number): Allocation {
    return this.memory.makingRoom(() => this.memory.device.allocate(byteLength));
  }

  #free(at: number): void {
    const held = this.#held.get(at);
    if (held && !held.replica) this.memory.device.free(held.allocation);
    this.#held.delete(at);
  }

  #freePartials(): void {
    for (const partial of this.#partials) this.memory.device.free(partial);
    this.#partials = [];
  }
}

function isWholeBuffer({ tracked, elements, elementBytes }: BoundArray, { pieces }: Segment): boolean {
  if (pieces.length !== 1 || elements === 0 || elements * elementBytes < tracked.byteLength) return false;
  const { start, dimensions } = pieces[0].box;
  return start === 0 && dimensions.length === 1 && dimensions[0].count === elements && !dimensions[0].gap;
}

function withWrites(segment: Segment, earlier: Segment | undefined): Segment {
  const pieces = segment.pieces.map((piece, at) => ({
    ...piece,
    written: piece.written || (earlier?.pieces[at].written ?? false),
  }));
  return { ...segment, pieces };
}
