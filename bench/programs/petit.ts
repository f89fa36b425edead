// Figure 5 of Petit, Bodin and Dolbeau (2007). Arguments: n, iterations, and the periods of the two matrix updates.
import { disturb, isDue, normalize, type PetitResult, refresh } from "./petit-host.ts";
import { numericArguments, randomFloats } from "./support.ts";

// #pragma homp mv codelet
function matvec(n: number, a: Float32Array, x: Float32Array, y: Float32Array): void {
  for (let i = 0; i < n; i++) {
    let sum = 0;
    for (let j = 0; j < n; j++) sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}

const [n, iterations, period1, period2] = numericArguments();
const matrix = randomFloats(n * n, 1);
const x = randomFloats(n, 2);
const y = new Float32Array(n);
// Analysis can't tell which of these the second update changes.
const candidates = [new Float32Array(n), matrix];
const totals: number[] = [];

const startMs = performance.now();
let [loopStartMs, warmStartMs] = [0, 0];
for (let step = 0; step <= iterations; step++) {
  if (isDue(step, period1, 9)) refresh(matrix, step);
  if (isDue(step, period2, 53)) disturb(candidates[step % 2]);
  // #pragma homp mv callsite
  matvec(n, matrix, x, y);
  totals.push(normalize(y, x));
  if (step === 0) loopStartMs = performance.now();
  if (step === iterations / 8) warmStartMs = performance.now();
}
const endMs = performance.now();
const result: PetitResult = {
  startupMs: loopStartMs - startMs,
  loopMs: endMs - loopStartMs,
  warmMs: endMs - warmStartMs,
  totals,
};
console.log(JSON.stringify(result));
