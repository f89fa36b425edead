/** Finds the state of the buffer behind a value, and knows which buffers are private. */

import { TrackedBuffer } from "./tracked-buffer.ts";
import { bufferOf, type Extent, extentOf } from "./views.ts";

const tracking = new WeakMap<object, TrackedBuffer>();
/** By origin. Exposing one reaches the buffers made so far, with no list of them. */
const exposedAt = new Map<number, number>();
let clock = 0;

export interface TrackedView extends Extent {
  readonly tracked: TrackedBuffer;
}

/** Barriers in a loop see the same few values again and again. */
const RECENT_VIEWS = 4;
const recentValues: unknown[] = new Array(RECENT_VIEWS).fill(undefined);
const recentViews: (TrackedView | undefined)[] = new Array(RECENT_VIEWS).fill(undefined);
let nextRecent = 0;

/** Gives nothing unless the value is a buffer that we know, or a view of one. */
export function trackedView(value: unknown): TrackedView | undefined {
  for (let at = 0; at < RECENT_VIEWS; at++) if (recentValues[at] === value) return recentViews[at];
  const buffer = bufferOf(value);
  if (!buffer) return undefined;
  const tracked = tracking.get(buffer);
  const view = tracked && { tracked, ...extentOf(value as object) };
  recentValues[nextRecent] = value;
  recentViews[nextRecent] = view;
  nextRecent = (nextRecent + 1) % RECENT_VIEWS;
  return view;
}

export function forgetRecentViews(): void {
  recentValues.fill(undefined);
  recentViews.fill(undefined);
}

/** A buffer first seen here is exposed. */
export function track(buffer: ArrayBuffer): TrackedBuffer {
  return tracking.get(buffer) ?? register(new TrackedBuffer(buffer.byteLength, buffer));
}

export function register(tracked: TrackedBuffer): TrackedBuffer {
  tracking.set(tracked.buffer, tracked);
  for (let at = 0; at < RECENT_VIEWS; at++) if (!recentViews[at]) recentValues[at] = undefined;
  return tracked;
}

export function isTracked(buffer: object): boolean {
  return tracking.has(buffer);
}

export function makePrivate(tracked: TrackedBuffer, origins: readonly number[]): void {
  tracked.origins = origins;
  tracked.madeAt = clock;
}

export function exposeOrigins(origins: readonly number[]): void {
  clock++;
  for (const origin of origins) if (!isExposedForGood(origin)) exposedAt.set(origin, clock);
}

/** Reaches the buffers still to be made too. */
export function exposeForGood(origins: readonly number[]): void {
  for (const origin of origins) exposedAt.set(origin, Infinity);
}

export function isExposedForGood(origin: number): boolean {
  return exposedAt.get(origin) === Infinity;
}

export function isPrivate({ origins, madeAt, loans }: TrackedBuffer): boolean {
  if (!origins || loans > 0) return false;
  for (const origin of origins) if ((exposedAt.get(origin) ?? 0) > madeAt) return false;
  return true;
}
