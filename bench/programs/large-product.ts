// One product of two n x n matrices, from the host's memory and back to it. Argument: n.
import { numericArguments, productError, randomFloats } from "./support.ts";

/** A prime, so that no two rows are alike. */
const PERIOD = 1_000_003;

function largeRandomFloats(length: number, seed: number): Float32Array {
  const values = new Float32Array(length);
  const block = randomFloats(PERIOD, seed, -0.5);
  for (let at = 0; at < length; at += PERIOD) values.set(block.subarray(0, length - at), at);
  return values;
}

// #pragma homp gemm codelet
function gemm(n: number, a: Float32Array, b: Float32Array, c: Float32Array): void {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < n; j++) {
      let sum = 0;
      for (let k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  }
}

function timeProduct(n: number): { timeMs: number; error: number } {
  const [a, b] = [largeRandomFloats(n * n, 1), largeRandomFloats(n * n, 2)];
  // Filled, so that the system's first touch of its pages isn't timed.
  const c = new Float32Array(n * n).fill(Number.NaN);
  const startMs = performance.now();
  // #pragma homp gemm callsite
  gemm(n, a, b, c);
  // #pragma homp gemm delegatedstore, args[c]
  const timeMs = performance.now() - startMs;
  return { timeMs, error: productError(n, a, b, c) };
}

const [n] = numericArguments();
// Starts the device.
timeProduct(16);
console.log(JSON.stringify({ ...timeProduct(n), peakHostBytes: 1024 * process.resourceUsage().maxRSS }));
