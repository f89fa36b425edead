import { copyBytes } from "../../platform/bytes.ts";
import { nextTurn } from "../../platform/process.ts";
import type { Quietly } from "../../platform/quiet.ts";
import { Batch, type CompiledPipeline, type StorageBuffer } from "../api/batch.ts";
import { compilePipeline } from "../api/compile-pipeline.ts";
import { createStorage } from "../api/create-storage.ts";
import { DirectCopier } from "./direct-copier.ts";
import { Op, Status, Submit } from "./protocol.ts";
import { PIECE_BYTES } from "./ring.ts";
import type { Server } from "./server.ts";
import { type ReadbackSlot, Staging } from "./staging.ts";

/** After this many submits or writes, the event loop turns, which frees Dawn's objects, and the GPU must catch up. */
const QUEUED_PER_FENCE = 64;

type MappedAction = (mapped: Uint8Array) => void;

/** Carries out commands on the device, in order. */
export class Executor {
  readonly #server: Server;
  readonly #device: GPUDevice;
  readonly #quietly: Quietly;
  readonly #queue: GPUQueue;
  readonly #staging: Staging;
  readonly #batch: Batch;
  readonly #buffers = new Map<number, StorageBuffer>();
  readonly #pipelines: CompiledPipeline[] = [];
  /** `writeBuffer` crashes Node 20 if given shared memory. */
  readonly #unshared = new Uint8Array(PIECE_BYTES);
  readonly #copier = new DirectCopier();
  #openSlot: ReadbackSlot | undefined;
  #writes = 0;
  #fence: Promise<unknown> = Promise.resolve();
  #queuedAtFence = 0;

  constructor(server: Server, device: GPUDevice, quietly: Quietly) {
    const { words } = server.status;
    this.#server = server;
    this.#device = device;
    this.#quietly = quietly;
    this.#queue = device.queue;
    this.#staging = new Staging(device, server.setup.staging, (bytes) => {
      words[Status.stagingBytes] = Math.max(words[Status.stagingBytes], bytes);
    });
    this.#batch = new Batch(device, this.#staging.uniformBuffer);
  }

  /** Ends only by throwing. */
  async serve(): Promise<never> {
    const { commands } = this.#server;
    for (;;) {
      if (commands.isEmpty) this.#batch.submit();
      while (commands.isEmpty && this.#batch.foresight.encodeAhead());
      if (this.#queued - this.#queuedAtFence >= QUEUED_PER_FENCE) await this.#catchUp();
      const waiting = this.#execute(commands.words, commands.take());
      commands.release();
      if (waiting) await waiting;
    }
  }

  close(): void {
    this.#copier.close();
  }

  get #queued(): number {
    return this.#batch.number + this.#writes;
  }

  /** Reads all of the command's words before it returns. */
  #execute(words: Uint32Array, at: number): Promise<void> | undefined {
    const batch = this.#batch;
    const a = words[at + 1];
    const b = words[at + 2];
    const c = words[at + 3];
    switch (words[at]) {
      case Op.dispatch:
        this.#dispatch(words, at + 1);
        break;
      case Op.write:
        this.#write(this.#buffer(a), b, this.#server.commands.bytes(at + 4, c));
        break;
      case Op.clear:
        batch.add(["clear", this.#use(a), b, c]);
        break;
      case Op.copy:
        batch.add(["copy", this.#use(a), b, this.#use(c), words[at + 4], words[at + 5]]);
        break;
      case Op.openSlot:
        this.#openSlot = this.#staging.openSlot(a, b);
        break;
      case Op.fetch:
        this.#fetch(a, b, c);
        break;
      case Op.cancel:
        this.#staging.slot(a).buffer.unmap();
        break;
      case Op.free:
        this.#free(this.#buffer(a));
        break;
      case Op.lose:
        this.#device.destroy();
        break;
      case Op.crash:
        return this.#server.crash();
      case Op.echo:
        this.#server.reply("");
        break;
      case Op.upload:
        return this.#upload(a, b, c, (mapped) => this.#receive(mapped));
      case Op.uploadFrom:
        return this.#upload(a, b, c, this.#copier.forRuns(words, at + 4, "in"));
      case Op.collect:
        return this.#collect(a, (mapped) => this.#send(mapped));
      case Op.collectTo:
        return this.#collect(a, this.#copier.forRuns(words, at + 2, "out")).then(() => this.#server.reply(""));
      case Op.allocate:
        return this.#allocate(a, b);
      case Op.compile:
        return this.#compile(a, new TextDecoder().decode(this.#server.commands.bytes(at + 3, b).slice()));
      case Op.finish:
        return this.#idle().then(() => this.#server.reply(""));
      case Op.signal:
        return this.#idle().then(() => void Atomics.add(this.#server.status.words, Status.signals, 1));
      default:
        throw new Error(`unknown command ${words[at]}`);
    }
    return undefined;
  }

  #buffer(id: number): StorageBuffer {
    return this.#buffers.get(id) as StorageBuffer;
  }

  #use(id: number): GPUBuffer {
    return this.#batch.use(this.#buffer(id));
  }

  #dispatch(words: Uint32Array, at: number): void {
    const pipeline = this.#pipelines[words[at]];
    const buffers: StorageBuffer[] = [];
    for (let index = 0; index < pipeline.bindingCount; index++) buffers.push(this.#buffer(words[at + 4 + index]));
    const submit = words[at + 3];
    if (submit === Submit.withNext) this.#batch.foresight.expectNoLoneStep();
    this.#batch.dispatch(pipeline, buffers, words, at + 4 + buffers.length, words[at + 1], words[at + 2]);
    if (submit === Submit.atOnce) this.#batch.submit();
  }

  #write(storage: StorageBuffer, offset: number, bytes: Uint8Array): void {
    this.#batch.submitUsesOf(storage);
    copyBytes(this.#unshared.subarray(0, bytes.length), bytes);
    this.#queue.writeBuffer(storage.buffer, offset, this.#unshared, 0, bytes.length);
    this.#writes++;
  }

  #receive(mapped: Uint8Array): void {
    const { commands } = this.#server;
    // If the command restarted the ring, the writer has no room for its data until it is released.
    commands.release();
    for (let at = 0; at < mapped.length; at += PIECE_BYTES) {
      const target = mapped.subarray(at, at + PIECE_BYTES);
      copyBytes(target, commands.bytes(commands.take(), target.length));
      commands.release();
    }
  }

  #send(mapped: Uint8Array): void {
    const { replies } = this.#server;
    for (let at = 0; at < mapped.length; at += PIECE_BYTES) {
      const piece = mapped.subarray(at, at + PIECE_BYTES);
      copyBytes(replies.bytes(replies.reserve(piece.length / 4), piece.length), piece);
      replies.commit();
    }
  }

  async #upload(id: number, offset: number, length: number, fill: MappedAction): Promise<void> {
    // Used buffers come back only when the event loop turns.
    if (!this.#staging.hasWritable) await nextTurn();
    let source = this.#staging.takeWritable(length);
    while (source instanceof Promise) {
      await this.#server.wait(source);
      source = this.#staging.takeWritable(length);
    }
    fill(new Uint8Array(source.getMappedRange(0, length)));
    source.unmap();
    this.#batch.add(["copy", source, 0, this.#use(id), offset, length]);
    this.#batch.submit();
    this.#staging.recycle(source);
  }

  #fetch(id: number, offset: number, length: number): void {
    const slot = this.#openSlot as ReadbackSlot;
    this.#batch.add(["copy", this.#use(id), offset, slot.buffer, slot.filled, length]);
    slot.filled += length;
    if (slot.filled < slot.length) return;
    this.#batch.submit();
    this.#staging.mapSlot(slot);
  }

  async #collect(slot: number, drain: MappedAction): Promise<void> {
    const { buffer, length, mapped } = this.#staging.slot(slot);
    this.#batch.submit();
    await this.#server.wait(mapped as Promise<void>);
    drain(new Uint8Array(buffer.getMappedRange(0, length)));
    buffer.unmap();
    this.#batch.foresight.endRound();
    this.#queuedAtFence = this.#queued;
  }

  async #allocate(id: number, size: number): Promise<void> {
    let refusal = await this.#tryAllocate(id, size);
    if (refusal) {
      // Destroyed buffers give their memory back only once the GPU has finished with them.
      await this.#idle();
      refusal = await this.#tryAllocate(id, size);
    }
    this.#server.reply(refusal);
  }

  async #tryAllocate(id: number, size: number): Promise<string> {
    const device = this.#device;
    device.pushErrorScope("out-of-memory");
    device.pushErrorScope("validation");
    const buffer = createStorage(device, size);
    const [invalid, outOfMemory] = await this.#server.wait(
      Promise.all([device.popErrorScope(), device.popErrorScope()]),
    );
    const error = invalid ?? outOfMemory;
    if (error) return error.message || "out of memory";
    this.#buffers.set(id, { id, buffer, usedIn: 0 });
    return "";
  }

  #free(storage: StorageBuffer): void {
    this.#batch.submitUsesOf(storage);
    storage.buffer.destroy();
    this.#buffers.delete(storage.id);
  }

  async #compile(id: number, json: string): Promise<void> {
    this.#batch.submit();
    const compiling = this.#quietly(() => compilePipeline(this.#device, id, JSON.parse(json)));
    const result = await this.#server.wait(compiling);
    if (typeof result !== "string") this.#pipelines[id] = result;
    this.#server.reply(typeof result === "string" ? result : "");
  }

  async #idle(): Promise<void> {
    this.#batch.submit();
    await this.#server.wait(this.#queue.onSubmittedWorkDone());
  }

  /** Waits for the work before the last fence, so that the GPU stays busy while the queue stays short. */
  async #catchUp(): Promise<void> {
    this.#batch.submit();
    const previous = this.#fence;
    this.#fence = this.#queue.onSubmittedWorkDone().catch(() => {});
    this.#queuedAtFence = this.#queued;
    await nextTurn();
    await this.#server.wait(previous);
  }
}
