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

/** The library reuses buffers only up to this size, and making a larger one takes far longer than these kernels. */
const POOLED_FLOATS = 2 ** 24;

/** Computes the result a block of rows at a time. `inputs` gives a block's arguments. */
function inBlocks(compute, rows, width, inputs) {
  const count = Math.min(rows, Math.floor(POOLED_FLOATS / width));
  const compiled = jit(compute);
  const blocks = [];
  for (let first = 0; first < rows; first += count) blocks.push(inputs(first, Math.min(count, rows - first)));
  return () => blocks.map((block) => compiled(...block.map((input) => input.ref)));
}

function elementWise(compute, n, ...arrays) {
  return inBlocks(compute, n, 1, (first, count) => arrays.map((values) => shaped(values.subarray(first), count)));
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

/** The mean of each inner cell and its neighbours along every axis, with a border of zeros along all but the first. */
function smooth(grid) {
  const shifted = (axis, by) =>
    grid.ref.slice(...grid.shape.map((n, at) => (at === axis ? [1 + by, n - 1 + by] : [1, n - 1])));
  const neighbours = grid.shape.flatMap((_, axis) => [shifted(axis, -1), shifted(axis, 1)]);
  const mean = neighbours.reduce((sum, next) => sum.add(next), shifted(0, 0)).div(neighbours.length + 1);
  const border = grid.shape.map((_, axis) => (axis === 0 ? [0, 0] : [1, 1]));
  grid.dispose();
  return np.pad(mean, border);
}

/** Each block has its halo, which for the first is made up. */
function stencil(n, ...rest) {
  const width = rest.reduce((product, extent) => product * extent);
  const padded = new Float32Array((n + 1) * width);
  padded.set(a.subarray(0, n * width), width);
  const block = (first, count) => [shaped(padded.subarray(first * width), count + 2, ...rest)];
  return inBlocks(smooth, n - 1, width, block);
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
  softmax: (rows, n) =>
    inBlocks(
      (x) => nn.softmax(x),
      rows,
      n,
      (first, count) => [shaped(a.subarray(first * n), count, n)],
    ),
  axpy: (n, alpha) => elementWise((x, y) => y.add(x.mul(alpha)), n, a, new Float32Array(n)),
  transpose(n) {
    const columns = (first, count) => {
      const strip = new Float32Array(n * count);
      for (let row = 0; row < n; row++) strip.set(a.subarray(row * n + first, row * n + first + count), row * count);
      return [shaped(strip, n, count), np.array([1])];
    };
    // A transpose alone is only a view; the product makes it move the data.
    return inBlocks((x, one) => x.transpose().mul(one), n, n, columns);
  },
  stencil2d: (n) => stencil(n, n),
  stencil3d: (n) => stencil(n, n, n),
  blackScholes: (n) => elementWise(blackScholes, n, a, b),
  nBody: (n) => on(nBody, shaped(a, n, 4)),
  sparseMatvec(rows) {
    const { width, columns, values } = paddedRows(rows);
    const multiply = (indices, matrix, x) => matrix.mul(np.take(x, indices)).sum(1);
    return on(multiply, shaped(columns, rows, width), shaped(values, rows, width), shaped(b, rows));
  },
};

async function read(result, indices) {
  const blocks = [result].flat();
  const [{ size }] = blocks;
  const picks = blocks.map((block, at) => {
    const places = Int32Array.from(indices, (index) => (Math.floor(index / size) === at ? index % size : 0));
    return np.take(block.reshape([block.size]), np.array(places)).data();
  });
  const picked = await Promise.all(picks);
  return indices.map((index, at) => picked[Math.floor(index / size)][at]);
}

/** Work is submitted only once its result is asked for. Asking for the buffer does that without waiting, and frees it. */
function dispose(result) {
  for (const block of [result].flat()) block.gpuBufferSync();
}

await answer({ dispose, read }, kernels);
