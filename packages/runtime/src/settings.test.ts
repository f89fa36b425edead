import { expect, test } from "vitest";
import { parseSettings } from "./settings.ts";

test("settings are read as people write them", () => {
  expect(parseSettings({ HOMP_TARGET: "" })).toMatchObject({ targets: [], deviceMemoryBytes: Infinity, verify: false });
  expect(parseSettings({ HOMP_TARGET: "WebGPU, webgpu,cpu" }).targets).toEqual(["webgpu", "webgpu", "cpu"]);
  const sizes = ["1000", "512K", "64m", "1.5G", "2GiB"].map(
    (size) => parseSettings({ HOMP_DEVICE_MEMORY: size }).deviceMemoryBytes,
  );
  expect(sizes).toEqual([1000, 512 << 10, 64 << 20, 1.5 * 2 ** 30, 2 ** 31]);
  expect(parseSettings({ HOMP_INJECT_FAULTS: "lost:3,memory:2-" }).faults).toEqual([
    { kind: "lost", first: 3, last: 3 },
    { kind: "memory", first: 2, last: Infinity },
  ]);
});

test.each([
  ["HOMP_TARGET", "gpu"],
  ["HOMP_TARGET", "js,cpu"],
  ["HOMP_TARGET", "auto,cpu"],
  ["HOMP_DEVICE_MEMORY", "0"],
  ["HOMP_DEVICE_MEMORY", "-1M"],
  ["HOMP_RECOVERY_MEMORY", "lots"],
  ["HOMP_TRANSFERS", "eager"],
  ["HOMP_THREADS", "2.5"],
  ["HOMP_VERIFY", "maybe"],
  ["HOMP_TOLERANCE", "-1"],
  ["HOMP_INJECT_FAULTS", "flood:1"],
])("%s=%s is refused, with what it takes", (variable, value) => {
  expect(() => parseSettings({ [variable]: value })).toThrow(
    new RegExp(`^--[a-z-]+ \\(${variable}\\) takes .+, not "${value}"$`),
  );
});
