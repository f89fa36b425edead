import { alignDown, alignUp } from "../align.ts";
import { DeviceFault, type Piece } from "../device.ts";
import { copyBytes } from "../platform/bytes.ts";
import { COPY_BYTES, COPY_WORKGROUP_BYTES, PATCH_WORD } from "./byte-shaders.ts";
import type { Connection } from "./connection.ts";
import type { Dispatcher, Pipeline } from "./dispatcher.ts";
import { Download } from "./download.ts";
import { addressWords, DIRECT_COPY_BYTES, Op, type PipelineSource } from "./protocol.ts";
import { PIECE_BYTES } from "./ring.ts";

/** Up to here `writeBuffer` is quicker than a mapped staging buffer. */
const QUEUE_WRITE_BYTES = 128 << 10;

/** Views that a worker is reading by their address, which would not keep them from being collected. */
const lent = new Set<Uint8Array>();

/** Moves exact ranges of bytes to, from and between a GPU's buffers. */
export class Transfers {
  readonly #connection: Connection;
  readonly #dispatcher: Dispatcher;
  readonly #freeSlots: number[];
  readonly #pipelines = new Map<PipelineSource, Pipeline>();

  constructor(connection: Connection, dispatcher: Dispatcher) {
    this.#connection = connection;
    this.#dispatcher = dispatcher;
    this.#freeSlots = Array.from({ length: connection.staging.chunks }, (_, slot) => slot);
  }

  upload(buffer: number, offset: number, bytes: Uint8Array): void {
    const [start, end] = this.#patchEdges(buffer, offset, bytes.length, bytes);
    const { chunkBytes } = this.#connection.staging;
    const address = chunkBytes >= DIRECT_COPY_BYTES ? this.#connection.directAddress(bytes) : undefined;
    if (address) lent.add(bytes);
    for (let at = start; at < end; at += chunkBytes) {
      const chunk = bytes.subarray(at - offset, Math.min(at + chunkBytes, end) - offset);
      if (address)
        this.#connection.send(Op.uploadFrom, buffer, at, chunk.length, ...addressWords(address + at - offset));
      else if (chunk.length <= QUEUE_WRITE_BYTES) this.#connection.sendData(Op.write, [buffer, at], chunk);
      else this.#stream(buffer, at, chunk);
    }
    if (!address) return;
    this.#connection.send(Op.echo);
    this.#connection.receiveMessage();
    lent.delete(bytes);
  }

  clear(buffer: number, offset: number, byteLength: number): void {
    const [start, end] = this.#patchEdges(buffer, offset, byteLength, undefined);
    if (start < end) this.#connection.send(Op.clear, buffer, start, end - start);
  }

  copy(from: number, fromOffset: number, to: number, toOffset: number, byteLength: number): void {
    if (byteLength === 0) return;
    if (((fromOffset | toOffset | byteLength) & 3) === 0) {
      this.#connection.send(Op.copy, from, fromOffset, to, toOffset, byteLength);
    } else {
      const workgroups = Math.ceil((byteLength + 4) / COPY_WORKGROUP_BYTES);
      this.#dispatcher.dispatch(this.#pipeline(COPY_BYTES), [from, to], [fromOffset, toOffset, byteLength], workgroups);
    }
  }

  download(buffer: number, pieces: readonly Piece[]): Download {
    return new Download(this.#connection, this.#freeSlots, buffer, pieces);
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

  /** Writes the partial words at the range's ends, from `bytes` or with zeros. Returns the whole words between. */
  #patchEdges(buffer: number, offset: number, length: number, bytes: Uint8Array | undefined): [number, number] {
    const start = Math.min(alignUp(offset, 4), offset + length);
    const end = Math.max(alignDown(offset + length, 4), start);
    if (offset < start) this.#patch(buffer, offset, start - offset, bytes);
    if (end < offset + length) this.#patch(buffer, end, offset + length - end, bytes?.subarray(end - offset));
    return [start, end];
  }

  #patch(buffer: number, offset: number, length: number, bytes: Uint8Array | undefined): void {
    let mask = 0;
    let bits = 0;
    for (let index = 0; index < length; index++) {
      const shift = 8 * ((offset + index) % 4);
      mask |= 0xff << shift;
      bits |= (bytes?.[index] ?? 0) << shift;
    }
    this.#dispatcher.dispatch(this.#pipeline(PATCH_WORD), [buffer], [Math.floor(offset / 4), mask, bits], 1);
  }

  #pipeline(source: PipelineSource): Pipeline {
    let pipeline = this.#pipelines.get(source);
    try {
      pipeline ??= this.#dispatcher.compile(source);
    } catch (error) {
      // Callers can't route a transfer elsewhere, so a device that can't do this much is of no use.
      throw error instanceof DeviceFault && error.kind === "compile"
        ? new DeviceFault("invalid", error.message)
        : error;
    }
    this.#pipelines.set(source, pipeline);
    return pipeline;
  }
}
