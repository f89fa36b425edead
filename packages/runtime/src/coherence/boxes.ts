/** Turns the strided boxes of a footprint into ranges of a buffer's bytes. */
import type { StridedBox } from "../abi/kernel.ts";
import { clamp } from "../arithmetic.ts";
import { append, bridge, NO_RANGES, type Ranges, range, union } from "./ranges.ts";
import type { Extent } from "./views.ts";

/** A box of more runs than this is rounded outwards if it may be touched, and dropped if it surely is. */
const MAX_RUNS = 4096;
/** Runs this long are worth listing in greater numbers, as a device's columns of a large matrix are. */
const LONG_RUN_BYTES = 4096;
const MAX_LONG_RUNS = 1 << 16;
/** Tracking a smaller gap would cost more than moving it. */
const NEGLIGIBLE_GAP_BYTES = 256;

/** One range around all of the boxes, found without listing their runs. */
export function hullOf(boxes: readonly StridedBox[], array: Extent): Ranges {
  let from = array.elements;
  let to = 0;
  for (let index = 0; index < boxes.length; index++) {
    const box = boxes[index];
    if (isEmpty(box)) continue;
    if (!isWhole(box)) return bytesOf(array, 0, array.elements);
    let first = box[0];
    let last = box[0];
    for (let at = 1; at < box.length; at += 2) {
      const reach = (box[at] - 1) * box[at + 1];
      if (reach < 0) first += reach;
      else last += reach;
    }
    if (last < 0 || first >= array.elements) continue;
    from = Math.min(from, first);
    to = Math.max(to, last + 1);
  }
  return bytesOf(array, from, to);
}

/** At least the bytes of the boxes. */
export function atLeast(boxes: readonly StridedBox[], array: Extent): Ranges {
  if (isOneRun(boxes)) return hullOf(boxes, array);
  let ranges = NO_RANGES;
  for (const box of boxes) ranges = union(ranges, runsOf(box, array, "outwards") ?? hullOf([box], array));
  return bridge(ranges, NEGLIGIBLE_GAP_BYTES);
}

/** At most the bytes of the boxes. */
export function atMost(boxes: readonly StridedBox[], array: Extent): Ranges {
  if (isOneRun(boxes)) return hullOf(boxes, array);
  let ranges = NO_RANGES;
  for (const box of boxes) ranges = union(ranges, runsOf(box, array, "never") ?? NO_RANGES);
  return ranges;
}

/** The commonest case, which is worth telling without allocating. */
function isOneRun(boxes: readonly StridedBox[]): boolean {
  return boxes.length === 0 || (boxes.length === 1 && boxes[0].length === 3 && boxes[0][2] === 1 && isWhole(boxes[0]));
}

function isEmpty(box: StridedBox): boolean {
  for (let at = 1; at < box.length; at += 2) if (box[at] <= 0) return true;
  return false;
}

function isWhole(box: StridedBox): boolean {
  return box.every(Number.isSafeInteger);
}

function bytesOf({ byteOffset, elements, elementBytes }: Extent, from: number, to: number): Ranges {
  return range(
    byteOffset + elementBytes * clamp(from, 0, elements),
    byteOffset + elementBytes * clamp(to, 0, elements),
  );
}

/** Gives nothing if the box isn't known, or has too many runs and may not be rounded. */
function runsOf(box: StridedBox, array: Extent, rounding: "outwards" | "never"): Ranges | undefined {
  if (isEmpty(box)) return NO_RANGES;
  if (!isWhole(box)) return undefined;
  let start = box[0];
  let runs = 1;
  const dimensions: { count: number; stride: number }[] = [];
  for (let at = 1; at < box.length; at += 2) {
    const [count, stride] = [box[at], box[at + 1]];
    if (count === 1 || stride === 0) continue;
    if (stride < 0) start += (count - 1) * stride;
    dimensions.push({ count, stride: Math.abs(stride) });
    runs *= count;
  }
  dimensions.sort((left, right) => right.stride - left.stride);

  // The innermost dimensions melt into one run.
  const gap = rounding === "outwards" ? NEGLIGIBLE_GAP_BYTES / array.elementBytes : 0;
  let runLength = 1;
  for (let inner = dimensions.at(-1); inner; inner = dimensions.at(-1)) {
    if (inner.stride > runLength + gap) {
      if (runs <= (runLength * array.elementBytes >= LONG_RUN_BYTES ? MAX_LONG_RUNS : MAX_RUNS)) break;
      if (rounding === "never") return undefined;
    }
    runLength += (inner.count - 1) * inner.stride;
    runs /= inner.count;
    dimensions.pop();
  }
  if (dimensions.length === 0) return bytesOf(array, start, start + runLength);

  const starts = new Float64Array(Math.round(runs));
  starts[0] = start;
  let listed = 1;
  for (const { count, stride } of dimensions.reverse()) {
    for (let at = listed; at < listed * count; at++) starts[at] = starts[at - listed] + stride;
    listed *= count;
  }
  if (dimensions.length > 1) starts.sort();
  const { byteOffset, elements, elementBytes } = array;
  const ranges: number[] = [];
  for (const first of starts) {
    const [from, to] = [clamp(first, 0, elements), clamp(first + runLength, 0, elements)];
    append(ranges, byteOffset + elementBytes * from, byteOffset + elementBytes * to);
  }
  return ranges;
}
