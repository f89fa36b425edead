import type { Comparison, ElementType, MathFunction } from "./nodes.ts";

/** The ordering that holds where another doesn't, unless an operand is NaN. */
export const OPPOSITES = { lt: "ge", le: "gt", gt: "le", ge: "lt" } as const;

export type Rounding = "floor" | "ceil" | "round" | "trunc";

export function isRounding(name: MathFunction): name is Rounding {
  return name === "floor" || name === "ceil" || name === "round" || name === "trunc";
}

export function isOrdering(op: string): op is keyof typeof OPPOSITES {
  return op in OPPOSITES;
}

export function isComparison(op: string): op is Comparison {
  return isOrdering(op) || op === "eq" || op === "ne";
}

/** The values of the element types that are narrower than 32 bits. */
export const SHORT_RANGES: Partial<Record<ElementType, readonly [least: number, greatest: number]>> = {
  i8: [-128, 127],
  u8: [0, 255],
  u8c: [0, 255],
  i16: [-32768, 32767],
  u16: [0, 65535],
};
