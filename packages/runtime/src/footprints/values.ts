/** Small services to rewritten host code. None runs any code of the program's. */
import type { Readers } from "../abi/host.ts";
import { fresh, touchOrigins } from "../coherence/barriers.ts";
import { stopKeepingArrays, suspendHold } from "../coherence/residence.ts";
import { PLATFORM_BYTES_PROTOTYPE } from "../platform/values.ts";

const typedArrayPrototype: object = Object.getPrototypeOf(Uint8Array.prototype);

function isBuiltInTypedArray(value: unknown): value is Uint8Array {
  if (!ArrayBuffer.isView(value)) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return (
    prototype === PLATFORM_BYTES_PROTOTYPE ||
    (prototype !== null && Object.getPrototypeOf(prototype) === typedArrayPrototype)
  );
}

export function holdsNumbers(value: unknown): boolean {
  return isBuiltInTypedArray(value) && typeof value[0] !== "bigint";
}

export function isWritable(object: unknown, key?: string): boolean {
  if (key === undefined) return holdsNumbers(object) || (Array.isArray(object) && Object.isExtensible(object));
  return !isPrimitive(object) && Object.getOwnPropertyDescriptor(object, key)?.writable === true;
}

export function isInitialized(read: () => unknown): boolean {
  try {
    read();
    return true;
  } catch {
    return false;
  }
}

export function isPrimitive(value: unknown): boolean {
  return value === null || (typeof value !== "object" && typeof value !== "function");
}

export function lengthOf(value: unknown): number {
  return isBuiltInTypedArray(value) ? value.length : NaN;
}

export function numeric(value: unknown): unknown {
  return isPrimitive(value) && typeof value !== "bigint" && typeof value !== "symbol" ? value : NaN;
}

export function primitive<T>(value: T, origins?: readonly number[]): T {
  if (isPrimitive(value)) return value;
  if (origins) touchOrigins("write", origins);
  else suspendHold();
  return value;
}

export function plain<T>(value: T, origins?: readonly number[]): T {
  return isBuiltInTypedArray(value) ? value : primitive(value, origins);
}

export function first<T>(value: T): T {
  return value;
}

/** Whether the constructor that is being called was given something to copy, or a length. */
let makesBuffer = false;

export function source<T>(value: T): T {
  makesBuffer = typeof value === "number" || ArrayBuffer.isView(value) || Array.isArray(value);
  return value;
}

export function freshUnlessView<T>(value: T, origin: number): T {
  if (makesBuffer) fresh(value, origin);
  makesBuffer = false;
  return value;
}

export function offer(readers: Readers, key: string, read: (object: unknown) => unknown): void {
  // A barrier could no longer tell whose array a helper reads.
  if (readers.has(key)) stopKeepingArrays("a module was loaded twice, so arrays are copied at every call");
  readers.set(key, read);
}

export function offered(readers: Readers, key: string, object?: unknown): unknown {
  try {
    return readers.get(key)?.(object);
  } catch {
    return undefined;
  }
}
