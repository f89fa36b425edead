import type { Piece } from "../../device.ts";
import { copierInto, copyBytes } from "../../platform/bytes.ts";
import type { AdapterFacts, GpuLink, PipelineSource, StagingPlan } from "../link.ts";
import { planLoads } from "../plan-loads.ts";
import { Connection } from "./connection.ts";
import { Download } from "./download.ts";
import { DIRECT_COPY_BYTES, Op, Submit } from "./protocol.ts";
import { ReadAhead } from "./read-ahead.ts";
import { PIECE_BYTES } from "./ring.ts";

const MAX_SOURCE_BYTES = 7 * PIECE_BYTES;
/** Up to here `writeBuffer` is quicker than a mapped staging buffer. */
const QUEUE_WRITE_BYTES = 128 << 10;

/** Views that a worker is reading by their address, which would not keep them from being collected. */
const lent = new Set<readonly Piece[]>();

/** Puts each command into words, for the worker that owns the GPU. */
export class WorkerLink implements GpuLink {
  readonly #connection: Connection;
  readonly #freeSlots: number[];
  readonly #readAhead: ReadAhead;

  constructor(
    readonly staging: StagingPlan,
    adapter: number,
    distrustsShaders: boolean,
  ) {
    this.#connection = new Connection(staging, adapter, distrustsShaders);
    this.#freeSlots = Array.from({ length: staging.downloadChunks }, (_, slot) => slot);
    this.#readAhead = new ReadAhead(this.#connection, this.#freeSlots);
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
    const submit = heavy ? Submit.atOnce : Submit.whenIdle;
    const readsAhead = this.#readAhead.open(buffers);
    let at = this.#connection.begin(Op.dispatch, 4 + buffers.length + uniforms.length);
    words[at++] = pipeline;
    words[at++] = x;
    words[at++] = y;
    words[at++] = readsAhead ? Submit.withNext : submit;
    for (const buffer of buffers) words[at++] = buffer;
    for (const word of uniforms) words[at++] = word;
    this.#readAhead.close();
    commands.commit();
  }

  write(buffer: number, offset: number, bytes: Uint8Array): void {
    if (bytes.length > Math.min(QUEUE_WRITE_BYTES, this.staging.chunkBytes))
      this.writeRows(buffer, offset, bytes.length, [{ offset, bytes }]);
    else this.#connection.sendData(Op.write, [buffer, offset], bytes.length, (target) => copyBytes(target, bytes));
  }

  writeRows(buffer: number, offset: number, byteLength: number, rows: readonly Piece[]): void {
    const connection = this.#connection;
    const { chunkBytes } = this.staging;
    const isDirect = chunkBytes >= DIRECT_COPY_BYTES && connection.copiesDirectly(byteLength, rows.length);
    const upTo = cutterOf(rows);
    if (isDirect) lent.add(rows);
    for (let at = offset; at < offset + byteLength; at += chunkBytes) {
      const length = Math.min(chunkBytes, offset + byteLength - at);
      if (isDirect) connection.sendRuns(Op.uploadFrom, [buffer, at, length], upTo(at + length), at);
      else if (length > QUEUE_WRITE_BYTES) this.#stream(buffer, at, length, upTo);
      else connection.sendData(Op.write, [buffer, at], length, (target) => pack(target, at, upTo));
    }
    if (!isDirect) return;
    connection.send(Op.echo);
    connection.receiveMessage();
    lent.delete(rows);
  }

  clear(buffer: number, offset: number, byteLength: number): void {
    this.#connection.send(Op.clear, buffer, offset, byteLength);
  }

  copy(from: number, fromOffset: number, to: number, toOffset: number, byteLength: number): void {
    this.#connection.send(Op.copy, from, fromOffset, to, toOffset, byteLength);
  }

  download(buffer: number, pieces: readonly Piece[], isPlaced = false): Download {
    const loads = planLoads(pieces, this.staging.chunkBytes);
    return new Download(
      this.#connection,
      this.#freeSlots,
      buffer,
      loads,
      this.#readAhead.claim(buffer, loads, isPlaced),
    );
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
  #stream(buffer: number, offset: number, byteLength: number, upTo: Cutter): void {
    const { commands } = this.#connection;
    this.#connection.send(Op.upload, buffer, offset, byteLength);
    for (let at = 0; at < byteLength; at += PIECE_BYTES) {
      const length = Math.min(PIECE_BYTES, byteLength - at);
      pack(commands.bytes(commands.reserve(length / 4), length), offset + at, upTo);
      commands.commit();
    }
  }
}

/** Gives the rows, or parts of rows, from where it last stopped up to this offset. */
type Cutter = (end: number) => Piece[];

function cutterOf(rows: readonly Piece[]): Cutter {
  let [next, start] = [0, 0];
  return (end) => {
    const parts: Piece[] = [];
    for (; next < rows.length && rows[next].offset < end; next++) {
      const { offset, bytes } = rows[next];
      const from = Math.max(offset, start);
      const to = Math.min(offset + bytes.length, end);
      const isWhole = to - from === bytes.length;
      parts.push(isWhole ? rows[next] : { offset: from, bytes: bytes.subarray(from - offset, to - offset) });
      if (offset + bytes.length > end) break;
    }
    start = end;
    return parts;
  };
}

function pack(target: Uint8Array, start: number, upTo: Cutter): void {
  const copy = copierInto(target);
  for (const { offset, bytes } of upTo(start + target.length)) copy(offset - start, bytes);
}
