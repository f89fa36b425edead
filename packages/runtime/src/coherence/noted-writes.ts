/**
 * Host writes that are noted in a table as they happen, and claimed only when a device next needs the buffer. Noting
 * takes no call, which in a loop would keep V8 from hoisting anything. It won't do while the write needs a fetch first.
 */

import { PAGE_BYTES } from "../pages.ts";
import { replayLog } from "../recovery/replay-log.ts";
import { claimForHost } from "./movement.ts";
import { append, intersect, NO_RANGES, type Ranges, sizeOf, union } from "./ranges.ts";
import type { TrackedBuffer } from "./tracked-buffer.ts";

export interface NotedWrites {
  /** Non-zero for each page of the buffer that has been written. */
  readonly pages: Uint8Array;
  /** No write lies outside these. */
  within: Ranges;
  onClaim(byteLength: number): void;
}

export function canNoteWrites(tracked: TrackedBuffer): boolean {
  return tracked.stale.length === 0 && !replayLog.borrowsFrom(tracked);
}

/** The table serves until the buffer's next launch. */
export function noteWrites(tracked: TrackedBuffer, within: Ranges, onClaim: NotedWrites["onClaim"]): Uint8Array {
  const { pages = new Uint8Array(Math.ceil(tracked.byteLength / PAGE_BYTES)), within: earlier = NO_RANGES } =
    tracked.noted ?? {};
  tracked.noted = { pages, within: union(earlier, within), onClaim };
  return pages;
}

export function claimNotedWrites(tracked: TrackedBuffer): void {
  if (!tracked.noted) return;
  const { pages, within, onClaim } = tracked.noted;
  const written: number[] = [];
  for (let page = pages.indexOf(1); page >= 0; page = pages.indexOf(1, page + 1))
    append(written, page * PAGE_BYTES, (page + 1) * PAGE_BYTES);
  const ranges = intersect(written, within);
  if (ranges.length === 0) return;
  claimForHost(tracked, ranges);
  pages.fill(0);
  onClaim(sizeOf(ranges));
}
