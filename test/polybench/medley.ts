// Statistics, a recursive filter and dynamic programming. Matrices are flat, row after row.
type Values = Float32Array;

function columnMeans(n: number, m: number, data: Values, mean: Values) {
  for (let j = 0; j < m; j++) {
    mean[j] = 0;
    for (let i = 0; i < n; i++) mean[j] += data[i * m + j];
    mean[j] /= n;
  }
}

/** The covariances of the m columns of n samples, which it centres. */
// #pragma homp codelet
export function covariance(n: number, m: number, data: Values, mean: Values, result: Values) {
  columnMeans(n, m, data, mean);
  for (let i = 0; i < n; i++) for (let j = 0; j < m; j++) data[i * m + j] -= mean[j];
  for (let i = 0; i < m; i++) {
    for (let j = i; j < m; j++) {
      result[i * m + j] = 0;
      for (let k = 0; k < n; k++) result[i * m + j] += data[k * m + i] * data[k * m + j];
      result[i * m + j] /= n - 1;
      result[j * m + i] = result[i * m + j];
    }
  }
}

/** The correlations of the m columns of n samples, which it standardises. */
// #pragma homp codelet
export function correlation(n: number, m: number, data: Values, mean: Values, deviation: Values, result: Values) {
  columnMeans(n, m, data, mean);
  for (let j = 0; j < m; j++) {
    deviation[j] = 0;
    for (let i = 0; i < n; i++) deviation[j] += (data[i * m + j] - mean[j]) ** 2;
    deviation[j] = Math.sqrt(deviation[j] / n);
    if (deviation[j] <= 0.1) deviation[j] = 1;
  }
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < m; j++) data[i * m + j] = (data[i * m + j] - mean[j]) / (Math.sqrt(n) * deviation[j]);
  }
  for (let i = 0; i < m; i++) {
    result[i * m + i] = 1;
    for (let j = i + 1; j < m; j++) {
      result[i * m + j] = 0;
      for (let k = 0; k < n; k++) result[i * m + j] += data[k * m + i] * data[k * m + j];
      result[j * m + i] = result[i * m + j];
    }
  }
}

/** Deriche's smoothing: a second-order recursive filter run both ways along the rows, then along the columns. */
// #pragma homp codelet
export function deriche(h: number, w: number, alpha: number, image: Values, out: Values) {
  const decay = Math.exp(-alpha);
  const gain = (1 - decay) ** 2 / (1 + 2 * alpha * decay - decay * decay);
  const [a1, a2, a3, a4] = [gain, gain * decay * (alpha - 1), gain * decay * (alpha + 1), -gain * decay * decay];
  const [b1, b2] = [2 * decay, -decay * decay];
  const forward = new Float32Array(h * w);
  const backward = new Float32Array(h * w);
  let x1: number, x2: number, y1: number, y2: number;

  for (let i = 0; i < h; i++) {
    x1 = y1 = y2 = 0;
    for (let j = 0; j < w; j++) {
      forward[i * w + j] = a1 * image[i * w + j] + a2 * x1 + b1 * y1 + b2 * y2;
      [x1, y2, y1] = [image[i * w + j], y1, forward[i * w + j]];
    }
  }
  for (let i = 0; i < h; i++) {
    x1 = x2 = y1 = y2 = 0;
    for (let j = w - 1; j >= 0; j--) {
      backward[i * w + j] = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2;
      [x2, x1, y2, y1] = [x1, image[i * w + j], y1, backward[i * w + j]];
    }
  }
  for (let i = 0; i < h; i++) for (let j = 0; j < w; j++) out[i * w + j] = forward[i * w + j] + backward[i * w + j];

  for (let j = 0; j < w; j++) {
    x1 = y1 = y2 = 0;
    for (let i = 0; i < h; i++) {
      forward[i * w + j] = a1 * out[i * w + j] + a2 * x1 + b1 * y1 + b2 * y2;
      [x1, y2, y1] = [out[i * w + j], y1, forward[i * w + j]];
    }
  }
  for (let j = 0; j < w; j++) {
    x1 = x2 = y1 = y2 = 0;
    for (let i = h - 1; i >= 0; i--) {
      backward[i * w + j] = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2;
      [x2, x1, y2, y1] = [x1, out[i * w + j], y1, backward[i * w + j]];
    }
  }
  for (let i = 0; i < h; i++) for (let j = 0; j < w; j++) out[i * w + j] = forward[i * w + j] + backward[i * w + j];
}

/** The shortest paths between all pairs. */
// #pragma homp codelet
export function floydWarshall(n: number, path: Int32Array) {
  for (let k = 0; k < n; k++) {
    for (let i = 0; i < n; i++) {
      for (let j = 0; j < n; j++) path[i * n + j] = Math.min(path[i * n + j], path[i * n + k] + path[k * n + j]);
    }
  }
}

/** The most pairs that each stretch of an RNA strand can form without crossing. Bases pair if they add up to 3. */
// #pragma homp codelet
export function nussinov(n: number, bases: Int32Array, table: Int32Array) {
  for (let i = n - 1; i >= 0; i--) {
    for (let j = i + 1; j < n; j++) {
      const pairs = j > i + 1 && bases[i] + bases[j] === 3 ? 1 : 0;
      let best = Math.max(table[i * n + j - 1], table[(i + 1) * n + j], table[(i + 1) * n + j - 1] + pairs);
      for (let k = i + 1; k < j; k++) best = Math.max(best, table[i * n + k] + table[(k + 1) * n + j]);
      table[i * n + j] = best;
    }
  }
}
