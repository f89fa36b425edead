import { describe, expect, test } from "vitest";
import { comparingSchedules } from "../../../../../../test/support/compare-schedules.ts";
import { parseStage } from "../../../../../../test/support/parse-stage.ts";
import { emitShaders } from "../emit-shaders.ts";

const { compareSome } = comparingSchedules();

describe("halos", () => {
  const HALO = /halo/;

  test("hold a stencil's neighbours, up to the array's ends, and leave other planes where they are", () => {
    const source = `(z: axis, y: axis, x: axis, h: i32, w: i32, a: f32[], b: f32[]) => {
      const at = (z * h + y) * w + x;
      const above = y > 1 ? a[at - 2 * w] : 0.0;
      const corner = y < h - 1 && x < w - 1 ? a[(z * h + y + 1) * w + x + 1] : 0.0;
      b[at] = above + 3.0 * a[at] + 5.0 * corner + (x > 0 ? a[at - 1] : 0.0) + (z > 0 ? 7.0 * a[at - h * w] : 0.0);
    }`;
    const run = { extents: [2, 37, 45], uniforms: [37, 45], lengths: [2 * 37 * 45] };
    expect(compareSome(HALO, source, run)).toHaveLength(1);
    const { code } = emitShaders(parseStage(source), "f32").find(({ schedule }) => HALO.test(schedule));
    expect(code).toContain(`array<f32, ${(32 + 3) * (32 + 2)}>`);
    expect(code.match(/ a_a\[/g)).toHaveLength(2);
  });

  test("hold a window that loops walk, in an image of constant width with channels", () => {
    const source = `(y: axis, x: axis, image: u8[], out: i32[]) => {
      let sum = 0;
      for (let dy = -2; dy <= 2; dy++) {
        for (let dx = 1; dx > -2; dx += -1) sum = sum * 3 + image[3 * ((y + 2 + dy) * 43 + x + 1 - dx) + 1];
      }
      out[y * 41 + x] = sum;
    }`;
    expect(compareSome(HALO, source, { extents: [19, 41], lengths: [3 * 23 * 43, 19 * 41] })).toHaveLength(1);
  });

  test.each([
    ["lie in one row", "a[at] + a[at + 1] + a[at + 2]"],
    ["lie far apart", "a[at] + a[at + 20 * w + 1] + a[at + 40 * w]"],
    ["are of the array that is written", "b[at] + b[at + w + 1]"],
  ])("are not made for loads that %s", (_, value) => {
    const source = `(y: axis, x: axis, w: i32, a: f32[], b: f32[]) => { const at = y * w + x; b[at] = ${value}; }`;
    expect(compareSome(HALO, source)).toEqual([]);
  });
});
