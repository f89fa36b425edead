import type { TypedArray } from "../abi/elements.ts";
import type { ElementType } from "../abi/kernel.ts";
import { alignDown } from "../arithmetic.ts";
import { read } from "../coherence/barriers.ts";
import { TrackedBuffer } from "../coherence/tracked-buffer.ts";
import { PAGE_BYTES, WASM_PAGE_BYTES } from "../pages.ts";
import { copyBytes, sameBytes } from "../platform/bytes.ts";
import { BoundArray } from "./bound-array.ts";

/** Within the longest view of bytes that there can be. */
const MOST_BYTES = 2 ** 32 - 32;

/**
 * A copy of part of a buffer, on which a call works instead. Other threads may be using a shared buffer, so only what
 * the call changed goes back.
 */
export class Shadow {
  readonly tracked: TrackedBuffer;
  readonly #start: number;
  readonly #original: Uint8Array;
  #before: Uint8Array | undefined;

  /** The views have one buffer. */
  constructor(views: readonly TypedArray[]) {
    const [start, end] = spanOf(views);
    this.#start = start;
    this.#original = read(new Uint8Array(views[0].buffer, start, end - start));
    this.tracked = new TrackedBuffer(this.#original.length);
    copyBytes(this.#copy, this.#original);
  }

  get #copy(): Uint8Array {
    return this.tracked.hostBytes(0, this.tracked.byteLength);
  }

  bind(view: TypedArray, element: ElementType, written: boolean): BoundArray {
    if (written) this.#before ??= this.#copy.slice();
    return new BoundArray(this.tracked, element, view.byteOffset - this.#start, view.length);
  }

  static canHold(views: readonly TypedArray[]): boolean {
    const [start, end] = spanOf(views);
    return end - start <= MOST_BYTES;
  }

  /** Whether the two may be the same memory, which two SharedArrayBuffers can be with no sign but their contents. */
  static mayAlias(left: ArrayBufferLike, right: ArrayBufferLike): boolean {
    if (left instanceof ArrayBuffer || right instanceof ArrayBuffer) return false;
    const length = Math.min(left.byteLength, right.byteLength, MOST_BYTES);
    // A WebAssembly memory that has grown has buffers of several lengths.
    const mayBeOneMemory =
      left.byteLength === right.byteLength || (left.byteLength | right.byteLength) % WASM_PAGE_BYTES === 0;
    return mayBeOneMemory && sameBytes(new Uint8Array(left, 0, length), new Uint8Array(right, 0, length));
  }

  /** The host's copy of the shadow must be current. */
  commit(): void {
    const before = this.#before;
    if (!before) return;
    const after = this.#copy;
    const original = this.#original;
    for (let from = 0; from < after.length; from += PAGE_BYTES) {
      const to = Math.min(from + PAGE_BYTES, after.length);
      if (sameBytes(before.subarray(from, to), after.subarray(from, to))) continue;
      for (let at = from; at < to; at++) if (after[at] !== before[at]) original[at] = after[at];
    }
  }
}

function spanOf(views: readonly TypedArray[]): [start: number, end: number] {
  return [
    alignDown(Math.min(...views.map((view) => view.byteOffset)), 16),
    Math.max(...views.map((view) => view.byteOffset + view.byteLength)),
  ];
}
