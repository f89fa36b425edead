/** Looks at any value without running the program's code: no getter of a subclass, and no trap of a Proxy. */
import { isArrayBuffer } from "../platform/values.ts";
import { type Ranges, range } from "./ranges.ts";

/** Where an array lies in its buffer. */
export interface Extent {
  readonly byteOffset: number;
  readonly elements: number;
  readonly elementBytes: number;
}

function getter<T>(prototype: object, key: string): (this: unknown) => T {
  return Object.getOwnPropertyDescriptor(prototype, key)?.get as () => T;
}

const typedPrototype: object = Object.getPrototypeOf(Uint8Array.prototype);
const typedBuffer = getter<ArrayBufferLike>(typedPrototype, "buffer");
const typedOffset = getter<number>(typedPrototype, "byteOffset");
const typedBytes = getter<number>(typedPrototype, "byteLength");
const typedLength = getter<number>(typedPrototype, "length");
const typedName = Object.getOwnPropertyDescriptor(typedPrototype, Symbol.toStringTag)?.get as () => string | undefined;
const dataBuffer = getter<ArrayBufferLike>(DataView.prototype, "buffer");
const dataOffset = getter<number>(DataView.prototype, "byteOffset");
const dataBytes = getter<number>(DataView.prototype, "byteLength");
const bufferBytes = getter<number>(ArrayBuffer.prototype, "byteLength");

const NOTHING: Extent = { byteOffset: 0, elements: 0, elementBytes: 1 };

/** The buffer that the value is, or is a view of. */
export function bufferOf(value: unknown): ArrayBufferLike | undefined {
  if (ArrayBuffer.isView(value)) return typedName.call(value) ? typedBuffer.call(value) : dataBuffer.call(value);
  return typeof value === "object" && isArrayBuffer(value) ? value : undefined;
}

/** Infinity for anything but a typed array. Unlike asking for its buffer, this doesn't make V8 allocate one. */
export function typedBytesOf(value: unknown): number {
  return typedName.call(value) ? typedBytes.call(value) : Infinity;
}

/** For a value that has a buffer. */
export function extentOf(value: object): Extent {
  if (!ArrayBuffer.isView(value)) return { byteOffset: 0, elements: bufferBytes.call(value), elementBytes: 1 };
  if (typedName.call(value)) {
    const elements = typedLength.call(value);
    return elements === 0
      ? NOTHING
      : { byteOffset: typedOffset.call(value), elements, elementBytes: typedBytes.call(value) / elements };
  }
  try {
    return { byteOffset: dataOffset.call(value), elements: dataBytes.call(value), elementBytes: 1 };
  } catch {
    // A DataView throws once its buffer is detached.
    return NOTHING;
  }
}

export function bytesOf({ byteOffset, elements, elementBytes }: Extent): Ranges {
  return range(byteOffset, byteOffset + elements * elementBytes);
}

/** Whether other threads can change the buffer, or its size can change. Neither kind ever stays on a device. */
export function isVolatile(buffer: ArrayBufferLike): boolean {
  return !(buffer instanceof ArrayBuffer) || buffer.resizable;
}
