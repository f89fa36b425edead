import { crc32 } from "node:zlib";
import { append, forEachRange, type Ranges } from "@homp/runtime/coherence/ranges";
import type { TrackedBuffer } from "@homp/runtime/coherence/tracked-buffer";
import { PAGE_BYTES } from "@homp/runtime/pages";

interface Print {
  readonly from: number;
  readonly to: number;
  readonly sum: number;
}

/** Checksums of what last crossed between a buffer and one device, a page at a time. */
export class Fingerprints {
  private readonly pages: Map<number, Print>;

  constructor(original?: Fingerprints) {
    this.pages = new Map(original?.pages);
  }

  /** Takes the prints of the host's bytes, and returns the ranges whose prints haven't changed. */
  renew(tracked: TrackedBuffer, ranges: Ranges): Ranges {
    const same: number[] = [];
    forEachPage(ranges, (page, from, to) => {
      const [old, sum] = [this.pages.get(page), crc32(tracked.hostBytes(from, to))];
      if (old?.from === from && old.to === to && old.sum === sum) append(same, from, to);
      else this.pages.set(page, { from, to, sum });
    });
    return same;
  }

  forget(ranges: Ranges): void {
    forEachPage(ranges, (page) => this.pages.delete(page));
  }
}

function forEachPage(ranges: Ranges, visit: (page: number, from: number, to: number) => void): void {
  forEachRange(ranges, (from, to) => {
    for (let page = Math.floor(from / PAGE_BYTES); page * PAGE_BYTES < to; page++)
      visit(page, Math.max(from, page * PAGE_BYTES), Math.min(to, (page + 1) * PAGE_BYTES));
  });
}
