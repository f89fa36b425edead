/** Turns the indices that loops walk over into runs of elements, for the barriers. */
import type { AccessMode, Axis } from "../abi/footprints.ts";
import { isPending, overwrite, read, touchRuns, write } from "../coherence/barriers.ts";
import { residents } from "../coherence/tracked-buffer.ts";
import { extentOf } from "../coherence/views.ts";
import { outOfLine } from "../platform/out-of-line.ts";

const BARRIERS = { read, write, overwrite } as const;
/** A smaller gap between runs moves with them, since a transfer of its own costs more. */
const MIN_GAP_BYTES = 256;
const MAX_RUNS = 65536;

export function actionOf(mode: AccessMode): "read" | "write" {
  return mode === "read" ? "read" : "write";
}

/** Runs of `length` elements, the first at `from`, repeated along axes whose strides are positive and ascend. */
export interface Runs {
  readonly from: number;
  readonly length: number;
  readonly axes: readonly Axis[];
}

const NO_RUNS: Runs = { from: 0, length: 0, axes: [] };

/** Just the elements walked over, or nothing if the numbers don't say which they are. */
export function runsOf(base: number, walked: readonly Axis[]): Runs | undefined {
  if (walked.some(([count]) => typeof count === "number" && count <= 0)) return NO_RUNS;
  let from = base;
  const axes: Axis[] = [];
  for (const [trips, stride] of walked) {
    if (!Number.isFinite(trips) || !Number.isInteger(stride)) return undefined;
    const count = Math.ceil(trips);
    if (stride < 0) from += (count - 1) * stride;
    if (stride !== 0 && count > 1) axes.push([count, Math.abs(stride)]);
  }
  if (!Number.isInteger(base)) return undefined;
  axes.sort((a, b) => a[1] - b[1]);
  return bridge({ from, length: 1, axes }, 0);
}

/** Joins runs that are at most so many elements apart. */
export function bridge(runs: Runs, gap: number): Runs {
  let { length } = runs;
  let joined = 0;
  for (const [count, stride] of runs.axes) {
    if (stride > length + gap) break;
    length += (count - 1) * stride;
    joined++;
  }
  return joined === 0 ? runs : { from: runs.from, length, axes: runs.axes.slice(joined) };
}

export function countOf({ axes }: Runs): number {
  return axes.reduce((product, [count]) => product * count, 1);
}

/** A number that is stored among BigInts throws, and one in a DataView's `[0]` changes no byte. */
function takesNumbers(value: unknown): boolean {
  return ArrayBuffer.isView(value) && typeof (value as Uint8Array)[0] === "number";
}

function touchEach(mode: AccessMode, view: ArrayBufferView, { from, length, axes }: Runs): void {
  if (axes.length === 0) BARRIERS[mode](view, from, from + length);
  else if (axes.length === 1) touchRuns(mode, view, from, length, axes[0][1], axes[0][0]);
  else {
    const [count, stride] = axes[axes.length - 1];
    const inner = axes.slice(0, -1);
    for (let step = 0; step < count; step++) touchEach(mode, view, { from: from + step * stride, length, axes: inner });
  }
}

export function touch(mode: AccessMode, view: ArrayBufferView, runs: Runs | undefined): void {
  if (!runs) {
    BARRIERS[actionOf(mode)](view);
    return;
  }
  if (runs.length === 0) return;
  const gap = MIN_GAP_BYTES / extentOf(view).elementBytes;
  // Bridging the gaps of an overwrite would take a download.
  const bridged = mode === "overwrite" && runs.length >= gap ? runs : bridge(runs, gap);
  const coarse = countOf(bridged) > MAX_RUNS ? bridge(bridged, Infinity) : bridged;
  touchEach(coarse === runs && takesNumbers(view) ? mode : actionOf(mode), view, coarse);
}

/** The commonest walk, which is worth telling apart in code that the engine has not optimized yet. */
function isOneRun(base: number, axes: readonly Axis[]): boolean {
  return (
    axes.length === 1 && axes[0][1] === 1 && Number.isInteger(base) && Number.isInteger(axes[0][0]) && axes[0][0] > 0
  );
}

const walkIfPending = outOfLine((mode: AccessMode, value: unknown, base: number, axes: Axis[]): void => {
  if (!ArrayBuffer.isView(value)) return;
  if (isOneRun(base, axes) && takesNumbers(value)) BARRIERS[mode](value, base, base + axes[0][0]);
  else if (isPending(actionOf(mode), value)) touch(mode, value, runsOf(base, axes));
});

export function walk(mode: AccessMode, value: unknown, base: number, ...axes: Axis[]): void {
  if ((mode === "read" ? residents.staleCount : residents.count) > 0) walkIfPending(mode, value, base, axes);
}

export function at<T>(mode: AccessMode, value: unknown, index: T): T {
  if (typeof index !== "number") BARRIERS[actionOf(mode)](value);
  else if (!Number.isInteger(index)) return index;
  else if (mode === "read") read(value, index, index + 1);
  else if (mode === "write" || !takesNumbers(value)) write(value, index, index + 1);
  else overwrite(value, index, index + 1);
  return index;
}

/** A step that is not whole gathers rounding errors, so that the count may be off. */
function isSteady(limit: number, step: number): boolean {
  return typeof limit === "number" && Number.isInteger(step) && step > 0;
}

export function tripsBelow(limit: number, step: number): number {
  return isSteady(limit, step) ? Math.ceil(limit / step) : NaN;
}

export function tripsThrough(limit: number, step: number): number {
  return isSteady(limit, step) ? Math.floor(limit / step) + 1 : NaN;
}
