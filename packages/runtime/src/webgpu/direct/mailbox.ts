/**
 * The buffer through which everything leaves the GPU: a header, then the data.
 *
 * WebGPU tells of a failure only once the event loop has turned, and until then it drops each submit that the failure
 * spoilt. So the GPU counts the submits that ran, and no data is believed unless it comes with the right count.
 */
import { DeviceFault } from "../../device.ts";
import { Batch, type CompiledPipeline, type StorageBuffer } from "../api/batch.ts";
import { compileUnchecked } from "../api/compile-pipeline.ts";
import { createStorage } from "../api/create-storage.ts";
import type { PipelineSource, StagingPlan } from "../link.ts";
import { forEachStretch, type Load } from "../plan-loads.ts";
import { CanvasReader } from "./canvas-reader.ts";

/** The header's words. */
const [SUBMITS, CHECKSUM, TRIAL_FAILED, HEADER_WORDS] = [0, 1, 2, 4];
const HEADER_BYTES = 4 * HEADER_WORDS;
const WORDS_PER_WORKGROUP = 4096;
const MIXER = 0x2c1b3c6d;

const COUNT_SUBMIT: PipelineSource = {
  writable: [true],
  uniformWords: 0,
  code: `
@group(0) @binding(1) var<storage, read_write> words: array<u32>;
@compute @workgroup_size(1) fn main() { words[${SUBMITS}] += 1u; }`,
};

const ADD_CHECKSUM: PipelineSource = {
  writable: [true],
  uniformWords: 1,
  code: `
struct Mail { submits: u32, checksum: atomic<u32>, rest: array<u32> }
@group(0) @binding(0) var<uniform> end: u32;
@group(0) @binding(1) var<storage, read_write> mail: Mail;

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let start = ${HEADER_WORDS}u + group.x * ${WORDS_PER_WORKGROUP}u;
  var sum = 0u;
  for (var at = start + thread; at < min(end, start + ${WORDS_PER_WORKGROUP}u); at += 64u) {
    let mixed = (mail.rest[at - 2u] + at) * ${MIXER}u;
    sum += mixed ^ (mixed >> 15u);
  }
  atomicAdd(&mail.checksum, sum);
}`,
};

function checksumOf(words: Uint32Array): number {
  let sum = 0;
  for (let at = HEADER_WORDS; at < words.length; at++) {
    const mixed = Math.imul(words[at] + at, MIXER);
    sum = (sum + (mixed ^ (mixed >>> 15))) | 0;
  }
  return sum >>> 0;
}

/** A load on its way by `mapAsync`, which ends only if the event loop runs. */
export interface Parcel {
  readonly arrived: Promise<unknown>;
  /** Gives nothing if it hasn't arrived. */
  contents(): Uint8Array | undefined;
  discard(): void;
}

export class Mailbox {
  /** Commands must go through this batch, whose submits are counted. */
  readonly batch: Batch;
  readonly byteLength: number;
  readonly #device: GPUDevice;
  readonly #storage: StorageBuffer;
  readonly #canvas: CanvasReader;
  readonly #addChecksum: CompiledPipeline;

  constructor(device: GPUDevice, { chunkBytes, uniformBytes }: StagingPlan) {
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    const uniforms = device.createBuffer({ size: uniformBytes, usage });
    const buffer = createStorage(device, HEADER_BYTES + chunkBytes);
    const { pipeline, layout } = compileUnchecked(device, -1, COUNT_SUBMIT);
    const entries = [uniforms, buffer].map((buffer, binding) => ({ binding, resource: { buffer } }));
    this.batch = new Batch(device, uniforms, [
      "dispatch",
      pipeline,
      device.createBindGroup({ layout, entries }),
      0,
      1,
      1,
    ]);
    this.byteLength = uniformBytes + buffer.size;
    this.#device = device;
    this.#storage = { id: -1, buffer, usedIn: 0 };
    this.#canvas = new CanvasReader(device);
    this.#addChecksum = compileUnchecked(device, -1, ADD_CHECKSUM);
  }

  /** Waits for every command so far. */
  finish(): void {
    this.#read(0);
  }

  /** Waits, and says whether the GPU accepts what the action records. */
  accepts(record: (encoder: GPUCommandEncoder) => void): boolean {
    const { queue } = this.#device;
    const { buffer } = this.#storage;
    const encoder = this.#device.createCommandEncoder();
    record(encoder);
    encoder.clearBuffer(buffer, 4 * TRIAL_FAILED, 4);
    queue.writeBuffer(buffer, 4 * TRIAL_FAILED, Uint32Array.of(1));
    queue.submit([encoder.finish()]);
    return this.#read(0)[TRIAL_FAILED] === 0;
  }

  /** Waits, and returns the load's parts, one after another. */
  fetch(source: StorageBuffer, load: Load): Uint8Array {
    this.#gather(source, load);
    return dataOf(this.#read(load.length / 4));
  }

  post(source: StorageBuffer, load: Load): Parcel {
    const size = HEADER_BYTES + load.length;
    const buffer = this.#device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    this.#gather(source, load);
    this.batch.submit();
    const submits = this.#submits;
    this.batch.add(["copy", this.#storage.buffer, 0, buffer, 0, size]);
    this.batch.submit();
    return {
      arrived: buffer.mapAsync(GPUMapMode.READ).catch(() => {}),
      contents(): Uint8Array | undefined {
        const words = buffer.mapState === "mapped" ? new Uint32Array(buffer.getMappedRange()) : undefined;
        return words?.[SUBMITS] === submits ? dataOf(words) : undefined;
      },
      discard: () => buffer.destroy(),
    };
  }

  get #submits(): number {
    return (this.batch.number - 1) >>> 0;
  }

  #gather(source: StorageBuffer, load: Load): void {
    let at = HEADER_BYTES;
    forEachStretch(load, (offset, length) => {
      this.batch.add(["copy", this.batch.use(source), offset, this.#storage.buffer, at, length]);
      at += length;
    });
  }

  #read(dataWords: number): Uint32Array {
    const { batch } = this;
    const end = HEADER_WORDS + dataWords;
    batch.add(["clear", this.#storage.buffer, 4 * CHECKSUM, 4]);
    const workgroups = Math.ceil(dataWords / WORDS_PER_WORKGROUP);
    if (workgroups > 0) batch.dispatch(this.#addChecksum, [this.#storage], Uint32Array.of(end), 0, workgroups, 1);
    batch.submit();
    let words: Uint32Array;
    try {
      words = this.#canvas.read(this.#storage.buffer, end);
    } catch (error) {
      throw new DeviceFault("lost", `its canvas could not be read: ${(error as Error).message}`);
    }
    if (words[SUBMITS] === 0) throw new DeviceFault("lost", "it gave no answer");
    if (words[SUBMITS] !== this.#submits) throw new DeviceFault("invalid", "a submit was dropped");
    if (words[CHECKSUM] !== checksumOf(words)) throw new DeviceFault("invalid", "the data changed on its way");
    return words;
  }
}

function dataOf(words: Uint32Array): Uint8Array {
  return new Uint8Array(words.buffer, words.byteOffset + HEADER_BYTES, words.byteLength - HEADER_BYTES);
}
