/** Checks a call's arguments, and restates it in row-major terms. A call with nothing to do gives `undefined`. */
import {
  checkArray,
  checkAtLeast,
  checkInteger,
  checkNumber,
  checkStride,
  isRowMajor,
  isTransposed,
  matrixLength,
  vectorLength,
} from "./checks.ts";
import type { Layout, Transpose } from "./constants.ts";
import type { Floats, Product, VectorProduct } from "./kernels.ts";

function checkMatrix(
  routine: string,
  name: string,
  matrix: Floats,
  leading: number,
  rows: number,
  columns: number,
  isByRows: boolean,
  isUsed: boolean,
): void {
  const lines = isByRows ? rows : columns;
  const width = isByRows ? columns : rows;
  checkAtLeast(routine, `ld${name.toLowerCase()}`, leading, Math.max(1, width));
  checkArray(routine, name, matrix, isUsed ? matrixLength(lines, width, leading) : 0);
}

/** A column-major C is the row-major transpose, B'A', so the caller swaps the operands. */
export function prepareGemm(
  routine: string,
  layout: Layout,
  transA: Transpose,
  transB: Transpose,
  m: number,
  n: number,
  k: number,
  alpha: number,
  a: Floats,
  lda: number,
  b: Floats,
  ldb: number,
  beta: number,
  c: Floats,
  ldc: number,
): (Product & { readonly swaps: boolean }) | undefined {
  const rowMajor = isRowMajor(routine, layout);
  const transposesA = isTransposed(routine, "transA", transA);
  const transposesB = isTransposed(routine, "transB", transB);
  checkAtLeast(routine, "M", m, 0);
  checkAtLeast(routine, "N", n, 0);
  checkAtLeast(routine, "K", k, 0);
  checkNumber(routine, "alpha", alpha);
  checkNumber(routine, "beta", beta);
  const multiplies = m > 0 && n > 0 && k > 0 && alpha !== 0;
  checkMatrix(routine, "A", a, lda, m, k, rowMajor !== transposesA, multiplies);
  checkMatrix(routine, "B", b, ldb, k, n, rowMajor !== transposesB, multiplies);
  checkMatrix(routine, "C", c, ldc, m, n, rowMajor, true);
  if (m === 0 || n === 0 || (!multiplies && beta === 1)) return undefined;

  // A sum of no terms reads neither matrix.
  const shared = { k: multiplies ? k : 0, alpha: multiplies ? alpha : 0, beta, ldc, swaps: !rowMajor };
  if (rowMajor) return { ...shared, m, n, transposesA, transposesB, lda, ldb };
  return { ...shared, m: n, n: m, transposesA: transposesB, transposesB: transposesA, lda: ldb, ldb: lda };
}

export function prepareGemv(
  routine: string,
  layout: Layout,
  trans: Transpose,
  m: number,
  n: number,
  alpha: number,
  a: Floats,
  lda: number,
  x: Floats,
  incX: number,
  beta: number,
  y: Floats,
  incY: number,
): VectorProduct | undefined {
  const rowMajor = isRowMajor(routine, layout);
  const transposed = isTransposed(routine, "trans", trans);
  checkAtLeast(routine, "M", m, 0);
  checkAtLeast(routine, "N", n, 0);
  checkNumber(routine, "alpha", alpha);
  checkNumber(routine, "beta", beta);
  checkMatrix(routine, "A", a, lda, m, n, rowMajor, alpha !== 0);
  checkStride(routine, "incX", incX);
  checkStride(routine, "incY", incY);
  const isEmpty = m === 0 || n === 0;
  const results = isEmpty ? 0 : transposed ? n : m;
  const terms = isEmpty || alpha === 0 ? 0 : transposed ? m : n;
  checkArray(routine, "X", x, vectorLength(terms, incX));
  checkArray(routine, "Y", y, vectorLength(results, incY));
  if (isEmpty || (alpha === 0 && beta === 1)) return undefined;
  return { m: results, n: terms, alpha, beta, transposes: transposed === rowMajor, lda, incX, incY };
}

/** As in CBLAS, a stride may be 0 here, and a negative count means none. */
export function checkVectors(routine: string, n: number, x: Floats, incX: number, y: Floats, incY: number): void {
  checkInteger(routine, "N", n);
  checkInteger(routine, "incX", incX);
  checkInteger(routine, "incY", incY);
  checkArray(routine, "X", x, vectorLength(n, incX));
  checkArray(routine, "Y", y, vectorLength(n, incY));
}
