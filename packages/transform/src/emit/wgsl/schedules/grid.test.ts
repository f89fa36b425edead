import { describe, expect, test } from "vitest";
import { chosen, comparingSchedules } from "../../../../../../test/support/compare-schedules.ts";
import { parseStage } from "../../../../../../test/support/parse-stage.ts";
import { evaluate } from "../../../../../../test/support/run-shader.ts";
import { emitShaders } from "../emit-shaders.ts";

const { compare, compareSome } = comparingSchedules();

describe("grids", () => {
  const stencil = `(z: axis, y: axis, x: axis, h: i32, w: i32, a: f32[], b: f32[]) => {
    const at = (z * h + y) * w + x;
    b[at] = (x > 0 ? a[at - 1] : 0.0) + a[(z * h + min(y + 1, h - 1)) * w + x] + f32(z);
  }`;

  const transpose = "(i: axis, j: axis, m: i32, n: i32, a: f32[], b: f32[]) => { b[j * m + i] = a[i * n + j]; }";

  test("cover boxes that fit no tile", () => {
    const run = { extents: [3, 37, 45], uniforms: [37, 45], lengths: [3 * 37 * 45] };
    const wide = { extents: [2, 19, 301], uniforms: [19, 301], lengths: [2 * 19 * 301] };
    expect(compare(stencil, run, wide)).toEqual(["grid of tiles", "grid, 4 points a thread", "grid"]);
  });

  test("load each of a stencil's elements once for all of a thread's rows", () => {
    const source = `(y: axis, x: axis, w: i32, a: f32[], b: f32[]) => {
      const at = (y + 1) * w + x + 1;
      b[at] = a[at - w] + 3.0 * a[at] + 5.0 * a[at + w] + 7.0 * a[at + 1] + a[at + 1 + w] - a[at - 1] + a[at];
    }`;
    compareSome(/grid of tiles/, source, { extents: [19, 299], uniforms: [301], lengths: [21 * 301] });
    const { code } = emitShaders(parseStage(source), "f32").find(({ schedule }) => schedule === "grid of tiles");
    expect(code.match(/v_kept\w* = a_a/g)).toHaveLength(8 + 7 + 6);
  });

  test("begin their tiles where a line of the results does, and still cover the box and no more", () => {
    const source = `(y: axis, x: axis, w: i32, a: f32[], b: f32[]) => { b[y * w + x + 37] = a[y * w + x] + 1.0; }`;
    const runs = [123, 124, 256].map((width) => ({ extents: [17, width], uniforms: [300], lengths: [17 * 300] }));
    compareSome(/grid of tiles/, source, ...runs);
    const { workgroups } = emitShaders(parseStage(source), "f32").find(({ schedule }) => schedule === "grid of tiles");
    expect([123, 124].map((width) => evaluate(workgroups)({ from: [0, 0], to: [8, width] }))).toEqual([1, 2]);
  });

  test("turn what they read across the rows in workgroup memory", () => {
    const run = { extents: [67, 131], uniforms: [67, 131], lengths: [67 * 131] };
    expect(compare(transpose, run)).toContain("transposing tiles");
    const mixed = `(i: axis, j: axis, m: i32, n: i32, a: u8[], b: i32[], c: i32[]) => {
      const across = j * m + i;
      c[i * n + j] += a[across] * b[across] + (j > 0 ? b[across - m] : 0) + b[i * n + j];
    }`;
    expect(compare(mixed, run)).toContain("transposing tiles");
  });

  test("count into bins of a workgroup's own, and past them", () => {
    const schedules = compare(
      `(i: axis, x: i32[], counts: u32[], sums: f32[], seen: i32[]) => {
        add(counts[abs(x[i]) * 500], u32(1));
        if (x[i] != 3) add(sums[x[i] + 9], f32(x[i]));
        seen[i] = i;
      }`,
      { extents: [20_001], lengths: [20_001, 4501, 19, 20_001] },
    );
    expect(schedules).toContain("private bins");
  });

  test("are tiled only where the tiles fill", () => {
    expect(chosen(stencil, [1, 2000, 2000], [2000, 2000])).toBe("grid of tiles");
    expect(chosen(stencil, [1, 20_000, 200], [20_000, 200])).toBe("grid, 4 points a thread");
    expect(chosen(stencil, [1, 20, 20], [20, 20])).toBe("grid");
    expect(chosen(stencil, [2000, 2000, 2000], [2000, 2000])).toBe("grid of tiles");
    expect(chosen(transpose, [2000, 2000], [2000, 2000])).toBe("transposing tiles");
    expect(chosen(transpose, [1e6, 3], [1e6, 3])).toBe("grid, 4 points a thread");
  });
});
