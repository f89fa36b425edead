import { Buffer } from "node:buffer";

/** Below this, wrapping the views costs more than the slow copy. */
const SHORT_COPY_BYTES = 2048;

/** Copies between views of equal length. On shared memory `set` goes a word at a time, while `fill` is a memcpy. */
export function copyBytes(to: Uint8Array, from: Uint8Array): void {
  if (from.length < SHORT_COPY_BYTES) to.set(from);
  else Buffer.from(to.buffer, to.byteOffset, from.length).fill(from);
}

/** For many copies into one view, none of them empty. */
export function copierInto(to: Uint8Array): (offset: number, from: Uint8Array) => void {
  const buffer = Buffer.from(to.buffer, to.byteOffset, to.length);
  return (offset, from) => buffer.fill(from, offset, offset + from.length);
}

/** Repeats `pattern` across `to`. On shared memory a typed array's own `fill` goes an element at a time. */
export function fillBytes(to: Uint8Array, pattern: Uint8Array): void {
  Buffer.from(to.buffer, to.byteOffset, to.length).fill(pattern);
}

export function sameBytes(left: Uint8Array, right: Uint8Array): boolean {
  return Buffer.compare(left, right) === 0;
}
