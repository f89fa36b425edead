import { expect, test } from "vitest";
import { cli, Workspace } from "./support/homp.ts";

const folder = new Workspace("");

test("doctor lists the adapter with its limits, and measures every target", () => {
  const { status, stdout, stderr } = folder.node([cli, "doctor", "--json"], { HOMP_STATS: "stats.json" });
  expect([status, stderr]).toEqual([0, ""]);
  const { adapters, rates } = JSON.parse(stdout);
  // These are the least that WebGPU allows.
  expect(adapters[0].maxBindingBytes).toBeGreaterThanOrEqual(2 ** 27);
  expect(adapters[0].maxWorkgroupBytes).toBeGreaterThanOrEqual(2 ** 14);
  const plain = { productGflops: expect.any(Number), streamingGBps: expect.any(Number) };
  const device = { ...plain, uploadGBps: expect.any(Number), downloadGBps: expect.any(Number) };
  expect(rates).toMatchObject([
    { target: "js", ...plain },
    { target: "cpu", ...device },
    { target: "webgpu", ...device },
  ]);
  expect(() => folder.read("stats.json")).toThrow();
});

test.runIf(process.platform === "linux")("with no driver, doctor says what hides it, and that homp still works", () => {
  expect(folder.node([cli, "doctor", "--brief"], { VK_DRIVER_FILES: "/nonexistent.json" })).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(
      /nonexistent\.json, which doesn't exist.*fix: unset VK_DRIVER_FILES.*run on the CPU/s,
    ),
  });
});
