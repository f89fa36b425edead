/** Checks that a call's values are what its variant was compiled for, without running any of the program's code. */
import { isColumn } from "../abi/column.ts";
import { ARRAY_CLASSES, type TypedArray } from "../abi/elements.ts";
import type { ArrayShape, ElementType, InputDefinition, KernelVariant } from "../abi/kernel.ts";
import { isProxy, PLATFORM_BYTES_PROTOTYPE } from "../platform/values.ts";

export type Shape = number | boolean | ArrayShape;
export type ArrayInput = Extract<InputDefinition, { readonly element: unknown }>;
export type Row = TypedArray | number[];

/** The inputs' shapes, or the position of one that doesn't fit. The elements of plain arrays are checked on packing. */
export function fitInputs(variant: KernelVariant, values: readonly unknown[]): readonly Shape[] | number {
  let shapes = values as readonly Shape[];
  const { inputs } = variant;
  for (let at = 0; at < inputs.length; at++) {
    const input = inputs[at];
    const value = values[at];
    if (!("element" in input)) {
      if (typeof value !== input.kind) return at;
    } else if (input.kind === "typed") {
      if (!isTyped(value, input.element, variant)) return at;
    } else if (input.kind === "plain") {
      if (!isPlain(value, input.written) && (isProxy(value) || !isColumn(value))) return at;
    } else {
      const shape = isPlain(value, false) && shapeOfRows(value, input, variant);
      if (!shape) return at;
      shapes = shapes.with(at, shape);
    }
  }
  return shapes;
}

function isTyped(value: unknown, element: ElementType, variant: KernelVariant): value is TypedArray {
  if (!ArrayBuffer.isView(value)) return false;
  const prototype = Object.getPrototypeOf(value);
  // A Buffer acts as any Uint8Array does, except that the arrays made from it are Buffers too.
  const fits =
    prototype === ARRAY_CLASSES[element].prototype ||
    (prototype === PLATFORM_BYTES_PROTOTYPE && element === "u8" && !variant.outputs.includes("typed"));
  return fits && ((value as TypedArray).length > 0 || !isDetached(value as TypedArray));
}

/** Such an array looks empty, but its methods throw. */
function isDetached(array: TypedArray): boolean {
  try {
    array.at(0);
    return false;
  } catch {
    return true;
  }
}

function isPlain(value: unknown, written: boolean): value is unknown[] {
  if (isProxy(value) || !Array.isArray(value) || Object.getPrototypeOf(value) !== Array.prototype) return false;
  return !written || Object.isExtensible(value);
}

function shapeOfRows(
  rows: readonly unknown[],
  { kind, element, written }: ArrayInput,
  variant: KernelVariant,
): ArrayShape | undefined {
  const isRow = (row: unknown): row is Row =>
    kind === "typedRows" ? isTyped(row, element, variant) : isPlain(row, written);
  let shortestRow = rows.length > 0 ? Infinity : 0;
  let longestRow = 0;
  for (const row of rows) {
    if (!isRow(row)) return undefined;
    shortestRow = Math.min(shortestRow, row.length);
    longestRow = Math.max(longestRow, row.length);
  }
  return { length: rows.length, shortestRow, longestRow };
}
