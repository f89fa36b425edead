import type { ElementType } from "./kernel.ts";

export const ARRAY_CLASSES = {
  i8: Int8Array,
  u8: Uint8Array,
  u8c: Uint8ClampedArray,
  i16: Int16Array,
  u16: Uint16Array,
  i32: Int32Array,
  u32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
} satisfies Record<ElementType, unknown>;

export type TypedArray = InstanceType<(typeof ARRAY_CLASSES)[ElementType]>;

export function elementBytes(element: ElementType): number {
  return ARRAY_CLASSES[element].BYTES_PER_ELEMENT;
}
