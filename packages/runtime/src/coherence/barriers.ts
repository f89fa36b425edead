/**
 * The barriers of `abi/host.ts`. They may sit in loops, so each first rules out that there is anything to do. The rest
 * is in a function of its own, which V8 then never has to compile.
 */
import { clamp } from "../arithmetic.ts";
import { settings } from "../current-settings.ts";
import { recovering } from "../recovery/recover.ts";
import { atLeast, atMost } from "./boxes.ts";
import { forgetDead } from "./device-memory.ts";
import { claimAround, claimForHost, fetchAround, fill, requireHome, startPrefetch } from "./movement.ts";
import { claimNotedWrites } from "./noted-writes.ts";
import { intersect, overlaps, type Ranges, range, sizeOf, subtract } from "./ranges.ts";
import { exposeOrigins, isPrivate, isTracked, makePrivate, type TrackedView, track, trackedView } from "./registry.ts";
import { sendHome } from "./residence.ts";
import { hasShelter } from "./shelters.ts";
import { isNotWorthTracking } from "./small-arrays.ts";
import { type Replica, residents, staleCount, type TrackedBuffer } from "./tracked-buffer.ts";
import { bufferOf, isVolatile } from "./views.ts";

/** If launches have stopped using a buffer, early uploads of it stop too. */
const MAX_EARLY_UPLOADS = 8;
/** Less than this takes no time to send with the launch, which may never come. */
const MIN_EARLY_UPLOAD_BYTES = 8 << 10;
/** Past so many separate columns and boundaries, keeping their ranges costs more than moving all that lies between. */
const MAX_EXACT_COLUMNS = 8;
const FEW_BOUNDARIES = 32768;

export function fresh<T>(value: T, origin: number): T {
  if (isNotWorthTracking(value, origin)) return value;
  const buffer = bufferOf(value);
  if (buffer && !isVolatile(buffer) && !isTracked(buffer)) makePrivate(track(buffer as ArrayBuffer), [origin]);
  return value;
}

export function read<T>(value: T, from?: number, to?: number): T {
  const view = staleCount > 0 && trackedView(value);
  if (view && view.tracked.stale.length > 0) readBytes(view.tracked, startOf(view, from), endOf(view, to));
  return value;
}

export function write<T>(value: T, from?: number, to?: number): T {
  const view = residents.count > 0 && trackedView(value);
  if (!view) return value;
  const start = startOf(view, from);
  const end = endOf(view, to);
  readBytes(view.tracked, start, end);
  if (isOnDevice(view.tracked, start, end)) claim(view.tracked, start, end);
  return value;
}

export function overwrite<T>(value: T, from?: number, to?: number): T {
  const view = residents.count > 0 && trackedView(value);
  if (!view) return value;
  // Bytes claimed here are never fetched, so a doubtful bound gets the careful treatment.
  if (!isExact(from) || !isExact(to)) return write(value, from, to);
  const start = startOf(view, from);
  const end = endOf(view, to);
  if (isShared(view.tracked, start, end)) claim(view.tracked, start, end);
  return value;
}

/** A barrier for `count` runs of `length` elements, `stride` apart, which are fetched in one round trip. */
export function touchRuns(
  mode: "read" | "write" | "overwrite",
  value: unknown,
  from: number,
  length: number,
  stride: number,
  count: number,
): void {
  const view = residents.count > 0 && trackedView(value);
  if (!view || !isPending(mode === "read" ? mode : "write", value)) return;
  const { tracked } = view;
  const boundaries = Math.max(tracked.stale.length, ...tracked.replicas.map(({ valid }) => valid.length));
  if (boundaries > Math.max(FEW_BOUNDARIES, 2 * MAX_EXACT_COLUMNS * count)) {
    (mode === "read" ? read : write)(value, from, from + (count - 1) * stride + length);
    return;
  }
  const boxes = [[from, count, stride, length, 1]];
  const touched = atLeast(boxes, view);
  recovering(() => {
    if (tracked.isGone) return forgetDead(tracked);
    // Listing just what is overwritten takes a step for each run.
    if (intersect(tracked.stale, touched).length > 0)
      requireHome(tracked, mode === "overwrite" ? subtract(touched, atMost(boxes, view)) : touched);
    if (mode !== "read") claimForHost(tracked, touched);
  });
}

/** Whether that barrier would do anything. */
export function isPending(mode: "read" | "write", value: unknown, from?: number, to?: number): boolean {
  const view = residents.count > 0 && trackedView(value);
  return view ? wouldMove(mode, view.tracked, startOf(view, from), endOf(view, to)) : false;
}

export function isPendingOrigins(mode: "read" | "write", origins: readonly number[]): boolean {
  if (residents.count === 0) return false;
  return residentsOf(origins).some((tracked) => wouldMove(mode, tracked, 0, tracked.byteLength));
}

export function expose<T>(value: T): T {
  const tracked = trackedView(value)?.tracked;
  if (!tracked) return value;
  tracked.origins = undefined;
  if (residents.all.has(tracked)) sendHome([tracked]);
  return value;
}

export function touchOrigins(action: "read" | "write" | "expose", origins: readonly number[]): void {
  if (action === "expose") {
    if (residents.count > 0) sendHome(residentsOf(origins));
    exposeOrigins(origins);
  } else if ((action === "read" ? staleCount : residents.count) > 0) {
    for (const tracked of residentsOf(origins)) {
      readBytes(tracked, 0, tracked.byteLength);
      if (action === "write" && isOnDevice(tracked, 0, tracked.byteLength)) claim(tracked, 0, tracked.byteLength);
    }
  }
}

export function discard(value: unknown): void {
  const tracked = residents.count > 0 && trackedView(value)?.tracked;
  if (tracked && isPrivate(tracked)) recovering(() => forgetDead(tracked));
}

export function upload(value: unknown, policy: "ASAP" | "LATE"): void {
  const { transfers } = settings;
  const obeyed = transfers === "asap" || (transfers === "auto" && policy === "ASAP");
  const tracked = obeyed && residents.count > 0 && trackedView(value)?.tracked;
  if (tracked && !hasShelter(tracked)) uploadChanges(tracked);
}

function uploadChanges(tracked: TrackedBuffer): void {
  claimNotedWrites(tracked);
  // Only a GPU copies while the host goes on.
  const replica = tracked.replicas.findLast(({ memory }) => memory.device.kind === "webgpu");
  if (!replica || replica.valid === replica.validAtLaunch) return;
  const dirty = subtract(subtract(replica.validAtLaunch, replica.valid), tracked.stale);
  if (settings.transfers === "auto" && sizeOf(dirty) < MIN_EARLY_UPLOAD_BYTES) return;
  if (++tracked.earlyUploads <= MAX_EARLY_UPLOADS) uploadEarly(replica, dirty);
}

function uploadEarly(replica: Replica, ranges: Ranges): void {
  recovering(() => {
    if (!replica.owner.isGone && replica.owner.replicas.includes(replica)) fill(replica, ranges);
  });
}

export function prefetch(value: unknown, from?: number, to?: number): void {
  const view = staleCount > 0 && trackedView(value);
  if (view && view.tracked.prefetchCredit > 0 && !view.tracked.isGone)
    recovering(() => startPrefetch(view.tracked, range(startOf(view, from), endOf(view, to))));
}

function isExact(bound: unknown): boolean {
  return bound === undefined || Number.isInteger(bound);
}

function startOf(view: TrackedView, from: unknown): number {
  const index = typeof from === "number" && from > 0 ? Math.min(Math.floor(from), view.elements) : 0;
  return view.byteOffset + view.elementBytes * index;
}

function endOf(view: TrackedView, to: unknown): number {
  const index = typeof to === "number" && to < view.elements ? clamp(Math.ceil(to), 0, view.elements) : view.elements;
  return view.byteOffset + view.elementBytes * index;
}

function isOnDevice(tracked: TrackedBuffer, from: number, to: number): boolean {
  const { replicas } = tracked;
  for (let at = 0; at < replicas.length; at++) if (overlaps(replicas[at].valid, from, to)) return true;
  return false;
}

/** Whether the host isn't the only holder of the range. */
function isShared(tracked: TrackedBuffer, from: number, to: number): boolean {
  return isOnDevice(tracked, from, to) || overlaps(tracked.stale, from, to);
}

function wouldMove(mode: "read" | "write", tracked: TrackedBuffer, from: number, to: number): boolean {
  return mode === "read" ? overlaps(tracked.stale, from, to) : isShared(tracked, from, to);
}

function readBytes(tracked: TrackedBuffer, from: number, to: number): void {
  if (overlaps(tracked.stale, from, to)) fetch(tracked, from, to);
}

/** Kept apart from the barriers, which would otherwise allocate a closure's scope at every call. */
function fetch(tracked: TrackedBuffer, from: number, to: number): void {
  recovering(() => (tracked.isGone ? forgetDead(tracked) : fetchAround(tracked, from, to)));
}

function claim(tracked: TrackedBuffer, from: number, to: number): void {
  recovering(() => (tracked.isGone ? forgetDead(tracked) : claimAround(tracked, from, to)));
}

/** Includes the exposed buffers that a hold keeps on a device, since those may be anywhere. */
function residentsOf(origins: readonly number[]): TrackedBuffer[] {
  const found: TrackedBuffer[] = [];
  for (const tracked of residents.all) {
    if (!isPrivate(tracked) || tracked.origins?.some((origin) => origins.includes(origin))) found.push(tracked);
  }
  return found;
}
