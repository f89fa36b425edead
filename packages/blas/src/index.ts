/**
 * `homp/blas`: CBLAS's routines, with its arguments in its order. Each precision has its own callsite, since homp
 * compiles a codelet for the array classes that its callsites pass.
 */
import { checkNumber } from "./checks.ts";
import type { Layout, Transpose } from "./constants.ts";
import { addScaled, gemm, gemv, sumProducts } from "./kernels.ts";
import { checkVectors, prepareGemm, prepareGemv } from "./prepare.ts";
import { separateGemm, separateGemv, separateVectors } from "./separate.ts";

export * from "./constants.ts";

/** C = alpha op(A) op(B) + beta C, in floats. op(A) is M x K, and op(B) is K x N. */
export function sgemm(
  layout: Layout,
  transA: Transpose,
  transB: Transpose,
  M: number,
  N: number,
  K: number,
  alpha: number,
  A: Float32Array,
  lda: number,
  B: Float32Array,
  ldb: number,
  beta: number,
  C: Float32Array,
  ldc: number,
): void {
  const product = prepareGemm("sgemm", layout, transA, transB, M, N, K, alpha, A, lda, B, ldb, beta, C, ldc);
  if (!product) return;
  const [left, right, out] = separateGemm(product, product.swaps ? B : A, product.swaps ? A : B, C);
  // #pragma homp blas_gemm callsite
  gemm(product, left, right, out);
}

/** C = alpha op(A) op(B) + beta C, in doubles. op(A) is M x K, and op(B) is K x N. */
export function dgemm(
  layout: Layout,
  transA: Transpose,
  transB: Transpose,
  M: number,
  N: number,
  K: number,
  alpha: number,
  A: Float64Array,
  lda: number,
  B: Float64Array,
  ldb: number,
  beta: number,
  C: Float64Array,
  ldc: number,
): void {
  const product = prepareGemm("dgemm", layout, transA, transB, M, N, K, alpha, A, lda, B, ldb, beta, C, ldc);
  if (!product) return;
  const [left, right, out] = separateGemm(product, product.swaps ? B : A, product.swaps ? A : B, C);
  // #pragma homp blas_gemm callsite
  gemm(product, left, right, out);
}

/** Y = alpha op(A) X + beta Y, in floats. A is M x N. */
export function sgemv(
  layout: Layout,
  trans: Transpose,
  M: number,
  N: number,
  alpha: number,
  A: Float32Array,
  lda: number,
  X: Float32Array,
  incX: number,
  beta: number,
  Y: Float32Array,
  incY: number,
): void {
  const product = prepareGemv("sgemv", layout, trans, M, N, alpha, A, lda, X, incX, beta, Y, incY);
  if (!product) return;
  const [matrix, vector, out] = separateGemv(product, A, X, Y);
  // #pragma homp blas_gemv callsite
  gemv(product, matrix, vector, out);
}

/** Y = alpha op(A) X + beta Y, in doubles. A is M x N. */
export function dgemv(
  layout: Layout,
  trans: Transpose,
  M: number,
  N: number,
  alpha: number,
  A: Float64Array,
  lda: number,
  X: Float64Array,
  incX: number,
  beta: number,
  Y: Float64Array,
  incY: number,
): void {
  const product = prepareGemv("dgemv", layout, trans, M, N, alpha, A, lda, X, incX, beta, Y, incY);
  if (!product) return;
  const [matrix, vector, out] = separateGemv(product, A, X, Y);
  // #pragma homp blas_gemv callsite
  gemv(product, matrix, vector, out);
}

/** Y += alpha X, in floats. */
export function saxpy(N: number, alpha: number, X: Float32Array, incX: number, Y: Float32Array, incY: number): void {
  checkNumber("saxpy", "alpha", alpha);
  checkVectors("saxpy", N, X, incX, Y, incY);
  if (N <= 0 || alpha === 0) return;
  const [vector, out] = separateVectors(N, X, incX, Y, incY);
  // #pragma homp blas_axpy callsite
  addScaled(N, alpha, vector, incX, out, incY);
}

/** Y += alpha X, in doubles. */
export function daxpy(N: number, alpha: number, X: Float64Array, incX: number, Y: Float64Array, incY: number): void {
  checkNumber("daxpy", "alpha", alpha);
  checkVectors("daxpy", N, X, incX, Y, incY);
  if (N <= 0 || alpha === 0) return;
  const [vector, out] = separateVectors(N, X, incX, Y, incY);
  // #pragma homp blas_axpy callsite
  addScaled(N, alpha, vector, incX, out, incY);
}

/** The dot product of X and Y, in floats. */
export function sdot(N: number, X: Float32Array, incX: number, Y: Float32Array, incY: number): number {
  checkVectors("sdot", N, X, incX, Y, incY);
  if (N <= 0) return 0;
  // #pragma homp blas_dot callsite
  return Math.fround(sumProducts(N, X, incX, Y, incY));
}

/** The dot product of X and Y, in doubles. */
export function ddot(N: number, X: Float64Array, incX: number, Y: Float64Array, incY: number): number {
  checkVectors("ddot", N, X, incX, Y, incY);
  if (N <= 0) return 0;
  // #pragma homp blas_dot callsite
  return sumProducts(N, X, incX, Y, incY);
}

/** `saxpy` or `daxpy`, by the class of X. */
export function axpy<T extends Float32Array | Float64Array>(
  N: number,
  alpha: number,
  X: T,
  incX: number,
  Y: T,
  incY: number,
): void {
  if (X instanceof Float32Array) saxpy(N, alpha, X, incX, Y as Float32Array, incY);
  else daxpy(N, alpha, X, incX, Y as Float64Array, incY);
}

/** `sdot` or `ddot`, by the class of X. */
export function dot<T extends Float32Array | Float64Array>(N: number, X: T, incX: number, Y: T, incY: number): number {
  if (X instanceof Float32Array) return sdot(N, X, incX, Y as Float32Array, incY);
  return ddot(N, X, incX, Y as Float64Array, incY);
}
