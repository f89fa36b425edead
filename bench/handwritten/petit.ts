// Petit's benchmark in WebGPU, with transfers placed by hand. Arguments: those of programs/petit.ts, then 1 to upload
// through a mapped buffer or 0 to upload in pieces.
import { disturb, isDue, normalize, refresh } from "../programs/petit-host.ts";
import { numericArguments, randomFloats } from "../programs/support.ts";
import { Gpu } from "./gpu.ts";

const [n, iterations, period1, period2, usesMapping] = numericArguments();
const matrix = randomFloats(n * n, 1);
const x = randomFloats(n, 2);
const y = new Float32Array(n);
const totals: number[] = [];

const MATVEC = `
  @group(0) @binding(0) var<storage, read> a: array<vec4f>;
  @group(0) @binding(1) var<storage, read> x: array<vec4f>;
  @group(0) @binding(2) var<storage, read_write> y: array<f32>;
  const QUADS = ${n / 4}u;
  var<workgroup> sums: array<f32, 128>;

  @compute @workgroup_size(128)
  fn main(@builtin(workgroup_id) row: vec3u, @builtin(local_invocation_index) lane: u32) {
    var sum = 0.0;
    for (var quad = lane; quad < QUADS; quad += 128u) { sum += dot(a[row.x * QUADS + quad], x[quad]); }
    sums[lane] = sum;
    workgroupBarrier();
    for (var half = 64u; half > 0u; half >>= 1u) {
      if (lane < half) { sums[lane] += sums[lane + half]; }
      workgroupBarrier();
    }
    if (lane == 0u) { y[row.x] = sums[0]; }
  }`;

const startMs = performance.now();
const gpu = await Gpu.open();
const [matrixBuffer, xBuffer, yBuffer] = [n * n, n, n].map((floats) => gpu.buffer(floats));
const matvec = gpu.kernel(MATVEC, [matrixBuffer, xBuffer, yBuffer], n);

let matrixBytes = 0;
let [loopStartMs, warmStartMs] = [0, 0];
for (let step = 0; step <= iterations; step++) {
  const [refreshes, disturbs] = [isDue(step, period1, 9), isDue(step, period2, 53)];
  if (refreshes) refresh(matrix, step);
  if (disturbs) disturb(matrix);
  if (step === 0 || refreshes || disturbs) {
    if (usesMapping) await gpu.uploadMapped(matrixBuffer, matrix);
    else gpu.uploadInPieces(matrixBuffer, matrix);
    matrixBytes += matrix.byteLength;
  }
  gpu.device.queue.writeBuffer(xBuffer, 0, x);
  const encoder = gpu.device.createCommandEncoder();
  matvec(encoder);
  await gpu.download(encoder, yBuffer, y);
  totals.push(normalize(y, x));
  if (step === 0) loopStartMs = performance.now();
  if (step === iterations / 8) warmStartMs = performance.now();
}
const [loopMs, warmMs] = [loopStartMs, warmStartMs].map((fromMs) => performance.now() - fromMs);
console.log(JSON.stringify({ startupMs: loopStartMs - startMs, loopMs, warmMs, totals, matrixBytes }));
