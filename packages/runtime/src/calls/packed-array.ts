/** A `number[]`, or an array of rows, copied into one flat array for the length of a call. */
import type { TypedArray } from "../abi/elements.ts";
import type { ArrayShape, ElementType } from "../abi/kernel.ts";
import { overwrite, read } from "../coherence/barriers.ts";
import { BoundArray } from "./bound-array.ts";
import type { Row } from "./fit-inputs.ts";

/** Rows are padded to the longest. Past this many elements, padding may not outweigh the data by this factor. */
const MAX_FREE_PADDING = 1 << 24;
const MAX_PADDING_FACTOR = 8;

/** The high half of a NaN that no arithmetic gives. It stands for a hole, so that one that stays can be told. */
const HOLE = 0x7ff4a5c3;

export class PackedArray {
  /** What the driver sees. For rows, its length is their number. */
  readonly array: BoundArray;
  readonly rows: readonly Row[];
  readonly #pitch: number;
  #hasHoles = false;

  /** `shape` is absent for a `number[]`. */
  constructor(value: unknown, element: ElementType, shape: ArrayShape | undefined) {
    this.rows = shape ? (value as Row[]) : [value as Row];
    this.#pitch = shape?.longestRow ?? (value as Row).length;
    this.array = BoundArray.zeroed(element, this.rows.length * this.#pitch);
    this.array.value = value;
    if (shape) this.array.describeRows(shape, this.rows);
  }

  /** Returns why it can't be done, if so. In an array that is `unread`, what isn't a number counts as a hole. */
  pack(unread: boolean): string | undefined {
    const elements = this.rows.reduce((total, row) => total + row.length, 0);
    if (this.array.elements > Math.max(MAX_FREE_PADDING, MAX_PADDING_FACTOR * elements))
      return "has rows of very uneven length";
    const flat = this.array.hostView();
    const isTable = this.array.element === "i32";
    for (const [index, row] of this.rows.entries()) {
      const start = index * this.#pitch;
      if (!Array.isArray(row)) flat.set(read(row), start);
      else if (copyNumbers(row, flat, start, isTable)) continue;
      else if (unread && !isTable) this.#markHoles(row, start);
      else return flawOf(row, isTable);
    }
    return undefined;
  }

  #markHoles(row: readonly unknown[], start: number): void {
    const [flat, halves] = [this.array.hostView(), this.#halves()];
    this.#hasHoles = true;
    for (let at = 0; at < row.length; at++) {
      const value = row[at];
      if (typeof value === "number") flat[start + at] = value;
      else halves[2 * (start + at) + 1] = HOLE;
    }
  }

  #halves(): Int32Array {
    return new Int32Array(this.array.tracked.buffer);
  }

  /** The host's copy of the flat array must be current. */
  unpack(): void {
    const flat = this.array.hostView();
    const halves = this.#hasHoles ? this.#halves() : undefined;
    for (const [index, row] of this.rows.entries()) {
      const start = index * this.#pitch;
      if (!Array.isArray(row)) overwrite(row).set(flat.subarray(start, start + row.length));
      else
        for (let at = 0; at < row.length; at++) if (halves?.[2 * (start + at) + 1] !== HOLE) row[at] = flat[start + at];
    }
  }

  /** What `unpack` would put in each row. */
  results(): TypedArray[] {
    const flat = this.array.hostView();
    return this.rows.map((row, index) => flat.subarray(index * this.#pitch, index * this.#pitch + row.length));
  }
}

function flawOf(row: readonly unknown[], isTable: boolean): string {
  if (row.includes(undefined)) return "has holes or `undefined` in it, which `fill(0)` would mend";
  return `holds something other than ${isTable ? "32-bit integers" : "numbers"}`;
}

function copyNumbers(row: readonly unknown[], flat: TypedArray, start: number, isTable: boolean): boolean {
  for (let at = 0; at < row.length; at++) {
    const value = row[at];
    if (typeof value !== "number" || (isTable && !Object.is(value | 0, value))) return false;
    flat[start + at] = value;
  }
  return true;
}
