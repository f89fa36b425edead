/** Copies of code in which expressions stand for variables. */
import type { Block, Expr, Variable } from "./nodes.ts";
import { rewriteExpr, rewriteExpressions } from "./walk.ts";

export function substituteEach(expr: Expr, values: ReadonlyMap<Variable, Expr>): Expr {
  return rewriteExpr(expr, replacing(values));
}

export function substitute(expr: Expr, variable: Variable, value: Expr): Expr {
  return substituteEach(expr, new Map([[variable, value]]));
}

export function substituteIn(block: Block, variable: Variable, value: Expr): Block {
  return rewriteExpressions(block, replacing(new Map([[variable, value]])));
}

function replacing(values: ReadonlyMap<Variable, Expr>): (expr: Expr) => Expr {
  return (expr) => (expr.kind === "variable" && values.get(expr.variable)) || expr;
}
