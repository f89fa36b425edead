import v8 from "node:v8";
import vm from "node:vm";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadRuntime } from "../../../../test/support/load-runtime.ts";

const K = 1024;

test("a cap holds, staging included, by writing back what was used least recently", async () => {
  const { homp, blend, array, stats, warnings } = await loadRuntime({ HOMP_DEVICE_MEMORY: "256K" });
  const source = array(8 * K, 1);
  const results = Array.from({ length: 30 }, () => array(8 * K));
  for (const result of results) blend(result, source, 8 * K);
  for (const result of results) expect(homp.read(result)[5]).toBe(7);
  expect(stats()).toMatchObject({ calls: { webgpu: 30 }, uploadedBytes: 32 * K });
  expect(stats().peakDeviceBytes).toBeGreaterThan(200 * K);
  expect(stats().peakDeviceBytes).toBeLessThanOrEqual(256 * K);
  expect(warnings).toEqual([]);
});

test("a buffer larger than the cap works a window at a time, and a call that can't fit goes to the CPU", async () => {
  const { homp, blend, array, stats, warnings } = await loadRuntime({ HOMP_DEVICE_MEMORY: "64K" });
  const large = array(256 * K);
  blend(large.subarray(100 * K), large.subarray(5, 5 + K), K);
  expect(stats().calls).toMatchObject({ webgpu: 1, cpu: 0 });
  blend(large, large, large.length);
  expect([homp.read(large)[100 * K], large[0], stats().calls.cpu]).toEqual([3, 1, 1]);
  expect(warnings).toEqual([expect.stringContaining("does not fit in the GPU's memory")]);
});

test("the device's own limit is met by evicting", async () => {
  const { homp, blend, array, stats } = await loadRuntime({ HOMP_INJECT_FAULTS: "memory:3" });
  const [first, second, source] = [array(K), array(K), array(K)];
  blend(first, source, K);
  blend(source, second, K);
  expect([homp.read(first)[0], homp.read(source)[0]]).toEqual([1, 1]);
  expect(stats()).toMatchObject({ calls: { webgpu: 2 }, evictions: 1 });
});

test("a loop that never yields stays within a default budget, which grows for arrays that come back", async () => {
  const { blend, array, stats, residents } = await loadRuntime({ HOMP_TARGET: "cpu" });
  const source = array(4);
  for (let round = 0; round < 3000; round++) blend(array(4), source, 4);
  expect(residents.count).toBeLessThanOrEqual(1024);
  const live = Array.from({ length: 1500 }, () => array(4));
  const evictionsOfPass = () => {
    const before = stats().evictions;
    for (const values of live) blend(values, source, 4);
    return stats().evictions - before;
  };
  expect([evictionsOfPass(), evictionsOfPass(), evictionsOfPass()].at(-1)).toBe(0);
});

test("a discarded array frees its memory with no download", async () => {
  const { homp, blend, array, stats } = await loadRuntime();
  const source = array(16 * K);
  for (let round = 0; round < 100; round++) {
    const result = array(16 * K);
    blend(result, source, 16 * K);
    homp.discard(result);
  }
  expect(stats().downloadedBytes).toBe(0);
  expect(stats().peakDeviceBytes).toBeLessThan(256 * K);
});

test("a dead array frees its memory once the event loop has turned, even if finalizers never run", async () => {
  vi.stubGlobal(
    "FinalizationRegistry",
    class {
      register() {}
    },
  );
  onTestFinished(() => vi.unstubAllGlobals());
  v8.setFlagsFromString("--expose-gc");
  const collectGarbage = vm.runInNewContext("gc");
  const { homp, blend, array, stats, residents } = await loadRuntime();
  const [kept, source] = [array(K), array(K, 1)];
  (() => blend(array(K, 1), source, K))();
  blend(kept, source, K);
  expect(residents.count).toBe(3);
  await vi.waitFor(
    () => {
      collectGarbage();
      expect(residents.count).toBe(2);
    },
    { timeout: 60_000, interval: 300 },
  );
  expect([stats().downloadedBytes, homp.read(kept)[0]]).toEqual([0, 2]);
});
