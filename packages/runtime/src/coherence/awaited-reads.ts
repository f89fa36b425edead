/**
 * In a browser only an awaited read of the GPU is quick. So `synchronize, await` starts to fetch whatever the host has
 * lately had to fetch.
 */
import { NO_RANGES, type Ranges, union } from "./ranges.ts";
import { residents, type TrackedBuffer } from "./tracked-buffer.ts";

/** Two arrays that swap are each read at every other wait. */
const MAX_IDLE_WAITS = 2;

const habits = new WeakMap<TrackedBuffer, { readonly ranges: Ranges; idleWaits: number }>();

export function noteFetch(tracked: TrackedBuffer, ranges: Ranges): void {
  habits.set(tracked, { ranges: union(habits.get(tracked)?.ranges ?? NO_RANGES, ranges), idleWaits: 0 });
}

export function forEachLikelyRead(action: (tracked: TrackedBuffer, ranges: Ranges) => void): void {
  for (const tracked of residents.all) {
    const habit = tracked.stale.length > 0 && !tracked.isGone && habits.get(tracked);
    if (!habit) continue;
    if (habit.idleWaits++ < MAX_IDLE_WAITS) action(tracked, habit.ranges);
    else habits.delete(tracked);
  }
}
