import { fold } from "../../ir/fold.ts";
import type { Block, Expr, Stmt, Variable } from "../../ir/nodes.ts";
import { variablesRead } from "../../ir/queries.ts";
import { allStatements, assignedIn, rewriteExpr, rewriteExpressions } from "../../ir/walk.ts";

/** What the tidying passes work on. */
export interface Program {
  readonly body: Block;
  /** Evaluated after the body. */
  readonly results: readonly Expr[];
}

export function mentions(stmt: Stmt, variable: Variable): boolean {
  return assignedIn([stmt]).has(variable) || variablesRead([stmt]).has(variable);
}

function replacing(values: ReadonlyMap<Variable, Expr>): (expr: Expr) => Expr {
  return (expr) => {
    const value = expr.kind === "variable" ? values.get(expr.variable) : undefined;
    return value ? { ...value, span: value.kind === "load" ? value.span : expr.span } : fold(expr);
  };
}

export function substitute(expr: Expr, values: ReadonlyMap<Variable, Expr>): Expr {
  return rewriteExpr(expr, replacing(values));
}

export function substituteAll(block: Block, values: ReadonlyMap<Variable, Expr>): Block {
  return rewriteExpressions(block, replacing(values));
}

/** Every value that each variable is declared with or assigned. */
export function valuesOfVariables(body: Block): Map<Variable, Expr[]> {
  const values = new Map<Variable, Expr[]>();
  for (const stmt of allStatements(body)) {
    if (stmt.kind !== "declare" && stmt.kind !== "assign") continue;
    const known = values.get(stmt.variable);
    if (known) known.push(stmt.value);
    else values.set(stmt.variable, [stmt.value]);
  }
  return values;
}
