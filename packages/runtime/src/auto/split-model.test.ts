import { expect, test } from "vitest";
import { LAUNCHES_TO_BALANCE, SplitModel } from "./split-model.ts";

const WORK = 1e9;

/** Launches on devices that would each take `aloneMs` for the whole. Returns the plans, with what they then took. */
function launch(
  count,
  aloneMs,
  { model = new SplitModel(8), stage = {}, buffers = [], kinds = ["webgpu", "cpu"] } = {},
) {
  return Array.from({ length: count }, (_, turn) => {
    const split = model.share({ stage, buffers, kinds, operations: WORK });
    const partMs = split.shares.map((share, at) => 0.02 + share * aloneMs(turn)[at]);
    for (const [at, ms] of partMs.entries()) split.record?.(at, split.shares[at], ms);
    return { ...split, elapsedMs: split.record ? partMs.reduce((sum, ms) => sum + ms) : Math.max(...partMs) };
  });
}

test.each([
  [10, 30],
  [30, 10],
  [5, 400],
])("a GPU that takes %i ms and a CPU that takes %i end together, as predicted", (gpuMs, cpuMs) => {
  const compiling = (turn) => (turn === 0 ? 5000 : 0);
  const launches = launch(640, (turn) => [gpuMs + compiling(turn), cpuMs]).slice(LAUNCHES_TO_BALANCE);
  const idealMs = 1 / (1 / gpuMs + 1 / cpuMs);
  expect(launches[0].shares[1]).toBeCloseTo(idealMs / cpuMs, 2);
  expect(launches[0].predictedMs / launches[0].elapsedMs).toBeCloseTo(1, 2);
  expect(launches.reduce((sum, { elapsedMs }) => sum + elapsedMs, 0) / launches.length).toBeLessThan(1.04 * idealMs);
});

test("a device whose small and first parts are slow soon gets its full share", () => {
  const [model, request] = [new SplitModel(8), { stage: {}, buffers: [], kinds: ["webgpu", "cpu"], operations: WORK }];
  const shares = Array.from({ length: 10 }, (_, turn) => {
    const { shares, record } = model.share(request);
    record?.(0, shares[0], 29 * shares[0]);
    record?.(1, shares[1], 6 + 24 * shares[1] + (turn < 4 ? 4 : 0));
    return shares[1];
  });
  expect(shares.at(-1)).toBeGreaterThan(0.37);
});

test("the ratio follows a device that slows down", () => {
  expect(launch(1000, (turn) => [10, turn < 100 ? 10 : 40]).at(-1).shares[1]).toBeCloseTo(0.2, 1);
});

test("noise doesn't move the cut", () => {
  const launches = launch(1000, (turn) => [10 + 0.2 * Math.sin(turn), 20]).slice(LAUNCHES_TO_BALANCE);
  expect(new Set(launches.map(({ shares }) => shares[0])).size).toBe(1);
});

test("a forced share holds, and the GPUs divide the rest by their speeds", () => {
  const setUp = { model: new SplitModel(8, 0.4), kinds: ["webgpu", "webgpu", "cpu"] };
  const { shares } = launch(10, () => [100, 200, 1000], setUp).at(-1);
  for (const [at, share] of [0.4, 0.2, 0.4].entries()) expect(shares[at]).toBeCloseTo(share, 1);
});

test("a forced share leaves one GPU exactly the rest, whatever its speed", () => {
  for (let gpuMs = 1; gpuMs < 100; gpuMs++) {
    expect(launch(10, () => [gpuMs, 7], { model: new SplitModel(8, 0.25) }).at(-1).shares).toEqual([0.75, 0.25]);
  }
});

test("stages that share a buffer are cut alike, by their total time", () => {
  const [model, buffers, first, second] = [new SplitModel(8), [{}], {}, {}];
  const plans = [];
  for (let turn = 0; turn < 20; turn++) {
    plans.push(...launch(1, () => [10, 10], { model, buffers, stage: first }));
    plans.push(...launch(1, () => [10, 50], { model, buffers, stage: second }));
  }
  expect(plans.at(-1).shares).toEqual(plans.at(-2).shares);
  expect(plans.at(-1).shares[1]).toBeCloseTo(0.25, 1);
});

test.each([0, Number.NaN, 1000, Infinity])("a launch of %d operations is halved, and not timed", (operations) => {
  const request = { stage: {}, buffers: [], kinds: ["webgpu", "cpu"], operations };
  expect(new SplitModel(8).share(request)).toEqual({ shares: [0.5, 0.5] });
});

test.each([5, 40])("one sample of %d ms among those of 10 moves neither the shares nor the prediction", (oddMs) => {
  const plans = launch(18, (turn) => [10, turn === 16 ? oddMs : 10]);
  expect(plans[16].record).toBeDefined();
  expect(plans[17].shares[1]).toBeCloseTo(0.5, 1);
  expect(plans[17].predictedMs).toBeCloseTo(plans[17].elapsedMs, 1);
});
