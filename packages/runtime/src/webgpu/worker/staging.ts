import { powerOfTwoBelow } from "../../arithmetic.ts";
import type { StagingPlan } from "../link.ts";

export interface ReadbackSlot {
  readonly buffer: GPUBuffer;
  readonly length: number;
  filled: number;
  mapped?: Promise<void>;
}

/** The mappable buffers through which data moves. They are made as needed, within the plan. */
export class Staging {
  readonly uniformBuffer: GPUBuffer;
  readonly #device: GPUDevice;
  readonly #plan: StagingPlan;
  readonly #reportPeak: (bytes: number) => void;
  readonly #slots: (ReadbackSlot | undefined)[] = [];
  /** Upload buffers that are mapped and unused, and promises for those that the GPU is still reading. */
  readonly #writable: GPUBuffer[] = [];
  readonly #returning: Promise<void>[] = [];
  #uploadBuffers = 0;
  #bytes = 0;

  constructor(device: GPUDevice, plan: StagingPlan, reportPeak: (bytes: number) => void) {
    this.#device = device;
    this.#plan = plan;
    this.#reportPeak = reportPeak;
    this.uniformBuffer = this.#create(plan.uniformBytes, GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST);
  }

  get hasWritable(): boolean {
    return this.#writable.length > 0;
  }

  /** A mapped buffer of at least this size, or else a promise that one comes back. */
  takeWritable(byteLength: number): GPUBuffer | Promise<void> {
    const spare = this.#writable.pop();
    if (spare && spare.size >= byteLength) return spare;
    if (spare) this.#destroy(spare);
    else if (this.#uploadBuffers < this.#plan.uploadChunks) this.#uploadBuffers++;
    else return this.#returning[0];
    return this.#create(byteLength, GPUBufferUsage.MAP_WRITE | GPUBufferUsage.COPY_SRC, true);
  }

  /** Call after submitting the copy out of it. */
  recycle(buffer: GPUBuffer): void {
    const mapped = buffer.mapAsync(GPUMapMode.WRITE).then(() => {
      this.#returning.splice(this.#returning.indexOf(mapped), 1);
      this.#writable.push(buffer);
    });
    mapped.catch(reportedWhenAwaited);
    this.#returning.push(mapped);
  }

  openSlot(index: number, length: number): ReadbackSlot {
    let buffer = this.#slots[index]?.buffer;
    if (!buffer || buffer.size < length) {
      if (buffer) this.#destroy(buffer);
      buffer = this.#create(length, GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST);
    }
    const slot = { buffer, length, filled: 0 };
    this.#slots[index] = slot;
    return slot;
  }

  /** Call after submitting the copies into it. */
  mapSlot(slot: ReadbackSlot): void {
    slot.mapped = slot.buffer.mapAsync(GPUMapMode.READ, 0, slot.length);
    slot.mapped.catch(reportedWhenAwaited);
  }

  slot(index: number): ReadbackSlot {
    return this.#slots[index] as ReadbackSlot;
  }

  #create(byteLength: number, usage: number, mappedAtCreation = false): GPUBuffer {
    const size = Math.max(256, 2 * powerOfTwoBelow(byteLength - 1));
    this.#bytes += size;
    this.#reportPeak(this.#bytes);
    return this.#device.createBuffer({ size, usage, mappedAtCreation });
  }

  #destroy(buffer: GPUBuffer): void {
    this.#bytes -= buffer.size;
    buffer.destroy();
  }
}

function reportedWhenAwaited(): void {}
