/** The entry of a process that measures the device of `HOMP_TARGET`. It throws if a result is wrong, or ran elsewhere. */
import { saxpy, sdot, sgemm } from "homp/blas";
import { hold, observeCalls, settle, synchronize } from "homp/runtime";
import type { Rates } from "./checkup.ts";

/** Products grow until one takes this long, so that a GPU is filled and JavaScript isn't waited for. */
const LONG_ENOUGH_MS = 25;
const SIDES = [64, 128, 256, 512, 1024, 2048, 4096];
/** Two such vectors are past most caches, and each fits WebGPU's least binding. */
const LENGTH = 2 ** 23;
const REPEATS = 3;
const ROUND_TRIPS = 50;

const target = process.env.HOMP_TARGET;
observeCalls({
  called(_site, _inputs, ranOn = "js") {
    if (ranOn !== target) throw new Error(`a call that was meant for ${target} ran on ${ranOn}`);
  },
});

/** JavaScript is measured on the textbook loops, which are what a user would compare with. */
function multiply(n: number, a: Float32Array, b: Float32Array, c: Float32Array): void {
  if (target !== "js") {
    sgemm("row-major", "N", "N", n, n, n, 1, a, n, b, n, 0, c, n);
    return;
  }
  for (let cell = 0; cell < n * n; cell++) {
    const column = cell % n;
    let sum = 0;
    for (let k = 0; k < n; k++) sum += a[cell - column + k] * b[k * n + column];
    c[cell] = sum;
  }
}

function addHalf(x: Float32Array, y: Float32Array): void {
  if (target !== "js") saxpy(x.length, 0.5, x, 1, y, 1);
  else for (let i = 0; i < x.length; i++) y[i] += 0.5 * x[i];
}

function timed(action: () => void): number {
  const startMs = performance.now();
  action();
  synchronize();
  return performance.now() - startMs;
}

function fastest(action: () => void, times = REPEATS): number {
  return Math.min(...Array.from({ length: times }, () => timed(action)));
}

function check(what: string, actual: number, expected: number): void {
  if (actual !== expected) throw new Error(`${what} gave ${actual}, where ${expected} is right`);
}

function productGflops(): number {
  let best = 0;
  for (const n of SIDES) {
    const [a, b, c] = [0.5, 3, 0].map((value) => new Float32Array(n * n).fill(value));
    hold();
    const ms = fastest(() => multiply(n, a, b, c));
    settle();
    check("a matrix product", c[n * n - 1], 1.5 * n);
    best = Math.max(best, (2 * n ** 3) / ms / 1e6);
    if (ms > LONG_ENOUGH_MS) break;
  }
  return best;
}

/** The first call of a hold sends both vectors, and its end fetches one. */
function streamingRates(): Required<Pick<Rates, "streamingGBps" | "uploadGBps" | "downloadGBps">> {
  const [x, y] = [2, 1].map((value) => new Float32Array(LENGTH).fill(value));
  const step = (): void => addHalf(x, y);
  const rounds = Array.from({ length: REPEATS }, () => {
    hold();
    return [timed(step), timed(step), timed(settle)];
  });
  check("a sum of vectors", y[LENGTH - 1], 1 + 2 * REPEATS);
  const [firstMs, residentMs, downloadMs] = [0, 1, 2].map((at) => Math.min(...rounds.map((round) => round[at])));
  const rateOf = (vectors: number, ms: number): number => (vectors * x.byteLength) / ms / 1e6;
  const uploadMs = firstMs > residentMs ? firstMs - residentMs : firstMs;
  return { streamingGBps: rateOf(3, residentMs), uploadGBps: rateOf(2, uploadMs), downloadGBps: rateOf(1, downloadMs) };
}

const small = new Float32Array(64).fill(1);
const roundTrip = (): void => check("a dot product", sdot(small.length, small, 1, small, 1), small.length);
const startupMs = timed(roundTrip);
const roundTripMs = fastest(roundTrip, ROUND_TRIPS);
const { streamingGBps, ...transfers } = streamingRates();
const onDevice = target === "js" ? {} : { ...transfers, roundTripMs, startupMs };
const rates: Rates = { productGflops: productGflops(), streamingGBps, ...onDevice };
process.send?.(rates, () => process.disconnect());
