/** What lets a launch run tile by tile, on dense pieces of arrays that are too large for a device. */
import type { StageDefinition } from "./kernel.ts";

/** The least and greatest value, and a half-open gap that a wrap-around leaves between them. A boolean is 0 or 1. */
export type Interval = readonly [least: number, greatest: number, gap?: readonly [from: number, to: number]];

export type IntegerType = "i32" | "u32" | "bool";

/** Bounds the result of one of the IR's operations. One that it doesn't know gives the type's whole range. */
export type Bound = (operation: string, type: IntegerType, ...operands: Interval[]) => Interval;

/** Reports that an access may run, with the index `offset + sum(coefficient * term)`. */
export type Reach = (
  access: number,
  offset: Interval,
  ...terms: (readonly [coefficient: Interval, term: Interval])[]
) => void;

/**
 * The twin of a stage whose indices take their offsets and strides from uniforms. A piece is addressed by changing
 * those, so its inner loops are as cheap as the original's.
 *
 * Its uniforms are the original's; then, if the reduction can be cut, the cut's start and end, whether it is the first
 * and the last, and the offset and each axis's stride in the partial results; then each access's offset, its free
 * coefficients, and a seam and a jump for each term that wraps. Its arrays are the original's, then one for each of the
 * reduction's partial results, unless an output holds those.
 */
export interface TilingDefinition {
  readonly stage: StageDefinition;
  /** Only the last `free` terms of an access have a uniform. The others have small constant coefficients. */
  readonly accesses: readonly {
    readonly array: number;
    readonly free: number;
    /** The terms that add their jump to the index from their seam on, which closes a gap in their values. */
    readonly wrapping: readonly number[];
    readonly read: boolean;
    readonly written: boolean;
  }[];
  /** The bounds of the loop that may be cut. */
  reduction?(bound: Bound, uniforms: readonly number[]): readonly [start: Interval, end: Interval];
  /** Runs the stage on intervals. It needs the uniforms only up to the cut's four. */
  trace(bound: Bound, reach: Reach, uniforms: readonly number[], axes: readonly Interval[]): void;
}
