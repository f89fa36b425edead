import { PAGE_BYTES } from "../pages.ts";
import { sameBytes } from "../platform/bytes.ts";
import { append, forEachRange, type Ranges } from "./ranges.ts";

/** Where a page has data, zeros are looked for in steps of this. */
const BLOCK_BYTES = 256;
/** Data is taken to go on for a 16th of its length so far, so that looking costs next to nothing. */
const SKIP_DIVISOR = 16;
const MAX_SKIP_BYTES = 16 * PAGE_BYTES;
const SKIPS_FROM = SKIP_DIVISOR * BLOCK_BYTES;
const MAX_SKIP_FROM = SKIP_DIVISOR * MAX_SKIP_BYTES;
/** Fewer zeros between data aren't worth another transfer. The bar rises with each so many runs that were. */
const MIN_RUN_BYTES = 1024;
const RUNS_PER_STEP = 128;
const ZEROS = new Uint8Array(PAGE_BYTES);

/** Where the zeros from `from` on end, to the block. */
function endOfZeros(bytes: Uint8Array, from: number, to: number): number {
  let at = from;
  for (const step of [PAGE_BYTES, BLOCK_BYTES]) {
    while (at < to && bytes[at] === 0) {
      const length = Math.min(step, to - at);
      if (!sameBytes(bytes.subarray(at, at + length), length === PAGE_BYTES ? ZEROS : ZEROS.subarray(0, length))) break;
      at += length;
    }
  }
  return at;
}

/** Finds long runs within the ranges that hold only zeros, which a device can clear instead of being sent. */
export function findZeros(buffer: ArrayBuffer, ranges: Ranges): Ranges {
  const zeros: number[] = [];
  forEachRange(ranges, (from, to) => {
    // A view of the whole buffer could be longer than a typed array may be.
    const bytes = new Uint8Array(buffer, from, to - from);
    let dataFrom = from;
    for (let at = from; at < to; ) {
      // Every upload comes through here, mostly before V8 has optimized it, so data gets past with no call.
      if (bytes[at - from] === 0) {
        const end = from + endOfZeros(bytes, at - from, to - from);
        const isWhole = at === from && end === to;
        if (isWhole || end - at >= MIN_RUN_BYTES * (1 + zeros.length / 2 / RUNS_PER_STEP)) {
          append(zeros, at, end);
          dataFrom = end;
        }
        at = end;
      }
      const data = at - dataFrom;
      at +=
        data < SKIPS_FROM ? BLOCK_BYTES : data < MAX_SKIP_FROM ? (data / SKIP_DIVISOR) & -BLOCK_BYTES : MAX_SKIP_BYTES;
    }
  });
  return zeros;
}
