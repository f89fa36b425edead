/** These take any value, and run none of the program's code. Rows are taken to be like the first. */
import { types } from "node:util";
import { type Column, isColumn } from "@homp/runtime/abi/column";

export function bytesOf(value: unknown): number {
  if (types.isTypedArray(value)) return value.byteLength;
  if (isGathered(value)) return 8 * value.length;
  if (!isList(value)) return 0;
  const first = firstOf(value);
  return value.length * (isList(first) ? 8 * first.length : bytesOf(first) || 8);
}

/** A `number[]` counts as a `Float64Array`. */
export function classOf(value: unknown): string | undefined {
  const row = isList(value) ? firstOf(value) : value;
  if (types.isTypedArray(row)) return row[Symbol.toStringTag];
  return isList(value) || isGathered(value) ? "Float64Array" : undefined;
}

/** As `new Array(n)` is until it has been filled. */
export function endsInHole(value: unknown): boolean {
  if (!isList(value) || value.length === 0) return false;
  const last = Object.getOwnPropertyDescriptor(value, value.length - 1)?.value;
  return isList(last) ? last.length > 0 && !Object.hasOwn(last, last.length - 1) : last === undefined;
}

export function isGathered(value: unknown): value is Column {
  return !types.isProxy(value) && isColumn(value);
}

function isList(value: unknown): value is unknown[] {
  return !types.isProxy(value) && Array.isArray(value);
}

function firstOf(list: readonly unknown[]): unknown {
  return Object.getOwnPropertyDescriptor(list, 0)?.value;
}
