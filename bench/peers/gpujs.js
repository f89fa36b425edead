// The kernels in GPU.js on WebGPU, with results left on the device. It can't scatter, so it has no histogram.
import { GPU, input } from "gpu.js";
import { a, answer, b, paddedRows } from "./measure.js";

const gpu = new GPU({ mode: "webgpu" });
/** Threads that share a row's reduction, so that neighbouring ones read neighbouring elements. */
const LANES = 32;

/** Shapes are given outermost first, and GPU.js takes them the other way round. */
function kernel(shape, constants, source, functions = []) {
  const settings = { constants: { ...constants, lanes: LANES }, functions, loopMaxIterations: 2 ** 30 };
  return gpu.createKernel(source, { ...settings, output: shape.toReversed(), pipeline: true });
}

/** For each rank, a kernel that copies its argument, and one that picks elements from it. */
const COPY = [
  function (x) {
    return x[this.thread.x];
  },
  function (x) {
    return x[this.thread.y][this.thread.x];
  },
  function (x) {
    return x[this.thread.z][this.thread.y][this.thread.x];
  },
];
const PICK = [
  function (x, at) {
    return x[at[this.thread.x][0]];
  },
  function (x, at) {
    return x[at[this.thread.x][1]][at[this.thread.x][0]];
  },
  function (x, at) {
    return x[at[this.thread.x][2]][at[this.thread.x][1]][at[this.thread.x][0]];
  },
];

function shaped(values, ...shape) {
  const length = shape.reduce((product, side) => product * side);
  return kernel(shape, {}, COPY[shape.length - 1])(input(values.subarray(0, length), shape.toReversed()));
}

const handles = [];

async function on(compute, ...uploads) {
  const inputs = await Promise.all(uploads);
  handles.push(...inputs);
  return () => compute(...inputs);
}

function rowSums(rows, n = LANES) {
  return kernel([rows], { n }, function (x) {
    let sum = 0;
    for (let j = 0; j < this.constants.n; j++) sum += x[this.thread.x][j];
    return sum;
  });
}

function softmax(rows, n) {
  const laneMaxima = kernel([rows, LANES], { turns: n / LANES }, function (x) {
    let largest = x[this.thread.y][0];
    for (let turn = 0; turn < this.constants.turns; turn++) {
      largest = Math.max(largest, x[this.thread.y][turn * this.constants.lanes + this.thread.x]);
    }
    return largest;
  });
  const rowMaxima = kernel([rows], {}, function (x) {
    let largest = x[this.thread.x][0];
    for (let j = 1; j < this.constants.lanes; j++) largest = Math.max(largest, x[this.thread.x][j]);
    return largest;
  });
  const laneTotals = kernel([rows, LANES], { turns: n / LANES }, function (x, largest) {
    let total = 0;
    for (let turn = 0; turn < this.constants.turns; turn++) {
      total += Math.exp(x[this.thread.y][turn * this.constants.lanes + this.thread.x] - largest[this.thread.y]);
    }
    return total;
  });
  const totals = rowSums(rows);
  const divide = kernel([rows, n], {}, function (x, largest, total) {
    return Math.exp(x[this.thread.y][this.thread.x] - largest[this.thread.y]) / total[this.thread.y];
  });
  const normalize = async (x) => {
    const largest = await rowMaxima(await laneMaxima(x));
    return divide(x, largest, await totals(await laneTotals(x, largest)));
  };
  return on(normalize, shaped(a, rows, n));
}

function normalCdf(x) {
  const t = 1 / (1 + 0.2316419 * Math.abs(x));
  const series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  const tail = 0.3989422804 * Math.exp(-0.5 * x * x) * series;
  return x > 0 ? 1 - tail : tail;
}

function square(n, source, right = b) {
  return on(kernel([n, n], { n }, source), shaped(a, n, n), shaped(right, n, n));
}

const kernels = {
  gemm(m, n, k) {
    const multiply = kernel([m, n], { k }, function (left, right) {
      let sum = 0;
      for (let p = 0; p < this.constants.k; p++) sum += left[this.thread.y][p] * right[p][this.thread.x];
      return sum;
    });
    return on(multiply, shaped(a, m, k), shaped(b, k, n));
  },
  gemmTransposed: (n) =>
    square(n, function (left, right) {
      let sum = 0;
      for (let p = 0; p < this.constants.n; p++) sum += left[this.thread.y][p] * right[this.thread.x][p];
      return sum;
    }),
  gemmIkj: (n) => kernels.gemm(n, n, n),
  gemmBatched(batch, n) {
    const multiply = kernel([batch, n, n], { n }, function (left, right) {
      let sum = 0;
      for (let p = 0; p < this.constants.n; p++) {
        sum += left[this.thread.z][this.thread.y][p] * right[this.thread.z][p][this.thread.x];
      }
      return sum;
    });
    return on(multiply, shaped(a, batch, n, n), shaped(b, batch, n, n));
  },
  gramLower: (n) =>
    square(
      n,
      function (left, right) {
        if (this.thread.x > this.thread.y) return 0;
        let sum = 0;
        for (let p = 0; p < this.constants.n; p++) sum += left[this.thread.y][p] * right[this.thread.x][p];
        return sum;
      },
      a,
    ),
  minPlus: (n) =>
    square(n, function (left, right) {
      let best = left[this.thread.y][0] + right[0][this.thread.x];
      for (let p = 1; p < this.constants.n; p++)
        best = Math.min(best, left[this.thread.y][p] + right[p][this.thread.x]);
      return best;
    }),
  convolve(channels, side) {
    const filter = kernel([channels, side - 2, side - 2], { channels }, function (image, weights) {
      let sum = 0;
      for (let c = 0; c < this.constants.channels; c++) {
        for (let dy = 0; dy < 3; dy++) {
          for (let dx = 0; dx < 3; dx++) {
            sum += weights[this.thread.z][c][3 * dy + dx] * image[c][this.thread.y + dy][this.thread.x + dx];
          }
        }
      }
      return sum;
    });
    return on(filter, shaped(a, channels, side, side), shaped(b, channels, channels, 9));
  },
  matvec(n) {
    const parts = kernel([n, LANES], { turns: n / LANES }, function (matrix, x) {
      let sum = 0;
      for (let turn = 0; turn < this.constants.turns; turn++) {
        const j = turn * this.constants.lanes + this.thread.x;
        sum += matrix[this.thread.y][j] * x[j];
      }
      return sum;
    });
    const sums = rowSums(n);
    return on(async (matrix, x) => sums(await parts(matrix, x)), shaped(a, n, n), shaped(b, n));
  },
  matvecTransposed(n) {
    const parts = kernel([n, LANES], { turns: n / LANES }, function (matrix, x) {
      let sum = 0;
      for (let turn = 0; turn < this.constants.turns; turn++) {
        const i = turn * this.constants.lanes + this.thread.x;
        sum += matrix[i][this.thread.y] * x[i];
      }
      return sum;
    });
    const sums = rowSums(n);
    return on(async (matrix, x) => sums(await parts(matrix, x)), shaped(a, n, n), shaped(b, n));
  },
  dot(n) {
    const side = Math.sqrt(n);
    const parts = kernel([side, LANES], { turns: side / LANES }, function (x, y) {
      let sum = 0;
      for (let turn = 0; turn < this.constants.turns; turn++) {
        const j = turn * this.constants.lanes + this.thread.x;
        sum += x[this.thread.y][j] * y[this.thread.y][j];
      }
      return sum;
    });
    const rows = rowSums(side);
    const lanes = kernel([1, LANES], { turns: side / LANES }, function (x) {
      let sum = 0;
      for (let turn = 0; turn < this.constants.turns; turn++) sum += x[turn * this.constants.lanes + this.thread.x];
      return sum;
    });
    const total = rowSums(1);
    const multiply = async (x, y) => total(await lanes(await rows(await parts(x, y))));
    return on(multiply, shaped(a, side, side), shaped(b, side, side));
  },
  softmax,
  axpy(n, alpha) {
    const add = kernel([n], { alpha }, function (x, y) {
      return y[this.thread.x] + this.constants.alpha * x[this.thread.x];
    });
    return on(add, shaped(a, n), shaped(new Float32Array(n), n));
  },
  transpose(n) {
    const turn = kernel([n, n], {}, function (x) {
      return x[this.thread.x][this.thread.y];
    });
    return on(turn, shaped(a, n, n));
  },
  stencil2d(n) {
    const smooth = kernel([n, n], { last: n - 1 }, function (grid) {
      const { x, y } = this.thread;
      if (Math.min(x, y) === 0 || Math.max(x, y) === this.constants.last) return 0;
      return 0.2 * (grid[y][x] + grid[y][x - 1] + grid[y][x + 1] + grid[y - 1][x] + grid[y + 1][x]);
    });
    return on(smooth, shaped(a, n, n));
  },
  stencil3d(n) {
    const smooth = kernel([n, n, n], { last: n - 1 }, function (grid) {
      const { x, y, z } = this.thread;
      if (Math.min(x, Math.min(y, z)) === 0 || Math.max(x, Math.max(y, z)) === this.constants.last) return 0;
      const inPlane = grid[z][y][x] + grid[z][y][x - 1] + grid[z][y][x + 1] + grid[z][y - 1][x] + grid[z][y + 1][x];
      return (inPlane + grid[z - 1][y][x] + grid[z + 1][y][x]) / 7;
    });
    return on(smooth, shaped(a, n, n, n));
  },
  blackScholes(n) {
    function price(moneyness, age) {
      const spot = 0.5 + moneyness[this.thread.x];
      const years = 0.25 + age[this.thread.x];
      const spread = 0.3 * Math.sqrt(years);
      const d1 = (Math.log(spot) + 0.065 * years) / spread;
      return spot * normalCdf(d1) - Math.exp(-0.02 * years) * normalCdf(d1 - spread);
    }
    return on(kernel([n], {}, price, [normalCdf]), shaped(a, n), shaped(b, n));
  },
  nBody(n) {
    const attract = kernel([n], { n }, function (bodies) {
      let ax = 0;
      let ay = 0;
      let az = 0;
      for (let j = 0; j < this.constants.n; j++) {
        const dx = bodies[j][0] - bodies[this.thread.x][0];
        const dy = bodies[j][1] - bodies[this.thread.x][1];
        const dz = bodies[j][2] - bodies[this.thread.x][2];
        const inverse = 1 / Math.sqrt(dx * dx + dy * dy + dz * dz + 0.01);
        const pull = bodies[j][3] * inverse * inverse * inverse;
        ax += pull * dx;
        ay += pull * dy;
        az += pull * dz;
      }
      return [ax, ay, az];
    });
    return on(attract, shaped(a, n, 4));
  },
  sparseMatvec(rows) {
    const { width, columns, values } = paddedRows(rows);
    // No axis can be as long as all the rows.
    const square = [Math.sqrt(rows), Math.sqrt(rows)];
    const multiply = kernel(square, { width }, function (indices, matrix, vector) {
      const { x, y } = this.thread;
      let sum = 0;
      for (let k = 0; k < this.constants.width; k++) sum += matrix[y][x][k] * vector[indices[y][x][k]];
      return sum;
    });
    const [indices, matrix] = [Float32Array.from(columns), values].map((cells) => shaped(cells, ...square, width));
    return on(multiply, indices, matrix, shaped(b, rows));
  },
};

/** By the result's shape and the number of elements picked. */
const pickers = new Map();

async function read(result, indices) {
  const { output, componentCount } = result;
  // A kernel can't take another's vectors.
  if (componentCount > 1) {
    const vectors = await result.toArray();
    return indices.map((index) => vectors[Math.floor(index / componentCount)][index % componentCount]);
  }
  const key = `${output} ${indices.length}`;
  if (!pickers.has(key)) pickers.set(key, gpu.createKernel(PICK[output.length - 1], { output: [indices.length] }));
  const [width, height = 1] = output;
  const places = indices.map((at) => [at % width, Math.floor(at / width) % height, Math.floor(at / width / height)]);
  return pickers.get(key)(result, places);
}

/** Each kernel holds its arguments' buffers and its result's. */
function reset() {
  for (const made of [...gpu.kernels]) made.destroy();
  for (const handle of handles.splice(0)) handle.delete();
  pickers.clear();
}

await answer({ dispose: (result) => result.delete(), read, reset }, kernels);
