// Times one batched product at several shapes, on data of both signs, and checks samples of each result against f64.
// Arguments: the least milliseconds of warming up, the milliseconds that a batch should take, and then four sizes for each shape.
import { numericArguments, randomFloats, relativeError, type Sample, timeBatches } from "./support.ts";

export interface ShapeResult {
  readonly timesMs: number[];
  readonly error: number;
}

// #pragma homp codelet
function multiply(
  count: number,
  m: number,
  n: number,
  k: number,
  a: Float32Array,
  b: Float32Array,
  c: Float32Array,
): void {
  for (let h = 0; h < count; h++) {
    for (let i = 0; i < m; i++) {
      for (let j = 0; j < n; j++) {
        let sum = 0;
        for (let p = 0; p < k; p++) sum += a[(h * m + i) * k + p] * b[(h * k + p) * n + j];
        c[(h * m + i) * n + j] = sum;
      }
    }
  }
}

const [warmUpMs, batchMs, ...sizes] = numericArguments();
const results: ShapeResult[] = [];
for (let at = 0; at < sizes.length; at += 4) {
  const [count, m, n, k] = sizes.slice(at, at + 4);
  const a = randomFloats(count * m * k, 1, -0.5);
  const b = randomFloats(count * k * n, 2, -0.5);
  const c = new Float32Array(count * m * n);
  const timesMs = timeBatches({ leastCalls: 1, warmUpMs, batchMs }, (calls) => {
    for (let call = 0; call < calls; call++) {
      // #pragma homp callsite
      multiply(count, m, n, k, a, b, c);
    }
    // #pragma homp multiply synchronize
  });
  const samples: Sample[] = [];
  for (let sample = 1; sample <= 32; sample++) {
    const [row, j] = [(sample * 7919) % (count * m), (sample * 104729) % n];
    let exact = 0;
    for (let p = 0; p < k; p++) exact += a[row * k + p] * b[(Math.floor(row / m) * k + p) * n + j];
    samples.push([c[row * n + j], exact]);
  }
  results.push({ timesMs, error: relativeError(samples) });
}
console.log(JSON.stringify({ results }));
