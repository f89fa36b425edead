/**
 * Blocks of one matrix or arena come as views that run on to its end. A loop is parallel only if the view that it
 * writes overlaps no other, so these cut each to what the call uses.
 */
import { matrixLength, vectorLength } from "./checks.ts";
import type { Floats, Product, VectorProduct } from "./kernels.ts";

function trimmed<T extends Floats>(array: T, length: number): T {
  return array.length > length ? (array.subarray(0, length) as T) : array;
}

/** The operand's first elements, copied if they lie among the output's, as the rows of neighbouring blocks do. */
function apartFrom<T extends Floats>(output: Floats, operand: T, length: number): T {
  if (operand.buffer !== output.buffer) return operand;
  const used = trimmed(operand, length);
  const overlaps =
    used.byteOffset < output.byteOffset + output.byteLength && output.byteOffset < used.byteOffset + used.byteLength;
  return overlaps ? (used.slice() as T) : used;
}

export function separateGemm<T extends Floats>(product: Product, a: T, b: T, c: T): [T, T, T] {
  if (a.buffer !== c.buffer && b.buffer !== c.buffer) return [a, b, c];
  const { m, n, k, transposesA, transposesB, lda, ldb, ldc } = product;
  const out = trimmed(c, matrixLength(m, n, ldc));
  return [
    apartFrom(out, a, transposesA ? matrixLength(k, m, lda) : matrixLength(m, k, lda)),
    apartFrom(out, b, transposesB ? matrixLength(n, k, ldb) : matrixLength(k, n, ldb)),
    out,
  ];
}

export function separateGemv<T extends Floats>(product: VectorProduct, a: T, x: T, y: T): [T, T, T] {
  if (a.buffer !== y.buffer && x.buffer !== y.buffer) return [a, x, y];
  const { m, n, transposes, lda, incX, incY } = product;
  const out = trimmed(y, vectorLength(m, incY));
  return [
    apartFrom(out, a, transposes ? matrixLength(n, m, lda) : matrixLength(m, n, lda)),
    apartFrom(out, x, vectorLength(n, incX)),
    out,
  ];
}

/** Two columns of one matrix are left to run in order, which takes less than copying all that lies between their elements. */
export function separateVectors<T extends Floats>(n: number, x: T, incX: number, y: T, incY: number): [T, T] {
  if (x.buffer !== y.buffer) return [x, y];
  return [trimmed(x, vectorLength(n, incX)), trimmed(y, vectorLength(n, incY))];
}
