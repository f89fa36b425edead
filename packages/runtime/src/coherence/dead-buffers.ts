/** Before results are written back to make room, looks for those that the program can no longer reach. */
import { now } from "../platform/process.ts";
import { replayLog } from "../recovery/replay-log.ts";
import { sizeOf } from "./ranges.ts";
import { forgetRecentViews } from "./registry.ts";
import { residents, TrackedBuffer } from "./tracked-buffer.ts";

/** A write-back waits for the device, and touches its pages for the first time. */
const WRITE_BACK_MS = 0.05;
const WRITE_BACK_BYTES_PER_MS = 1e6;
/** A search may take this many times as long as the write-backs that it could spare, since those also stall the device. */
const MOST_COST_IN_WRITE_BACKS = 4;
/** After a search that spares less than this share, the next waits twice as long as the last did. */
const FRUITFUL_SHARE = 1 / 4;
const FIRST_COST_MS = 5;

let costMs = FIRST_COST_MS;
let patience = 1;
let writeBacksToWait = 0;

/** Nothing but the runtime holds a call's temporaries, and the log needs the host's bytes of what it borrows. */
function mayDie(tracked: TrackedBuffer): boolean {
  return tracked.origins !== undefined && !replayLog.borrowsFrom(tracked);
}

function writeBackMs(buffers: readonly TrackedBuffer[]): number {
  return buffers.reduce((sum, { stale }) => sum + WRITE_BACK_MS + sizeOf(stale) / WRITE_BACK_BYTES_PER_MS, 0);
}

/** Call before each write-back. It searches only where that is likely to pay. */
export function findDeadBuffers(isInUse: (tracked: TrackedBuffer) => boolean): TrackedBuffer[] {
  if (writeBacksToWait-- > 0) return [];
  const unsaved = [...residents.all].filter(
    (tracked) => tracked.stale.length > 0 && mayDie(tracked) && !isInUse(tracked),
  );
  const atStakeMs = writeBackMs(unsaved);
  writeBacksToWait = unsaved.length;
  if (MOST_COST_IN_WRITE_BACKS * atStakeMs < costMs) return [];

  const startMs = now();
  forgetRecentViews();
  TrackedBuffer.dropUnreachable(unsaved);
  const dead = unsaved.filter(({ isGone }) => isGone);
  costMs = now() - startMs;
  patience = writeBackMs(dead) < FRUITFUL_SHARE * atStakeMs ? 2 * patience : 1;
  writeBacksToWait = (patience - 1) * unsaved.length;
  return dead;
}
