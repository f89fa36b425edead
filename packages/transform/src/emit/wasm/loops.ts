import type { Block, Expr, FoldOp, ForLoop, StmtOf, Variable } from "../../ir/nodes.ts";
import { foldIdentity } from "../../ir/reductions.ts";
import { allExpressions } from "../../ir/walk.ts";
import type { Span } from "../../source/span.ts";

/** A parallel loop that runs this many iterations at once. */
export interface VectorLoop extends ForLoop {
  readonly lanes: number;
}

export function lanesOf(loop: ForLoop): number {
  return (loop as Partial<VectorLoop>).lanes ?? 1;
}

/** `from <= counter < to`. */
export interface Bounds {
  readonly from: Expr;
  readonly to: Expr;
}

export function inParallel(loop: StmtOf<"for">): StmtOf<"for"> {
  return { ...loop, parallel: { reductions: [] } };
}

/** A float sum starts from -0, so that a sum of nothing but -0 keeps its sign. */
export function partialStart(op: FoldOp, { type }: Variable, span: Span): Expr {
  const identity = foldIdentity(op, type, span);
  return op === "add" && type.includes("f") ? { kind: "const", value: -0, type, span } : identity;
}

const NODES_PER_FUNCTION = 30;
const CHEAP_FUNCTIONS: ReadonlySet<string> = new Set(["abs", "min", "max", "floor", "ceil", "trunc", "sqrt"]);

/** A rough count of the operations written in the block. */
export function sizeOf(block: Block): number {
  const weight = (expr: Expr): number => {
    if (expr.kind === "math") return CHEAP_FUNCTIONS.has(expr.name) ? 1 : NODES_PER_FUNCTION;
    return expr.kind === "variable" || expr.kind === "const" ? 0 : 1;
  };
  return allExpressions(block).reduce((sum, expr) => sum + weight(expr), 0);
}
