/** Copies between views of equal length. */
export function copyBytes(to: Uint8Array, from: Uint8Array): void {
  to.set(from);
}

export function copierInto(to: Uint8Array): (offset: number, from: Uint8Array) => void {
  return (offset, from) => to.set(from, offset);
}

/** Repeats `pattern` across `to`. */
export function fillBytes(to: Uint8Array, pattern: Uint8Array): void {
  to.set(pattern.subarray(0, to.length));
  for (let filled = pattern.length; filled < to.length; filled *= 2) to.copyWithin(filled, 0, filled);
}

export function sameBytes(left: Uint8Array, right: Uint8Array): boolean {
  if (left.length !== right.length) return false;
  for (let at = 0; at < left.length; at++) if (left[at] !== right[at]) return false;
  return true;
}
