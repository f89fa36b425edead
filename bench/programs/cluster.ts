// Times a workload in rounds, each with new operands. Arguments: which, n, rounds, a seed.
import { gemm } from "./square-product.ts";
import { numericArguments, productError, randomFloats } from "./support.ts";

export interface ClusterResult {
  readonly timesMs: number[];
  readonly error: number;
}

// #pragma homp add codelet
function add(a: Float32Array, b: Float32Array, c: Float32Array): void {
  for (let i = 0; i < c.length; i++) c[i] = a[i] + b[i];
}

const [workload, size, rounds, seed] = numericArguments();
let error = 0;

function time(n: number, a: Float32Array, b: Float32Array): number {
  const c = new Float32Array(n * n).fill(Number.NaN);
  const startMs = performance.now();
  if (workload === 0) {
    // #pragma homp gemm callsite
    gemm(n, a, b, c);
    // #pragma homp gemm delegatedstore, args[c]
  } else {
    // #pragma homp add callsite
    add(a, b, c);
    // #pragma homp add delegatedstore, args[c]
  }
  const timeMs = performance.now() - startMs;
  const isSum = (): boolean => c.every((value, at) => value === Math.fround(a[at] + b[at]));
  error = Math.max(error, workload === 0 ? productError(n, a, b, c) : Number(!isSum()));
  return timeMs;
}

// These connect, and have the kernel compiled on every worker.
for (let call = 0; call < 8; call++) time(64, randomFloats(64 * 64, 1), randomFloats(64 * 64, 2));
const timesMs: number[] = [];
for (let round = 0; round < rounds; round++) {
  const [a, b] = [0, 1].map((which) => randomFloats(size * size, seed + 2 * round + which));
  timesMs.push(time(size, a, b));
}
console.log(JSON.stringify({ timesMs, error } satisfies ClusterResult));
