// The kernels in TensorFlow.js on WebGPU. Data is laid out beforehand as the library likes it.
import { a, answer, b, CDF_SERIES, paddedRows } from "./measure.js";

// The back end looks for `navigator` as it loads.
const tf = await import("@tensorflow/tfjs-core");
await import("@tensorflow/tfjs-backend-webgpu");
await tf.setBackend("webgpu");

const shaped = (values, ...shape) => tf.tensor(values.subarray(0, tf.util.sizeFromShape(shape)), shape);

function on(compute, ...inputs) {
  return () => tf.tidy(() => compute(...inputs));
}

function normalCdf(x) {
  const t = tf.reciprocal(tf.add(1, tf.mul(0.2316419, tf.abs(x))));
  const series = CDF_SERIES.slice(1).reduce((sum, term) => tf.mul(t, tf.add(sum, term)), tf.mul(t, CDF_SERIES[0]));
  const tail = tf.mul(tf.mul(0.3989422804, tf.exp(tf.mul(-0.5, tf.square(x)))), series);
  return tf.where(tf.greater(x, 0), tf.sub(1, tail), tail);
}

function blackScholes(moneyness, age) {
  const [spot, years] = [tf.add(moneyness, 0.5), tf.add(age, 0.25)];
  const spread = tf.mul(0.3, tf.sqrt(years));
  const d1 = tf.div(tf.add(tf.log(spot), tf.mul(0.065, years)), spread);
  return tf.sub(tf.mul(spot, normalCdf(d1)), tf.mul(tf.exp(tf.mul(-0.02, years)), normalCdf(tf.sub(d1, spread))));
}

/** In blocks of rows, since all pairs don't fit a buffer. */
function nBody(bodies) {
  const [n] = bodies.shape;
  const [x, y, z, mass] = tf.unstack(bodies, 1);
  const size = Math.min(n, 1024);
  const block = (start) => {
    const gaps = [x, y, z].map((axis) => tf.sub(axis, tf.expandDims(tf.slice(axis, start, size), 1)));
    const pull = tf.mul(mass, tf.pow(tf.add(tf.addN(gaps.map((gap) => tf.square(gap))), 0.01), -1.5));
    return tf.stack(
      gaps.map((gap) => tf.sum(tf.mul(pull, gap), 1)),
      1,
    );
  };
  return tf.concat(Array.from({ length: n / size }, (_, at) => tf.tidy(() => block(at * size))));
}

/** The planes are a batch of images for the four neighbours in a plane, and shifted copies give the other two. */
function stencil3d(cube, cross) {
  const [n] = cube.shape;
  const shifted = (first, padding) => tf.pad(tf.slice(cube, first, n - 1), [padding, [0, 0], [0, 0], [0, 0]]);
  return tf.div(tf.addN([tf.depthwiseConv2d(cube, cross, 1, "same"), shifted(0, [1, 0]), shifted(1, [0, 1])]), 7);
}

const cross = (weight) => tf.tensor([0, weight, 0, weight, weight, weight, 0, weight, 0], [3, 3, 1, 1]);

const kernels = {
  gemm: (m, n, k) => on(tf.matMul, shaped(a, m, k), shaped(b, k, n)),
  gemmTransposed: (n) => on(tf.matMul, shaped(a, n, n), shaped(b, n, n), false, true),
  gemmIkj: (n) => kernels.gemm(n, n, n),
  gemmBatched: (batch, n) => on(tf.matMul, shaped(a, batch, n, n), shaped(b, batch, n, n)),
  convolve(channels, side) {
    const weights = tf.transpose(shaped(b, channels, channels, 3, 3), [2, 3, 1, 0]);
    const image = tf.transpose(shaped(a, 1, channels, side, side), [0, 2, 3, 1]);
    return on(tf.conv2d, image, weights, 1, "valid");
  },
  // Faster than its `matMul` with one column.
  matvec: (n) => on((matrix, x) => tf.sum(tf.mul(matrix, x), 1), shaped(a, n, n), shaped(b, n)),
  matvecTransposed: (n) => on(tf.matMul, shaped(b, 1, n), shaped(a, n, n)),
  dot(n) {
    const side = Math.sqrt(n);
    return on((x, y) => tf.sum(tf.sum(tf.mul(x, y), 1)), shaped(a, side, side), shaped(b, side, side));
  },
  softmax: (rows, n) => on(tf.softmax, shaped(a, rows, n)),
  histogram: (n) => on((x) => tf.bincount(tf.cast(tf.mul(x, 256), "int32"), tf.tensor1d([]), 256), shaped(a, n)),
  axpy: (n, alpha) => on((x, y) => tf.add(y, tf.mul(alpha, x)), shaped(a, n), tf.zeros([n])),
  transpose: (n) => on(tf.transpose, shaped(a, n, n)),
  stencil2d: (n) => on(tf.depthwiseConv2d, shaped(a, 1, n, n, 1), cross(0.2), 1, "same"),
  stencil3d: (n) => on(stencil3d, shaped(a, n, n, n, 1), cross(1)),
  blackScholes: (n) => on(blackScholes, shaped(a, n), shaped(b, n)),
  nBody: (n) => on(nBody, shaped(a, n, 4)),
  sparseMatvec(rows) {
    const { width, columns, values } = paddedRows(rows);
    const multiply = (indices, matrix, x) => tf.sum(tf.mul(matrix, tf.gather(x, indices)), 1);
    return on(multiply, shaped(columns, rows, width), shaped(values, rows, width), shaped(b, rows));
  },
};

/** By slices, since `gather` turns its indices into f32s. Images have their channels last. */
async function read(tensor, indices) {
  const picked = tf.tidy(() => {
    const flat = tf.reshape(tensor.rank === 4 ? tf.transpose(tensor, [0, 3, 1, 2]) : tensor, [-1]);
    return indices.map((index) => tf.slice(flat, index, 1));
  });
  const values = await Promise.all(picked.map((one) => one.data()));
  tf.dispose([tensor, picked]);
  return values.map(([value]) => value);
}

// Otherwise small operations on data that hasn't been uploaded yet run on the CPU.
tf.env().set("WEBGPU_CPU_FORWARD", false);
await answer({ dispose: tf.dispose, read }, kernels);
