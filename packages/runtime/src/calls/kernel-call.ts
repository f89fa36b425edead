import type {
  CallArray,
  DeviceKind,
  ElementType,
  FootprintFunction,
  KernelCall,
  StageDefinition,
} from "../abi/kernel.ts";
import { forgetDead } from "../coherence/device-memory.ts";
import { fetchAround } from "../coherence/movement.ts";
import { overlaps } from "../coherence/ranges.ts";
import type { TrackedBuffer } from "../coherence/tracked-buffer.ts";
import { DeviceFault } from "../device.ts";
import { devices } from "../devices.ts";
import { now } from "../platform/process.ts";
import { checkpointIfDue, recovering } from "../recovery/recover.ts";
import { stats, tally } from "../report/stats.ts";
import { isTracing, trace } from "../report/trace.ts";
import { warnOnce } from "../report/warnings.ts";
import { BoundArray } from "./bound-array.ts";
import { Access, needsSharedMemory, runTile, type Tile } from "./run-tile.ts";
import type { Undo } from "./undo.ts";

/** One GPU thread is far slower than a core, and can't be cut into short submits. */
const MAX_SEQUENTIAL_WORK = 2 ** 16;
const MAX_SINGLE_POINT_WORK = 2 ** 24;

const uncompilable = new WeakSet<StageDefinition>();

/** No device can run a launch. */
export class NoDeviceError extends Error {}

/** What a driver talks to. Each launch goes to the preferred device if it can, and otherwise to the CPU. */
export class DeviceCall implements KernelCall {
  usedGpu = false;
  usedCpu = false;
  /** False once the program's own buffers have been changed with no way back. */
  canUndo = true;
  /** The arrays that the driver allocated, and hasn't freed. */
  readonly allocated: TrackedBuffer[] = [];
  readonly #preferred: DeviceKind;
  readonly #undo: Undo | undefined;

  constructor(preferred: DeviceKind, undo: Undo | undefined) {
    this.#preferred = preferred;
    this.#undo = undo;
  }

  launch(
    stage: StageDefinition,
    arrays: readonly CallArray[],
    uniforms: readonly number[],
    extents: readonly number[],
    workPerPoint: number,
    footprint: FootprintFunction,
  ): void {
    if (!extents.every((extent) => extent > 0)) return;
    const startMs = isTracing ? now() : 0;
    const from = extents.map(() => 0);
    const regions = footprint(from, extents);
    const accesses = arrays.map((array, at) => new Access(array as BoundArray, regions[at], stage.arrays[at].written));
    const tile: Tile = { stage, from, to: extents, uniforms, workPerPoint, accesses };
    const undo = stage.final && stage.wasm ? undefined : this.#undo;
    const device = recovering(() => (this.#tryGpu(tile, undo) ? "webgpu" : this.#runOnCpu(tile, undo)));
    if (!undo && accesses.some(({ array, writeHull }) => array.isDirect && writeHull.length > 0)) this.canUndo = false;

    const schedule = device === "webgpu" ? devices.gpuSchedule : "wasm";
    stats.launchesByDevice[device]++;
    tally(stats.launchesBySchedule, schedule);
    if (isTracing)
      trace("launch", `launch ${stage.place}`, startMs, { source: stage.place, device, schedule, extents });
  }

  allocate(element: ElementType, length: number): CallArray {
    const array = BoundArray.zeroed(element, length > 0 ? Math.trunc(length) : 0);
    this.allocated.push(array.tracked);
    return array;
  }

  free(array: CallArray): void {
    const { tracked } = array as BoundArray;
    if (this.keep(tracked)) forgetDead(tracked);
  }

  /** Lets an allocated array outlive the call. Says whether it was still the call's. */
  keep(tracked: TrackedBuffer): boolean {
    const at = this.allocated.lastIndexOf(tracked);
    if (at >= 0) this.allocated.splice(at, 1);
    return at >= 0;
  }

  read(callArray: CallArray, index: number): number {
    const array = callArray as BoundArray;
    if (!Number.isInteger(index) || index < 0 || index >= array.elements) return Number.NaN;
    const from = array.byteOffset + index * array.elementBytes;
    const to = from + array.elementBytes;
    if (overlaps(array.tracked.stale, from, to)) recovering(() => fetchAround(array.tracked, from, to));
    return array.hostView()[index];
  }

  distance(from: CallArray, to: CallArray): number {
    const [first, second] = [from as BoundArray, to as BoundArray];
    return first.tracked === second.tracked ? second.byteOffset - first.byteOffset : Infinity;
  }

  #tryGpu(tile: Tile, undo: Undo | undefined): boolean {
    const { stage } = tile;
    if (this.#preferred !== "webgpu" || !suitsGpu(tile)) return false;
    const gpu = devices.gpu();
    try {
      if (!gpu?.device.prepare(stage)) return false;
      checkpointIfDue(gpu);
      runTile(gpu, tile, undo);
    } catch (error) {
      if (!(error instanceof DeviceFault) || error.isLoss) throw error;
      if (error.kind === "compile") uncompilable.add(stage);
      const cause = error.kind === "compile" ? "its shader did not compile" : "it does not fit in the GPU's memory";
      warnOnce(error.kind, `${stage.place} runs on the CPU, since ${cause} (${error.message})`);
      return false;
    }
    this.usedGpu = true;
    return true;
  }

  #runOnCpu(tile: Tile, undo: Undo | undefined): "cpu" {
    const cpu = devices.cpu();
    try {
      if (!cpu.device.prepare(tile.stage)) throw new NoDeviceError(`no device can run ${tile.stage.place}`);
      runTile(cpu, tile, undo);
    } catch (error) {
      if (!(error instanceof DeviceFault) || error.isLoss) throw error;
      throw new NoDeviceError(`no device can run ${tile.stage.place} (${error.message})`);
    }
    this.usedCpu = true;
    return "cpu";
  }
}

function suitsGpu(tile: Tile): boolean {
  const { stage, workPerPoint } = tile;
  if (stage.shaders.length === 0 || uncompilable.has(stage)) return false;
  const isLong = stage.axes === 0 && workPerPoint > (stage.sequential ? MAX_SEQUENTIAL_WORK : MAX_SINGLE_POINT_WORK);
  return !(isLong && stage.wasm) && !needsSharedMemory(tile);
}
