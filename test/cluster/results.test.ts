import { describe, expect, test } from "vitest";
import { expectSameOutput } from "../support/homp.ts";
import { fixture, startCluster } from "./support.ts";

const program = fixture("kernels.ts");
const cluster = await startCluster(program.path("cluster"));

const ALL = ["product", "stencil", "doubles", "sum", "histogram", "partialWrites"];
const CALLS = 9;
const MATRIX_BYTES = 4 * 200 ** 2;

async function check(args: string[], options = {}) {
  const run = await cluster.launch(program, { args, ...options }).finish();
  expectSameOutput(run.stdout, program.plain(args).stdout, 1e-5);
  return run;
}

describe("one worker with little memory", () => {
  test("gets each operand once, and keeps it for the next call", async () => {
    await cluster.addWorker(["--device-memory", "40K"]);
    const { stats } = await check(["product"]);
    expect(stats.calls).toEqual({ cluster: 2, webgpu: 0, cpu: 0, js: 0 });
    // Both calls have two tiles, which share one matrix. A part of `a` changes between the calls.
    expect(stats.arrays["multiply.b"]).toEqual({ uploadedBytes: MATRIX_BYTES, downloadedBytes: 0 });
    expect(stats.arrays["multiply.c"]).toEqual({ uploadedBytes: 0, downloadedBytes: 2 * MATRIX_BYTES });
    const [device] = stats.cluster.devices;
    expect(device.fetchedBytes).toBeGreaterThan(stats.uploadedBytes);
    expect(device.fetchedBytes).toBeLessThan(stats.uploadedBytes + MATRIX_BYTES);
    expect(device.launches.cpu).toBeGreaterThan(4 * device.tiles);
    expect(device.computeMs).toBeGreaterThan(0);
  });

  test("cuts every kind of tile further, and another program finds its operands there", async () => {
    const { stats, stderr } = await check(ALL);
    expect(stderr).toBe("");
    expect(stats.calls).toMatchObject({ cluster: CALLS, js: 0 });
    expect(stats.cluster).toMatchObject({ localTiles: 0, resentTiles: 0 });
    expect(stats.arrays["multiply.b"].uploadedBytes).toBe(0);
  });

  test("a kernel that needs JavaScript's Math stays here, and says why", async () => {
    const { stats, stderr } = await check(["exact"]);
    expect(stats.calls).toMatchObject({ cluster: 0, cpu: 1 });
    expect(stderr).toMatch(/app.ts:\d+ runs on this machine, since its WebAssembly imports functions of the host/);
  });

  test("a list gives this machine's devices tiles too", async () => {
    const { stats } = await check(["product", "stencil", "histogram", "partialWrites"], {
      target: "cluster,webgpu,cpu",
    });
    expect(stats.calls).toEqual({ cluster: 7, webgpu: 7, cpu: 7, js: 0 });
  });
});

test("a worker's GPU runs the shaders, and its CPU the doubles, here under --verify", async () => {
  await cluster.stopWorkers();
  await cluster.addWorker(["--target", "webgpu", "--device-memory", "128K"]);
  const floats = await check(ALL.filter((name) => name !== "doubles"));
  const [device] = floats.stats.cluster.devices;
  expect(floats.stats.cluster.localTiles).toBe(0);
  expect(device.launches.cpu).toBe(0);
  expect(device.launches.webgpu).toBeGreaterThan(device.tiles);
  const doubles = await check(["doubles"], { verify: "1" });
  expect(doubles.stats.cluster.devices[0].launches).toEqual({ webgpu: 0, cpu: 2 });
});

test("three unlike workers give the plain program's answers", async () => {
  await Promise.all([cluster.addWorker(), cluster.addWorker(["--memory", "4M"])]);
  const { stats } = await check(ALL);
  expect(stats.calls).toMatchObject({ cluster: CALLS, js: 0 });
  expect(stats.cluster.localTiles).toBe(0);
});

test("a sum has the same bits on several workers as on one machine", async () => {
  await cluster.workers[0].stop();
  const { stdout, stats } = await check(["sum"]);
  expect(stats.cluster.tiles).toBeGreaterThan(2);
  expect(stdout).toBe(program.run("cpu", ["sum"]).stdout);
});
