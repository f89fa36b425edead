import fc from "fast-check";
import { expect, test } from "vitest";
import { atLeast, atMost, hullOf } from "./boxes.ts";
import { covers, forEachRange, intersect, overlaps, type Ranges, sizeOf, subtract, union } from "./ranges.ts";

const ARRAY = { byteOffset: 16, elements: 3000, elementBytes: 2 };
const dimension = fc.tuple(fc.nat(6), fc.oneof(fc.integer({ min: -3, max: 3 }), fc.integer({ min: -700, max: 700 })));
const box = fc
  .tuple(fc.integer({ min: -200, max: 3200 }), fc.array(dimension, { maxLength: 3 }))
  .map(([start, rest]) => [start, ...rest.flat()]);
const boxes = fc.array(box, { maxLength: 3 });

function elementsOf([start, count, stride, ...rest]: number[]): number[] {
  if (count === undefined) return start >= 0 && start < ARRAY.elements ? [start] : [];
  return Array.from({ length: count }, (_, k) => elementsOf([start + k * stride, ...rest])).flat();
}

function bytesOf(ranges: Ranges) {
  const bytes = new Set<number>();
  forEachRange(ranges, (from, to) => {
    for (let at = from; at < to; at++) bytes.add(at);
  });
  return bytes;
}

test("the ranges of boxes are exact, or err on the stated side", () => {
  const property = fc.property(boxes, (list) => {
    const exact = atMost(list, ARRAY);
    expect(bytesOf(exact)).toEqual(
      new Set(list.flatMap(elementsOf).flatMap((index) => [16 + 2 * index, 17 + 2 * index])),
    );
    expect(subtract(exact, atLeast(list, ARRAY))).toEqual([]);
    expect(subtract(atLeast(list, ARRAY), hullOf(list, ARRAY))).toEqual([]);
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});

test.each([[[Number.NaN, 4, 1]], [[0, Infinity, 1]], [[0, 5000, 0.5]]])(
  "%j may be anything, and is surely nothing",
  (unknown) => {
    expect([atLeast([unknown], ARRAY), atMost([unknown], ARRAY)]).toEqual([[16, 6016], []]);
  },
);

test("a box of very many runs is rounded", () => {
  const array = { byteOffset: 0, elements: 1e9, elementBytes: 4 };
  expect([atLeast([[0, 1e6, 1000]], array), atMost([[0, 1e6, 1000]], array)]).toEqual([[0, 4 * (1e9 - 999)], []]);
});

test("long runs, as a device's columns of a large matrix are, stay apart in greater numbers", () => {
  const array = { byteOffset: 0, elements: 1e8, elementBytes: 4 };
  expect(sizeOf(atLeast([[0, 1e4, 1e4, 5000, 1]], array))).toBe(2e8);
});

test("one range is put in or taken out with no boundary left over", () => {
  const set = [2, 4, 6, 8];
  for (let from = 0; from < 10; from++) {
    for (let to = from + 1; to <= 10; to++) {
      // A second range far off takes the general way.
      const both = [from, to, 20, 21];
      expect(union(set, [from, to])).toEqual(union(set, both).slice(0, -2));
      expect(subtract(set, [from, to])).toEqual(subtract(set, both));
      expect(intersect(set, [from, to])).toEqual(intersect(set, both));
      expect(subtract([from, to], set)).toEqual(subtract(both, set).slice(0, -2));
    }
  }
});

test("ranges act as sets of bytes", () => {
  const ranges = fc.uniqueArray(fc.nat(30)).map((cuts) => cuts.sort((a, b) => a - b).slice(cuts.length % 2));
  const property = fc.property(ranges, ranges, fc.nat(30), fc.nat(30), (left, right, from, to) => {
    const [a, b, span] = [[...bytesOf(left)], bytesOf(right), [...bytesOf([from, to])]];
    expect(bytesOf(union(left, right))).toEqual(new Set([...a, ...b]));
    expect([...bytesOf(intersect(left, right))]).toEqual(a.filter((byte) => b.has(byte)));
    expect([...bytesOf(subtract(left, right))]).toEqual(a.filter((byte) => !b.has(byte)));
    expect(covers(right, from, to)).toBe(span.every((byte) => b.has(byte)));
    expect(overlaps(right, from, to)).toBe(span.some((byte) => b.has(byte)));
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});
