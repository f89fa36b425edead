import { expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const [WIDTH, HEIGHT, STEPS] = [256, 384, 20];
const GRID_BYTES = 4 * WIDTH * HEIGHT;

const program = new Workspace(`
  // #pragma homp codelet
  function blur(width: number, height: number, above: number, from: Int32Array, to: Int32Array): void {
    for (let y = 0; y < height - 1; y++) {
      for (let x = 0; x < width; x++) to[y * width + x] = (from[(y > 0 ? y - 1 : above) * width + x] + 3 * from[(y + 1) * width + x] + y) & 1023;
    }
  }
  let from = Int32Array.from({ length: ${WIDTH * HEIGHT} }, (_, i) => 1 + ((i * 7919) % 1021));
  let to = new Int32Array(from.length);
  for (let step = 0; step < ${STEPS}; step++) {
    // #pragma homp callsite
    blur(${WIDTH}, ${HEIGHT}, Number(process.argv[2]), from, to);
    [from, to] = [to, from];
  }
  let large = 0;
  // #pragma homp region
  for (let i = 0; i < from.length; i++) if (from[i] > 900) large++;
  console.log(large, from.reduce((hash, value) => (Math.imul(hash, 31) + value) | 0, 0));
`).build();

test("each device of a list gets a part, which stays there, so that steps exchange only halos", () => {
  const stats = program.check("webgpu,webgpu,cpu", { args: [`${HEIGHT - 1}`] });
  expect(stats.calls).toMatchObject({ webgpu: STEPS + 1, cpu: STEPS + 1, js: 0 });
  expect(stats.devices.map(({ kind }) => kind)).toEqual(["webgpu", "webgpu", "cpu"]);
  const haloBytes = STEPS * 5 * 4 * WIDTH;
  const { uploadedBytes, downloadedBytes } = stats.arrays["blur.from"];
  expect(uploadedBytes).toBeLessThanOrEqual(GRID_BYTES + haloBytes);
  expect(downloadedBytes).toBeLessThanOrEqual(haloBytes);
});

test("two GPUs hold what one could not", () => {
  const cap = 1.5 * GRID_BYTES;
  const stats = program.check("webgpu,webgpu", { args: ["0"], env: { HOMP_DEVICE_MEMORY: `${cap}` } });
  expect(stats.calls).toMatchObject({ webgpu: STEPS + 1, cpu: 0, js: 0 });
  expect(stats.peakDeviceBytes).toBeLessThanOrEqual(cap);
  expect(stats.uploadedBytes).toBeLessThan(2.5 * GRID_BYTES);
});
