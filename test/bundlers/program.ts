// A program of three files, whose array stays on the device only if all three are analysed together.
export const N = 4096;
export const BYTES = 4 * N;
export const STEPS = 5;

export const PROGRAM = {
  "src/app.ts": `import { advance, grid } from "./sim";
import { report } from "./report";
for (let step = 0; step < ${STEPS}; step++) advance();
console.log(report(grid));`,
  "src/sim.ts": `// #pragma homp codelet
function ramp(a: Int32Array): void {
  for (let i = 0; i < a.length; i++) a[i] = a[i] * 3 + i;
}
export const grid = new Int32Array(${N}).fill(1);
export function advance(): void {
  // #pragma homp callsite
  ramp(grid);
}`,
  "src/report.ts": `export function report(cells: Int32Array): number {
  let sum = 0;
  for (let i = 0; i < cells.length; i++) sum += cells[i];
  return sum;
}`,
};

/** The sum of the grid after so many steps. */
export function sumAfter(steps = STEPS) {
  let cells = new Array(N).fill(1);
  for (let step = 0; step < steps; step++) cells = cells.map((cell, i) => cell * 3 + i);
  return cells.reduce((sum, cell) => sum + cell);
}

export const RESIDENT = { calls: { webgpu: STEPS, js: 0 }, uploadedBytes: BYTES, downloadedBytes: BYTES };
