import type { Piece } from "../../device.ts";
import { copyBytes } from "../../platform/bytes.ts";
import type { AdapterFacts, GpuLink, PipelineSource, StagingPlan } from "../link.ts";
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
  ) {
    this.#connection = new Connection(staging, adapter);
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
    this.#connection.sendData(Op.compile, [pipeline], data);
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
    if (address) lent.add(bytes);
    for (let at = 0; at < bytes.length; at += chunkBytes) {
      const chunk = bytes.length > chunkBytes ? bytes.subarray(at, at + chunkBytes) : bytes;
      if (address) connection.send(Op.uploadFrom, buffer, offset + at, chunk.length, ...addressWords(address + at));
      else if (chunk.length <= QUEUE_WRITE_BYTES) connection.sendData(Op.write, [buffer, offset + at], chunk);
      else this.#stream(buffer, offset + at, chunk);
    }
    if (!address) return;
    connection.send(Op.echo);
    connection.receiveMessage();
    lent.delete(bytes);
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

  #stream(buffer: number, offset: number, chunk: Uint8Array): void {
    const { commands } = this.#connection;
    this.#connection.send(Op.upload, buffer, offset, chunk.length);
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
      const piece = chunk.subarray(at, at + PIECE_BYTES);
      copyBytes(commands.bytes(commands.reserve(piece.length / 4), piece.length), piece);
      commands.commit();
    }
  }
}
