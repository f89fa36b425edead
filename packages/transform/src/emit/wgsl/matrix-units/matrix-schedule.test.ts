import { DeviceFault } from "@homp/runtime/device";
import { openWebGpuDevice } from "@homp/runtime/webgpu/webgpu-device";
import { expect, test, vi } from "vitest";
import {
  AFTER_SPLITTING,
  IN_ONE_PASS,
  IN_PARTS,
  left,
  MOST_ERROR,
  originFor,
  product,
  random,
  right,
  UNALIGNED_PARTS,
  UNALIGNED_PASS,
  usingMatrixUnits,
} from "../../../../../../test/support/matrix-units.ts";
import { defineStage, evaluate, runShader } from "../../../../../../test/support/run-shader.ts";
import { emitShaders } from "../emit-shaders.ts";
import { matrixSchedules } from "./matrix-schedule.ts";

const { device, shaderFor, hasUnits } = usingMatrixUnits();
const adding = product();

/** Compares each result with f64, and returns the largest error as a share of the sum of its terms' magnitudes. */
function worstError([batch, m, n, k], leftAt, rightAt, { schedule = AFTER_SPLITTING, stage = adding, sign = 1 } = {}) {
  const a = Float32Array.from({ length: batch * m * k }, (_, at) => leftAt(Math.floor(at / k) % m, at % k));
  const b = Float32Array.from({ length: batch * k * n }, (_, at) => rightAt(Math.floor(at / n) % k, at % n));
  const run = { arrays: [a, b, new Float32Array(batch * m * n)], uniforms: [m, n, k], extents: [batch, m, n] };
  const [, , c] = runShader(device, stage, shaderFor(stage, schedule), {
    ...run,
    origin: originFor(schedule),
  });
  expect(device.lastSchedule).toBe(schedule);
  return c.reduce((worst, actual, at) => {
    const [row, j] = [Math.floor(at / n), at % n];
    let [exact, size] = [0, 0];
    for (let p = 0; p < k; p++) {
      const term = sign * a[row * k + p] * b[(Math.floor(row / m) * k + p) * n + j];
      exact += term;
      size += Math.abs(term);
    }
    if (actual === exact || Object.is(actual, exact)) return worst;
    return Math.max(worst, Math.abs(actual - exact) / size);
  }, 0);
}

const SHORT_LINES = [1, 167, 131, 301];
const LONG_LINES = [1, 19, 37, 531];
const IN_QUADS = [1, 131, 132, 500];
const rare = (value) => (line, k) => (line === 5 && k === 9 ? value : random());

test.runIf(hasUnits).each([
  ["mixed signs", random, random],
  ["one sign", () => random() + 1, () => random() + 1],
  [
    "rows and columns of any scale",
    (i) => random() * 10 ** (i % 30) * 1e-15,
    (_, j) => random() * 10 ** (j % 30) * 1e-15,
  ],
  ["scales that cancel along the loop", (_, p) => random() * 10 ** (p % 20), (p) => random() * 10 ** -(p % 20)],
  [
    "some tiles that don't split beside others that do",
    (i, p) => random() * (i < 9 ? 10 ** (p % 20) : 1),
    (p) => random() * (p % 20 < 5 ? 1 : 0),
  ],
  ["scales near the ends of f32's range", () => random() * 1e27, (_, j) => random() * (j % 2 ? 1e8 : 1e-27)],
  ["one small element that decides a result", rare(1.2345e-12), (p, j) => (j === 3 ? Number(p === 9) : random())],
  [
    "an element that scaling flushes to zero",
    (i, p) => (i === 5 ? (p === 9 ? 1e-25 : 1e25) : random()),
    (p) => Number(p === 9),
  ],
  ["a row past the scales that are split", (i) => random() * (i === 5 ? 1e35 : 1), () => random() * 1e-9],
  ["a row below them", (i) => (random() + 1) * (i === 5 ? 1e-35 : 1), () => random() * 1e20],
  ["an infinity and a NaN", rare(Infinity), rare(NaN)],
  ["terms that grow, and then shrink again", (_, p) => random() * 1.05 ** Math.min(p % 500, 500 - (p % 500)), random],
  ["a finite element that scaling makes infinite", (i, p) => (i === 5 && p === 99 ? 1e37 : random()), random],
  ["rows of zeros", (i) => (i % 2) * random(), random],
])("is as accurate as f32 with %s", (_, leftAt, rightAt) => {
  for (const sizes of [SHORT_LINES, LONG_LINES]) expect(worstError(sizes, leftAt, rightAt)).toBeLessThan(MOST_ERROR);
  expect(worstError(IN_QUADS, leftAt, rightAt, { schedule: IN_ONE_PASS })).toBeLessThan(MOST_ERROR);
  expect(worstError(SHORT_LINES, leftAt, rightAt, { schedule: UNALIGNED_PASS })).toBeLessThan(MOST_ERROR);
  expect(worstError([1, 19, 36, 1100], leftAt, rightAt, { schedule: IN_PARTS })).toBeLessThan(MOST_ERROR);
  expect(worstError([1, 19, 37, 1101], leftAt, rightAt, { schedule: UNALIGNED_PARTS })).toBeLessThan(MOST_ERROR);
});

test.runIf(hasUnits)("takes batches, and folds that subtract", () => {
  expect(
    worstError([8, 9, 70, 33], random, random, { stage: product(`sum -= ${right} * ${left}`), sign: -1 }),
  ).toBeLessThan(MOST_ERROR);
});

test.runIf(hasUnits)("takes lines on either side of the longest that one workgroup splits", () => {
  for (const k of [1, 512, 513]) expect(worstError([2, 9, 17, k], random, random)).toBeLessThan(MOST_ERROR);
});

test.runIf(hasUnits)(
  "clears its scratch only for long lines, and is right whatever an earlier launch left there",
  () => {
    const clear = vi.spyOn(device, "clear");
    const clears = [512, 513].map((k) => {
      worstError([1, 9, 17, k], () => Infinity, random);
      clear.mockClear();
      expect(worstError([1, 9, 17, k], () => random() * 1e-20, random)).toBeLessThan(MOST_ERROR);
      return clear.mock.calls.length;
    });
    clear.mockRestore();
    expect(clears).toEqual([0, 1]);
  },
);

test.runIf(hasUnits)("is tried again after a launch with no room, though its last pass has never had work", () => {
  const [m, n, k] = [1, 4, 516];
  const stage = product(`sum += ${left} * b[p * n + j]`);
  const definition = defineStage(stage, shaderFor(stage, IN_PARTS));
  const allocations = [k, 4 * k, 4].map((length) => device.allocate(4 * 200 * length));
  const launch = { stage: definition, allocations, origins: [0, 0, 0], uniforms: [m, n, k], workPerPoint: 1 };
  const run = () => device.launch({ ...launch, from: [0, 0, 0], to: [200, m, n] });
  run();
  vi.spyOn(device, "allocate").mockImplementationOnce(() => {
    throw new DeviceFault("memory", "no room");
  });
  expect(run).toThrow("no shader fits");
  expect(run).not.toThrow();
  vi.restoreAllMocks();
});

test("reads short lines once and long ones twice, with no idle workgroups", () => {
  const { passes } = matrixSchedules(adding).at(-1).preparation;
  const at = (k) => ({ from: [0, 0, 0], to: [64, 512, 512], uniforms: [512, 512, k] });
  const workgroups = (k) => passes.slice(0, -1).map((pass) => evaluate(pass.workgroups)(at(k)));
  expect([512, 1024].map(workgroups)).toEqual([
    [0, 0, 4096],
    [8192, 8192, 0],
  ]);
});

test.runIf(hasUnits).each([AFTER_SPLITTING, IN_ONE_PASS, UNALIGNED_PASS, IN_PARTS, UNALIGNED_PARTS])(
  "%s can be turned off",
  (schedule) => {
    const without = openWebGpuDevice({ matrixUnits: false });
    expect(without.prepare(defineStage(adding, shaderFor(adding, schedule)))).toBe(false);
    without.close();
  },
);

test("is offered for large sums of products alone", () => {
  const [, , , , { schedule, applies }] = emitShaders(adding, "f32");
  const at = (n) => evaluate(applies)({ from: [0, 0, 0], to: [1, n, n], uniforms: [n, n, n] });
  expect([schedule, at(256), at(4096), at(40_000)]).toEqual(["matrix units", false, true, false]);
  expect(matrixSchedules(product(`sum = min(sum, ${left} + ${right})`))).toEqual([]);
  expect(matrixSchedules(product(`sum += abs(${left} * ${right})`))).toEqual([]);
  expect(matrixSchedules(product(`if (p != 3) sum += ${left} * ${right}`))).toEqual([]);
});
