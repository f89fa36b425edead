/** When a buffer may stay on a device, and how it leaves. */

import { settings } from "../current-settings.ts";
import { later } from "../platform/process.ts";
import { recovering } from "../recovery/recover.ts";
import { replayLog } from "../recovery/replay-log.ts";
import { warnOnce } from "../report/warnings.ts";
import { forget, forgetDead } from "./device-memory.ts";
import { requireHome, startPrefetch } from "./movement.ts";
import { forgetRecentViews, isPrivate } from "./registry.ts";
import { hasShelter } from "./shelters.ts";
import { residents, type TrackedBuffer } from "./tracked-buffer.ts";

const SWEEP_DELAY_MS = 1000;
const CHEAP_TO_SAVE_BYTES = 1 << 20;

/** Exposed buffers that are on a device only because of a `hold`. */
const held = new Set<TrackedBuffer>();
let holdDepth = 0;
let suspensions = 0;
let sweepIsDue = false;
let whyNotKept: string | undefined;
let keepsArrays = settings.transfers !== "naive";

export function hold(): void {
  holdDepth++;
}

export function isHolding(): boolean {
  return holdDepth > 0;
}

export function settle(): void {
  if (holdDepth === 0 || --holdDepth > 0) return;
  suspensions = 0;
  releaseHeld();
}

/** Outside code may be about to run within a hold. Lasts until `resumeHold`, or the hold's end. */
export function suspendHold(): void {
  if (holdDepth === 0) return;
  suspensions++;
  releaseHeld();
}

export function resumeHold(): void {
  if (suspensions > 0) suspensions--;
}

function releaseHeld(): void {
  if (held.size === 0) return;
  const buffers = [...held];
  held.clear();
  sendHome(buffers);
}

/** Code that the analysis did not foresee has joined the program: from now on every array comes home after each call. */
export function stopKeepingArrays(warning?: string): void {
  whyNotKept ??= warning;
  keepsArrays = false;
  sendHome([...residents.all]);
}

/** Says whether the buffer may be left on a device, and if so, sees to it that it leaves in time. */
export function mayStay(tracked: TrackedBuffer): boolean {
  if (!keepsArrays) {
    if (whyNotKept) warnOnce(whyNotKept, whyNotKept);
    return false;
  }
  if (hasShelter(tracked)) return false;
  if (!isPrivate(tracked)) {
    if (holdDepth === 0 || suspensions > 0) return false;
    if (held.size > 2 * residents.count) pruneHeld();
    held.add(tracked);
  }
  sweepLater();
  return true;
}

/** Brings the buffers' results home and frees their device memory. */
export function sendHome(buffers: readonly TrackedBuffer[]): void {
  const live = buffers.filter((tracked) => !tracked.isGone);
  recovering(() => {
    for (const tracked of live) startPrefetch(tracked, tracked.stale);
    for (const tracked of live) requireHome(tracked, tracked.stale);
    for (const tracked of buffers) {
      forget(tracked);
      replayLog.release(tracked);
    }
  });
}

/** So that a long hold doesn't keep evicted buffers alive. */
function pruneHeld(): void {
  for (const tracked of held) if (!residents.all.has(tracked)) held.delete(tracked);
}

function sweepLater(): void {
  if (!sweepIsDue) later(sweep, SWEEP_DELAY_MS);
  sweepIsDue = true;
}

/**
 * Now that the event loop has turned, weak references work: lets the collector find the arrays that are dead, and frees
 * those that it has found. A `FinalizationRegistry` won't do, since in Node 20 all of a process's may stop for good.
 */
function sweep(): void {
  sweepIsDue = false;
  forgetRecentViews();
  for (const tracked of [...residents.all]) {
    if (tracked.isGone) {
      recovering(() => forgetDead(tracked));
      continue;
    }
    // The log is spoilt if an array that it borrows from is collected.
    if (tracked.byteLength <= CHEAP_TO_SAVE_BYTES) replayLog.release(tracked);
    tracked.loosen();
  }
  if (residents.count > 0) sweepLater();
}
