/** A pool thread never returns to its event loop, so it can't be sent messages. Modules reach it through shared memory. */

const MAX_BYTES = 256 << 20;
const LENGTH_BYTES = 4;

export function createShelf(): SharedArrayBuffer {
  return new SharedArrayBuffer(0, { maxByteLength: MAX_BYTES });
}

export function shelve(shelf: SharedArrayBuffer, code: Uint8Array): void {
  const at = shelf.byteLength;
  shelf.grow(at + LENGTH_BYTES + code.length);
  new DataView(shelf).setUint32(at, code.length);
  new Uint8Array(shelf).set(code, at + LENGTH_BYTES);
}

/** Modules are numbered in the order in which they were shelved. */
export function shelved(shelf: SharedArrayBuffer, module: number): Uint8Array {
  const lengths = new DataView(shelf, 0, shelf.byteLength);
  let at = 0;
  for (let skipped = 0; skipped < module; skipped++) at += LENGTH_BYTES + lengths.getUint32(at);
  return new Uint8Array(shelf, at + LENGTH_BYTES, lengths.getUint32(at)).slice();
}
