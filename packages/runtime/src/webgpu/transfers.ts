import { alignDown, alignUp } from "../arithmetic.ts";
import { DeviceFault, type Piece } from "../device.ts";
import { COPY_BYTES, COPY_WORKGROUP_BYTES, PATCH_WORD } from "./byte-shaders.ts";
import type { Dispatcher, Pipeline } from "./dispatcher.ts";
import type { GpuLink, PipelineSource } from "./link.ts";

/** Moves exact ranges of bytes to and between a GPU's buffers. */
export class Transfers {
  readonly #link: GpuLink;
  readonly #dispatcher: Dispatcher;
  readonly #pipelines = new Map<PipelineSource, Pipeline>();

  constructor(link: GpuLink, dispatcher: Dispatcher) {
    this.#link = link;
    this.#dispatcher = dispatcher;
  }

  upload(buffer: number, offset: number, bytes: Uint8Array): void {
    const [start, end] = this.#patchEdges(buffer, offset, bytes.length, bytes);
    if (start < end) this.#link.write(buffer, start, bytes.subarray(start - offset, end - offset));
  }

  uploadRows(buffer: number, rows: readonly Piece[]): void {
    const last = rows[rows.length - 1];
    const start = alignDown(rows[0].offset, 4);
    const byteLength = alignUp(last.offset + last.bytes.length, 4) - start;
    if (this.#link.writeRows) {
      this.#link.writeRows(buffer, start, byteLength, rows);
    } else {
      const packed = new Uint8Array(byteLength);
      for (const { offset, bytes } of rows) packed.set(bytes, offset - start);
      this.#link.write(buffer, start, packed);
    }
  }

  clear(buffer: number, offset: number, byteLength: number): void {
    const [start, end] = this.#patchEdges(buffer, offset, byteLength, undefined);
    if (start < end) this.#link.clear(buffer, start, end - start);
  }

  copy(from: number, fromOffset: number, to: number, toOffset: number, byteLength: number): void {
    if (byteLength === 0) return;
    if (((fromOffset | toOffset | byteLength) & 3) === 0) {
      this.#link.copy(from, fromOffset, to, toOffset, byteLength);
    } else {
      const workgroups = Math.ceil((byteLength + 4) / COPY_WORKGROUP_BYTES);
      this.#dispatcher.dispatch(this.#pipeline(COPY_BYTES), [from, to], [fromOffset, toOffset, byteLength], workgroups);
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
