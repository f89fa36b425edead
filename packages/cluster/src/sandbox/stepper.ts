/** Runs a tile on one device, in as many steps as its memory calls for. What is only read stays for the next tile. */
import { elementBytes } from "@homp/runtime/abi/elements";
import { type Allocation, type Device, DeviceFault } from "@homp/runtime/device";
import { type Plan, Planner } from "@homp/runtime/planner/choose-plan";
import { Estimator } from "@homp/runtime/planner/estimate";
import {
  type Cut,
  countPoints,
  type Job,
  layOut,
  type Points,
  type Segment,
  uncut,
} from "@homp/runtime/planner/lay-out";
import type { PartialArray } from "./partial-array.ts";

const LEAST_ALLOCATION_BYTES = 16;
/** A GPU is asked for this many times the arrays' size, and no more. */
const ROOM_TO_PROBE = 2;
const SPARE_ROOM_BYTES = 4096;

export interface HeldTask extends Job {
  readonly tile: Points;
  readonly workPerPoint: number;
}

interface Loaded {
  readonly key: string;
  readonly allocation: Allocation;
  /** Of a written array: copies the segment back into it. */
  readonly save?: () => void;
}

export class Stepper {
  readonly #loaded = new Map<number, Loaded>();

  constructor(
    readonly device: Device,
    private readonly capBytes: number,
  ) {}

  /** Returns the number of launches. */
  run(task: HeldTask, arrays: readonly PartialArray[]): number {
    if (!this.device.prepare(task.tiling.stage)) throw new DeviceFault("compile", "the device can't run it");
    try {
      const { tiles, cuts } = this.#plan(task, arrays);
      for (const tile of tiles) this.#step(task, arrays, tile, cuts);
      for (const [array, { save }] of this.#loaded) if (save) this.#unload(array);
      return tiles.length * cuts.length;
    } catch (error) {
      for (const { allocation } of this.#loaded.values()) this.device.free(allocation);
      this.#loaded.clear();
      throw error;
    }
  }

  #plan(task: HeldTask, arrays: readonly PartialArray[]): Pick<Plan, "tiles" | "cuts"> {
    const { device } = this;
    const wanted = arrays.reduce((sum, { byteLength }) => sum + ROOM_TO_PROBE * byteLength, SPARE_ROOM_BYTES);
    const totalBytes = Math.min(this.capBytes, device.probe?.(wanted) ?? Infinity);
    const room = { totalBytes, allocationBytes: Math.min(totalBytes, device.maxAllocationBytes) };
    const estimator = new Estimator(task, task.tile, room);
    if (estimator.loadOf(estimator.extents) <= 1) return { tiles: [task.tile], cuts: [uncut(task)] };
    return new Planner(task, task.tile, room).plan("auto");
  }

  #step(task: HeldTask, arrays: readonly PartialArray[], tile: Points, cuts: readonly (Cut | undefined)[]): void {
    const { stage } = task.tiling;
    const partials: Allocation[] = [];
    try {
      for (const cut of cuts) {
        const { segments, uniforms } = layOut(task, tile, cut);
        const keys = segments.map(({ key }, at) => `${stage.arrays[at].written} ${key} ${arrays[at].key}`);
        for (const [at, { key }] of this.#loaded) if (key !== keys[at]) this.#unload(at);
        const held = segments.map(
          (segment, at) =>
            this.#loaded.get(at) ?? this.#load(at, keys[at], arrays[at], segment, stage.arrays[at].written),
        );
        for (const { element } of stage.arrays.slice(arrays.length + partials.length))
          partials.push(this.#allocate((cuts.length > 1 ? countPoints(tile) : 1) * elementBytes(element)));
        const allocations = [...held.map(({ allocation }) => allocation), ...partials];
        const workPerPoint = task.workPerPoint / cuts.length;
        this.device.launch({ ...tile, stage, uniforms, allocations, origins: allocations.map(() => 0), workPerPoint });
      }
    } finally {
      for (const partial of partials) this.device.free(partial);
    }
  }

  #load(at: number, key: string, array: PartialArray, { pieces, byteLength }: Segment, isWritten: boolean): Loaded {
    const { device } = this;
    const allocation = this.#allocate(byteLength);
    const save = (): void => {
      for (const { box, base } of pieces)
        array.write(box, (packed) => device.download(allocation, base * array.elementBytes, packed));
    };
    const loaded = { key, allocation, save: isWritten ? save : undefined };
    this.#loaded.set(at, loaded);
    for (const { box, base } of pieces) device.upload(allocation, base * array.elementBytes, array.read(box));
    return loaded;
  }

  #unload(at: number): void {
    const { save, allocation } = this.#loaded.get(at) as Loaded;
    save?.();
    this.#loaded.delete(at);
    this.device.free(allocation);
  }

  #allocate(byteLength: number): Allocation {
    return this.device.allocate(Math.max(byteLength, LEAST_ALLOCATION_BYTES));
  }
}
