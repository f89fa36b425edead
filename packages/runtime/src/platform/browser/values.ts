const bufferBytes = Object.getOwnPropertyDescriptor(ArrayBuffer.prototype, "byteLength")?.get as () => number;
const realArrays = new WeakSet<object>();

/**
 * Tells only of arrays, which it finds out by cloning them once: a Proxy can't be cloned. Nor can an array of things
 * such as functions, but no device takes that either.
 */
export function isProxy(value: unknown): boolean {
  try {
    if (Array.isArray(value) && !realArrays.has(value)) {
      structuredClone(value);
      realArrays.add(value);
    }
    return false;
  } catch {
    return true;
  }
}

/** Another frame's buffer doesn't count, which is safe: it never stays on a device. */
export function isArrayBuffer(value: unknown): value is ArrayBuffer {
  try {
    return value instanceof ArrayBuffer && bufferBytes.call(value) >= 0;
  } catch {
    return false;
  }
}

export const PLATFORM_BYTES_PROTOTYPE: object | undefined = undefined;
