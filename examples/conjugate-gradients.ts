// Solves a screened Poisson equation on a square grid, from a sparse matrix. Arguments: [side] [iterations]
import { generator, randomFloats, report, sizes } from "./support.ts";

/** Compressed sparse rows. */
interface SparseMatrix {
  rowStart: Int32Array;
  column: Int32Array;
  value: Float32Array;
}

const SCREENING = 0.001;

function laplacian(side: number): SparseMatrix {
  const rowStart = new Int32Array(side * side + 1);
  const column = new Int32Array(5 * side * side - 4 * side);
  const value = new Float32Array(column.length);
  let entries = 0;
  const add = (at: number, weight: number): void => {
    column[entries] = at;
    value[entries++] = weight;
  };
  for (let row = 0; row < side * side; row++) {
    if (row >= side) add(row - side, -1);
    if (row % side > 0) add(row - 1, -1);
    add(row, 4 + SCREENING);
    if (row % side < side - 1) add(row + 1, -1);
    if (row < side * (side - 1)) add(row + side, -1);
    rowStart[row + 1] = entries;
  }
  return { rowStart, column, value };
}

// #pragma homp codelet
function multiply({ rowStart, column, value }: SparseMatrix, x: Float32Array, y: Float32Array): void {
  for (let row = 0; row < y.length; row++) {
    let sum = 0;
    for (let k = rowStart[row]; k < rowStart[row + 1]; k++) sum += value[k] * x[column[k]];
    y[row] = sum;
  }
}

// #pragma homp codelet
function dot(a: Float32Array, b: Float32Array): number {
  return a.reduce((sum, element, i) => sum + element * b[i], 0);
}

function solve(matrix: SparseMatrix, b: Float32Array, iterations: number): Float32Array {
  const x = new Float32Array(b.length);
  const residual = b.slice();
  const direction = b.slice();
  const product = new Float32Array(b.length);
  // #pragma homp callsite
  let error = dot(residual, residual);
  for (let iteration = 1; iteration <= iterations && error > 0; iteration++) {
    // #pragma homp callsite
    multiply(matrix, direction, product);
    // #pragma homp callsite
    const alpha = error / dot(direction, product);
    let nextError = 0;
    // #pragma homp region
    for (let i = 0; i < x.length; i++) {
      x[i] += alpha * direction[i];
      residual[i] -= alpha * product[i];
      nextError += residual[i] * residual[i];
    }
    const beta = nextError / error;
    // #pragma homp region
    for (let i = 0; i < x.length; i++) direction[i] = residual[i] + beta * direction[i];
    error = nextError;
    if (iteration % Math.ceil(iterations / 4) === 0) report(`iteration ${iteration}: residual`, Math.sqrt(error));
  }
  return x;
}

const { side, iterations } = sizes({ side: 1000, iterations: 200 });
const solution = solve(laplacian(side), randomFloats(side * side, generator(5), 0, 1), iterations);
report("at the centre", solution[(side >> 1) * (side + 1)]);
