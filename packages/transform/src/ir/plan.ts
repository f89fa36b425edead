/** A kernel cut into a driver, which runs in JavaScript and touches no array data, and the stages that it launches. */
import type { Span } from "../source/span.ts";
import type { Kernel } from "./kernel.ts";
import type { ArrayVariable, Block, Expr, Variable } from "./nodes.ts";

/**
 * One dispatch: `body` runs once for each point of a box, in any order or all at once. With no axes it runs once.
 * Values pass between stages through arrays alone, so a reduction over a whole nest is two stages: one that reduces a
 * chunk per point, and one that reduces the chunks.
 */
export interface Stage {
  readonly span: Span;
  /** Outermost first. Each counts from 0, and is an `i32` after narrowing. */
  readonly axes: readonly Variable[];
  /** The body's other free variables. */
  readonly uniforms: readonly Variable[];
  /** Every array that the body touches and doesn't allocate. */
  readonly arrays: readonly ArrayVariable[];
  readonly body: Block;
  /** The body is right however its arrays overlap, provided that they really share memory. It has no axes. */
  readonly sequential: boolean;
}

/** The elements `start + sum(k * stride)`, for `0 <= k < count` in each dimension. Those outside the array don't count. */
export interface Box {
  readonly start: Expr;
  readonly dimensions: readonly { readonly count: Expr; readonly stride: Expr }[];
}

export interface AccessRegion {
  readonly mayRead: readonly Box[];
  readonly mayWrite: readonly Box[];
  readonly mustWrite: readonly Box[];
}

/** What the points `from <= axis < to` touch, as host expressions. */
export interface Footprint {
  readonly axes: readonly { readonly from: Variable; readonly to: Variable }[];
  /** One for each of the stage's arrays. */
  readonly regions: readonly AccessRegion[];
}

/** Its expressions are the host's: `f64` or `bool`, over the driver's variables. */
export interface Launch {
  readonly kind: "launch";
  readonly stage: Stage;
  /** One whole number for each axis. Nothing runs unless all are positive. */
  readonly extents: readonly Expr[];
  /** One for each uniform. */
  readonly args: readonly Expr[];
  readonly footprint: Footprint;
  /** A rough count of the operations of one point. */
  readonly workPerPoint: Expr;
}

/** What `explain` says of one source loop. */
export interface LoopReport {
  readonly span: Span;
  readonly runs: "parallel" | "reduction" | "scan" | "scatter" | "sequential";
  /** For a sequential loop, the dependence; for the others, what is checked at the call. */
  readonly detail: string;
  /** The accesses that `detail` names. */
  readonly accesses: readonly Span[];
  /** Present if something holds the loop, or a part of it, in order. */
  readonly fix?: string;
}

export interface Plan {
  /** The kernel with the driver as its body. A `load` there, or in an output, waits for the device. */
  readonly driver: Kernel;
  /** A rough count of the whole call's operations, from its inputs alone. */
  readonly work: Expr;
  readonly loops: readonly LoopReport[];
}
