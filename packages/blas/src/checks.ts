/** CBLAS's rules for single arguments. Each error names the routine and the argument. */
import { CblasColMajor, CblasConjTrans, CblasNoTrans, CblasRowMajor, CblasTrans } from "./constants.ts";

const TRANSPOSING: readonly unknown[] = [CblasTrans, CblasConjTrans, "transpose", "conjugate-transpose", "T", "C"];

function complaint(routine: string, name: string, wanted: string, value: unknown): string {
  const shown = typeof value === "string" ? `"${value}"` : value;
  return `${routine}: ${name} must be ${wanted}, but is ${typeof value === "object" && value ? "an object" : shown}`;
}

export function isRowMajor(routine: string, layout: unknown): boolean {
  if (layout === CblasRowMajor || layout === "row-major") return true;
  if (layout === CblasColMajor || layout === "column-major") return false;
  throw new RangeError(complaint(routine, "layout", '"row-major" (101) or "column-major" (102)', layout));
}

export function isTransposed(routine: string, name: string, transpose: unknown): boolean {
  if (transpose === CblasNoTrans || transpose === "no-transpose" || transpose === "N") return false;
  if (TRANSPOSING.includes(transpose)) return true;
  throw new RangeError(complaint(routine, name, '"no-transpose" ("N", 111) or "transpose" ("T", 112, 113)', transpose));
}

export function checkNumber(routine: string, name: string, value: number): void {
  if (typeof value !== "number") throw new TypeError(complaint(routine, name, "a number", value));
}

export function checkInteger(routine: string, name: string, value: number): void {
  if (!Number.isInteger(value)) throw new RangeError(complaint(routine, name, "an integer", value));
}

export function checkAtLeast(routine: string, name: string, value: number, least: number): void {
  checkInteger(routine, name, value);
  if (value < least) throw new RangeError(complaint(routine, name, `at least ${least}`, value));
}

export function checkStride(routine: string, name: string, stride: number): void {
  checkInteger(routine, name, stride);
  if (stride === 0) throw new RangeError(complaint(routine, name, "positive or negative", stride));
}

/** The routine's first letter says which class it takes. */
export function checkArray(routine: string, name: string, array: Float32Array | Float64Array, needed: number): void {
  const isSingle = routine.startsWith("s");
  if (!(isSingle ? array instanceof Float32Array : array instanceof Float64Array)) {
    throw new TypeError(`${routine}: ${name} must be a ${isSingle ? "Float32Array" : "Float64Array"}`);
  }
  if (array.length < needed) {
    throw new RangeError(`${routine}: ${name} is too short: it has ${array.length} elements, and needs ${needed}`);
  }
}

export function vectorLength(count: number, stride: number): number {
  return count > 0 ? (count - 1) * Math.abs(stride) + 1 : 0;
}

/** Of `lines` rows or columns of `width` elements. The last needs no padding. */
export function matrixLength(lines: number, width: number, leading: number): number {
  return lines > 0 && width > 0 ? (lines - 1) * leading + width : 0;
}
