import { afterAll, expect, test } from "vitest";
import { Tuner } from "./tuning.ts";
import { openWebGpuDevice } from "./webgpu-device.ts";

const device = openWebGpuDevice();
afterAll(() => device.close());

/** Adds `mark` to the array's first element, after `turns` of busy work. */
function shader(schedule, mark, turns, applies) {
  const code = `
    @group(0) @binding(1) var<storage, read_write> out: array<u32>;
    @compute @workgroup_size(1) fn main() {
      for (var turn = 0u; turn < ${turns}u; turn++) { out[1] = out[1] * out[1] + turn; }
      out[0] += ${mark}u;
    }`;
  return { schedule, code, bindings: [[0]], workgroups: () => 1, applies };
}

const SHADERS = [shader("quick", 100, 0, () => false), shader("slow", 1, 5e6)];

function launchOf(extent, tuned, shaders = SHADERS) {
  const arrays = [{ element: "u32", written: true }];
  const stage = { place: "", axes: 1, uniforms: [], arrays, sequential: false, shaders, tuningKey: "key", tuned };
  const allocations = [device.allocate(8)];
  device.clear(allocations[0], 0, 8);
  return { stage, allocations, from: [0], to: [extent], origins: [0], uniforms: [], workPerPoint: 1e4 };
}

function resultOf({ allocations }) {
  const result = new Uint32Array(1);
  device.download(allocations[0], 0, new Uint8Array(result.buffer));
  return result[0];
}

test("finds a faster schedule without touching the arrays, and later launches of that size use it", () => {
  const tuner = new Tuner();
  const tried = launchOf(1000);
  tuner.consider(device, tried, SHADERS);
  expect(resultOf(tried)).toBe(0);
  expect(tuner.winners).toEqual({ key: { [`${device.name}: 1024 8192`]: "quick" } });

  const later = [launchOf(1100, tuner.winners.key), launchOf(5000, tuner.winners.key), launchOf(1100)];
  for (const launch of later) device.launch(launch);
  expect(later.map(resultOf)).toEqual([100, 1, 1]);
});

test("a schedule that is only for tuning runs where it won and can run, and nowhere else", () => {
  const candidate = { ...shader("quick", 100, 0, ({ to }) => to[0] <= 1000), onlyIfTuned: true };
  const shaders = [candidate, shader("usual", 1, 0)];
  const tuner = new Tuner();
  tuner.consider(device, launchOf(1001, undefined, shaders), shaders);
  expect(tuner.winners).toEqual({});
  const key = { [`${device.name}: 1024 8192`]: "quick" };
  const later = [launchOf(1000, key, shaders), launchOf(1001, key, shaders), launchOf(1000, undefined, shaders)];
  for (const launch of later) device.launch(launch);
  expect(later.map(resultOf)).toEqual([100, 1, 1]);
});

test("leaves small launches alone, and ignores a winner that the stage no longer has", () => {
  const tuner = new Tuner();
  tuner.consider(device, launchOf(10), SHADERS);
  expect(tuner.winners).toEqual({});
  const launch = launchOf(1000, { [`${device.name}: 1024 8192`]: "gone" });
  device.launch(launch);
  expect(resultOf(launch)).toBe(1);
});
