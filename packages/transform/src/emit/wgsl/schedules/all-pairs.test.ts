import { describe, expect, test } from "vitest";
import { comparingSchedules } from "../../../../../../test/support/compare-schedules.ts";
import { parseStage } from "../../../../../../test/support/parse-stage.ts";
import { evaluate } from "../../../../../../test/support/run-shader.ts";
import { emitShaders } from "../emit-shaders.ts";

const { compareSome } = comparingSchedules();

describe("reads that all points share", () => {
  const SHARING = /sharing reads/;
  const nearest = `(i: axis, k: i32, dims: i32, points: f32[], centres: f32[], labels: i32[]) => {
    let best = -Infinity; let position = -1;
    argmax: for (let c = 0; c < k; c++) {
      let distance = 0.0;
      parallel: for (let d = 0; d < dims; d++) {
        const difference = points[i * dims + d] - centres[c * dims + d];
        distance -= difference * difference;
      }
      if (distance > best) { best = distance; position = c; }
    }
    labels[i] = position;
  }`;

  test("are staged a stretch at a time, in order, with stores before, in and after the loop", () => {
    const source = `(i: axis, n: i32, bodies: i16[], order: u8[], out: i32[]) => {
      const seen = new i32(2);
      out[i] += 1;
      let state = out[i];
      const own = bodies[i];
      for (let j = 1; j <= n; j += 3) {
        next: {
          if (j == i) break next;
          state = state * 31 + (bodies[j] - own) * bodies[j - 1] + (j > 5 ? bodies[order[j - 6]] : 0);
          seen[j & 1] += 1;
          out[i] ^= state;
        }
      }
      out[i] += seen[0] - 2 * seen[1];
    }`;
    const runs = [0, 1, 1700].map((n) => ({ extents: [151], uniforms: [n], lengths: [1701, 1701, 151] }));
    expect(compareSome(SHARING, source, ...runs)).toHaveLength(1);
  });

  test("may be rows that an inner loop walks, if one fits", () => {
    const sized = (k, dims) => ({ extents: [23], uniforms: [k, dims], lengths: [23 * dims + 1, k * dims + 1, 23] });
    expect(compareSome(SHARING, nearest, sized(301, 7), sized(3, 2048), sized(5, 0))).toHaveLength(1);
    const { applies } = emitShaders(parseStage(nearest), "f32").find(({ schedule }) => SHARING.test(schedule));
    expect([2048, 2049].map((dims) => evaluate(applies)({ uniforms: [3, dims] }))).toEqual([true, false]);
  });

  test.each([
    ["the stage writes the array", "for (let j = 0; j < n; j++) sum += a[j]; a[n + i] = sum;"],
    ["the loop's length differs between points", "for (let j = 0; j < i; j++) sum += a[j];"],
    ["a point may leave the loop", "all: for (let j = 0; j < n; j++) { if (a[j] == i) break all; sum += 1; }"],
    ["the index depends on the point", "for (let j = 0; j < n; j++) sum += a[i + j];"],
  ])("are not staged where %s", (_, code) => {
    const source = `(i: axis, n: i32, a: i32[], out: i32[]) => { let sum = 0; ${code} out[i] = sum; }`;
    expect(compareSome(SHARING, source)).toEqual([]);
  });
});
