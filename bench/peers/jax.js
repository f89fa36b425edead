// The kernels in jax-js on WebGPU, each under `jit`, which fuses what it can.
import { defaultDevice, init, jit, lax, nn, numpy as np } from "@jax-js/jax";
import { a, answer, b, CDF_SERIES, paddedRows } from "./measure.js";

await init("webgpu");
defaultDevice("webgpu");

function shaped(values, ...shape) {
  const length = shape.reduce((product, extent) => product * extent);
  return np.array(values.slice(0, length)).reshape(shape);
}

function on(compute, ...inputs) {
  const compiled = jit(compute);
  return () => compiled(...inputs.map((input) => input.ref));
}

function normalCdf(x) {
  const t = np.reciprocal(np.abs(x.ref).mul(0.2316419).add(1));
  const series = CDF_SERIES.slice(1).reduce((sum, term) => sum.add(term).mul(t.ref), t.ref.mul(CDF_SERIES[0]));
  t.dispose();
  const tail = np.exp(np.square(x.ref).mul(-0.5)).mul(0.3989422804).mul(series);
  return np.where(x.greater(0), np.subtract(1, tail.ref), tail);
}

function blackScholes(moneyness, age) {
  const [spot, years] = [moneyness.add(0.5), age.add(0.25)];
  const spread = np.sqrt(years.ref).mul(0.3);
  const d1 = np.log(spot.ref).add(years.ref.mul(0.065)).div(spread.ref);
  return spot.mul(normalCdf(d1.ref)).sub(np.exp(years.mul(-0.02)).mul(normalCdf(d1.sub(spread))));
}

function nBody(bodies) {
  const [n] = bodies.shape;
  const gap = (axis) => bodies.ref.slice([], axis).sub(bodies.ref.slice([], axis).reshape([n, 1]));
  const pull = () => {
    const squared = np
      .square(gap(0))
      .add(np.square(gap(1)))
      .add(np.square(gap(2)))
      .add(0.01);
    return bodies.ref.slice([], 3).div(squared.ref.mul(np.sqrt(squared)));
  };
  const forces = [0, 1, 2].map((axis) => pull().mul(gap(axis)).sum(1));
  bodies.dispose();
  return np.stack(forces, 1);
}

/** The mean of each inner cell and its neighbours along every axis, with a border of zeros. */
function stencil(grid) {
  const [n] = grid.shape;
  const shifted = (axis, by) =>
    grid.ref.slice(...grid.shape.map((_, at) => (at === axis ? [1 + by, n - 1 + by] : [1, n - 1])));
  const neighbours = grid.shape.flatMap((_, axis) => [shifted(axis, -1), shifted(axis, 1)]);
  const mean = neighbours.reduce((sum, next) => sum.add(next), shifted(0, 0)).div(neighbours.length + 1);
  const border = grid.shape.map(() => [1, 1]);
  grid.dispose();
  return np.pad(mean, border);
}

const kernels = {
  gemm: (m, n, k) => on((x, y) => np.matmul(x, y), shaped(a, m, k), shaped(b, k, n)),
  gemmTransposed: (n) => on((x, y) => np.matmul(x, y.transpose()), shaped(a, n, n), shaped(b, n, n)),
  gemmIkj: (n) => kernels.gemm(n, n, n),
  gemmBatched: (batch, n) => on((x, y) => np.matmul(x, y), shaped(a, batch, n, n), shaped(b, batch, n, n)),
  convolve: (c, side) =>
    on((x, w) => lax.conv(x, w, [1, 1], "VALID"), shaped(a, 1, c, side, side), shaped(b, c, c, 3, 3)),
  matvec: (n) => on((matrix, x) => np.dot(matrix, x), shaped(a, n, n), shaped(b, n)),
  matvecTransposed: (n) => on((matrix, x) => np.dot(x, matrix), shaped(a, n, n), shaped(b, n)),
  dot(n) {
    const side = Math.sqrt(n);
    return on((x, y) => x.mul(y).sum(0).sum(), shaped(a, side, side), shaped(b, side, side));
  },
  softmax: (rows, n) => on((x) => nn.softmax(x), shaped(a, rows, n)),
  axpy: (n, alpha) => on((x, y) => y.add(x.mul(alpha)), shaped(a, n), shaped(new Float32Array(n), n)),
  // A transpose alone is only a view; the product makes it move the data.
  transpose: (n) => on((x, one) => x.transpose().mul(one), shaped(a, n, n), np.array([1])),
  stencil2d: (n) => on(stencil, shaped(a, n, n)),
  stencil3d: (n) => on(stencil, shaped(a, n, n, n)),
  blackScholes: (n) => on(blackScholes, shaped(a, n), shaped(b, n)),
  nBody: (n) => on(nBody, shaped(a, n, 4)),
  sparseMatvec(rows) {
    const { width, columns, values } = paddedRows(rows);
    const multiply = (indices, matrix, x) => matrix.mul(np.take(x, indices)).sum(1);
    return on(multiply, shaped(columns, rows, width), shaped(values, rows, width), shaped(b, rows));
  },
};

function read(array, indices) {
  return np.take(array.reshape([array.size]), np.array(Int32Array.from(indices))).data();
}

// Work is submitted only once its result is asked for. Asking for the buffer does that without waiting, and frees it.
await answer({ dispose: (array) => array.gpuBufferSync(), read }, kernels);
