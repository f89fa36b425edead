/**
 * Tracking an array takes many times as long as making a small one. So an origin that makes thousands which no call takes,
 * as a vector class does that also holds a large array, stops tracking them. They count as exposed, which is safe.
 */
import type { TrackedBuffer } from "./tracked-buffer.ts";
import { typedBytesOf } from "./views.ts";

const SMALL_BYTES = 1024;
const MOST_UNUSED = 4096;

/** By origin: how many it has made since a call took a new one. */
const unused: number[] = [];

export function isNotWorthTracking(value: unknown, origin: number): boolean {
  if (typedBytesOf(value) > SMALL_BYTES) return false;
  const count = unused[origin] ?? 0;
  if (count === MOST_UNUSED) return true;
  unused[origin] = count + 1;
  return false;
}

/** One that wasn't tracked may be of any origin. */
export function noteFirstCall({ byteLength, origins }: TrackedBuffer): void {
  if (byteLength > SMALL_BYTES) return;
  if (!origins) unused.length = 0;
  for (const origin of origins ?? []) unused[origin] = 0;
}
