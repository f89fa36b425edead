// A tiled product in WebGPU: 128 x 128 x 16 tiles, 8 x 8 results a thread, 16-byte loads, and n, a multiple of 128,
// built into the shader. Arguments: n, and the calls in each batch.
import { errorOverPlain, numericArguments, randomFloats } from "../programs/support.ts";
import { Gpu } from "./gpu.ts";

const [n, calls] = numericArguments();

function repeat(count: number, code: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => code(index)).join("\n");
}

function multiplyStep(k: number): string {
  return `{
    let left = b_tile[${k * 32} + column];
    let right = b_tile[${k * 32 + 16} + column];
    ${repeat(8, (r) => `left_${r} += a_${r}[${k % 4}] * left; right_${r} += a_${r}[${k % 4}] * right;`)}
  }`;
}

function multiplyFourSteps(quad: number): string {
  return `{
    ${repeat(8, (r) => `let a_${r} = a_tile[(row * 8 + ${r}) * 4 + ${quad}];`)}
    ${repeat(4, (k) => multiplyStep(4 * quad + k))}
  }`;
}

function stageQuads(half: number): string {
  return `{
    let slot = thread + ${half * 256};
    a_tile[slot] = a[(tile.y * 128 + slot / 4) * QUADS + base / 4 + slot % 4];
    b_tile[slot] = b[(base + slot / 32) * QUADS + tile.x * 32 + slot % 32];
  }`;
}

const GEMM = `
  @group(0) @binding(0) var<storage, read> a: array<vec4f>;
  @group(0) @binding(1) var<storage, read> b: array<vec4f>;
  @group(0) @binding(2) var<storage, read_write> c: array<vec4f>;
  const QUADS = ${n / 4}u;
  var<workgroup> a_tile: array<vec4f, 512>;
  var<workgroup> b_tile: array<vec4f, 512>;

  @compute @workgroup_size(256)
  fn main(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) thread: u32) {
    let row = thread / 16;
    let column = thread % 16;
    ${repeat(8, (r) => `var left_${r} = vec4f(); var right_${r} = vec4f();`)}
    for (var base = 0u; base < ${n}u; base += 16) {
      ${repeat(2, stageQuads)}
      workgroupBarrier();
      ${repeat(4, multiplyFourSteps)}
      workgroupBarrier();
    }
    let corner = (tile.y * 128 + row * 8) * QUADS + tile.x * 32 + column;
    ${repeat(8, (r) => `c[corner + ${r} * QUADS] = left_${r}; c[corner + ${r} * QUADS + 16] = right_${r};`)}
  }`;

const a = randomFloats(n * n, 1, -0.5);
const b = randomFloats(n * n, 2, -0.5);
const c = new Float32Array(n * n);
const gpu = await Gpu.open();
const { device } = gpu;
const buffers = [a, b, c].map((matrix) => gpu.buffer(matrix.length));
gpu.uploadInPieces(buffers[0], a);
gpu.uploadInPieces(buffers[1], b);
const gemm = gpu.kernel(GEMM, buffers, n / 128, n / 128);

const timesMs: number[] = [];
for (let batch = 0; batch < 8; batch++) {
  const startMs = performance.now();
  const encoder = device.createCommandEncoder();
  for (let call = 0; call < calls; call++) gemm(encoder);
  device.queue.submit([encoder.finish()]);
  await device.queue.onSubmittedWorkDone();
  if (batch > 0) timesMs.push((performance.now() - startMs) / calls);
}
await gpu.download(device.createCommandEncoder(), buffers[2], c);
console.log(JSON.stringify({ timesMs, errorOverPlain: errorOverPlain(n, a, b, c) }));
