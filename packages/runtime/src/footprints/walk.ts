/** Turns the indices that loops walk over into runs of elements, for the barriers. */
import type { AccessMode, Axis } from "../abi/footprints.ts";
import { expose, isPending, overwrite, read, touchRuns, write } from "../coherence/barriers.ts";
import { suspendHold } from "../coherence/residence.ts";
import { residents, staleCount } from "../coherence/tracked-buffer.ts";
import { extentOf } from "../coherence/views.ts";
import { outOfLine } from "../platform/out-of-line.ts";
import { isPrimitive } from "./values.ts";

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

/**
 * Just the elements walked over, or nothing if the numbers don't say which they are. A barrier before a long loop runs
 * too seldom for V8 to optimize it, so these do without iterators and callbacks, which are slow until then.
 */
export function runsOf(base: number, walked: readonly Axis[]): Runs | undefined {
  let from = base;
  let isKnown = Number.isInteger(base);
  const axes: Axis[] = [];
  for (let at = 0; at < walked.length; at++) {
    const trips = walked[at][0];
    const stride = walked[at][1];
    if (typeof trips === "number" && trips <= 0) return NO_RUNS;
    isKnown &&= Number.isFinite(trips) && Number.isInteger(stride);
    if (!isKnown || stride === 0 || trips <= 1) continue;
    const axis: Axis = [Math.ceil(trips), Math.abs(stride)];
    if (stride < 0) from += (axis[0] - 1) * stride;
    let place = axes.length;
    for (; place > 0 && axes[place - 1][1] > axis[1]; place--) axes[place] = axes[place - 1];
    axes[place] = axis;
  }
  return isKnown ? bridge({ from, length: 1, axes }, 0) : undefined;
}

/** Joins runs that are at most so many elements apart. */
export function bridge(runs: Runs, gap: number): Runs {
  const { axes } = runs;
  let { length } = runs;
  let joined = 0;
  for (; joined < axes.length && axes[joined][1] <= length + gap; joined++)
    length += (axes[joined][0] - 1) * axes[joined][1];
  return joined === 0 ? runs : { from: runs.from, length, axes: axes.slice(joined) };
}

export function countOf({ axes }: Runs): number {
  let count = 1;
  for (let at = 0; at < axes.length; at++) count *= axes[at][0];
  return count;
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
  const gap = runs.axes.length === 0 ? 0 : MIN_GAP_BYTES / extentOf(view).elementBytes;
  // Bridging the gaps of an overwrite would take a download, unless the host has them.
  const keepsGaps = mode === "overwrite" && runs.length >= gap && isPending("read", view);
  const bridged = keepsGaps ? runs : bridge(runs, gap);
  const coarse = countOf(bridged) > MAX_RUNS ? bridge(bridged, Infinity) : bridged;
  touchEach(coarse === runs && takesNumbers(view) ? mode : actionOf(mode), view, coarse);
}

/** The commonest walk, which is worth telling apart in code that the engine has not optimized yet. */
export function isOneRun(base: number, axes: readonly Axis[]): boolean {
  return (
    axes.length === 1 && axes[0][1] === 1 && Number.isInteger(base) && Number.isInteger(axes[0][0]) && axes[0][0] > 0
  );
}

const walkIfPending = outOfLine((mode: AccessMode, value: unknown, base: number, axes: Axis[]): void => {
  if (!ArrayBuffer.isView(value)) return;
  if (isOneRun(base, axes) && takesNumbers(value)) BARRIERS[mode](value, base, base + axes[0][0]);
  else if (isPending(actionOf(mode), value)) touch(mode, value, runsOf(base, axes));
});

export function anyStale(): boolean {
  return staleCount > 0;
}

// V8 learns a function's types only after several calls. A program's function with long loops may be optimized just then,
// inline this one knowing nothing, and lose its new code at once.
for (let call = 0; call < 32; call++) anyStale();

function mayBePending(mode: AccessMode): boolean {
  return mode === "read" ? anyStale() : residents.count > 0;
}

export function walk(mode: AccessMode, value: unknown, base: number, ...axes: Axis[]): void {
  if (mayBePending(mode)) walkIfPending(mode, value, base, axes);
}

export function walkRows(
  mode: AccessMode,
  value: unknown,
  rows: number,
  pitch: number,
  columns: number,
  step: number,
  ...bases: number[]
): void {
  if (!mayBePending(mode)) return;
  const axes: Axis[] = [
    [rows, pitch],
    [columns, step],
  ];
  for (let at = 0; at < bases.length; at++) walkIfPending(mode, value, bases[at], axes);
}

/** For an element's key, or what is stored in it, whose `valueOf` could launch between the barrier and the access. */
export function exposeIfConverted(view: unknown, operand: unknown): void {
  if (!ArrayBuffer.isView(view) || isPrimitive(operand)) return;
  suspendHold();
  expose(view);
}

function atKey(mode: AccessMode, value: unknown, key: unknown): void {
  exposeIfConverted(value, key);
  BARRIERS[actionOf(mode)](value);
}

export function at<T>(mode: AccessMode, value: unknown, index: T): T {
  if (typeof index !== "number") atKey(mode, value, index);
  else if (!Number.isInteger(index)) return index;
  else if (mode === "read") read(value, index, index + 1);
  else if (mode === "write" || !takesNumbers(value)) write(value, index, index + 1);
  else overwrite(value, index, index + 1);
  return index;
}

export function bytesAt<T>(mode: AccessMode, value: unknown, offset: T, width: number): T {
  const barrier = BARRIERS[actionOf(mode)];
  if (typeof offset === "number" && Number.isInteger(offset)) barrier(value, offset, offset + width);
  else barrier(value);
  return offset;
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
