import { describe, expect, test } from "vitest";
import { parseStage } from "../../../../test/support/parse-stage.ts";
import { seededRandom } from "../../../../test/support/random.ts";
import { runStage } from "../../../../test/support/run-shader.ts";
import { defineWasmStage } from "../../../../test/support/run-wasm.ts";
import { DeviceFault } from "../device.ts";
import { cpuPlatform } from "../platform/cpu.ts";
import { Heap } from "./heap.ts";
import { JobBoard } from "./job-board.ts";
import type { SharedState } from "./platform.ts";
import { countTiles, tileSizes } from "./tiles.ts";
import { WasmDevice } from "./wasm-device.ts";

const define = (text) => defineWasmStage(parseStage(text));
const faultOf = (action) => {
  try {
    action();
  } catch (error) {
    return error instanceof DeviceFault ? error.kind : error;
  }
};

/** A device whose threads have all arrived. */
async function warmDevice(threads) {
  const device = new WasmDevice(cpuPlatform(threads));
  const stage = await define("(i: axis, a: i32[]) => { a[i] = i; }");
  runStage(device, stage, { arrays: [new Int32Array(999)], extents: [999], workPerPoint: 1e9 });
  await expect.poll(() => device.runningThreads, { timeout: 60_000 }).toBe(threads);
  return device;
}

describe("making memory ready", () => {
  test("is done by another thread", async () => {
    const device = await warmDevice(2);
    expect(device.readyBytes).toBeLessThan(1 << 20);
    device.makeReady(4 << 20);
    await expect.poll(() => device.isMakingReady, { timeout: 60_000 }).toBe(false);
    expect(device.readyBytes).toBeGreaterThanOrEqual(4 << 20);
  });

  test("ends before any of it is handed out", () => {
    let shared: SharedState;
    const startThreads = (state) => {
      shared = state;
      return () => {};
    };
    const device = new WasmDevice({ ...cpuPlatform(2), startThreads });
    const [bytes, found] = [7, 0].map((value) => new Uint8Array(1 << 20).fill(value));
    const early = device.allocate(bytes.length);
    device.upload(early, 0, bytes);
    device.makeReady(4 * bytes.length);
    const { toucher } = new JobBoard(shared, 1, undefined);
    expect(toucher.touchSome()).toBe(true);
    const late = device.allocate(bytes.length);
    device.upload(late, 0, bytes);
    expect(toucher.touchSome()).toBe(false);

    device.makeReady(2 * bytes.length);
    while (toucher.touchSome());
    expect(device.readyBytes >> 20).toBe(2);
    for (const block of [early, late]) {
      device.download(block, 0, found);
      expect(Buffer.compare(found, bytes)).toBe(0);
    }
  });
});

describe("the heap", () => {
  test("never hands out a byte twice, and is whole again when all is freed", () => {
    const heap = new Heap(200);
    const random = seededRandom(1);
    const live = [];
    for (let turn = 0; turn < 2000; turn++) {
      if (live.length > 40 * random()) heap.free(live.splice(Math.floor(random() * live.length), 1)[0]);
      const block = heap.allocate(Math.floor(2 ** (17 * random())) - 1);
      const overlaps = ({ address, byteLength }) =>
        address <= block.address + block.byteLength && block.address <= address + byteLength;
      expect(live.some(overlaps)).toBe(false);
      live.push(block);
    }
    for (const block of live) heap.free(block);
    expect(heap.allocate(heap.capacity).byteLength).toBe(heap.capacity);
  });

  test("reports a lack of room as a memory fault, and goes on", () => {
    const heap = new Heap(20);
    const first = heap.allocate(1e6);
    expect(faultOf(() => heap.allocate(1e6))).toBe("memory");
    heap.free(first);
    expect(heap.allocate(1e6).address).toBe(first.address);
  });
});

test("bytes are cleared and copied at any offset", () => {
  const device = new WasmDevice(cpuPlatform(1));
  const wanted = Uint8Array.from({ length: 70_001 }, (_, index) => index % 251);
  const [first, second] = [device.allocate(wanted.length), device.allocate(wanted.length + 1)];
  device.upload(first, 0, wanted);
  device.clear(first, 3, 40_000);
  device.clear(first, 1, 0);
  device.copy(first, 50_000, first, 50_001, 9000);
  device.copy(first, 0, second, 1, wanted.length);
  const got = new Uint8Array(wanted.length);
  device.download(second, 1, got);
  expect(got).toEqual(wanted.fill(0, 3, 40_003).copyWithin(50_001, 50_000, 59_000));
});

test("arrays work past 2 GiB, and with an origin before the start of memory", async () => {
  const device = new WasmDevice(cpuPlatform(2));
  const stage = await define("(i: axis, a: i32[]) => { a[i] = i; }");
  for (const gap of [0, 2 ** 31]) {
    device.allocate(gap);
    const allocation = device.allocate(4000);
    const box = { from: [1e9], to: [1e9 + 1000], origins: [-1e9] };
    device.launch({ stage, allocations: [allocation], uniforms: [], workPerPoint: 1, ...box });
    const got = new Int32Array(1000);
    device.download(allocation, 0, new Uint8Array(got.buffer));
    expect(got).toEqual(got.map((_, index) => 1e9 + index));
  }
});

test("a damaged module is a compile fault", async () => {
  const stage = await define("(i: axis, a: i32[]) => { a[i] = i; }");
  const damaged = { ...stage, wasm: { ...stage.wasm, code: stage.wasm.code.slice(0, 40) } };
  expect(faultOf(() => new WasmDevice(cpuPlatform(1)).prepare(damaged))).toBe("compile");
});

describe("threads", () => {
  test("are not started for little work", async () => {
    const platform = { ...cpuPlatform(8), startThreads: () => expect.unreachable() };
    const stage = await define("(i: axis, a: i32[]) => { a[i] = i; }");
    const [a] = runStage(new WasmDevice(platform), stage, { arrays: [new Int32Array(60)], extents: [60] });
    expect(a[59]).toBe(59);
  });

  test("that never arrive leave their share to the caller", async () => {
    const device = new WasmDevice({ ...cpuPlatform(8), startThreads: () => () => {} });
    const stage = await define("(i: axis, a: i32[]) => { a[i] += 1; }");
    const [a] = runStage(device, stage, { arrays: [new Int32Array(9999)], extents: [9999], workPerPoint: 1e9 });
    expect(a.every((count) => count === 1)).toBe(true);
  });

  test("run each point once, through thousands of launches and a growing memory", async () => {
    const device = await warmDevice(5);
    const stage = await define(
      "(y: axis, x: axis, a: i32[]) => { let h = x; for (let k = 0; k < 40; k++) h = h * h + 1; a[y * 300 + x] += 1 + (h & 0); }",
    );
    for (let round = 0; round < 3; round++) {
      device.allocate(3e7);
      const allocation = device.allocate(4 * 9 * 300);
      device.clear(allocation, 0, allocation.byteLength);
      const launch = { stage, allocations: [allocation], origins: [0], uniforms: [], from: [0, 0], to: [9, 300] };
      for (let turn = 0; turn < 1000; turn++) device.launch({ ...launch, workPerPoint: turn % 2 ? 1 : 1e4 });
      const counts = new Int32Array(9 * 300);
      device.download(allocation, 0, new Uint8Array(counts.buffer));
      expect(new Set(counts)).toEqual(new Set([1000]));
    }
  });

  test("leave no trace in the bits of a result", async () => {
    const random = seededRandom(2);
    const floats = () => Float32Array.from({ length: 300 * 301 }, () => random() - 0.5);
    const run = { arrays: [floats(), floats()], extents: [70, 301], workPerPoint: 1e4 };
    const devices = [await warmDevice(1), await warmDevice(3)];
    for (const term of ["a[i * 300 + k] * a[k * 301 + j]", "exp(a[i + j + k])", "a[j * 300 + k]"]) {
      const stage = await define(
        `(i: axis, j: axis, a: f32[], c: f32[]) => { let s = 0.0; parallel: for (let k = 0; k < 299; k++) s += ${term}; c[i * 301 + j] = s; }`,
      );
      const [alone, shared] = devices.map((device) => Buffer.from(runStage(device, stage, run)[1].buffer));
      expect(alone.equals(shared)).toBe(true);
    }
  });

  test("report a trap rather than hang", async () => {
    const device = await warmDevice(3);
    const stage = await define("(i: axis, a: i32[]) => { a[i + 900000000] = i; }");
    const run = { arrays: [new Int32Array(1)], extents: [9999], workPerPoint: 1e4 };
    expect(() => runStage(device, stage, run)).toThrow("a kernel failed on the CPU");
  });

  test("scatter on one thread where there is no room for copies", async () => {
    const device = new WasmDevice(cpuPlatform(2), new Heap(4));
    const stage = await define("(i: axis, bins: i32[]) => { add(bins[i % 7], 1); }");
    const [bins] = runStage(device, stage, { arrays: [new Int32Array(25_000)], extents: [7000], workPerPoint: 1e3 });
    expect([...bins.subarray(5, 8)]).toEqual([1000, 1000, 0]);
  });
});

test.each([
  [[1000, 1000], "slabs", [63, 1000]],
  [[2, 1000], "slabs", [1, 128]],
  [[50], "slabs", [50]],
  [[1024, 1024], { blocks: [0, 1] }, [256, 256]],
  [[3, 4096], { blocks: [0, 1] }, [3, 256]],
  [[48, 64, 64], { blocks: [1, 2] }, [3, 64, 64]],
])("%j is cut in %j of %j", (extents, tiling, sizes) => {
  expect(tileSizes(extents, 16, tiling)).toEqual(sizes);
  expect(countTiles(extents, sizes)).toBeLessThanOrEqual(32);
});
