import { DeviceFault, type Piece } from "../../device.ts";
import { writeError } from "../../platform/process.ts";
import type { CompiledPipeline, StorageBuffer } from "../api/batch.ts";
import { compileUnchecked } from "../api/compile-pipeline.ts";
import { createStorage } from "../api/create-storage.ts";
import { openAdapter } from "../api/open-adapter.ts";
import { type AdapterFacts, type GpuLink, IMPOSSIBLE_LENGTH, type PipelineSource, type StagingPlan } from "../link.ts";
import { planLoads } from "../plan-loads.ts";
import { Download } from "./download.ts";
import { Mailbox } from "./mailbox.ts";

/** A smaller buffer isn't worth a round trip. If one is refused after all, the next read finds the GPU unusable. */
const CHECKED_BYTES = 1 << 20;
const TEST_BYTES = 4096;

interface Opened {
  readonly device: GPUDevice;
  readonly facts: AdapterFacts;
  readonly mailbox: Mailbox;
}

/** Drives a browser's GPU from the program's own thread, which can't wait for a promise. */
export class DirectLink implements GpuLink {
  readonly started: Promise<void>;
  isStarting = true;
  stagingBytes = 0;
  #opened: Opened | undefined;
  #fault: DeviceFault | undefined;
  #flushIsDue = false;
  readonly #buffers = new Map<number, StorageBuffer>();
  readonly #pipelines: CompiledPipeline[] = [];
  readonly #early = new Set<Download>();

  constructor(
    readonly staging: StagingPlan,
    gpu: GPU | undefined,
  ) {
    this.started = this.#start(gpu)
      .catch((error) => this.#fail("lost", error.message))
      .finally(() => {
        this.isStarting = false;
      });
  }

  open(): AdapterFacts {
    const { facts } = this.#use();
    try {
      this.#testReading();
    } catch (error) {
      if (!(error instanceof DeviceFault)) throw error;
      this.close();
      const cause = "the GPU can't be read through a canvas, as when a browser guards against fingerprinting";
      throw new DeviceFault("invalid", `${cause} (${error.message})`);
    }
    return facts;
  }

  allocate(id: number, byteLength: number): string {
    const { device, mailbox } = this.#use();
    const create = (): StorageBuffer => ({ id, buffer: createStorage(device, byteLength), usedIn: 0 });
    const storage =
      byteLength < CHECKED_BYTES && byteLength !== IMPOSSIBLE_LENGTH
        ? create()
        : this.#tryOut(create, ({ buffer }, encoder) => encoder.clearBuffer(buffer, 0, 4));
    if (!storage) return "out of memory";
    this.#buffers.set(id, storage);
    this.stagingBytes ||= mailbox.byteLength;
    return "";
  }

  free(id: number): void {
    const storage = this.#buffer(id);
    this.#use().mailbox.batch.submitUsesOf(storage);
    storage.buffer.destroy();
    this.#buffers.delete(id);
  }

  compile(id: number, source: PipelineSource): string {
    const { device } = this.#use();
    const compiled = this.#tryOut(
      () => compileUnchecked(device, id, source),
      ({ pipeline }, encoder) => {
        const pass = encoder.beginComputePass();
        pass.setPipeline(pipeline);
        pass.end();
      },
      (message) => writeError(`homp: the browser's shader compiler says: ${message}`),
    );
    if (!compiled) return "the browser refused it";
    this.#pipelines[id] = compiled;
    return "";
  }

  dispatch(
    pipeline: number,
    x: number,
    y: number,
    heavy: boolean,
    buffers: readonly number[],
    uniforms: readonly number[],
  ): void {
    const { batch } = this.#use().mailbox;
    const storages = buffers.map((id) => this.#buffer(id));
    batch.dispatch(this.#pipelines[pipeline], storages, new Uint32Array(uniforms), 0, x, y);
    if (heavy) batch.submit();
  }

  write(id: number, offset: number, bytes: Uint8Array): void {
    const { device, mailbox } = this.#use();
    const storage = this.#buffer(id);
    const { chunkBytes } = this.staging;
    mailbox.batch.submitUsesOf(storage);
    for (let at = 0; at < bytes.length; at += chunkBytes)
      device.queue.writeBuffer(storage.buffer, offset + at, bytes.subarray(at, at + chunkBytes));
  }

  clear(id: number, offset: number, byteLength: number): void {
    const { batch } = this.#use().mailbox;
    batch.add(["clear", batch.use(this.#buffer(id)), offset, byteLength]);
  }

  copy(from: number, fromOffset: number, to: number, toOffset: number, byteLength: number): void {
    const { batch } = this.#use().mailbox;
    batch.add(["copy", batch.use(this.#buffer(from)), fromOffset, batch.use(this.#buffer(to)), toOffset, byteLength]);
  }

  download(id: number, pieces: readonly Piece[]): Download {
    const loads = planLoads(pieces, this.staging.chunkBytes);
    return new Download(this.#use().mailbox, this.#buffer(id), loads, this.#early);
  }

  finish(): void {
    this.#use().mailbox.finish();
  }

  async idle(): Promise<void> {
    const { queue } = this.#use().device;
    this.#flush();
    const parcels = [...this.#early].flatMap(({ parcels }) => parcels);
    await Promise.all([queue.onSubmittedWorkDone(), ...parcels.map(({ arrived }) => arrived)]);
  }

  provoke(): void {
    this.#use().device.destroy();
  }

  close(): void {
    this.#fail("lost", "the GPU was closed");
    this.#opened?.device.destroy();
  }

  async #start(gpu: GPU | undefined): Promise<void> {
    if (!gpu) throw new Error("there is no WebGPU here: it needs a browser that has it, and HTTPS or localhost");
    const { device, facts } = await openAdapter({ gpu, quietly: (action) => action() });
    device.lost.then(({ message }) => this.#fail("lost", message));
    device.addEventListener("uncapturederror", ({ error }) =>
      this.#fail(error instanceof GPUValidationError ? "invalid" : "lost", error.message),
    );
    this.#opened = { device, facts, mailbox: new Mailbox(device, this.staging) };
  }

  #fail(kind: "lost" | "invalid", message: string): void {
    this.#fault ??= new DeviceFault(kind, message);
  }

  /** Every command begins with this. What it records is submitted, at the latest, when the program yields. */
  #use(): Opened {
    if (this.#fault) throw this.#fault;
    if (!this.#flushIsDue) void Promise.resolve().then(() => this.#flush());
    this.#flushIsDue = true;
    return this.#opened as Opened;
  }

  #buffer(id: number): StorageBuffer {
    return this.#buffers.get(id) as StorageBuffer;
  }

  #flush(): void {
    this.#flushIsDue = false;
    if (this.#fault) return;
    const { mailbox } = this.#opened as Opened;
    const { downloadChunks, chunkBytes } = this.staging;
    const parcelBytes = (): number => [...this.#early].reduce((total, download) => total + download.parcelBytes, 0);
    for (const download of this.#early) download.post(downloadChunks * chunkBytes - parcelBytes());
    this.stagingBytes = Math.max(this.stagingBytes, mailbox.byteLength + parcelBytes());
    mailbox.batch.submit();
  }

  /** Makes something and waits to see whether a command may use it. `explain` hears why not, once the program yields. */
  #tryOut<Made>(
    make: () => Made,
    use: (made: Made, encoder: GPUCommandEncoder) => void,
    explain?: (message: string) => void,
  ): Made | undefined {
    const { device, mailbox } = this.#use();
    const filters = ["out-of-memory", "internal", "validation"] as const;
    mailbox.batch.submit();
    for (const filter of filters) device.pushErrorScope(filter);
    try {
      const made = make();
      return mailbox.accepts((encoder) => use(made, encoder)) ? made : undefined;
    } catch (error) {
      if (error instanceof DeviceFault) throw error;
      return undefined;
    } finally {
      for (const _ of filters) device.popErrorScope().then((error) => error && explain?.(error.message), String);
    }
  }

  #testReading(): void {
    const bytes = Uint8Array.from({ length: TEST_BYTES }, (_, at) => at + 37 * (at >> 8));
    this.allocate(0, TEST_BYTES);
    this.write(0, 0, bytes);
    this.download(0, [{ offset: 0, bytes }]).finish();
    this.free(0);
  }
}
