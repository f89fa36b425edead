// What stays on a device, and what moves, when a call's data is larger than the device or is shared among several.
import { expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const [SIDE, STEPS] = [200, 6];
const GRID_BYTES = 4 * SIDE * SIDE;
const CALLS = {
  ring: "ring(n, a, b); [a, b] = [b, a];",
  upward: "sweepUp(a, b); [a, b] = [b, a];",
  bothWays: "sweepUp(a, b); [a, b] = [b, a]; step++;\n// #pragma homp callsite\nsweepDown(a, b); [a, b] = [b, a];",
  lookUp: "lookUp(a, table, b);",
  doubled: "b = doubled(a);",
  blend: "blend(step, a, b);",
};

const app = new Workspace(`
  // #pragma homp codelet, target=webgpu
  function ring(n: number, from: Int32Array, to: Int32Array): void {
    for (let y = 0; y < n; y++)
      for (let x = 0; x < n; x++) to[y * n + x] = (from[((y + n - 1) % n) * n + x] + from[((y + 1) % n) * n + x] + x) & 1023;
  }
  // #pragma homp codelet
  function sweepUp(from: Int32Array, to: Int32Array): void {
    for (let i = 1; i < to.length - 1; i++) to[i] = (from[i - 1] + from[i + 1] + i) & 1023;
  }
  // #pragma homp codelet
  function sweepDown(from: Int32Array, to: Int32Array): void {
    for (let i = to.length - 2; i >= 1; i--) to[i] = (from[i - 1] + from[i + 1] + i) & 1023;
  }
  // #pragma homp codelet
  function lookUp(keys: Int32Array, table: Int32Array, found: Int32Array): void {
    for (let i = 0; i < keys.length; i++) found[i] = table[keys[i]];
  }
  // #pragma homp codelet
  function doubled(values: Int32Array): Int32Array {
    const result = new Int32Array(values.length);
    for (let i = 0; i < values.length; i++) result[i] = 2 * values[i];
    return result;
  }
  // #pragma homp codelet
  function blend(beta: number, x: Int32Array, y: Int32Array): void {
    for (let i = 0; i < x.length; i++) y[i] = beta === 0 ? x[i] : x[i] + beta * y[i];
  }
  const n = ${SIDE};
  const filled = (length: number) => Int32Array.from({ length }, (_, i) => 1 + ((i * 7919) % 1021));
  let [a, b] = [filled(n * n), filled(n * n)];
  const table = filled(1024);
  for (let step = 0; step < Number(process.argv[3]); step++) {
    ${Object.entries(CALLS)
      .map(([name, call]) => `if (process.argv[2] === "${name}") {\n// #pragma homp callsite\n${call} }`)
      .join("\n")}
  }
  let hash = 0;
  for (let i = 0; i < n * n; i++) hash = (Math.imul(hash, 31) + a[i] + 3 * b[i]) | 0;
  console.log(hash);
`).build();

function check(name, steps, capBytes, env = {}) {
  const stats = app.check("webgpu", { args: [name, `${steps}`], env: { HOMP_DEVICE_MEMORY: `${capBytes}`, ...env } });
  expect(stats.calls).toMatchObject({ webgpu: steps, cpu: 0, js: 0 });
  expect(stats.peakDeviceBytes).toBeLessThanOrEqual(capBytes);
  return stats;
}

test("of grids that nearly fit, slabs stay from step to step, and only the rest is streamed", () => {
  const [kept, streamed] = ["auto", "pumma"].map((plan) => check("ring", STEPS, 1.9 * GRID_BYTES, { HOMP_PLAN: plan }));
  expect(kept.uploadedBytes).toBeLessThan(0.8 * streamed.uploadedBytes);
  expect(kept.downloadedBytes).toBeLessThan(0.8 * streamed.downloadedBytes);
});

test.each([
  ["slabs", "webgpu", { HOMP_DEVICE_MEMORY: `${1.9 * GRID_BYTES}` }],
  ["devices' parts", "webgpu,webgpu", {}],
])("%s stay as well when every other loop counts down", (_, target, env) => {
  const [upward, bothWays] = ["upward", "bothWays"].map((name) => app.check(target, { args: [name, `${STEPS}`], env }));
  expect(bothWays.calls).toMatchObject({ webgpu: STEPS, cpu: 0, js: 0 });
  expect(bothWays.uploadedBytes).toBeLessThan(1.05 * upward.uploadedBytes);
});

test("slabs that were lost with the device are computed again", () => {
  const args = ["ring", `${STEPS}`];
  const env = { HOMP_DEVICE_MEMORY: `${1.9 * GRID_BYTES}`, HOMP_INJECT_FAULTS: "lost:3" };
  expect(app.check("webgpu", { args, env }).recovery.lostDevices).toBe(1);
});

test("an array that every tile needs goes up once for all calls", () => {
  expect(check("lookUp", STEPS, GRID_BYTES / 4).arrays["lookUp.table"].uploadedBytes).toBe(4096);
});

test("a streamed array that a codelet returns counts as downloaded", () => {
  expect(check("doubled", 1, GRID_BYTES / 4)).toMatchObject({ downloadedBytes: GRID_BYTES, temporaryBytes: 0 });
});

test.each([GRID_BYTES / 4, 4 * GRID_BYTES])(
  "an output that a zero factor ignores isn't uploaded, under %i bytes",
  (cap) => {
    // The second step has a factor of 1, and must see the first one's results.
    expect(check("blend", 2, cap).arrays["blend.y"].uploadedBytes).toBe(cap < GRID_BYTES ? GRID_BYTES : 0);
  },
);
