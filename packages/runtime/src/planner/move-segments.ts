/** Copies an array's pieces between the host's memory and their packed place on a device. */
import type { Region, StridedBox } from "../abi/kernel.ts";
import { clamp } from "../arithmetic.ts";
import type { BoundArray } from "../calls/bound-array.ts";
import { atMost, hullOf } from "../coherence/boxes.ts";
import { findZeros } from "../coherence/find-zeros.ts";
import { claimForHost, requireHome } from "../coherence/movement.ts";
import { append, covers, type Ranges, range, sizeOf } from "../coherence/ranges.ts";
import type { Allocation, Device, Piece } from "../device.ts";
import { now } from "../platform/process.ts";
import { countTransfer } from "../report/stats.ts";
import type { Segment } from "./lay-out.ts";
import { type Box, elementsIn, endOf, forEachRow, overlapsItself, packedSize, stridedBoxesOf } from "./pieces.ts";

/** A row as long as this is worth an upload of its own, which several threads may copy. */
const LONG_ROW_BYTES = 512 << 10;
/** Shorter ones are sent together, until they are as many or as much as this. */
const BATCH_ROWS = 8192;
const BATCH_BYTES = 16 << 20;

/** Each row's bytes in the array's buffer, and its place in the allocation. */
function forEachRun(
  array: BoundArray,
  box: Box,
  base: number,
  visit: (from: number, to: number, packed: number) => void,
): void {
  const { byteOffset, elementBytes, elements } = array;
  forEachRow(box, elements, (start, packed, count) =>
    visit(
      byteOffset + start * elementBytes,
      byteOffset + (start + count) * elementBytes,
      (base + packed) * elementBytes,
    ),
  );
}

/** The buffer's bytes in pieces that don't overlap. */
export function rangesOf(array: BoundArray, pieces: readonly { readonly box: Box }[]): Ranges {
  const ranges: number[] = [];
  for (const { box } of pieces.toSorted((a, b) => a.box.start - b.box.start)) {
    forEachRun(array, box, 0, (from, to) => append(ranges, from, to));
  }
  return ranges;
}

/** Leaves out the pieces that are only written, and surely all over. Returns what is left. */
export function uploadSegment(
  device: Device,
  allocation: Allocation,
  array: BoundArray,
  segment: Segment,
  [mayRead, , mustWrite]: Region,
): Segment["pieces"] {
  // The driver knows of tests on floats, which intervals don't follow.
  const isRead = hullOf(mayRead, array).length > 0;
  const needed = segment.pieces.filter(({ box, read }) => (read && isRead) || !isCovered(box, array, mustWrite));
  for (const piece of needed) {
    const { box, base } = piece;
    if (array.tracked.stale.length > 0) {
      for (const part of stridedBoxesOf(box)) requireHome(array.tracked, hullOf([part], array));
    }
    if (isAllZeros(array, piece))
      device.clear(allocation, base * array.elementBytes, packedSize(box) * array.elementBytes);
    else uploadPiece(device, allocation, array, piece);
  }
  return needed;
}

function uploadPiece(
  device: Device,
  allocation: Allocation,
  array: BoundArray,
  { box, base }: Segment["pieces"][number],
): void {
  const startMs = now();
  let rows: Piece[] = [];
  let total = 0;
  const send = (): void => {
    if (rows.length > 0) device.uploadRows?.(allocation, rows);
    rows = [];
  };
  forEachRun(array, box, base, (from, to, offset) => {
    const bytes = array.tracked.hostBytes(from, to);
    total += bytes.length;
    if (!device.uploadRows || bytes.length >= LONG_ROW_BYTES) {
      send();
      device.upload(allocation, offset, bytes);
      return;
    }
    const start = rows.length > 0 ? rows[0].offset : offset;
    if (rows.length === BATCH_ROWS || offset - start > BATCH_BYTES) send();
    rows.push({ offset, bytes });
  });
  send();
  countTransfer("upload", device, array.tracked.account, total, startMs);
}

export function downloadSegment(device: Device, allocation: Allocation, array: BoundArray, segment: Segment): void {
  const rows: Piece[] = [];
  const pieces = segment.pieces.filter(({ written }) => written);
  claimForHost(array.tracked, rangesOf(array, pieces));
  for (const { box, base } of pieces) {
    forEachRun(array, box, base, (from, to, offset) => rows.push({ offset, bytes: array.tracked.hostBytes(from, to) }));
  }
  const startMs = now();
  if (device.startDownload) device.startDownload(allocation, rows).finish();
  else for (const { offset, bytes } of rows) device.download(allocation, offset, bytes);
  countTransfer(
    "download",
    device,
    array.tracked.account,
    rows.reduce((sum, { bytes }) => sum + bytes.length, 0),
    startMs,
  );
}

export function hullOfBox({ byteOffset, elementBytes, elements }: BoundArray, box: Box): Ranges {
  return range(
    byteOffset + clamp(box.start, 0, elements) * elementBytes,
    byteOffset + clamp(endOf(box), 0, elements) * elementBytes,
  );
}

function isAllZeros(array: BoundArray, piece: Segment["pieces"][number]): boolean {
  const { tracked } = array;
  if (!tracked.hasBuffer) return true;
  const [from = 0, to = 0] = hullOfBox(array, piece.box);
  const opening = tracked.hostBytes(from, Math.min(from + 64, to));
  if (opening.some((byte) => byte !== 0) || overlapsItself(piece.box)) return false;
  const ranges = rangesOf(array, [piece]);
  return sizeOf(findZeros(tracked.buffer, ranges)) === sizeOf(ranges);
}

export function isCovered(box: Box, array: BoundArray, mustWrite: readonly StridedBox[]): boolean {
  // A large tile has too many rows to list, so its box is compared as a whole first.
  const spread = box.dimensions.filter(({ count }) => count > 1);
  const isSame = ([start, ...rest]: StridedBox): boolean => {
    const counts = rest.filter((_, at) => at % 2 === 0);
    const has = ({ count, stride }: Box["dimensions"][number]): boolean =>
      counts.some((own, at) => own === count && rest[2 * at + 1] === stride);
    return (
      start === box.start &&
      spread.every(has) &&
      counts.reduce((product, count) => product * count, 1) === elementsIn(box)
    );
  };
  if (mustWrite.some(isSame)) return true;
  const written = atMost(mustWrite, array);
  let isWhole = true;
  forEachRun(array, box, 0, (from, to) => {
    isWhole &&= covers(written, from, to);
  });
  return isWhole;
}
