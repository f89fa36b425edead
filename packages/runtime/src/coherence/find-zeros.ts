import { sameBytes } from "../platform/bytes.ts";
import { append, forEachRange, type Ranges } from "./ranges.ts";

const PAGE_BYTES = 4096;
/** After a page with data this much is taken to have data too, so that looking costs next to nothing. */
const SKIP_BYTES = 16 * PAGE_BYTES;
const ZERO_PAGE = new Uint8Array(PAGE_BYTES);

/** Finds pages within the ranges that hold only zeros, which a device can clear instead of being sent. */
export function findZeros(buffer: ArrayBuffer, ranges: Ranges): Ranges {
  const zeros: number[] = [];
  forEachRange(ranges, (from, to) => {
    for (let at = from; at < to; ) {
      const page = new Uint8Array(buffer, at, Math.min(PAGE_BYTES, to - at));
      if (
        page[0] === 0 &&
        sameBytes(page, page.length === PAGE_BYTES ? ZERO_PAGE : ZERO_PAGE.subarray(0, page.length))
      ) {
        append(zeros, at, at + page.length);
        at += page.length;
      } else {
        at += SKIP_BYTES;
      }
    }
  });
  return zeros;
}
