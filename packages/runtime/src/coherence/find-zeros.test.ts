import fc from "fast-check";
import { expect, test } from "vitest";
import { findZeros } from "./find-zeros.ts";
import { forEachRange, range, sizeOf } from "./ranges.ts";

const SIZE = 2 ** 18;

test("only zeros are found, and all of them but those near data", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(SIZE - 1), { maxLength: 20 }), (places) => {
      const bytes = new Uint8Array(SIZE);
      for (const place of places) bytes[place] = 1;
      const zeros = findZeros(bytes.buffer, range(0, SIZE));
      forEachRange(zeros, (from, to) => expect(bytes.subarray(from, to).includes(1)).toBe(false));
      expect(SIZE - sizeOf(zeros)).toBeLessThanOrEqual(2560 * places.length);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("data that is scattered everywhere doesn't turn into a transfer for each piece", () => {
  const bytes = new Uint8Array(2 ** 24).map((_, at) => Number(at % 2048 === 0));
  expect(findZeros(bytes.buffer, range(0, bytes.length)).length).toBeLessThan(1000);
});

test("a buffer may be longer than a view of its bytes can be", () => {
  // Pages that are never touched take no memory.
  const buffer = new ArrayBuffer(2 ** 32 + 2 ** 16);
  new Uint8Array(buffer, 2 ** 32 + 2 ** 15).fill(1);
  expect(findZeros(buffer, [2 ** 32 - 2 ** 15, buffer.byteLength])).toEqual([2 ** 32 - 2 ** 15, 2 ** 32 + 2 ** 15]);
});
