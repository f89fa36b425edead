import type { LaunchShape, ShaderDefinition, StageDefinition } from "../abi/kernel.ts";
import {
  type Allocation,
  type Device,
  DeviceFault,
  type DeviceLaunch,
  type PendingDownload,
  type Piece,
} from "../device.ts";
import { FaultInjector } from "../fault-injector.ts";
import { linkGpu } from "../platform/gpu.ts";
import { BufferPool, bufferId, type GpuAllocation } from "./buffer-pool.ts";
import { Dispatcher, type Pipeline } from "./dispatcher.ts";
import { LaunchSlicer, launchWork } from "./launch-slicer.ts";
import { type AdapterFacts, type GpuLink, planStaging } from "./link.ts";
import { type Pack, packBindings } from "./pack-bindings.ts";
import { PreparedLaunches } from "./prepared-launches.ts";
import { Proofs } from "./proofs.ts";
import { SubmitMeter } from "./submit-meter.ts";
import { Transfers } from "./transfers.ts";
import { isUsual, tunedShader, tuner } from "./tuning.ts";
import { uniformWordCount, uniformWords } from "./uniform-words.ts";

export interface WebGpuOptions {
  /** Which of the adapters to use, going round again if there are fewer. The first is the best. */
  readonly adapter?: number;
  /** A cap on the device's memory, staging included. */
  readonly capBytes?: number;
  /** False hides them from shaders. */
  readonly matrixUnits?: boolean;
  /** Keeps all of WebGPU's own checks, for shaders that came from elsewhere. */
  readonly distrustsShaders?: boolean;
  /** Whether to find out if quicker arithmetic holds. By default only on hardware: software gains nothing by it. */
  readonly triesShortcuts?: boolean;
  readonly faults?: FaultInjector;
}

/** Operations that the slowest adapters of each kind get through well within a watchdog's patience. */
const SAFE_WORK = { hardware: 2 ** 33, software: 2 ** 29 };
/** Enough for a few callsites of one codelet. */
const LONE_DISPATCHES_PER_STAGE = 4;

interface ReadyShader {
  readonly pipeline: Pipeline;
  readonly slicer: LaunchSlicer;
}

/** All that a launch came to, if that was a single dispatch. */
interface LoneDispatch {
  readonly launch: DeviceLaunch;
  readonly schedule: string;
  send(): void;
}

/** A GPU that is starting beside the program. */
export interface StartingDevice extends Pick<GpuLink, "isStarting" | "started"> {
  /** Waits for it, unless there is a promise to wait for. Throws a `DeviceFault` if there is no adapter. */
  open(): WebGpuDevice;
}

export function startWebGpuDevice(options: WebGpuOptions = {}): StartingDevice {
  const { adapter = 0, capBytes = Infinity, matrixUnits = true, faults = new FaultInjector() } = options;
  const link = linkGpu(planStaging(capBytes), adapter, options.distrustsShaders ?? false);
  return {
    get isStarting(): boolean {
      return link.isStarting;
    },
    started: link.started,
    open(): WebGpuDevice {
      const facts = link.open();
      const features = facts.features.filter((feature) => matrixUnits || !feature.endsWith("subgroup-matrix"));
      return new WebGpuDevice(
        link,
        { ...facts, features },
        capBytes,
        faults,
        options.triesShortcuts ?? !facts.software,
      );
    },
  };
}

export function openWebGpuDevice(options?: WebGpuOptions): WebGpuDevice {
  return startWebGpuDevice(options).open();
}

/** A GPU as a device: chooses each launch's shader, and sends the commands down a link. */
export class WebGpuDevice implements Device {
  readonly kind = "webgpu";
  readonly name: string;
  readonly software: boolean;
  readonly maxAllocationBytes: number;
  lastSchedule = "";
  readonly #link: GpuLink;
  readonly #adapter: AdapterFacts;
  readonly #faults: FaultInjector;
  readonly #pool: BufferPool;
  readonly #dispatcher: Dispatcher;
  readonly #transfers: Transfers;
  readonly #prepared: PreparedLaunches;
  readonly #usableShaders = new WeakMap<StageDefinition, ShaderDefinition[]>();
  readonly #readyShaders = new WeakMap<ShaderDefinition, ReadyShader>();
  /** A call that repeats its inputs brings the very same launch again. Keyed by launch, each would outlive a collection. */
  readonly #loneDispatches = new WeakMap<StageDefinition, LoneDispatch[]>();
  readonly #proofs: Proofs;
  readonly #triesShortcuts: boolean;
  readonly #submits = new SubmitMeter();

  constructor(link: GpuLink, adapter: AdapterFacts, capBytes: number, faults: FaultInjector, triesShortcuts: boolean) {
    this.#link = link;
    this.#adapter = adapter;
    this.#faults = faults;
    this.#pool = new BufferPool(link, capBytes, adapter.maxBindingBytes, faults);
    this.#dispatcher = new Dispatcher(link, faults);
    this.#transfers = new Transfers(link, this.#dispatcher);
    this.#prepared = new PreparedLaunches(this, this.#dispatcher, this.#submits);
    this.#proofs = new Proofs(link, this.#dispatcher);
    this.#triesShortcuts = triesShortcuts;
    this.name = adapter.name;
    this.software = adapter.software;
    this.maxAllocationBytes = this.#pool.maxAllocationBytes;
  }

  get roomBytes(): number {
    return this.#pool.roomBytes;
  }

  get aheadBytes(): number {
    const { uploadChunks, chunkBytes } = this.#link.staging;
    return uploadChunks * chunkBytes;
  }

  /** The most memory held so far, spare and staging buffers included. */
  get peakBytes(): number {
    return this.#pool.peakBytes;
  }

  /** Shaders are compiled only when a launch chooses them, so a launch may still throw a `compile` fault. */
  prepare(stage: StageDefinition): boolean {
    return this.#shadersOf(stage).length > 0;
  }

  allocate(byteLength: number): Allocation {
    return this.#pool.allocate(byteLength);
  }

  probe(totalBytes: number): number {
    return this.#pool.probe(totalBytes);
  }

  free(allocation: Allocation): void {
    this.#pool.free(allocation as GpuAllocation);
  }

  clear(allocation: Allocation, offset: number, byteLength: number): void {
    this.#transfers.clear(bufferId(allocation), offset, byteLength);
  }

  upload(allocation: Allocation, offset: number, bytes: Uint8Array): void {
    this.#transfers.upload(bufferId(allocation), offset, bytes);
  }

  uploadRows(allocation: Allocation, rows: readonly Piece[]): void {
    this.#transfers.uploadRows(bufferId(allocation), rows);
  }

  download(allocation: Allocation, offset: number, bytes: Uint8Array): void {
    this.#link.download(bufferId(allocation), [{ offset, bytes }]).finish();
  }

  startDownload(allocation: Allocation, pieces: readonly Piece[], isPlaced?: boolean): PendingDownload {
    return this.#link.download(bufferId(allocation), pieces, isPlaced).startEarly();
  }

  copy(from: Allocation, fromOffset: number, to: Allocation, toOffset: number, byteLength: number): void {
    this.#transfers.copy(bufferId(from), fromOffset, bufferId(to), toOffset, byteLength);
  }

  launch(launch: DeviceLaunch): void {
    if (this.#faults.plan.length > 0) this.#injectFaults(launch);
    const recent = this.#loneDispatches.get(launch.stage) ?? [];
    for (let at = 0; at < recent.length; at++) {
      if (recent[at].launch !== launch) continue;
      this.lastSchedule = recent[at].schedule;
      recent[at].send();
      return;
    }
    const shaders = this.#shadersOf(launch.stage);
    if (!this.software) tuner?.consider(this, launch, shaders);
    const tuned = launch.stage.tuned && tunedShader(this, launch, shaders);
    for (const shader of tuned ? [tuned, ...shaders] : shaders) {
      const packing = needsPacking(shader) ? packBindings(shader, launch) : undefined;
      const shape = packing ? { ...launch, origins: packing.origins } : launch;
      if (shader !== tuned && !isUsual(shader, shape)) continue;
      const buffers = shader.bindings.map(([array]) => bufferId(launch.allocations[array]));
      this.lastSchedule = shader.schedule;
      if (shader.preparation) {
        if (this.#prepared.run(shader, shader.preparation, launch, buffers)) return;
        continue;
      }
      const ready = this.#ready(shader, launch.stage);
      if (packing) this.#runPacked(shader, ready, shape, buffers, packing.packs);
      else this.#run(shader, ready, launch, buffers);
      return;
    }
    throw new DeviceFault("compile", "no shader fits this GPU's features and limits");
  }

  finish(): void {
    this.#link.finish();
  }

  /** Like `finish`, but the event loop runs meanwhile, and other code may use the device. */
  finished(): Promise<void> {
    return this.#link.idle();
  }

  /** Gives up the GPU. The end of the process does this too. */
  close(): void {
    this.#link.close();
  }

  #run(shader: ShaderDefinition, { pipeline, slicer }: ReadyShader, launch: DeviceLaunch, buffers: number[]): void {
    const work = launchWork(launch, launch.workPerPoint);
    const share = work / slicer.safeWork;
    const senderOf = (shape: LaunchShape): (() => void) => {
      const words = uniformWords(launch.stage, shape);
      const workgroups = shader.workgroups(shape);
      return () => this.#dispatcher.dispatch(pipeline, buffers, words, workgroups, this.#submits.endsWith(share));
    };
    if (work > slicer.safeWork && Number.isFinite(work)) {
      slicer.run(
        launch,
        work,
        (slice) => senderOf(slice)(),
        () => this.finish(),
      );
      return;
    }
    const send = senderOf(launch);
    const others = this.#loneDispatches.get(launch.stage)?.slice(0, LONE_DISPATCHES_PER_STAGE - 1) ?? [];
    this.#loneDispatches.set(launch.stage, [{ launch, schedule: shader.schedule, send }, ...others]);
    send();
  }

  #runPacked(
    shader: ShaderDefinition,
    ready: ReadyShader,
    launch: DeviceLaunch,
    buffers: number[],
    packs: readonly Pack[],
  ): void {
    const { allocations, stage } = launch;
    const temporaries: Allocation[] = [];
    try {
      for (const { binding, byteLength, arrays } of packs) {
        const temporary = this.allocate(byteLength);
        temporaries.push(temporary);
        buffers[binding] = bufferId(temporary);
        for (const { array, offset, packedOffset, byteLength } of arrays) {
          this.copy(allocations[array], offset, temporary, packedOffset, byteLength);
        }
      }
      this.#run(shader, ready, launch, buffers);
      for (const [index, { arrays }] of packs.entries()) {
        for (const { array, offset, packedOffset, byteLength } of arrays) {
          if (stage.arrays[array].written)
            this.copy(temporaries[index], packedOffset, allocations[array], offset, byteLength);
        }
      }
    } finally {
      for (const temporary of temporaries.reverse()) this.free(temporary);
    }
  }

  #shadersOf(stage: StageDefinition): ShaderDefinition[] {
    let shaders = this.#usableShaders.get(stage);
    if (!shaders) {
      shaders = stage.shaders.filter((shader) => this.#supports(shader));
      this.#usableShaders.set(stage, shaders);
    }
    return shaders;
  }

  #supports({ features = [], workgroupBytes = 0, bindings, proof }: ShaderDefinition): boolean {
    const adapter = this.#adapter;
    return (
      features.every((feature) => adapter.features.includes(feature)) &&
      workgroupBytes <= adapter.maxWorkgroupBytes &&
      bindings.length <= adapter.maxBindings &&
      (proof === undefined || this.#proofs.passes(proof))
    );
  }

  #ready(shader: ShaderDefinition, stage: StageDefinition): ReadyShader {
    let ready = this.#readyShaders.get(shader);
    if (!ready) {
      const writable = shader.bindings.map((arrays) => arrays.some((array) => stage.arrays[array].written));
      const switchedOn = this.#triesShortcuts ? this.#proofs.shortcutsOf(shader) : [];
      const source = { code: shader.code, writable, uniformWords: uniformWordCount(stage), switchedOn };
      const pipeline = this.#dispatcher.compile(source);
      ready = { pipeline, slicer: new LaunchSlicer(this.software ? SAFE_WORK.software : SAFE_WORK.hardware) };
      this.#readyShaders.set(shader, ready);
    }
    return ready;
  }

  #injectFaults({ allocations }: DeviceLaunch): void {
    if (this.#faults.strikes("lost")) this.#link.provoke("lost");
    if (this.#faults.strikes("crash")) this.#link.provoke("crash");
    if (this.#faults.strikes("invalid")) this.#link.clear(bufferId(allocations[0]), 1, 1);
  }
}

function needsPacking(shader: ShaderDefinition): boolean {
  return shader.bindings.some((arrays) => arrays.length > 1);
}
