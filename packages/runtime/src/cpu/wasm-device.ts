/** The CPU as a device: a shared WebAssembly memory, and a pool of threads. Every command is done when it returns. */

import { elementBytes } from "../abi/elements.ts";
import type { StageDefinition, WasmDefinition } from "../abi/kernel.ts";
import { SLOT_BYTES } from "../abi/kernel.ts";
import { type Allocation, type Device, DeviceFault, type DeviceLaunch } from "../device.ts";
import { copyBytes, fillBytes } from "../platform/bytes.ts";
import { now } from "../platform/process.ts";
import { Heap, type HeapBlock } from "./heap.ts";
import { MAX_AXES } from "./job-board.ts";
import type { CpuPlatform } from "./platform.ts";
import { PrivateCopies } from "./private-copies.ts";
import { ThreadPool } from "./thread-pool.ts";
import { countTiles, tileSizes } from "./tiles.ts";

const ZEROS = new Uint8Array(1 << 14);

/** The least work for which it pays to involve threads that are spinning, or asleep. */
const SHARE_AWAKE_MS = 0.008;
const SHARE_ASLEEP_MS = 0.04;
const MIN_TILE_MS = 0.003;
/** Spare tiles even out uneven points and threads. Blocks pack their operands anew for each tile, so they get fewer. */
const TILES_PER_THREAD = { slabs: 8, blocks: 2 };
/** A launch expected to take this long starts the threads before it begins. */
const START_THREADS_MS = 20;
const FIRST_GUESS_MS_PER_OPERATION = 3e-7;
/** Clearing and merging one byte of a private copy. */
const PRIVATE_MS_PER_BYTE = 1e-6;

interface LoadedStage {
  readonly wasm: WasmDefinition;
  readonly module: number;
  /** One thread's time for an operation, from the last launch. It decides only the tiling, on which no result depends. */
  msPerOperation: number | undefined;
}

export class WasmDevice implements Device {
  readonly kind = "cpu";
  readonly name: string;
  readonly maxAllocationBytes: number;
  readonly #pool: ThreadPool;
  readonly #stages = new WeakMap<StageDefinition, LoadedStage>();
  /** Holds the threads' workspaces and the arguments of the launch at hand. */
  #launchArea: HeapBlock;
  #slots: DataView;

  constructor(
    private readonly platform: CpuPlatform,
    private readonly heap: Heap = new Heap(),
  ) {
    this.name = `CPU (WebAssembly SIMD, ${platform.threads} ${platform.threads === 1 ? "thread" : "threads"})`;
    this.maxAllocationBytes = heap.capacity;
    this.#pool = new ThreadPool(platform, heap.memory);
    heap.beforeFirstUse = () => this.#pool.toucher.stop();
    this.#launchArea = heap.allocate(0);
    this.#slots = new DataView(heap.buffer, this.#launchArea.address, 0);
  }

  /** The threads that have started so far, the calling one included. */
  get runningThreads(): number {
    return this.#pool.runningThreads;
  }

  get tilesOnOtherThreads(): number {
    return this.#pool.tilesOnOtherThreads;
  }

  /** How much free memory has been touched already. */
  get readyBytes(): number {
    return Math.max(0, Math.max(this.heap.highestEnd, this.#pool.toucher.reached) - this.heap.end);
  }

  get isMakingReady(): boolean {
    return this.#pool.toucher.isPending;
  }

  /** Returns at once, with another thread touching the free memory that so many more bytes would take. */
  makeReady(byteLength: number): void {
    const { heap } = this;
    if (heap.growBy(byteLength)) this.#pool.touch(heap.highestEnd, heap.end + byteLength);
  }

  /** Starts the threads before there is work for them. */
  async startThreads(): Promise<void> {
    this.#pool.start();
    await this.platform.threadsStarted?.();
  }

  prepare(stage: StageDefinition): boolean {
    if (!stage.wasm || stage.axes > MAX_AXES) return false;
    this.#load(stage);
    return true;
  }

  allocate(byteLength: number): Allocation {
    return this.heap.allocate(byteLength);
  }

  free(allocation: Allocation): void {
    this.heap.free(allocation as HeapBlock);
  }

  clear(allocation: Allocation, offset: number, byteLength: number): void {
    fillBytes(this.#bytesOf(allocation, offset, byteLength), ZEROS);
  }

  upload(allocation: Allocation, offset: number, bytes: Uint8Array): void {
    copyBytes(this.#bytesOf(allocation, offset, bytes.length), bytes);
  }

  download(allocation: Allocation, offset: number, bytes: Uint8Array): void {
    copyBytes(bytes, this.#bytesOf(allocation, offset, bytes.length));
  }

  copy(from: Allocation, fromOffset: number, to: Allocation, toOffset: number, byteLength: number): void {
    const source = this.#bytesOf(from, fromOffset, byteLength);
    const target = this.#bytesOf(to, toOffset, byteLength);
    if (from === to) target.set(source);
    else copyBytes(target, source);
  }

  launch(launch: DeviceLaunch): void {
    const stage = this.#load(launch.stage);
    const extents = launch.to.map((to, axis) => to - launch.from[axis]);
    if (extents.some((extent) => extent <= 0)) return;
    const operations = extents.reduce((product, extent) => product * extent, Math.max(1, launch.workPerPoint || 0));

    const wanted = this.#tilesWanted(launch, stage, operations);
    const sizes = wanted > 1 ? tileSizes(extents, wanted, stage.wasm.tiling) : extents;
    const tiles = countTiles(extents, sizes);
    const threads = Math.min(tiles, this.#pool.runningThreads);
    const started = now();
    if (tiles === 1) this.#runAlone(launch, stage);
    else this.#runShared(launch, stage, sizes, tiles);
    // Half of each further thread is taken to be overhead, or a launch once shared would always look worth sharing.
    stage.msPerOperation = ((now() - started) * (threads + 1)) / 2 / operations;
  }

  finish(): void {}

  #load(stage: StageDefinition): LoadedStage {
    let loaded = this.#stages.get(stage);
    if (loaded) return loaded;
    const { wasm } = stage;
    if (!wasm) throw new DeviceFault("compile", `${stage.place} has no code for the CPU`);
    try {
      loaded = { wasm, module: this.#pool.load(this.platform.compile(wasm.code)), msPerOperation: undefined };
    } catch (error) {
      throw new DeviceFault("compile", `${stage.place} did not compile for the CPU (${error})`);
    }
    this.#stages.set(stage, loaded);
    return loaded;
  }

  #bytesOf(allocation: Allocation, offset: number, byteLength: number): Uint8Array {
    return this.heap.bytes((allocation as HeapBlock).address + offset, byteLength);
  }

  #tilesWanted(launch: DeviceLaunch, { wasm, msPerOperation }: LoadedStage, operations: number): number {
    const { threads } = this.platform;
    if (threads === 1 || wasm.tiling === "whole") return 1;
    const most = threads * TILES_PER_THREAD[wasm.tiling === "slabs" ? "slabs" : "blocks"];
    const expectedMs = operations * (msPerOperation ?? FIRST_GUESS_MS_PER_OPERATION);
    if (expectedMs > START_THREADS_MS) this.#pool.start();

    if (wasm.scattered.length > 0) {
      // The copies are handled by one thread, so the sum of both times is least at this number.
      const copiedBytes = wasm.scattered.reduce((sum, { array }) => sum + touchedPart(launch, array).byteLength, 0);
      const msPerCopy = SHARE_ASLEEP_MS + copiedBytes * PRIVATE_MS_PER_BYTE;
      return Math.min(2 * threads, Math.floor(Math.sqrt(expectedMs / msPerCopy)));
    }
    // Loops whose length depends on the data can make a first launch far longer than its count of operations says.
    if (msPerOperation === undefined) return most;
    if (expectedMs < (this.#pool.isAwake ? SHARE_AWAKE_MS : SHARE_ASLEEP_MS)) return 1;
    return Math.min(most, Math.floor(expectedMs / MIN_TILE_MS));
  }

  #runAlone(launch: DeviceLaunch, { wasm, module }: LoadedStage): void {
    this.#reserveLaunchArea(wasm.workspaceBytes + argumentBytes(launch));
    this.#writeArguments(launch, wasm.workspaceBytes);
    const box: number[] = [];
    for (let axis = 0; axis < launch.from.length; axis++) box.push(launch.from[axis], launch.to[axis]);
    const { address } = this.#launchArea;
    this.#pool.entryOf(module)(address + wasm.workspaceBytes, address, ...box);
  }

  #runShared(launch: DeviceLaunch, stage: LoadedStage, sizes: readonly number[], tiles: number): void {
    const { scattered, workspaceBytes } = stage.wasm;
    const argsOffset = this.platform.threads * workspaceBytes;
    const argumentSets = scattered.length > 0 ? tiles : 1;
    const argsStride = scattered.length > 0 ? argumentBytes(launch) : 0;
    const copies: PrivateCopies[] = [];
    try {
      this.#reserveLaunchArea(argsOffset + argumentSets * argumentBytes(launch));
      for (const { array, op } of scattered) {
        const original = touchedPart(launch, array);
        const { element } = launch.stage.arrays[array];
        copies.push(new PrivateCopies(this.heap, original, element, op, tiles - 1));
      }
    } catch (error) {
      for (const copy of copies) copy.free();
      if (!(error instanceof DeviceFault)) throw error;
      this.#runAlone(launch, stage);
      return;
    }

    for (let tile = 0; tile < argumentSets; tile++) {
      const offset = argsOffset + tile * argsStride;
      this.#writeArguments(launch, offset);
      for (const [n, { array }] of scattered.entries())
        this.#writeArray(launch, offset, array, copies[n].distanceFor(tile));
    }
    const { address } = this.#launchArea;
    this.#pool.run({
      module: stage.module,
      from: launch.from,
      to: launch.to,
      tileSizes: sizes,
      tiles,
      args: address + argsOffset,
      argsStride,
      workspace: address,
      workspaceStride: workspaceBytes,
    });
    for (const copy of copies) {
      copy.merge();
      copy.free();
    }
  }

  #reserveLaunchArea(byteLength: number): void {
    if (byteLength <= this.#launchArea.byteLength) return;
    const larger = this.heap.allocate(byteLength);
    this.heap.free(this.#launchArea);
    this.#launchArea = larger;
    this.#slots = new DataView(this.heap.buffer, larger.address, byteLength);
  }

  #writeArguments(launch: DeviceLaunch, offset: number): void {
    const { allocations, uniforms } = launch;
    for (let array = 0; array < allocations.length; array++) {
      this.#writeArray(launch, offset, array, 0);
    }
    for (let uniform = 0; uniform < uniforms.length; uniform++) {
      const slot = offset + (allocations.length + uniform) * SLOT_BYTES;
      const type = launch.stage.uniforms[uniform];
      if (type === "f32") this.#slots.setFloat32(slot, uniforms[uniform], true);
      else if (type === "f64" || type === "df64") this.#slots.setFloat64(slot, uniforms[uniform], true);
      else this.#slots.setInt32(slot, uniforms[uniform], true);
    }
  }

  /** `distance` leads from the array to a private copy of it. */
  #writeArray(launch: DeviceLaunch, offset: number, array: number, distance: number): void {
    const { address } = launch.allocations[array] as HeapBlock;
    const originBytes = launch.origins[array] * elementBytes(launch.stage.arrays[array].element);
    // A negative origin wraps around here, and back again when the kernel adds an index.
    this.#slots.setUint32(offset + array * SLOT_BYTES, address + originBytes + distance, true);
  }
}

function touchedPart({ allocations, spans }: DeviceLaunch, array: number): HeapBlock {
  const { address, byteLength } = allocations[array] as HeapBlock;
  const [from, to] = spans?.[array] ?? [0, byteLength];
  return { address: address + from, byteLength: to - from };
}

function argumentBytes(launch: DeviceLaunch): number {
  return (launch.allocations.length + launch.uniforms.length) * SLOT_BYTES;
}
