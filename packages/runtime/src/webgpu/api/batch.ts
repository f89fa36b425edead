import { alignUp } from "../../arithmetic.ts";
import { Foresight } from "./foresight.ts";
import type { Step } from "./steps.ts";

export interface CompiledPipeline {
  readonly id: number;
  readonly pipeline: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
  readonly bindingCount: number;
  readonly uniformWords: number;
}

export interface StorageBuffer {
  readonly id: number;
  readonly buffer: GPUBuffer;
  /** The number of the last batch that used it. */
  usedIn: number;
}

/** Dynamic offsets must be multiples of this many words. */
const UNIFORM_ALIGNMENT = 64;
const MAX_BIND_GROUPS = 4096;
const MAX_STEPS = 64;
/** A submit's uniforms start at one of so many places. */
const UNIFORM_HOMES = 8;

/** Collects commands, with the uniforms of its dispatches, until they are submitted together. */
export class Batch {
  /** Counts submits. */
  number = 1;
  readonly foresight: Foresight;
  readonly #device: GPUDevice;
  readonly #queue: GPUQueue;
  readonly #uniformBuffer: GPUBuffer;
  readonly #uniforms: Uint32Array<ArrayBuffer>;
  readonly #bindGroups = new Map<string, GPUBindGroup>();
  readonly #closingStep: Step | undefined;
  #uniformsUsed = 0;
  /** How many words differ from the GPU's copy, counted from the start. A loop often repeats the same ones. */
  #uniformsChanged = 0;
  #steps: Step[] = [];

  /** `closingStep` ends every submit. */
  constructor(device: GPUDevice, uniformBuffer: GPUBuffer, closingStep?: Step) {
    this.#closingStep = closingStep;
    this.foresight = new Foresight(device);
    this.#device = device;
    this.#queue = device.queue;
    this.#uniformBuffer = uniformBuffer;
    this.#uniforms = new Uint32Array(uniformBuffer.size / 4);
  }

  /** Marks the buffer as used by this batch. */
  use(storage: StorageBuffer): GPUBuffer {
    storage.usedIn = this.number;
    return storage.buffer;
  }

  /** Call before anything that overtakes recorded commands: `writeBuffer`, or `destroy`. */
  submitUsesOf(storage: StorageBuffer): void {
    if (storage.usedIn === this.number) this.submit();
  }

  add(step: Step): void {
    this.#steps.push(step);
    if (this.#steps.length >= MAX_STEPS || this.foresight.expects(this.#steps)) this.submit();
  }

  /** The uniforms are the words from `at` on. */
  dispatch(
    pipeline: CompiledPipeline,
    buffers: StorageBuffer[],
    words: Uint32Array,
    at: number,
    x: number,
    y: number,
  ): void {
    const offset = this.#placeUniforms(pipeline, words, at);
    this.add(["dispatch", pipeline.pipeline, this.#bindGroup(pipeline, buffers), 4 * offset, x, y]);
  }

  submit(): void {
    if (this.#steps.length === 0) return;
    if (this.#closingStep) this.#steps.push(this.#closingStep);
    const changed = this.#uniformsChanged;
    if (changed > 0) this.#queue.writeBuffer(this.#uniformBuffer, 0, this.#uniforms, 0, changed);
    this.#queue.submit([this.foresight.take(this.#steps)]);
    this.#steps = [];
    this.#uniformsUsed = 0;
    this.#uniformsChanged = 0;
    this.number++;
  }

  /** Pipelines that take turns, a submit each, start at different places, so that neither's words need sending again. */
  #placeUniforms({ id, uniformWords: count }: CompiledPipeline, words: Uint32Array, at: number): number {
    const room = alignUp(Math.max(count, 1), UNIFORM_ALIGNMENT);
    const uniforms = this.#uniforms;
    if (this.#uniformsUsed + room > uniforms.length) this.submit();
    const home = (id % UNIFORM_HOMES) * UNIFORM_ALIGNMENT;
    const offset = Math.max(this.#uniformsUsed, home + room <= uniforms.length ? home : 0);
    for (let index = 0; index < count; index++) {
      if (uniforms[offset + index] === words[at + index]) continue;
      uniforms[offset + index] = words[at + index];
      this.#uniformsChanged = offset + index + 1;
    }
    this.#uniformsUsed = offset + room;
    return offset;
  }

  #bindGroup(pipeline: CompiledPipeline, buffers: StorageBuffer[]): GPUBindGroup {
    let key = `${pipeline.id}`;
    for (const storage of buffers) {
      this.use(storage);
      key += ` ${storage.id}`;
    }
    let group = this.#bindGroups.get(key);
    if (!group) {
      const size = 4 * alignUp(Math.max(pipeline.uniformWords, 1), UNIFORM_ALIGNMENT);
      const resources = [{ buffer: this.#uniformBuffer, size }, ...buffers.map(({ buffer }) => ({ buffer }))];
      const entries = resources.map((resource, binding) => ({ binding, resource }));
      group = this.#device.createBindGroup({ layout: pipeline.layout, entries });
      if (this.#bindGroups.size >= MAX_BIND_GROUPS) this.#bindGroups.clear();
      this.#bindGroups.set(key, group);
    }
    return group;
  }
}
