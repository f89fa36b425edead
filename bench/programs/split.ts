// Two products that a GPU and a CPU get through at like speeds, and one that they don't. Arguments: the workload
// (0 to 2), n, and the calls.
import { numericArguments, randomFloats } from "./support.ts";

type Floats = Float32Array | Float64Array;

function multiply(n: number, a: Floats, b: Floats, c: Floats): void {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < n; j++) {
      let sum = 0;
      for (let k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  }
}

// #pragma homp codelet, precision=df64
function productOfDoubles(n: number, a: Float64Array, b: Float64Array, c: Float64Array): void {
  multiply(n, a, b, c);
}

// #pragma homp codelet
function productOfFloats(n: number, a: Float32Array, b: Float32Array, c: Float32Array): void {
  multiply(n, a, b, c);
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

function timeCalls(calls: number, run: () => void): number[] {
  const timesMs: number[] = [];
  for (let call = 0; call < calls; call++) {
    const startMs = performance.now();
    run();
    timesMs.push(performance.now() - startMs);
  }
  return timesMs;
}

function errorsOf(n: number, a: Matrix, b: Matrix, c: Matrix, modulus = Infinity): number[] {
  return [errorInRow(0, n, a, b, c, modulus), errorInRow(n - 1, n, a, b, c, modulus)];
}

function timeDoubles(n: number, calls: number): SplitResult {
  const [a, b] = [new Float64Array(randomFloats(n * n, 1)), new Float64Array(randomFloats(n * n, 2))];
  const c = new Float64Array(n * n);
  const timesMs = timeCalls(calls, () => {
    // #pragma homp productOfDoubles callsite
    productOfDoubles(n, a, b, c);
    // #pragma homp productOfDoubles synchronize
  });
  return { timesMs, errors: errorsOf(n, a, b, c) };
}

function timeFloats(n: number, calls: number): SplitResult {
  const [a, b, c] = [randomFloats(n * n, 1), randomFloats(n * n, 2), new Float32Array(n * n)];
  const timesMs = timeCalls(calls, () => {
    // #pragma homp productOfFloats callsite
    productOfFloats(n, a, b, c);
    // #pragma homp productOfFloats synchronize
  });
  return { timesMs, errors: errorsOf(n, a, b, c) };
}

function randomWords(length: number, seed: number): Uint16Array {
  const floats = randomFloats(length, seed);
  const words = new Uint16Array(length);
  for (let i = 0; i < length; i++) words[i] = 65536 * floats[i];
  return words;
}

function timeIntegers(n: number, calls: number): SplitResult {
  const [a, b, c] = [randomWords(n * n, 1), randomWords(n * n, 2), new Uint32Array(n * n)];
  const timesMs = timeCalls(calls, () => {
    // #pragma homp productOfIntegers callsite
    productOfIntegers(n, a, b, c);
    // #pragma homp productOfIntegers synchronize
  });
  return { timesMs, errors: errorsOf(n, a, b, c, 1000000007) };
}

const [workload, n, calls] = numericArguments();
console.log(JSON.stringify([timeDoubles, timeIntegers, timeFloats][workload](n, calls)));
