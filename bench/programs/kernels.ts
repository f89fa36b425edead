// Times common kernels with their data resident, and checks samples of each result against f64.
// Arguments: the side of the products' matrices, the side of the streamed arrays, the least calls in a timed batch, the
// least milliseconds of warming up, since an idle GPU lowers its clock, and the milliseconds that a batch should take,
// so that the wait at its end doesn't count.
import {
  axpy,
  blackScholes,
  callPrice,
  convolve,
  dot,
  gemm,
  gemmBatched,
  gemmIkj,
  gemmTransposed,
  gramLower,
  histogram,
  matvec,
  matvecTransposed,
  minPlus,
  nBody,
  softmax,
  sparseMatvec,
  stencil2d,
  stencil3d,
  transpose,
} from "./kernel-codelets.ts";
import { numericArguments, randomFloats, relativeError, type Sample, timeBatches } from "./support.ts";

export interface KernelResult {
  readonly name: string;
  /** What a peer needs in order to do the same: the codelet's name and its scalar arguments. */
  readonly call: readonly [codelet: string, ...sizes: number[]];
  /** Indices into the result, with the true values there. */
  readonly samples: readonly (readonly [index: number, expected: number])[];
  /** What one call must do at the least. */
  readonly work: { readonly flops: number } | { readonly bytes: number };
  readonly timesMs: number[];
  /** The norm of the sampled errors over that of the true values. */
  readonly error: number;
}

const SAMPLES = 32;

const [n, side, leastCalls, warmUpMs = 0, batchMs = 0] = numericArguments();
const cells = side * side;
const size = Math.max(cells, n * n);
const a = randomFloats(size, 1);
const b = randomFloats(size, 2);
const out = new Float32Array(size);
const results: KernelResult[] = [];

function sum(count: number, term: (index: number) => number): number {
  let total = 0;
  for (let index = 0; index < count; index++) total += term(index);
  return total;
}

/** `sample` takes two whole numbers, and returns an index into `result` that they choose, with the true value there. */
function measure(
  [name, ...call]: [string, ...KernelResult["call"]],
  work: KernelResult["work"],
  run: () => void,
  sample: (p: number, q: number) => [number, number],
  result: Float32Array | Uint32Array = out,
): void {
  const timesMs = timeBatches({ leastCalls, warmUpMs, batchMs }, (calls) => {
    for (let repeat = 0; repeat < calls; repeat++) run();
    // #pragma homp gemm synchronize
  });
  const samples: [number, number][] = [];
  const compared: Sample[] = [];
  for (let count = 1; count <= SAMPLES; count++) {
    const [index, expected] = sample(count * 7919, count * 104729);
    samples.push([index, expected]);
    compared.push([result[index], expected]);
  }
  results.push({ name, call, samples, work, timesMs, error: relativeError(compared) });
}

function measureGemm(rows: number, columns: number, depth: number): void {
  const call = (): void => {
    // #pragma homp callsite
    gemm(rows, columns, depth, a, b, out);
  };
  measure(
    [`GEMM ${rows} x ${columns} x ${depth}`, "gemm", rows, columns, depth],
    { flops: 2 * rows * columns * depth },
    call,
    (p, q) => {
      const [i, j] = [p % rows, q % columns];
      return [i * columns + j, sum(depth, (k) => a[i * depth + k] * b[k * columns + j])];
    },
  );
}

function measureSquare(
  [name, codelet]: string[],
  flops: number,
  call: () => void,
  expected: (i: number, j: number) => number,
): void {
  measure([name, codelet, n], { flops }, call, (p, q) => {
    const [i, j] = [Math.max(p % n, q % n), Math.min(p % n, q % n)];
    return [i * n + j, expected(i, j)];
  });
}

function measureBatch(count: number, m: number): void {
  const batched = (): void => {
    // #pragma homp callsite
    gemmBatched(count, m, a, b, out);
  };
  measure([`${count} GEMMs of ${m}`, "gemmBatched", count, m], { flops: 2 * count * m ** 3 }, batched, (p, q) => {
    const [row, j] = [p % (count * m), q % m];
    return [row * m + j, sum(m, (k) => a[row * m + k] * b[(row - (row % m) + k) * m + j])];
  });
}

function measureContractions(): void {
  measureGemm(n, n, n);
  measureGemm(n / 8, n / 8, n / 8);
  measureGemm(Math.round(n * 0.9766), Math.round(n * 0.7327), Math.round(n * 0.489));
  const transposed = (): void => {
    // #pragma homp callsite
    gemmTransposed(n, a, b, out);
  };
  measureSquare(["GEMM, transposed", "gemmTransposed"], 2 * n ** 3, transposed, (i, j) =>
    sum(n, (k) => a[i * n + k] * b[j * n + k]),
  );
  const ikj = (): void => {
    // #pragma homp callsite
    gemmIkj(n, a, b, out);
  };
  measureSquare(["GEMM, i-k-j order", "gemmIkj"], 2 * n ** 3, ikj, (i, j) =>
    sum(n, (k) => a[i * n + k] * b[k * n + j]),
  );
  const lower = (): void => {
    // #pragma homp callsite
    gramLower(n, a, out);
  };
  measureSquare(["Gram matrix, lower half", "gramLower"], n ** 3, lower, (i, j) =>
    sum(n, (k) => a[i * n + k] * a[j * n + k]),
  );
  const shortest = (): void => {
    // #pragma homp callsite
    minPlus(n, a, b, out);
  };
  measureSquare(["Min-plus product", "minPlus"], 2 * n ** 3, shortest, (i, j) => {
    let best = Infinity;
    for (let k = 0; k < n; k++) best = Math.min(best, a[i * n + k] + b[k * n + j]);
    return best;
  });

  measureBatch(64, n / 8);
  measureBatch(4, n / 2);
}

function measureConvolution(): void {
  const [channels, inner] = [n / 32, n / 16];
  const call = (): void => {
    // #pragma homp callsite
    convolve(channels, inner + 2, a, b, out);
  };
  measure(
    [`3 x 3 convolution, ${channels} channels`, "convolve", channels, inner + 2],
    { flops: 18 * (channels * inner) ** 2 },
    call,
    (p, q) => {
      const [filter, y, x] = [p % channels, q % inner, p % inner];
      const pixel = (k: number): number =>
        a[(Math.floor(k / 9) * (inner + 2) + y + Math.floor((k % 9) / 3)) * (inner + 2) + x + (k % 3)];
      return [(filter * inner + y) * inner + x, sum(9 * channels, (k) => b[filter * 9 * channels + k] * pixel(k))];
    },
  );
}

function measureReductions(): void {
  const byRows = (): void => {
    // #pragma homp callsite
    matvec(side, a, b, out);
  };
  measure(["Matvec", "matvec", side], { bytes: 4 * cells }, byRows, (p) => [
    p % side,
    sum(side, (j) => a[(p % side) * side + j] * b[j]),
  ]);
  const byColumns = (): void => {
    // #pragma homp callsite
    matvecTransposed(side, a, b, out);
  };
  measure(["Matvec, transposed", "matvecTransposed", side], { bytes: 4 * cells }, byColumns, (p) => [
    p % side,
    sum(side, (i) => a[i * side + (p % side)] * b[i]),
  ]);
  const product = (): void => {
    // #pragma homp callsite
    dot(cells, a, b, out);
  };
  const exact = sum(cells, (i) => a[i] * b[i]);
  measure(["Dot product", "dot", cells], { bytes: 8 * cells }, product, () => [0, exact]);

  const width = side / 2;
  const normalize = (): void => {
    // #pragma homp callsite
    softmax(2 * side, width, a, out);
  };
  measure(["Row softmax", "softmax", 2 * side, width], { bytes: 8 * cells }, normalize, (p, q) => {
    const start = (p % side) * width;
    return [start + (q % width), Math.exp(a[start + (q % width)]) / sum(width, (j) => Math.exp(a[start + j]))];
  });

  const [bins, counts] = [new Uint32Array(256), new Uint32Array(256)];
  for (let i = 0; i < cells; i++) counts[Math.floor(a[i] * 256)]++;
  const count = (): void => {
    // #pragma homp callsite
    histogram(cells, a, bins);
  };
  measure(
    ["Histogram, 256 bins", "histogram", cells],
    { bytes: 4 * cells },
    count,
    (p) => [p % 256, counts[p % 256]],
    bins,
  );
}

function measureMaps(): void {
  const y = new Float32Array(cells);
  // It leaves y at plus or minus half of a, however often it runs.
  let alpha = 0.5;
  const add = (): void => {
    // #pragma homp callsite
    axpy(cells, alpha, a, y);
    alpha = -Math.sign(alpha);
  };
  const sample = (_: number, q: number): [number, number] => {
    if (alpha > 0) add();
    return [q % cells, 0.5 * a[q % cells]];
  };
  measure(["axpy", "axpy", cells, 0.5], { bytes: 12 * cells }, add, sample, y);
  const turn = (): void => {
    // #pragma homp callsite
    transpose(side, a, out);
  };
  measure(["Transpose", "transpose", side], { bytes: 8 * cells }, turn, (p, q) => [
    (p % side) * side + (q % side),
    a[(q % side) * side + (p % side)],
  ]);
  const plane = (): void => {
    // #pragma homp callsite
    stencil2d(side, a, out);
  };
  measure(["2-D stencil", "stencil2d", side], { bytes: 8 * cells }, plane, (p, q) => {
    const at = (1 + (p % (side - 2))) * side + 1 + (q % (side - 2));
    return [at, (a[at] + a[at - 1] + a[at + 1] + a[at - side] + a[at + side]) / 5];
  });
  const m = Math.floor(Math.cbrt(cells));
  const cube = (): void => {
    // #pragma homp callsite
    stencil3d(m, a, out);
  };
  measure(["3-D stencil", "stencil3d", m], { bytes: 8 * m ** 3 }, cube, (p, q) => {
    const at = ((1 + (p % (m - 2))) * m + 1 + (q % (m - 2))) * m + 1 + ((p + q) % (m - 2));
    return [at, (a[at] + sum(3, (axis) => a[at - m ** axis] + a[at + m ** axis])) / 7];
  });
  const price = (): void => {
    // #pragma homp callsite
    blackScholes(cells, a, b, out);
  };
  measure(["Black-Scholes", "blackScholes", cells], { bytes: 12 * cells }, price, (_, q) => [
    q % cells,
    callPrice(0.5 + a[q % cells], 0.25 + b[q % cells]),
  ]);
}

function measureIrregular(): void {
  const bodies = 4 * side;
  const attract = (): void => {
    // #pragma homp callsite
    nBody(bodies, a, out);
  };
  measure([`n-body, ${bodies} bodies`, "nBody", bodies], { flops: 20 * bodies ** 2 }, attract, (p) => {
    const i = p % bodies;
    const pull = (j: number): number =>
      a[4 * j + 3] / (sum(3, (axis) => (a[4 * j + axis] - a[4 * i + axis]) ** 2) + 0.01) ** 1.5;
    return [3 * i, sum(bodies, (j) => pull(j) * (a[4 * j] - a[4 * i]))];
  });

  const rows = cells / 64;
  const starts = new Int32Array(rows + 1);
  for (let row = 0; row < rows; row++) starts[row + 1] = starts[row] + 16 + (row % 33);
  const columns = new Int32Array(starts[rows]);
  for (let k = 0; k < columns.length; k++) columns[k] = ((k >> 5) + Math.floor(a[k] * 512)) % rows;
  const multiply = (): void => {
    // #pragma homp callsite
    sparseMatvec(starts, columns, a, b, out);
  };
  measure(
    ["Sparse matvec, banded", "sparseMatvec", rows],
    { bytes: 8 * columns.length + 12 * rows },
    multiply,
    (_, q) => {
      const [first, end] = [starts[q % rows], starts[(q % rows) + 1]];
      return [q % rows, sum(end - first, (k) => a[first + k] * b[columns[first + k]])];
    },
  );
}

measureContractions();
measureConvolution();
measureReductions();
measureMaps();
measureIrregular();
console.log(JSON.stringify({ results }));
