/**
 * JavaScript's minimum and maximum pass NaN on and tell zeros apart, which takes a GPU nine operations. A long fold
 * takes three if it keeps the greatest rank of its terms: a `u32` that orders floats as the fold does, with NaN on top.
 */

import type { Block, Expr, Reduction, Variable } from "../../ir/nodes.ts";
import { isReferenceTo } from "../../ir/queries.ts";
import { allStatements, variablesIn } from "../../ir/walk.ts";
import { callRoutine } from "./link-routines.ts";

export type Extreme = "min" | "max";

/** The WGSL variable that stands for a fold's accumulator. It starts at 0. */
export interface Rank {
  readonly best: Variable;
  readonly op: Extreme;
  readonly name: string;
}

export function rankOf(op: Extreme, value: string): string {
  return callRoutine(`f32_${op}_rank`, value);
}

export function valueOfRank(op: Extreme, rank: string): string {
  return callRoutine(`f32_of_${op}_rank`, rank);
}

/** What `best = value` compares `best` with, if that is all it does. */
export function comparedTerm(best: Variable, op: Extreme, value: Expr): Expr | undefined {
  if (value.kind !== "math" || value.name !== op || value.args.length !== 2) return undefined;
  const terms = value.args.filter((arg) => !isReferenceTo(arg, best));
  return terms.length === 1 && !variablesIn(terms[0]).has(best) ? terms[0] : undefined;
}

/** The f32 accumulators that the body changes only by such comparisons. */
export function rankedFolds(reductions: readonly Reduction[], body: Block): Map<Variable, Extreme> {
  const ranked = new Map<Variable, Extreme>();
  for (const reduction of reductions) {
    if (reduction.kind !== "fold" || reduction.accumulator.type !== "f32") continue;
    const { op, accumulator } = reduction;
    if (op !== "min" && op !== "max") continue;
    const isPlain = allStatements(body).every(
      (stmt) => stmt.kind !== "assign" || stmt.variable !== accumulator || comparedTerm(accumulator, op, stmt.value),
    );
    if (isPlain) ranked.set(accumulator, op);
  }
  return ranked;
}
