import type { Extremes } from "./format.ts";

export function widen(known: Extremes | undefined, min: number, max: number = min): Extremes {
  return { min: Math.min(min, known?.min ?? min), max: Math.max(max, known?.max ?? max) };
}
