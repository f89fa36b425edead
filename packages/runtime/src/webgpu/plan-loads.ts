import { alignDown, alignUp } from "../arithmetic.ts";
import type { Piece } from "../device.ts";

/** Whole words of the buffer, of which the piece's bytes start `skip` in. */
interface Part {
  readonly offset: number;
  readonly length: number;
  readonly skip: number;
  readonly bytes: Uint8Array;
}

/** The parts that travel together in one read-back buffer. */
export interface Load {
  readonly parts: Part[];
  length: number;
}

/** Keeps the commands of a few loads well within a worker's ring. */
const MAX_PARTS = 4096;

export function planLoads(pieces: readonly Piece[], chunkBytes: number): Load[] {
  const loads: Load[] = [];
  let load: Load | undefined;
  for (const { offset, bytes } of pieces) {
    const end = offset + bytes.length;
    for (let at = offset; at < end; ) {
      if (!load || load.length === chunkBytes || load.parts.length === MAX_PARTS) {
        load = { parts: [], length: 0 };
        loads.push(load);
      }
      const start = alignDown(at, 4);
      const length = Math.min(alignUp(end, 4) - start, chunkBytes - load.length);
      load.parts.push({
        offset: start,
        length,
        skip: at - start,
        bytes: bytes.subarray(at - offset, start + length - offset),
      });
      load.length += length;
      at = start + length;
    }
  }
  return loads;
}

/** Parts that lie one after another, as the rows of a packed piece do, are fetched as one. */
export function forEachStretch({ parts }: Load, fetch: (offset: number, length: number) => void): void {
  let from = parts[0].offset;
  for (const [at, { offset, length }] of parts.entries()) {
    const next = parts[at + 1]?.offset;
    if (next === offset + length) continue;
    fetch(from, offset + length - from);
    from = next;
  }
}
