/** Decides which devices run each launch of a call, and moves on to another when one can't. */
import type { DeviceKind, StageDefinition } from "../abi/kernel.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { settings } from "../current-settings.ts";
import { DeviceFault } from "../device.ts";
import { devices } from "../devices.ts";
import { cannotBeCut } from "../planner/advice.ts";
import { cutIntoSlabs } from "../planner/slabs.ts";
import { type Assignment, stream, tilingOf } from "../planner/stream.ts";
import { offerToCluster } from "../platform/cluster.ts";
import { now } from "../platform/process.ts";
import { checkpointIfDue, recovering } from "../recovery/recover.ts";
import { observer } from "../report/observer.ts";
import { countLaunches, scheduleOf } from "../report/stats.ts";
import { isTracing, trace } from "../report/trace.ts";
import { warnOnce } from "../report/warnings.ts";
import { launchStaged, runTile, type StagedTile, stageTile } from "./run-tile.ts";
import { type Part, splitLaunch } from "./split-launch.ts";
import { type Launch, needsSharedMemory, type Tile, tileOf } from "./tile.ts";
import type { Undo } from "./undo.ts";

/** One GPU thread is far slower than a core, and can't be cut into short submits. */
const MAX_SEQUENTIAL_WORK = 2 ** 16;
const MAX_SINGLE_POINT_WORK = 2 ** 24;
const GPU_THREADS_PER_CORE = 16;

const uncompilable = new WeakSet<StageDefinition>();

/** No device can run a launch. */
export class NoDeviceError extends Error {}

export class Launcher {
  usedGpu = false;
  usedCpu = false;
  usedCluster = false;
  /** False once the program's own buffers have been changed with no way back. */
  canUndo = true;
  readonly #preferred: DeviceKind;
  readonly #sharesWithCpu: boolean;
  readonly #candidates: readonly DeviceKind[];
  readonly #callUndo: Undo | undefined;
  /** For the launch at hand. */
  #undo: Undo | undefined = undefined;
  #startMs = 0;
  #tiles = 0;
  #lastStaged: StagedTile | undefined = undefined;

  constructor(preferred: DeviceKind, shared: boolean, candidates: readonly DeviceKind[], undo: Undo | undefined) {
    this.#preferred = preferred;
    this.#sharesWithCpu = shared || settings.targets.includes("cpu");
    this.#candidates = candidates;
    this.#callUndo = undo;
  }

  /** If all that the call launched was one tile. */
  get onlyTile(): StagedTile | undefined {
    return this.#tiles === 1 && !offerToCluster ? this.#lastStaged : undefined;
  }

  run(launch: Launch): void {
    const { stage, extents } = launch;
    this.#undo = stage.final && stage.wasm ? undefined : this.#callUndo;
    if (isTracing) this.#startMs = now();
    const whole = tileOf(
      launch,
      extents.map(() => 0),
      extents,
    );
    if (offerToCluster && this.#ranOnCluster(whole)) return;
    const mayShare = settings.targets.length > 1 || (this.#sharesWithCpu && this.#preferred === "webgpu");
    const split = mayShare && recovering(() => this.#split(whole));
    if (!split) {
      this.#runAlone([whole], () => (this.#preferred === "webgpu" && suitsGpu(whole) ? devices.gpu() : undefined));
      return;
    }
    const pending = new Set(split.parts);
    if (split.isConcurrent) recovering(() => this.#runTogether(pending));
    const rest = [...pending].map(({ memory, tile }) => ({ memory, pending: [tile] }));
    if (split.isConcurrent && rest.length > 1) recovering(() => unlessRefused(() => this.#streamTogether(rest)));
    for (const { memory, pending } of rest) this.#runAlone(pending, () => gpuInPlaceOf(memory));
  }

  #ranOnCluster(whole: Tile): boolean {
    const allowsGpu = this.#candidates.includes("webgpu");
    const remoteTiles = offerToCluster?.(whole, {
      undo: this.#undo,
      allowsGpu,
      suitsGpu: allowsGpu && suitsGpu(whole),
      run: (tile, gpu) => this.#runAlone([tile], () => gpu && gpuInPlaceOf(gpu)),
    });
    if (remoteTiles) {
      this.usedCluster = true;
      this.#noteWrites(whole);
    }
    return remoteTiles !== undefined;
  }

  #split(whole: Tile): ReturnType<typeof splitLaunch> {
    const { stage } = whole.launch;
    if (stage.axes === 0) return undefined;
    const gpus = this.#candidates.includes("webgpu") && suitsGpu(whole) ? devices.gpus() : [];
    const team = [...gpus, ...(this.#sharesWithCpu && stage.wasm ? [devices.cpu()] : [])];
    return team.length > 1 ? splitLaunch(whole, team) : undefined;
  }

  /**
   * All data is put in place first, since fetching a halo from a device would wait for that device's own part. The
   * CPU comes last, because it is the one that makes us wait. Parts that can't run like this stay in `pending`.
   */
  #runTogether(pending: Set<Part>): void {
    checkpointIfDue();
    const ready = [...pending].filter(({ memory }) => isAlive(memory));
    const staged = ready.map(({ memory, tile }) =>
      unlessRefused(() => memory.device.prepare(tile.launch.stage) && stageTile(memory, tile, this.#undo)),
    );
    for (const [at, part] of ready.entries()) {
      const tile = staged[at];
      if (!tile) continue;
      unlessRefused(() => {
        const { device } = part.memory;
        if (part.record) device.finish();
        const startMs = now();
        launchStaged(tile);
        pending.delete(part);
        this.#count(part.memory, part.tile);
        if (!part.record) return;
        device.finish();
        part.record(now() - startMs);
      });
    }
  }

  /** Parts that don't fit their devices take turns, a tile each. */
  #streamTogether(parts: readonly Assignment[]): void {
    const busy = parts.filter(({ memory, pending }) => pending.length > 0 && isAlive(memory));
    if (busy.length > 1) this.#runInPieces(busy);
  }

  /** What can stay on its device does, and the rest is streamed. Says whether that could be done. */
  #runInPieces(assignments: readonly Assignment[]): boolean {
    const rest = assignments
      .map((assignment) => this.#runSlabs(assignment))
      .filter(({ pending }) => pending.length > 0);
    if (rest.length === 0) return true;
    const tiling = tilingOf(rest[0].pending[0]);
    if (tiling) stream(rest, tiling, this.#undo, (memory, tile, launches) => this.#count(memory, tile, launches));
    return tiling !== undefined;
  }

  /** Returns what is left. */
  #runSlabs({ memory, pending }: Assignment): Assignment {
    const slabs =
      pending.length === 1 && memory.device.prepare(pending[0].launch.stage) && cutIntoSlabs(memory, pending[0]);
    if (!slabs) return { memory, pending };
    pending.splice(0, 1, ...slabs.staying, ...slabs.streamed);
    unlessRefused(() => {
      for (const slab of slabs.staying) {
        runTile(memory, slab, this.#undo);
        pending.shift();
        this.#count(memory, slab);
      }
    });
    return { memory, pending, preferredBytes: slabs.spareBytes };
  }

  /** A tile leaves `pending` once it has run, so that none runs twice after a fault. */
  #runAlone(pending: Tile[], chooseGpu: () => DeviceMemory | undefined): void {
    recovering(() => {
      const gpu = pending.length > 0 && chooseGpu();
      if (gpu) this.#tryGpu(gpu, pending);
      if (pending.length > 0) this.#runOnCpu(pending);
    });
  }

  #runOn(memory: DeviceMemory, pending: Tile[]): void {
    try {
      for (; pending.length > 0; pending.shift()) {
        this.#lastStaged = runTile(memory, pending[0], this.#undo);
        this.#count(memory, pending[0]);
      }
    } catch (error) {
      const isTooLarge = error instanceof DeviceFault && error.kind === "memory";
      if (!isTooLarge) throw error;
      if (!this.#runInPieces([{ memory, pending }])) throw cannotBeCut(memory.device, pending[0]);
    }
  }

  #tryGpu(gpu: DeviceMemory, pending: Tile[]): void {
    const { stage } = pending[0].launch;
    try {
      if (!gpu.device.prepare(stage)) return;
      checkpointIfDue();
      this.#runOn(gpu, pending);
    } catch (error) {
      if (!(error instanceof DeviceFault) || error.isLoss) throw error;
      if (error.kind === "compile") uncompilable.add(stage);
      const cause = error.kind === "compile" ? "its shader did not compile" : "it does not fit in the GPU's memory";
      warnOnce(`${error.kind} ${stage.place}`, `${stage.place} runs on the CPU, since ${cause} (${error.message})`);
    }
  }

  #runOnCpu(pending: Tile[]): void {
    const { stage } = pending[0].launch;
    try {
      const cpu = devices.cpu();
      if (!cpu.device.prepare(stage)) throw new NoDeviceError(`no device can run ${stage.place}`);
      this.#runOn(cpu, pending);
    } catch (error) {
      if (!(error instanceof DeviceFault) || error.isLoss) throw error;
      throw new NoDeviceError(`no device can run ${stage.place} (${error.message})`);
    }
  }

  #noteWrites({ accesses }: Tile): void {
    if (!this.#undo && accesses.some(({ array, writeHull }) => array.isDirect && writeHull.length > 0))
      this.canUndo = false;
  }

  #count({ device }: DeviceMemory, tile: Tile, launches = 1): void {
    const { launch, from, to } = tile;
    if (device.kind === "webgpu") this.usedGpu = true;
    else this.usedCpu = true;
    this.#noteWrites(tile);
    this.#tiles++;
    countLaunches(device, launches);
    if (!isTracing) return;
    observer?.launched(tile, device);
    const source = launch.stage.place;
    trace("launch", `launch ${source}`, this.#startMs, {
      source,
      device: device.kind,
      schedule: scheduleOf(device),
      from,
      to,
    });
    this.#startMs = now();
  }
}

function suitsGpu(tile: Tile): boolean {
  const { stage, workPerPoint } = tile.launch;
  if (stage.shaders.length === 0 || uncompilable.has(stage)) return false;
  const isLong = stage.axes === 0 && workPerPoint > (stage.sequential ? MAX_SEQUENTIAL_WORK : MAX_SINGLE_POINT_WORK);
  return !((isLong || isFewAndLong(tile.launch)) && stage.wasm) && !needsSharedMemory(tile);
}

/** `auto` goes by a call's operations, which don't show that a stage with no schedule but the grid has too few threads. */
function isFewAndLong({ stage, extents, workPerPoint }: Launch): boolean {
  if (workPerPoint <= MAX_SEQUENTIAL_WORK || settings.targets.length > 0) return false;
  if (stage.shaders.filter((shader) => !shader.onlyIfTuned).length > 1) return false;
  return extents.reduce((points, extent) => points * extent, 1) < GPU_THREADS_PER_CORE * settings.threads;
}

function isAlive(memory: DeviceMemory): boolean {
  return memory.device.kind === "cpu" || devices.gpus().includes(memory);
}

/** The device that a part was meant for, or if that was lost, its successor. Nothing for the CPU. */
function gpuInPlaceOf(memory: DeviceMemory): DeviceMemory | undefined {
  if (memory.device.kind === "cpu") return undefined;
  return devices.gpus().includes(memory) ? memory : devices.gpu();
}

/** Gives nothing if the device lacks the memory or the shader. */
function unlessRefused<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (error instanceof DeviceFault && !error.isLoss) return undefined;
    throw error;
  }
}
