// A loop of light calls, timed from the first. Arguments: the length, the calls, and 1 if the host reads every result.
import { numericArguments, randomFloats } from "./support.ts";

// #pragma homp codelet
function blend(weight: number, x: Float32Array, y: Float32Array): void {
  for (let i = 0; i < y.length; i++) y[i] = weight * x[i] + (1 - weight) * y[i];
}

function total(values: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += values[i];
  return sum;
}

function timeCalls(length: number, calls: number, readsEach: boolean): { elapsedMs: number; checksum: number } {
  const x = randomFloats(length, 1, 1);
  const y = randomFloats(length, 2);
  let checksum = 0;
  const startMs = performance.now();
  for (let call = 0; call < calls; call++) {
    // #pragma homp callsite
    blend(0.25, x, y);
    if (readsEach) checksum += total(y);
  }
  checksum += total(y);
  return { elapsedMs: performance.now() - startMs, checksum };
}

const [length, calls, readsEach] = numericArguments();
console.log(JSON.stringify(timeCalls(length, calls, readsEach === 1)));
