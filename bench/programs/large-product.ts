// Products of two n x n matrices, from the host's memory and back to it. Arguments: n, and the calls.
import { gemm } from "./square-product.ts";
import { numericArguments, PROGRESS_MARK, productError, randomFloats } from "./support.ts";

/** A prime, so that no two rows are alike. */
const PERIOD = 1_000_003;

/** Smaller matrices are filled in no time. */
const QUIET_ELEMENTS = 2 ** 28;

function tell(n: number, text: string): void {
  if (n * n > QUIET_ELEMENTS) console.error(`${PROGRESS_MARK}${Math.round(performance.now() / 1000)} s: ${text}`);
}

/** A virtual machine may take several seconds over the first touch of each GB. */
function largeRandomFloats(n: number, seed: number): Float32Array {
  tell(n, `filling matrix ${seed} of 3`);
  const values = new Float32Array(n * n);
  const block = randomFloats(PERIOD, seed, -0.5);
  for (let at = 0; at < n * n; at += PERIOD) values.set(block.subarray(0, n * n - at), at);
  return values;
}

function timeProduct(n: number, calls: number): { timesMs: number[]; error: number } {
  // The result is filled too, so that the system's first touch of its pages isn't timed.
  const [a, b, c] = [largeRandomFloats(n, 1), largeRandomFloats(n, 2), largeRandomFloats(n, 3)];
  const timesMs: number[] = [];
  for (let call = 0; call < calls; call++) {
    tell(n, "multiplying");
    const startMs = performance.now();
    // #pragma homp gemm callsite
    gemm(n, a, b, c);
    // #pragma homp gemm delegatedstore, args[c]
    timesMs.push(performance.now() - startMs);
  }
  tell(n, `checking the product, which took ${timesMs.map(Math.round)} ms`);
  return { timesMs, error: productError(n, a, b, c) };
}

const [n, calls = 1] = numericArguments();
// Starts the device.
timeProduct(16, 1);
console.log(JSON.stringify({ ...timeProduct(n, calls), peakHostBytes: 1024 * process.resourceUsage().maxRSS }));
