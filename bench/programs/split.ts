// Products that a GPU and a CPU get through at like speeds. Arguments: the workload (0 or 1), n, and the calls.
import { numericArguments, randomFloats } from "./support.ts";

// #pragma homp codelet, precision=df64
function productOfDoubles(n: number, a: Float64Array, b: Float64Array, c: Float64Array): void {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < n; j++) {
      let sum = 0;
      for (let k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  }
}

// The sums pass 2^32 and must be exact, so the GPU computes them as doubles, in software.
// #pragma homp codelet
function productOfIntegers(n: number, a: Uint16Array, b: Uint16Array, c: Uint32Array): void {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < n; j++) {
      let sum = 0;
      for (let k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum % 1000000007;
    }
  }
}

export interface SplitResult {
  /** Of each call, in order. */
  readonly timesMs: number[];
  /** The largest relative error among samples of the first row, which is the GPU's in a split, and of the last. */
  readonly errors: readonly number[];
}

type Matrix = ArrayLike<number>;

function errorInRow(i: number, n: number, a: Matrix, b: Matrix, c: Matrix, modulus: number): number {
  let largest = 0;
  for (let j = 0; j < n; j += 37) {
    let sum = 0;
    for (let k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
    largest = Math.max(largest, Math.abs(c[i * n + j] / (sum % modulus) - 1));
  }
  return largest;
}

function timeDoubles(n: number, calls: number): SplitResult {
  const [a, b, c] = [
    new Float64Array(randomFloats(n * n, 1)),
    new Float64Array(randomFloats(n * n, 2)),
    new Float64Array(n * n),
  ];
  const timesMs: number[] = [];
  for (let call = 0; call < calls; call++) {
    const startMs = performance.now();
    // #pragma homp productOfDoubles callsite
    productOfDoubles(n, a, b, c);
    // #pragma homp productOfDoubles synchronize
    timesMs.push(performance.now() - startMs);
  }
  return { timesMs, errors: [errorInRow(0, n, a, b, c, Infinity), errorInRow(n - 1, n, a, b, c, Infinity)] };
}

function randomWords(length: number, seed: number): Uint16Array {
  const floats = randomFloats(length, seed);
  const words = new Uint16Array(length);
  for (let i = 0; i < length; i++) words[i] = 65536 * floats[i];
  return words;
}

function timeIntegers(n: number, calls: number): SplitResult {
  const [a, b, c] = [randomWords(n * n, 1), randomWords(n * n, 2), new Uint32Array(n * n)];
  const timesMs: number[] = [];
  for (let call = 0; call < calls; call++) {
    const startMs = performance.now();
    // #pragma homp productOfIntegers callsite
    productOfIntegers(n, a, b, c);
    // #pragma homp productOfIntegers synchronize
    timesMs.push(performance.now() - startMs);
  }
  return { timesMs, errors: [errorInRow(0, n, a, b, c, 1000000007), errorInRow(n - 1, n, a, b, c, 1000000007)] };
}

const [workload, n, calls] = numericArguments();
console.log(JSON.stringify(workload === 0 ? timeDoubles(n, calls) : timeIntegers(n, calls)));
