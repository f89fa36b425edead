import type { Piece } from "../../device.ts";
import { copyBytes } from "../../platform/bytes.ts";
import type { AdapterFacts, GpuLink, Packer, PipelineSource, StagingPlan } from "../link.ts";
import { Connection } from "./connection.ts";
import { Download } from "./download.ts";
import { addressWords, DIRECT_COPY_BYTES, Op } from "./protocol.ts";
import { PIECE_BYTES } from "./ring.ts";

const MAX_SOURCE_BYTES = 7 * PIECE_BYTES;
/** Up to here `writeBuffer` is quicker than a mapped staging buffer. */
const QUEUE_WRITE_BYTES = 128 << 10;

/** Views that a worker is reading by their address, which would not keep them from being collected. */
const lent = new Set<Uint8Array>();

/** Puts each command into words, for the worker that owns the GPU. */
export class WorkerLink implements GpuLink {
  readonly #connection: Connection;
  readonly #freeSlots: number[];

  constructor(
    readonly staging: StagingPlan,
    adapter: number,
    distrustsShaders: boolean,
  ) {
    this.#connection = new Connection(staging, adapter, distrustsShaders);
    this.#freeSlots = Array.from({ length: staging.chunks }, (_, slot) => slot);
  }

  get stagingBytes(): number {
    return this.#connection.stagingBytes;
  }

  get isStarting(): boolean {
    return this.#connection.isStarting;
  }

  open(): AdapterFacts {
    return JSON.parse(this.#connection.receiveMessage());
  }

  allocate(buffer: number, byteLength: number): string {
    this.#connection.send(Op.allocate, buffer, byteLength);
    return this.#connection.receiveMessage();
  }

  free(buffer: number): void {
    this.#connection.send(Op.free, buffer);
  }

  compile(pipeline: number, source: PipelineSource): string {
    const data = new TextEncoder().encode(JSON.stringify(source));
    if (data.length > MAX_SOURCE_BYTES) return "the shader is too large";
    this.#connection.sendData(Op.compile, [pipeline], data.length, (target) => copyBytes(target, data));
    return this.#connection.receiveMessage();
  }

  dispatch(
    pipeline: number,
    x: number,
    y: number,
    heavy: boolean,
    buffers: readonly number[],
    uniforms: readonly number[],
  ): void {
    const { commands } = this.#connection;
    const { words } = commands;
    let at = this.#connection.begin(Op.dispatch, 4 + buffers.length + uniforms.length);
    words[at++] = pipeline;
    words[at++] = x;
    words[at++] = y;
    words[at++] = Number(heavy);
    for (const buffer of buffers) words[at++] = buffer;
    for (const word of uniforms) words[at++] = word;
    commands.commit();
  }

  write(buffer: number, offset: number, bytes: Uint8Array): void {
    const connection = this.#connection;
    const { chunkBytes } = this.staging;
    const address = chunkBytes >= DIRECT_COPY_BYTES ? connection.directAddress(bytes) : undefined;
    if (!address) {
      this.writePacked(buffer, offset, bytes.length, (target, at) =>
        copyBytes(target, bytes.subarray(at - offset, at - offset + target.length)),
      );
      return;
    }
    lent.add(bytes);
    for (let at = 0; at < bytes.length; at += chunkBytes) {
      const length = Math.min(chunkBytes, bytes.length - at);
      connection.send(Op.uploadFrom, buffer, offset + at, length, ...addressWords(address + at));
    }
    connection.send(Op.echo);
    connection.receiveMessage();
    lent.delete(bytes);
  }

  writePacked(buffer: number, offset: number, byteLength: number, pack: Packer): void {
    const { chunkBytes } = this.staging;
    for (let at = offset; at < offset + byteLength; at += chunkBytes) {
      const length = Math.min(chunkBytes, offset + byteLength - at);
      if (length > QUEUE_WRITE_BYTES) this.#stream(buffer, at, length, pack);
      else this.#connection.sendData(Op.write, [buffer, at], length, (target) => pack(target, at));
    }
  }

  clear(buffer: number, offset: number, byteLength: number): void {
    this.#connection.send(Op.clear, buffer, offset, byteLength);
  }

  copy(from: number, fromOffset: number, to: number, toOffset: number, byteLength: number): void {
    this.#connection.send(Op.copy, from, fromOffset, to, toOffset, byteLength);
  }

  download(buffer: number, pieces: readonly Piece[]): Download {
    return new Download(this.#connection, this.#freeSlots, buffer, pieces);
  }

  finish(): void {
    this.#connection.send(Op.finish);
    this.#connection.receiveMessage();
  }

  idle(): Promise<void> {
    return this.#connection.idle();
  }

  provoke(fault: "lost" | "crash"): void {
    this.#connection.send(fault === "lost" ? Op.lose : Op.crash);
  }

  close(): void {
    this.#connection.close();
  }

  /** The worker empties the ring meanwhile, so its copy costs this thread no time. */
  #stream(buffer: number, offset: number, byteLength: number, pack: Packer): void {
    const { commands } = this.#connection;
    this.#connection.send(Op.upload, buffer, offset, byteLength);
    for (let at = 0; at < byteLength; at += PIECE_BYTES) {
      const length = Math.min(PIECE_BYTES, byteLength - at);
      pack(commands.bytes(commands.reserve(length / 4), length), offset + at);
      commands.commit();
    }
  }
}
