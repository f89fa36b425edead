/** Small services to rewritten host code. None runs any code of the program's. */
import { fresh } from "../coherence/barriers.ts";
import { suspendHold } from "../coherence/residence.ts";

const typedArrayPrototype: object = Object.getPrototypeOf(Uint8Array.prototype);

function isBuiltInTypedArray(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && Object.getPrototypeOf(Object.getPrototypeOf(value)) === typedArrayPrototype;
}

function isPrimitive(value: unknown): boolean {
  return value === null || (typeof value !== "object" && typeof value !== "function");
}

export function lengthOf(value: unknown): number {
  return isBuiltInTypedArray(value) ? value.length : NaN;
}

export function numeric(value: unknown): unknown {
  return isPrimitive(value) && typeof value !== "bigint" && typeof value !== "symbol" ? value : NaN;
}

export function primitive<T>(value: T): T {
  if (!isPrimitive(value)) suspendHold();
  return value;
}

export function plain<T>(value: T): T {
  return isBuiltInTypedArray(value) ? value : primitive(value);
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

const offers = new Map<string, (object: unknown) => unknown>();

export function offer(key: string, read: (object: unknown) => unknown): void {
  offers.set(key, read);
}

export function offered(key: string, object?: unknown): unknown {
  try {
    return offers.get(key)?.(object);
  } catch {
    return undefined;
  }
}
