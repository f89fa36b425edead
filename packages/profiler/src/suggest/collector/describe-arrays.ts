/** These take any value, and run none of the program's code. Rows are taken to be like the first. */
import { types } from "node:util";

export function bytesOf(value: unknown): number {
  if (types.isTypedArray(value)) return value.byteLength;
  if (!isList(value)) return 0;
  const first = firstOf(value);
  return value.length * (isList(first) ? 8 * first.length : bytesOf(first) || 8);
}

/** A `number[]` counts as a `Float64Array`. */
export function classOf(value: unknown): string | undefined {
  const row = isList(value) ? firstOf(value) : value;
  if (types.isTypedArray(row)) return row[Symbol.toStringTag];
  return isList(value) ? "Float64Array" : undefined;
}

function isList(value: unknown): value is unknown[] {
  return !types.isProxy(value) && Array.isArray(value);
}

function firstOf(list: readonly unknown[]): unknown {
  return Object.getOwnPropertyDescriptor(list, 0)?.value;
}
