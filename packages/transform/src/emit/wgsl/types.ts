import { isIntegerType } from "../../ir/build.ts";
import type { ScalarType } from "../../ir/nodes.ts";
import { NUMBER_LIBRARIES } from "./libraries.ts";
import { UnsupportedOnGpu } from "./link-routines.ts";
import type { NumberLibrary } from "./number-library.ts";

function libraryOf(type: ScalarType): NumberLibrary {
  const library = NUMBER_LIBRARIES[type];
  if (!library) throw new UnsupportedOnGpu(type);
  return library;
}

export function wgslType(type: ScalarType): string {
  return type === "bool" || isIntegerType(type) ? type : libraryOf(type).wgslType;
}

export function literal(value: number, type: ScalarType): string {
  if (type === "bool") return String(value !== 0);
  if (type === "u32") return `${value >>> 0}u`;
  if (type !== "i32") return libraryOf(type).literal(value);
  const whole = value | 0;
  return whole < 0 ? `i32(${whole})` : `${whole}i`;
}

/** Reads 32 bits as another type. */
export function reinterpret(code: string, from: string, to: string): string {
  return from === to ? code : `bitcast<${to}>(${code})`;
}
