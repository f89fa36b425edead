import { ARRAY_CLASSES, elementBytes, type TypedArray } from "../abi/elements.ts";
import type { ArrayShape, CallArray, ElementType } from "../abi/kernel.ts";
import { TrackedBuffer } from "../coherence/tracked-buffer.ts";
import type { Extent } from "../coherence/views.ts";

/** What stands behind a `CallArray`. */
export class BoundArray implements CallArray, Extent {
  length: number;
  readonly elementBytes: number;
  shortestRow: number | undefined = undefined;
  longestRow: number | undefined = undefined;
  rowLengths: BoundArray | undefined = undefined;
  /** The program's value that it stands for, if any. */
  value: unknown = undefined;
  /** Launches change the program's own buffer, rather than a copy that can be thrown away. */
  isDirect = false;

  constructor(
    readonly tracked: TrackedBuffer,
    readonly element: ElementType,
    readonly byteOffset: number,
    readonly elements: number,
  ) {
    this.length = elements;
    this.elementBytes = elementBytes(element);
  }

  static zeroed(element: ElementType, length: number): BoundArray {
    return new BoundArray(new TrackedBuffer(length * elementBytes(element)), element, 0, length);
  }

  get byteEnd(): number {
    return this.byteOffset + this.elements * this.elementBytes;
  }

  describeRows(shape: ArrayShape, rows: readonly ArrayLike<number>[]): void {
    this.length = shape.length;
    this.shortestRow = shape.shortestRow;
    this.longestRow = shape.longestRow;
    this.rowLengths = BoundArray.zeroed("i32", rows.length);
    this.rowLengths.hostView().set(rows.map((row) => row.length));
  }

  /** The host's copy, whether or not it is current. */
  hostView(): TypedArray {
    return new ARRAY_CLASSES[this.element](this.tracked.buffer, this.byteOffset, this.elements);
  }
}
