/**
 * A `valueOf` or a getter may launch between a barrier and the accesses that it covers. Meanwhile their buffers are
 * sheltered: like exposed ones, they come home after any launch. That costs nothing unless there is one.
 */
import { isPrivate } from "./registry.ts";
import type { TrackedBuffer } from "./tracked-buffer.ts";

/** Stands for the buffers that only a hold keeps on a device. */
const EXPOSED = -1;

/** Origins, each at most once, in the order in which they were sheltered. */
const sheltered: number[] = [];
let clearingIsDue = false;

export function shelterMark(): number {
  return sheltered.length;
}

export function shelter(origins: readonly number[]): number {
  const mark = sheltered.length;
  if (mark === 0) sheltered.push(EXPOSED);
  for (let at = 0; at < origins.length; at++) if (!sheltered.includes(origins[at])) sheltered.push(origins[at]);
  if (!clearingIsDue) queueMicrotask(clear);
  clearingIsDue = true;
  return mark;
}

export function unshelter<T>(mark: number, value?: T): T | undefined {
  while (sheltered.length > mark) sheltered.pop();
  return value;
}

/** An exception in an expression leaves its shelter standing. */
function clear(): void {
  clearingIsDue = false;
  unshelter(0);
}

export function hasShelter(tracked: TrackedBuffer): boolean {
  if (sheltered.length === 0) return false;
  return !isPrivate(tracked) || sheltered.some((origin) => tracked.origins?.includes(origin));
}
