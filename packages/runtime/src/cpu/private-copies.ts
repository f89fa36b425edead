/**
 * Scatters without atomics, which are slower than one thread when many points hit few cells: every tile but the first
 * folds into a copy of its own, and the copies are then folded into the array, in order.
 */

import { ARRAY_CLASSES, type TypedArray } from "../abi/elements.ts";
import type { ElementType, ScatteredArray } from "../abi/kernel.ts";
import { alignUp } from "../arithmetic.ts";
import { fillBytes } from "../platform/bytes.ts";
import type { Heap, HeapBlock } from "./heap.ts";

type Op = ScatteredArray["op"];

/** No two copies share a pair of cache lines. */
const COPY_ALIGNMENT = 128;

const FOLDS: Record<Op, (left: number, right: number) => number> = {
  add: (left, right) => left + right,
  min: Math.min,
  max: Math.max,
  bitAnd: (left, right) => left & right,
  bitOr: (left, right) => left | right,
  bitXor: (left, right) => left ^ right,
};

/** One element that leaves any other as it is. */
export function identityOf(op: Op, element: ElementType): ArrayLike<number> & ArrayBufferView {
  const cell = new ARRAY_CLASSES[element](1);
  const values = 2 ** (8 * cell.BYTES_PER_ELEMENT);
  const least = element.startsWith("f") ? -Infinity : element.startsWith("i") ? -values / 2 : 0;
  const greatest = element.startsWith("f") ? Infinity : least + values - 1;
  const identities: Record<Op, number> = {
    add: -0,
    min: greatest,
    max: least,
    bitAnd: values - 1,
    bitOr: 0,
    bitXor: 0,
  };
  cell[0] = identities[op];
  return cell;
}

/** Folds a private copy into the cells that it stands for. */
export function foldInto(target: TypedArray, copy: TypedArray, op: Op, element: ElementType): void {
  const fold = FOLDS[op];
  const identity = identityOf(op, element)[0];
  for (let index = 0; index < target.length; index++) {
    // An untouched cell may belong to an array of another class, whose bits must not pass through a float.
    if (!Object.is(copy[index], identity)) target[index] = fold(target[index], copy[index]);
  }
}

export class PrivateCopies {
  private readonly block: HeapBlock;
  private readonly stride: number;

  /** Throws a `memory` fault if there is no room for `count` copies of `original`. */
  constructor(
    private readonly heap: Heap,
    private readonly original: HeapBlock,
    private readonly element: ElementType,
    private readonly op: Op,
    private readonly count: number,
  ) {
    this.stride = alignUp(original.byteLength, COPY_ALIGNMENT);
    this.block = heap.allocate(count * this.stride);
    fillBytes(heap.bytes(this.block.address, this.block.byteLength), new Uint8Array(identityOf(op, element).buffer));
  }

  /** Bytes from the original to this tile's copy. */
  distanceFor(tile: number): number {
    return tile === 0 ? 0 : this.block.address + (tile - 1) * this.stride - this.original.address;
  }

  merge(): void {
    const ArrayClass = ARRAY_CLASSES[this.element];
    const length = Math.floor(this.original.byteLength / ArrayClass.BYTES_PER_ELEMENT);
    const cellsOf = (tile: number) =>
      new ArrayClass(this.heap.buffer as ArrayBuffer, this.original.address + this.distanceFor(tile), length);
    for (let tile = 1; tile <= this.count; tile++) foldInto(cellsOf(0), cellsOf(tile), this.op, this.element);
  }

  free(): void {
    this.heap.free(this.block);
  }
}
