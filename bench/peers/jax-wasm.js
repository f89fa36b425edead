// jax-js's matrix product on its WebAssembly back end, which has one thread under Node. The job is `{ n }`.
import fs from "node:fs";
import { defaultDevice, init, numpy as np } from "@jax-js/jax";

const { n } = JSON.parse(fs.readFileSync(process.argv[2], "utf8"));
await init("wasm");
defaultDevice("wasm");

const values = Float32Array.from({ length: n * n }, (_, index) => 1 + Math.sin(index));
const a = np.array(values).reshape([n, n]);
const timesMs = [];
let corner = 0;
for (let call = 0; call < 12; call++) {
  const startMs = performance.now();
  [corner] = await np.matmul(a.ref, a.ref).slice(0, 0).data();
  if (call >= 5) timesMs.push(performance.now() - startMs);
}
const exact = values.subarray(0, n).reduce((sum, value, k) => sum + value * values[k * n], 0);
console.log(JSON.stringify({ timesMs, error: Math.abs(corner / exact - 1) }));
