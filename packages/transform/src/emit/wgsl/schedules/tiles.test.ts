import { describe, expect, test } from "vitest";

import { chosen, comparingSchedules } from "../../../../../../test/support/compare-schedules.ts";

const { compare } = comparingSchedules();

describe("tiles", () => {
  const product = (body) => `(i: axis, j: axis, m: i32, n: i32, k: i32, a: f32[], b: f32[], c: f32[]) => { ${body} }`;
  const sized = (m, n, k) => ({ extents: [m, n], uniforms: [m, n, k], lengths: [m * k + 1, k * n + 1, m * n] });
  const gemm = product(`let sum = 0.0;
    parallel: for (let p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
    c[i * n + j] = 2.0 * sum + 3.0 * c[i * n + j];`);

  test("multiply at sizes that fit no tile", () => {
    const schedules = compare(gemm, sized(131, 135, 19), sized(1, 3, 2100), sized(5, 2, 0));
    expect(schedules.slice(0, 2)).toEqual(["tiles of 128 x 128", "tiles of 64 x 64"]);
  });

  test("are chosen by size", () => {
    const at = (m, n, k) => chosen(gemm, [m, n], [m, n, k]);
    expect(at(4096, 4096, 4096)).toBe("tiles of 128 x 128");
    expect(at(1024, 1024, 1024)).toBe("tiles of 64 x 64");
    expect(at(512, 512, 512)).toBe("tiles of 32 x 32");
    expect(at(8, 8, 1e6)).toMatch(/^teams/);
  });

  test("take transposed operands, another fold, a batch and a guard", () => {
    const schedules = compare(
      `(h: axis, j: axis, i: axis, n: i32, k: i32, a: i16[], b: i32[], c: i32[]) => {
        const base = h * n * k;
        if (j <= i) {
          let best = c[(h * n + i) * n + j];
          parallel: for (let p = k - 1; p >= 1; p += -2) best = min(best, a[base + p * n + i] + b[j * k + p]);
          c[(h * n + i) * n + j] = best;
        }
      }`,
      { extents: [2, 70, 70], uniforms: [70, 41], lengths: [2 * 70 * 41, 70 * 41, 2 * 70 * 70] },
    );
    expect(schedules).toContain("tiles of 64 x 64");
  });

  test("take several operands and folds, and conditions in the loop", () => {
    const source = product(`let distance = 0.0; let count = 0;
      parallel: for (let p = 0; p < k; p++) {
        const difference = a[i * k + p] - b[p * n + j];
        if (p != j) distance += difference * difference;
        count += i32(difference > 0.0);
      }
      c[i * n + j] = distance + f32(count);`);
    expect(compare(source, sized(33, 67, 21))).toContain("tiles of 64 x 64");
  });

  test("take a padded convolution's nest as one loop", () => {
    const schedules = compare(
      `(f: axis, y: axis, x: axis, channels: i32, reach: i32, w: i32, image: f32[], weights: f32[], out: f32[]) => {
        let sum = 0.0;
        parallel: for (let c = 0; c < channels; c++) {
          const first = (f * channels + c) * 15;
          for (let dy = -1; dy <= 1; dy++) {
            row: {
              if (y + dy < 0 || y + dy >= 4) break row;
              for (let dx = -reach; dx < reach + 1; dx++) {
                const at = x + dx;
                if (at >= 0 && at < w) sum += weights[first + (dy + 1) * 5 + dx + 2] * image[(c * 4 + y + dy) * w + at];
              }
            }
          }
        }
        out[(f * 4 + y) * w + x] = sum;
      }`,
      ...[2, -1].map((reach) => ({ extents: [5, 4, 37], uniforms: [3, reach, 37], lengths: [444, 225, 740] })),
    );
    expect(schedules).toContain("tiles of 64 x 64");
  });

  test.each([
    ["a load depends on both axes", "", "a[i * k + p] * b[p * n + j] * c[i + j]"],
    ["the point changes an operand first", "a[i * k] = 1.0;", "a[i * k + p] * b[p * n + j]"],
    ["an operand uses a changing variable", "let at = i; at += 1;", "a[at * k + p] * b[p * n + j]"],
  ])("are not used where %s", (_, before, term) => {
    const source = product(
      `${before} let sum = 0.0; parallel: for (let p = 0; p < k; p++) sum += ${term}; c[0] = sum;`,
    );
    expect(chosen(source, [4096, 4096], [4096, 4096, 4096])).not.toMatch(/^tiles/);
  });
});
