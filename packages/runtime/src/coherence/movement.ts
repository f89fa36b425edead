/**
 * Moves bytes between a buffer's holders and keeps its ranges true. Ranges change only after a device has taken a
 * command, so any of these may be tried again after a `DeviceFault`.
 */
import { alignDown, alignUp, clamp } from "../arithmetic.ts";
import { settings } from "../current-settings.ts";
import type { PendingDownload, Piece } from "../device.ts";
import { PAGE_BYTES } from "../pages.ts";
import { IN_BROWSER } from "../platform/process.ts";
import { replayLog } from "../recovery/replay-log.ts";
import { observer } from "../report/observer.ts";
import { type Account, countTransfer, transferStartMs } from "../report/stats.ts";
import { noteFetch } from "./awaited-reads.ts";
import { findZeros } from "./find-zeros.ts";
import {
  bridge,
  covers,
  forEachRange,
  intersect,
  NO_RANGES,
  overlaps,
  type Ranges,
  range,
  sizeOf,
  subtract,
  union,
} from "./ranges.ts";
import { type Prefetch, type Replica, setStale, staleCount, type TrackedBuffer } from "./tracked-buffer.ts";

/** One transfer across a gap this small is quicker than two. */
const BRIDGED_GAP_BYTES = 256;
/** A few probes or changes move only themselves. From here on the host seems to be going through the array. */
const EXACT_MISSES = 4;
const EXACT_MARKS = 64;
/** A miss far from all that the host has is likelier a probe than part of a scan, and counts for this much. */
const LONE_MISS = 1 / 8;
/** Marks grow twice as coarse for every so many boundaries, which bounds the cost of keeping them. */
const BOUNDARIES_PER_DOUBLING = 512;
/** Past one for each page, within these limits, scattered stores fetch what lies around them, so that their marks can merge. */
const LEAST_SCATTERED_STORES = 512;
const MOST_SCATTERED_STORES = 4096;
/** An early download was needed if the first access that waits for it is this share of its size. */
const NEEDED_SHARE = 1 / 4;
const MAX_PREFETCH_CREDIT = 3;

/** Brings the ranges home, as far as they aren't lost. */
export function bringHome(tracked: TrackedBuffer, wanted: Ranges, account = tracked.account): void {
  finishPrefetchWithin(tracked, wanted);
  for (const replica of tracked.replicas) {
    const ranges = fetchable(replica, wanted);
    if (ranges.length > 0) finishDownload(startDownload(replica, ranges), account);
  }
}

/** Like `bringHome`, but throws if any of the bytes are lost. */
export function requireHome(tracked: TrackedBuffer, wanted: Ranges): void {
  bringHome(tracked, wanted);
  if (intersect(tracked.stale, wanted).length === 0) return;
  throw new Error(
    `homp: the array ${tracked.account?.name ?? "of a call"} was lost with the GPU, and could not be recomputed`,
  );
}

/** For a host access, which may be one of many: fetches more around it the more there have been. */
export function fetchAround(tracked: TrackedBuffer, from: number, to: number): void {
  const reach = pageAfter(tracked.misses);
  const isLone = covers(tracked.stale, Math.max(0, from - reach), Math.min(to + reach, tracked.byteLength));
  tracked.misses += isLone ? LONE_MISS : 1;
  const page = pageAfter(tracked.misses);
  if (to - from < page) bringHome(tracked, range(alignDown(from, page), alignUp(to, page)));
  requireHome(tracked, range(from, to));
}

function pageAfter(misses: number): number {
  return PAGE_BYTES * 2 ** Math.max(0, Math.floor(misses) - EXACT_MISSES);
}

export function startPrefetch(tracked: TrackedBuffer, wanted: Ranges): void {
  if (tracked.prefetch) return;
  for (const replica of tracked.replicas) {
    const ranges = replica.memory.device.startDownload ? fetchable(replica, wanted) : NO_RANGES;
    if (ranges.length === 0) continue;
    tracked.prefetch = startDownload(replica, ranges, true);
    return;
  }
}

export function cancelPrefetch(tracked: TrackedBuffer): void {
  const { prefetch } = tracked;
  if (!prefetch) return;
  tracked.prefetch = undefined;
  tracked.prefetchCredit--;
  countTransfer("download", prefetch.replica.memory.device, tracked.account, prefetch.download.startedBytes, undefined);
  observer?.abandonedDownload(prefetch.download.startedBytes);
  prefetch.download.cancel();
}

/** The host is about to change these bytes, so only it will have them. */
export function claimForHost(tracked: TrackedBuffer, ranges: Ranges): void {
  finishPrefetchWithin(tracked, ranges);
  observer?.claimed(tracked, ranges);
  replayLog.preserve(tracked, ranges);
  for (const replica of tracked.replicas) replica.valid = subtract(replica.valid, ranges);
  setStale(tracked, subtract(tracked.stale, ranges));
  if (staleCount === 0) replayLog.restart();
}

/** For a host write, which may be one of many: claims more around it the more there have been. */
export function claimAround(tracked: TrackedBuffer, from: number, to: number): void {
  let ranges = range(from, to);
  const manyStores = clamp(tracked.byteLength / PAGE_BYTES, LEAST_SCATTERED_STORES, MOST_SCATTERED_STORES);
  if (Math.min(tracked.marks, tracked.stale.length) > manyStores) {
    const page = PAGE_BYTES * 2 ** Math.floor(tracked.stale.length / LEAST_SCATTERED_STORES - 1);
    if (to - from < page) bringHome(tracked, range(alignDown(from, page), alignUp(to, page)));
  }
  if (++tracked.marks > EXACT_MARKS) {
    const boundaries = Math.max(0, ...tracked.replicas.map(({ valid }) => valid.length));
    const page = PAGE_BYTES * 2 ** Math.floor(boundaries / BOUNDARIES_PER_DOUBLING);
    const around = range(alignDown(from, page), Math.min(alignUp(to, page), tracked.byteLength));
    ranges = union(ranges, subtract(around, tracked.stale));
  }
  claimForHost(tracked, ranges);
}

/** A device has changed these bytes of the replica, so only it has them. */
export function claimForReplica(replica: Replica, ranges: Ranges): void {
  const tracked = replica.owner;
  for (const other of tracked.replicas) {
    other.valid = other === replica ? union(other.valid, ranges) : subtract(other.valid, ranges);
  }
  setStale(tracked, union(tracked.stale, ranges));
}

/** Makes the ranges valid on the replica. */
export function fill(replica: Replica, wanted: Ranges): void {
  const tracked = replica.owner;
  let missing = subtract(wanted, replica.valid);
  for (const other of tracked.replicas) {
    if (missing.length === 0) return;
    if (other === replica || other.memory !== replica.memory) continue;
    const ranges = intersect(missing, other.valid);
    copyOnDevice(other, replica, ranges, 0);
    replica.valid = union(replica.valid, ranges);
    missing = subtract(missing, ranges);
  }
  if (missing.length === 0) return;
  if (tracked.stale.length > 0) requireHome(tracked, missing);
  upload(replica, subtract(bridge(missing, BRIDGED_GAP_BYTES), tracked.stale));
}

/** Copies ranges of one replica to the same ranges of another, less `shift`. */
export function copyOnDevice(source: Replica, target: Replica, ranges: Ranges, shift: number): void {
  forEachRange(ranges, (from, to) => {
    const [sourceOffset, targetOffset] = [from - source.from, from - shift - target.from];
    source.memory.device.copy(source.allocation, sourceOffset, target.allocation, targetOffset, to - from);
    replayLog.copied(source, sourceOffset, target, targetOffset, to - from);
  });
}

function upload(replica: Replica, ranges: Ranges): void {
  const { owner: tracked, allocation } = replica;
  const { device } = replica.memory;
  const startMs = transferStartMs();
  let zeros = ranges;
  if (tracked.hasBuffer) zeros = settings.transfers === "naive" ? NO_RANGES : findZeros(tracked.buffer, ranges);
  const data = subtract(ranges, zeros);
  forEachRange(zeros, (from, to) => device.clear(allocation, from - replica.from, to - from));
  forEachRange(data, (from, to) => device.upload(allocation, from - replica.from, tracked.hostBytes(from, to)));
  replayLog.loaded(replica, data, zeros);
  replica.valid = union(replica.valid, ranges);
  if (data.length > 0) countTransfer("upload", device, tracked.account, sizeOf(data), startMs);
  observer?.uploaded(tracked, device, data);
}

function fetchable(replica: Replica, wanted: Ranges): Ranges {
  const ranges = intersect(intersect(replica.owner.stale, wanted), replica.valid);
  return intersect(bridge(ranges, BRIDGED_GAP_BYTES), replica.valid);
}

function startDownload(replica: Replica, ranges: Ranges, isPlaced = false): Prefetch {
  const { device } = replica.memory;
  const pieces: Piece[] = [];
  forEachRange(ranges, (from, to) =>
    pieces.push({ offset: from - replica.from, bytes: replica.owner.hostBytes(from, to) }),
  );
  const download: PendingDownload = device.startDownload?.(replica.allocation, pieces, isPlaced) ?? {
    startedBytes: 0,
    delivering: false,
    cancel: () => {},
    finish: () => {
      for (const { offset, bytes } of pieces) device.download(replica.allocation, offset, bytes);
    },
  };
  return { replica, ranges, download };
}

function finishPrefetchWithin(tracked: TrackedBuffer, ranges: Ranges): void {
  const { prefetch } = tracked;
  if (!prefetch || !overlaps(prefetch.ranges, ranges[0] ?? 0, ranges.at(-1) ?? 0)) return;
  tracked.prefetch = undefined;
  const wasNeeded = sizeOf(ranges) >= NEEDED_SHARE * sizeOf(prefetch.ranges);
  tracked.prefetchCredit = Math.min(MAX_PREFETCH_CREDIT, tracked.prefetchCredit + (wasNeeded ? 1 : -1));
  finishDownload(prefetch, tracked.account);
}

function finishDownload({ replica, ranges, download }: Prefetch, account: Account | undefined): void {
  const tracked = replica.owner;
  const startMs = transferStartMs();
  const stale = subtract(tracked.stale, ranges);
  // Once the host has everything, the log is of no more use, and need not save what this overwrites.
  const isLast = stale.length === 0 && staleCount === 1;
  if (!isLast) replayLog.preserve(tracked, ranges);
  try {
    download.finish();
  } catch (error) {
    if (isLast && download.delivering) replayLog.damaged(tracked, ranges);
    throw error;
  }
  setStale(tracked, stale);
  if (isLast) replayLog.restart();
  if (IN_BROWSER && replica.memory.device.startDownload && account === tracked.account) noteFetch(tracked, ranges);
  countTransfer("download", replica.memory.device, account, sizeOf(ranges), startMs);
  observer?.downloaded(tracked, replica.memory.device, ranges);
}
