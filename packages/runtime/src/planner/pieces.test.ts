import { expect, test } from "vitest";
import { seededRandom } from "../../../../test/support/random.ts";
import { bound } from "./intervals.ts";
import { boxOf, forEachRow, translate } from "./pieces.ts";

const random = seededRandom(1);
const integer = (least, greatest) => least + Math.floor(random() * (greatest - least + 1));

function valuesOf([least, greatest, gap]) {
  const all = Array.from({ length: greatest - least + 1 }, (_, at) => least + at);
  return all.filter((value) => !gap || value < gap[0] || value >= gap[1]);
}

function randomInterval() {
  const [least, below, gap, above] = [integer(0, 9), ...[3, 12, 3].map((most) => integer(1, most))];
  const from = least + below;
  return integer(0, 1) ? [least, from - 1] : [least, from + gap + above - 1, [from, from + gap]];
}

test.each([
  ["rem", (x, y) => x % y],
  ["bitAnd", (x, y) => x & y],
  ["bitOr", (x, y) => x | y],
  ["bitXor", (x, y) => x ^ y],
  ["sub", (x, y) => x - y],
  ["mul", (x, y) => x * y],
])("the bound of %s holds every result", (operation, apply) => {
  for (let round = 0; round < 300; round++) {
    const [a, b] = [randomInterval(), bound("add", "i32", randomInterval(), [1, 1])];
    const allowed = new Set(valuesOf(bound(operation, "i32", a, b)));
    const results = valuesOf(a).flatMap((x) => valuesOf(b).map((y) => apply(x, y)));
    expect(results.filter((result) => !allowed.has(result))).toEqual([]);
  }
});

test.each([
  ["bitAnd", (x, y) => x & y],
  ["bitOr", (x, y) => x | y],
  ["bitXor", (x, y) => x ^ y],
])("the bound of %s with a constant is exact at both ends, whatever the signs", (operation, apply) => {
  for (let round = 0; round < 500; round++) {
    const [least, constant] = [integer(-70, 70), integer(-70, 70)];
    const values = [least, least + integer(0, 40)];
    const operands = round % 2 ? [values, [constant, constant]] : [[constant, constant], values];
    const allowed = valuesOf(bound(operation, "i32", ...operands));
    const results = valuesOf(values).map((x) => apply(x, constant));
    expect(results.filter((result) => !allowed.includes(result))).toEqual([]);
    expect([allowed[0], allowed.at(-1)]).toEqual([Math.min(...results), Math.max(...results)]);
  }
});

test("a mask bounds any integer", () => {
  const mask = [0xf0, 0xf0];
  expect(bound("bitAnd", "i32", bound("any", "i32"), mask)).toEqual([0, 0xf0]);
  expect(bound("bitAnd", "u32", bound("any", "u32"), mask)).toEqual([0, 0xf0]);
  expect(bound("bitOr", "u32", bound("any", "u32"), mask)).toEqual(bound("any", "u32"));
});

test("a translated index finds its element in the packed box, with gaps too", () => {
  let gaps = 0;
  for (let round = 0; round < 500; round++) {
    const fixed = integer(0, 2);
    const terms = [0, 1, 2].map((at) => ({
      coefficient: integer(-2, at < fixed ? 4 : 60),
      values: randomInterval(),
    }));
    const index = { offset: 1000, terms, fixed, wrapping: [0, 1, 2] };
    const { box } = boxOf(index);
    if (box.dimensions.some(({ gap }) => gap)) gaps++;
    const packed = [];
    forEachRow(box, Infinity, (start, at, count) => {
      for (let step = 0; step < count; step++) packed[at + step] = start + step;
    });

    const [offset, ...rest] = translate(index, box, [0, 0, 0, 0].slice(0, box.dimensions.length), 0);
    const strides = terms.map(({ coefficient }, at) => (at < fixed ? coefficient : rest[at - fixed]));
    const seams = rest.slice(3 - fixed);
    for (let sample = 0; sample < 20; sample++) {
      let [element, address] = [index.offset, offset];
      for (const [at, { coefficient, values }] of terms.entries()) {
        const value = valuesOf(values)[integer(0, valuesOf(values).length - 1)];
        element += coefficient * value;
        address += strides[at] * value + (value >= seams[2 * at] ? seams[2 * at + 1] : 0);
      }
      expect(packed[address]).toBe(element);
    }
  }
  expect(gaps).toBeGreaterThan(200);
});
