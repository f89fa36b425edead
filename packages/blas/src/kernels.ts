/**
 * The loops, each compiled once for floats and once for doubles. They assume checked arguments. Which index is
 * contiguous stands in the code, not in a stride, so that a GPU's schedule reads along memory.
 */

export type Floats = Float32Array | Float64Array;

/** A row-major product, of m x k by k x n. */
export interface Product {
  readonly m: number;
  readonly n: number;
  readonly k: number;
  readonly alpha: number;
  readonly beta: number;
  readonly transposesA: boolean;
  readonly transposesB: boolean;
  readonly lda: number;
  readonly ldb: number;
  readonly ldc: number;
}

/** A row-major matrix, which is m x n after any transposition, times a vector. */
export interface VectorProduct {
  readonly m: number;
  readonly n: number;
  readonly alpha: number;
  readonly beta: number;
  readonly transposes: boolean;
  readonly lda: number;
  readonly incX: number;
  readonly incY: number;
}

/** A vector with a negative stride starts at its far end. */
function startOf(count: number, stride: number): number {
  return stride < 0 ? Math.max(count - 1, 0) * -stride : 0;
}

function blend(out: Floats, at: number, value: number, beta: number): void {
  out[at] = beta === 0 ? value : value + beta * out[at];
}

// #pragma homp blas_gemm codelet
export function gemm(product: Product, a: Floats, b: Floats, c: Floats): void {
  const { m, n, k, alpha, beta, transposesA, transposesB, lda, ldb, ldc } = product;
  const multiply = (term: (i: number, j: number, p: number) => number): void => {
    for (let i = 0; i < m; i++) {
      for (let j = 0; j < n; j++) {
        let sum = 0;
        for (let p = 0; p < k; p++) sum += term(i, j, p);
        blend(c, i * ldc + j, alpha * sum, beta);
      }
    }
  };
  if (transposesA && transposesB) multiply((i, j, p) => a[p * lda + i] * b[j * ldb + p]);
  else if (transposesA) multiply((i, j, p) => a[p * lda + i] * b[p * ldb + j]);
  else if (transposesB) multiply((i, j, p) => a[i * lda + p] * b[j * ldb + p]);
  else multiply((i, j, p) => a[i * lda + p] * b[p * ldb + j]);
}

// #pragma homp blas_gemv codelet
export function gemv(product: VectorProduct, a: Floats, x: Floats, y: Floats): void {
  const { m, n, alpha, beta, transposes, lda, incX, incY } = product;
  const startX = startOf(n, incX);
  const startY = startOf(m, incY);
  const multiply = (element: (i: number, j: number) => number): void => {
    // `incY` is never 0, but may be negative.
    // #pragma homp independent
    for (let i = 0; i < m; i++) {
      let sum = 0;
      for (let j = 0; j < n; j++) sum += element(i, j) * x[startX + j * incX];
      blend(y, startY + i * incY, alpha * sum, beta);
    }
  };
  if (transposes) multiply((i, j) => a[j * lda + i]);
  else multiply((i, j) => a[i * lda + j]);
}

// #pragma homp blas_axpy codelet
export function addScaled(n: number, alpha: number, x: Floats, incX: number, y: Floats, incY: number): void {
  // Walks y forwards. A stride of 0 adds everything to one cell, so this loop can't promise to be independent.
  const stepX = incY < 0 ? 0 - incX : incX;
  const stepY = Math.abs(incY);
  const startX = startOf(n, stepX);
  for (let i = 0; i < n; i++) y[i * stepY] += alpha * x[startX + i * stepX];
}

// #pragma homp blas_dot codelet
export function sumProducts(n: number, x: Floats, incX: number, y: Floats, incY: number): number {
  const startX = startOf(n, incX);
  const startY = startOf(n, incY);
  let sum = 0;
  for (let i = 0; i < n; i++) sum += x[startX + i * incX] * y[startY + i * incY];
  return sum;
}
