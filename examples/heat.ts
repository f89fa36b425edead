// Heat spreads through a square plate from a hot disc. Arguments: [side] [steps]
import { report, sizes } from "./support.ts";

const DIFFUSIVITY = 0.2;

// #pragma homp codelet
function diffuse(side: number, from: Float32Array, to: Float32Array): void {
  for (let y = 1; y < side - 1; y++) {
    for (let x = 1; x < side - 1; x++) {
      const at = y * side + x;
      const neighbours = from[at - 1] + from[at + 1] + from[at - side] + from[at + side];
      to[at] = from[at] + DIFFUSIVITY * (neighbours - 4 * from[at]);
    }
  }
}

// #pragma homp codelet
function measure(plate: Float32Array): { mean: number; hottest: number } {
  let total = 0;
  let hottest = 0;
  for (const temperature of plate) {
    total += temperature;
    hottest = Math.max(hottest, temperature);
  }
  return { mean: total / plate.length, hottest };
}

const { side, steps } = sizes({ side: 1024, steps: 1000 });
let plate = new Float32Array(side * side);
let next = new Float32Array(side * side);
for (let y = 1; y < side - 1; y++) {
  for (let x = 1; x < side - 1; x++) {
    if (Math.hypot(x - side / 3, y - side / 2) < side / 32 + 2) plate[y * side + x] = 100;
  }
}

for (let step = 1; step <= steps; step++) {
  // #pragma homp callsite
  diffuse(side, plate, next);
  [plate, next] = [next, plate];
  if (step % Math.ceil(steps / 4) === 0) {
    // #pragma homp callsite
    const { mean, hottest } = measure(plate);
    report(`step ${step}: mean and hottest`, mean, hottest);
  }
}
