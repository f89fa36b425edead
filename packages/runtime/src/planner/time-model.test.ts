import { expect, test } from "vitest";
import { NO_EFFORT, PaceRecord, predictMs, USUAL_PACE, usualMs } from "./time-model.ts";

const effort = {
  ...NO_EFFORT,
  launches: 100,
  operations: 1e14,
  uploads: { bytes: 4e9, rows: 1e5, pieces: 200 },
  downloads: { bytes: 1e9, rows: 1e4, pieces: 10 },
};
const { pack, compute, unpack } = usualMs(effort, "webgpu");
const totalMs = (aheadBytes, pace = {}) =>
  predictMs(effort, { kind: "webgpu", aheadBytes, pace: { ...USUAL_PACE, ...pace } }).totalMs;

test("with no overlap the phases add up", () => {
  expect(totalMs(0)).toBeCloseTo(pack + compute + unpack);
});

test("staging hides as much packing as it holds, and no more than the device takes", () => {
  const launchBytes = effort.uploads.bytes / effort.launches;
  expect(totalMs(0) - totalMs(launchBytes / 2)).toBeCloseTo(2 * (totalMs(0) - totalMs(launchBytes / 4)));
  expect(totalMs(launchBytes)).toBeLessThan(totalMs(0) - pack / 2);
  expect(totalMs(10 * launchBytes)).toBeCloseTo(totalMs(launchBytes));
  expect(totalMs(launchBytes, { compute: 0.01 })).toBeCloseTo(pack + unpack);
});

test("a pace follows its samples, and results are taken to move as pieces do until some have", () => {
  const record = new PaceRecord();
  record.record("pack", { pack, compute, unpack }, 4 * pack);
  expect(record.pace).toEqual({ pack: 4, compute: 1, unpack: 4 });
  for (let sample = 0; sample < 40; sample++) record.record("pack", { pack, compute, unpack }, 2 * pack);
  record.record("unpack", { pack, compute, unpack }, unpack);
  expect(record.pace.pack).toBeCloseTo(2);
  expect(record.pace.unpack).toBe(1);
});
