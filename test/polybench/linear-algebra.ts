// Products of matrices and vectors. Matrices are flat, row after row.
type Values = Float32Array;

/** C = alpha A B + beta C. */
// #pragma homp codelet
export function gemm(ni: number, nj: number, nk: number, alpha: number, beta: number, a: Values, b: Values, c: Values) {
  for (let i = 0; i < ni; i++) {
    for (let j = 0; j < nj; j++) c[i * nj + j] *= beta;
    for (let k = 0; k < nk; k++) {
      for (let j = 0; j < nj; j++) c[i * nj + j] += alpha * a[i * nk + k] * b[k * nj + j];
    }
  }
}

/** A += u1 v1' + u2 v2'; x += beta A' y + z; w += alpha A x. */
// #pragma homp codelet
export function gemver(
  n: number,
  alpha: number,
  beta: number,
  a: Values,
  vectors: Record<"u1" | "v1" | "u2" | "v2" | "w" | "x" | "y" | "z", Values>,
) {
  const { u1, v1, u2, v2, w, x, y, z } = vectors;
  for (let i = 0; i < n; i++) for (let j = 0; j < n; j++) a[i * n + j] += u1[i] * v1[j] + u2[i] * v2[j];
  for (let i = 0; i < n; i++) for (let j = 0; j < n; j++) x[i] += beta * a[j * n + i] * y[j];
  for (let i = 0; i < n; i++) x[i] += z[i];
  for (let i = 0; i < n; i++) for (let j = 0; j < n; j++) w[i] += alpha * a[i * n + j] * x[j];
}

/** y = alpha A x + beta B x. */
// #pragma homp codelet
export function gesummv(
  n: number,
  alpha: number,
  beta: number,
  a: Values,
  b: Values,
  x: Values,
  ax: Values,
  y: Values,
) {
  for (let i = 0; i < n; i++) {
    ax[i] = 0;
    y[i] = 0;
    for (let j = 0; j < n; j++) {
      ax[i] += a[i * n + j] * x[j];
      y[i] += b[i * n + j] * x[j];
    }
    y[i] = alpha * ax[i] + beta * y[i];
  }
}

/** C = alpha A B + beta C, for a symmetric A of which only the lower triangle is read. */
// #pragma homp codelet
export function symm(m: number, n: number, alpha: number, beta: number, a: Values, b: Values, c: Values) {
  for (let i = 0; i < m; i++) {
    for (let j = 0; j < n; j++) {
      let below = 0;
      for (let k = 0; k < i; k++) {
        c[k * n + j] += alpha * b[i * n + j] * a[i * m + k];
        below += b[k * n + j] * a[i * m + k];
      }
      c[i * n + j] = beta * c[i * n + j] + alpha * (b[i * n + j] * a[i * m + i] + below);
    }
  }
}

/** The lower triangle of C = alpha A A' + beta C. */
// #pragma homp codelet
export function syrk(n: number, m: number, alpha: number, beta: number, a: Values, c: Values) {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) c[i * n + j] *= beta;
    for (let k = 0; k < m; k++) {
      for (let j = 0; j <= i; j++) c[i * n + j] += alpha * a[i * m + k] * a[j * m + k];
    }
  }
}

/** The lower triangle of C = alpha (A B' + B A') + beta C. */
// #pragma homp codelet
export function syr2k(n: number, m: number, alpha: number, beta: number, a: Values, b: Values, c: Values) {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) c[i * n + j] *= beta;
    for (let k = 0; k < m; k++) {
      for (let j = 0; j <= i; j++) c[i * n + j] += alpha * (a[j * m + k] * b[i * m + k] + b[j * m + k] * a[i * m + k]);
    }
  }
}

/** B = alpha A' B in place, for a lower triangular A with ones on its diagonal. */
// #pragma homp codelet
export function trmm(m: number, n: number, alpha: number, a: Values, b: Values) {
  for (let i = 0; i < m; i++) {
    for (let j = 0; j < n; j++) {
      for (let k = i + 1; k < m; k++) b[i * n + j] += a[k * m + i] * b[k * n + j];
      b[i * n + j] *= alpha;
    }
  }
}

function multiply(rows: number, columns: number, inner: number, left: Values, right: Values, product: Values) {
  for (let i = 0; i < rows; i++) {
    for (let j = 0; j < columns; j++) {
      product[i * columns + j] = 0;
      for (let k = 0; k < inner; k++) product[i * columns + j] += left[i * inner + k] * right[k * columns + j];
    }
  }
}

/** D = alpha A B C + beta D. */
// #pragma homp codelet
export function twoMm(
  [ni, nj, nk, nl]: [number, number, number, number],
  alpha: number,
  beta: number,
  a: Values,
  b: Values,
  c: Values,
  d: Values,
) {
  const ab = new Float32Array(ni * nj);
  multiply(ni, nj, nk, a, b, ab);
  for (let i = 0; i < ni; i++) {
    for (let l = 0; l < nl; l++) {
      d[i * nl + l] *= beta;
      for (let j = 0; j < nj; j++) d[i * nl + l] += alpha * ab[i * nj + j] * c[j * nl + l];
    }
  }
}

/** G = (A B) (C D). */
// #pragma homp codelet
export function threeMm(
  [ni, nj, nk, nl, nm]: [number, number, number, number, number],
  a: Values,
  b: Values,
  c: Values,
  d: Values,
  g: Values,
) {
  const ab = new Float32Array(ni * nj);
  const cd = new Float32Array(nj * nl);
  multiply(ni, nj, nk, a, b, ab);
  multiply(nj, nl, nm, c, d, cd);
  multiply(ni, nl, nj, ab, cd, g);
}

/** y = A' A x. */
// #pragma homp codelet
export function atax(m: number, n: number, a: Values, x: Values, ax: Values, y: Values) {
  for (let j = 0; j < n; j++) y[j] = 0;
  for (let i = 0; i < m; i++) {
    ax[i] = 0;
    for (let j = 0; j < n; j++) ax[i] += a[i * n + j] * x[j];
    for (let j = 0; j < n; j++) y[j] += a[i * n + j] * ax[i];
  }
}

/** s = A' r and q = A p, in one pass over A. */
// #pragma homp codelet
export function bicg(n: number, m: number, a: Values, p: Values, r: Values, s: Values, q: Values) {
  for (let j = 0; j < m; j++) s[j] = 0;
  for (let i = 0; i < n; i++) {
    q[i] = 0;
    for (let j = 0; j < m; j++) {
      s[j] += r[i] * a[i * m + j];
      q[i] += a[i * m + j] * p[j];
    }
  }
}

/** Multiplies each last-axis row of a tensor by a matrix, in place, through one row of scratch. */
// #pragma homp codelet
export function doitgen(nr: number, nq: number, np: number, a: Values, matrix: Values, sum: Values) {
  for (let r = 0; r < nr; r++) {
    for (let q = 0; q < nq; q++) {
      for (let p = 0; p < np; p++) {
        sum[p] = 0;
        for (let s = 0; s < np; s++) sum[p] += a[(r * nq + q) * np + s] * matrix[s * np + p];
      }
      for (let p = 0; p < np; p++) a[(r * nq + q) * np + p] = sum[p];
    }
  }
}

/** x1 += A y1 and x2 += A' y2. */
// #pragma homp codelet
export function mvt(n: number, a: Values, y1: Values, y2: Values, x1: Values, x2: Values) {
  for (let i = 0; i < n; i++) for (let j = 0; j < n; j++) x1[i] += a[i * n + j] * y1[j];
  for (let i = 0; i < n; i++) for (let j = 0; j < n; j++) x2[i] += a[j * n + i] * y2[j];
}
