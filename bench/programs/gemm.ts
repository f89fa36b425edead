// The textbook triple loop, with its data resident. Arguments: n, the calls in each batch, the batches, and how many
// powers of ten the scales of whole rows and columns, and of single elements, differ by.
import { gemm } from "./square-product.ts";
import { errorOverPlain, numericArguments, productError, randomFloats } from "./support.ts";

const [n, calls, batches = 8, lineDecades = 0, elementDecades = 0] = numericArguments();
const a = randomFloats(n * n, 1, -0.5);
const b = randomFloats(n * n, 2, -0.5);
const c = new Float32Array(n * n);
if (lineDecades + elementDecades > 0) {
  const scales = (decades: number, seed: number): Float32Array =>
    randomFloats(4099, seed, -0.5).map((power) => 10 ** (decades * power));
  const [ofLine, ofElement] = [scales(lineDecades, 3), scales(elementDecades, 4)];
  for (let at = 0; at < n * n; at++) {
    a[at] *= ofLine[Math.floor(at / n) % 4099] * ofElement[at % 4099];
    b[at] *= ofLine[(at % n) % 4099] * ofElement[(7 * at) % 4099];
  }
}
const timesMs: number[] = [];
for (let batch = 0; batch < batches; batch++) {
  const startMs = performance.now();
  for (let call = 0; call < calls; call++) {
    // #pragma homp gemm callsite
    gemm(n, a, b, c);
  }
  // #pragma homp gemm synchronize
  if (batch > 0) timesMs.push((performance.now() - startMs) / calls);
}
console.log(JSON.stringify({ timesMs, error: productError(n, a, b, c), errorOverPlain: errorOverPlain(n, a, b, c) }));
