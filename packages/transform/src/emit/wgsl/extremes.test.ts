import { expect, test } from "vitest";
import { comparingSchedules } from "../../../../../test/support/compare-schedules.ts";
import { interpretStage } from "../../../../../test/support/interpret.ts";
import { parseStage } from "../../../../../test/support/parse-stage.ts";
import { runShader } from "../../../../../test/support/run-shader.ts";
import { emitShaders } from "./emit-shaders.ts";

const { device } = comparingSchedules();

test("minima and maxima keep NaN of either sign, infinities and signed zeros, in teams and in tiles", () => {
  const stage = parseStage(`(i: axis, j: axis, n: i32, a: f32[], b: f32[], out: f32[]) => {
    let least = Infinity; let most = -Infinity;
    parallel: for (let p = 0; p < n; p++) { least = min(least, a[i * n + p]); most = max(b[j * n + p], most); }
    out[2 * (i * 64 + j)] = least; out[2 * (i * 64 + j) + 1] = most;
  }`);
  const bits = [0, 0x80000000, 0x3f800000, 0xbf800000, 0x7f800000, 0xff800000, 0x7fc00001, 0xffc00001];
  const pairs = new Float32Array(Uint32Array.from(bits.flatMap((x) => bits.flatMap((y) => [x, y]))).buffer);
  const run = { arrays: [pairs, pairs, new Float32Array(2 * 64 * 64)], uniforms: [2], extents: [64, 64] };
  const expected = run.arrays.map((array) => array.slice());
  interpretStage(stage, expected, run.uniforms, run.extents);
  const shaders = emitShaders(stage, "f32").filter(({ schedule }) => /^(tiles of 32 x 32|teams of 8)$/.test(schedule));
  expect(shaders.map(({ code }) => code.includes("f32_min_rank"))).toEqual([true, true]);
  for (const shader of shaders) expect([...runShader(device, stage, shader, run)[2]]).toEqual([...expected[2]]);
});
