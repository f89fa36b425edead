// While the GPU relaxes a field, the host copies the next forcing term into one of a pool of buffers. Analysis can't
// tell that this is the buffer that the next call takes, but a profile sees it. Arguments: cells, sweeps, and steps.
import { numericArguments, randomFloats } from "./support.ts";

// #pragma homp relax codelet
function relax(field: Float32Array, sweeps: number): void {
  for (let i = 0; i < field.length; i++) {
    let value = field[i];
    for (let sweep = 0; sweep < sweeps; sweep++) value += 0.0001 * (Math.cos(value) - value);
    field[i] = value;
  }
}

// #pragma homp force codelet
function force(field: Float32Array, forcing: Float32Array, weight: number): void {
  for (let i = 0; i < field.length; i++) field[i] += weight * forcing[i];
}

const [cells, sweeps, steps] = numericArguments();
const field = randomFloats(cells, 1);
const forcing = new Float32Array(cells);
const pool = [new Float32Array(16), forcing];
const frames = [randomFloats(cells, 2), randomFloats(cells, 3)];
const probes: number[] = [];

let startMs = 0;
for (let step = 0; step <= steps; step++) {
  // #pragma homp relax callsite
  relax(field, sweeps);
  const next = pool[cells > 16 ? 1 : 0];
  next.set(frames[step % 2]);
  // Waits for the GPU. An upload that hasn't started by now is no longer hidden behind it.
  const probe = field[7];
  probes.push(probe);
  // #pragma homp force callsite
  force(field, forcing, 0.5 / (1 + probe));
  if (step === 0) startMs = performance.now();
}
probes.push(field[7]);
console.log(JSON.stringify({ stepMs: (performance.now() - startMs) / steps, probes }));
