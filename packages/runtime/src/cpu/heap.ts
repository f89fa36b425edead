import { alignUp } from "../arithmetic.ts";
import { DeviceFault } from "../device.ts";
import { WASM_PAGE_BYTES } from "../pages.ts";

const MAX_PAGES = 1 << 16;
const CACHE_LINE_BYTES = 64;
/** Vector code reads a little past its arrays, so a page at either end of the memory is never handed out. */
const MARGIN_BYTES = WASM_PAGE_BYTES;
const GROWTH_PAGES = 256;

export interface HeapBlock {
  readonly address: number;
  readonly byteLength: number;
}

/** The spare line keeps arrays whose size is a power of two from competing for the same cache sets. */
function paddedLength(byteLength: number): number {
  return alignUp(byteLength, CACHE_LINE_BYTES) + CACHE_LINE_BYTES;
}

/** A first-fit allocator over a shared WebAssembly memory, which grows on demand. */
export class Heap {
  readonly memory: WebAssembly.Memory;
  readonly capacity: number;
  /** Replaced when the memory grows. Views of older ones stay valid. */
  buffer: ArrayBufferLike;
  /** The most that `end` has been. */
  highestEnd = MARGIN_BYTES;
  /** Called before any memory past `highestEnd` is handed out. */
  beforeFirstUse: (() => void) | undefined;
  /** In order of address, and never adjacent. The last runs to the end of the largest memory. */
  private readonly gaps: { start: number; end: number }[];

  constructor(private readonly maxPages: number = MAX_PAGES) {
    try {
      this.memory = new WebAssembly.Memory({ initial: 1, maximum: maxPages, shared: true });
    } catch (error) {
      throw new DeviceFault("memory", `the CPU device could not reserve its memory (${error})`);
    }
    this.buffer = this.memory.buffer;
    const end = maxPages * WASM_PAGE_BYTES - MARGIN_BYTES;
    this.gaps = [{ start: MARGIN_BYTES, end }];
    this.capacity = end - MARGIN_BYTES - 2 * CACHE_LINE_BYTES;
  }

  /** One that no kernel can grow past about this size. */
  static upTo(byteLength: number): Heap {
    return new Heap(Math.min(MAX_PAGES, Math.ceil(byteLength / WASM_PAGE_BYTES)));
  }

  /** No block lies beyond this address. */
  get end(): number {
    const last = this.gaps.at(-1);
    const limit = this.maxPages * WASM_PAGE_BYTES - MARGIN_BYTES;
    return last?.end === limit ? last.start : limit;
  }

  /** Makes room for this much past `end`, and says whether there is any. */
  growBy(byteLength: number): boolean {
    const wanted = this.end + byteLength + MARGIN_BYTES;
    return wanted <= this.maxPages * WASM_PAGE_BYTES && this.reach(wanted);
  }

  allocate(byteLength: number): HeapBlock {
    const size = paddedLength(byteLength);
    const index = this.gaps.findIndex(({ start, end }) => end - start >= size);
    const gap = this.gaps[index];
    if (!gap || !this.reach(gap.start + size + MARGIN_BYTES)) {
      throw new DeviceFault("memory", `the CPU device has no room for ${byteLength} more bytes`);
    }
    const address = gap.start;
    gap.start += size;
    if (gap.start > this.highestEnd) {
      this.beforeFirstUse?.();
      this.highestEnd = gap.start;
    }
    if (gap.start === gap.end) this.gaps.splice(index, 1);
    return { address, byteLength };
  }

  free({ address, byteLength }: HeapBlock): void {
    const gap = { start: address, end: address + paddedLength(byteLength) };
    let index = this.gaps.findIndex(({ start }) => start > address);
    if (index < 0) index = this.gaps.length;
    if (this.gaps[index]?.start === gap.end) gap.end = this.gaps.splice(index, 1)[0].end;
    if (index > 0 && this.gaps[index - 1].end === gap.start) this.gaps[index - 1].end = gap.end;
    else this.gaps.splice(index, 0, gap);
  }

  bytes(address: number, byteLength: number): Uint8Array {
    return new Uint8Array(this.buffer, address, byteLength);
  }

  /** Grows the memory to `byteLength`, and says whether the system allowed it. */
  private reach(byteLength: number): boolean {
    const pages = this.buffer.byteLength / WASM_PAGE_BYTES;
    const missing = Math.ceil(byteLength / WASM_PAGE_BYTES) - pages;
    if (missing <= 0) return true;
    try {
      this.memory.grow(Math.min(Math.max(missing, GROWTH_PAGES), this.maxPages - pages));
    } catch {
      return false;
    }
    this.buffer = this.memory.buffer;
    // Kernels read this rather than `memory.size`, which other threads learn of only some time later.
    new DataView(this.buffer).setUint32(0, this.buffer.byteLength - MARGIN_BYTES, true);
    return true;
  }
}
