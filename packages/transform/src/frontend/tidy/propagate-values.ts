/** Replaces variables that only rename a constant or another variable, and takes the branches that this decides. */

import { fold, isConstant } from "../../ir/fold.ts";
import { isLoop } from "../../ir/loops.ts";
import type { ArrayVariable, Block, Expr, ExprOf, Stmt, Variable } from "../../ir/nodes.ts";
import { assignedIn, mapBlocks, mapExpressions, rewriteExpr } from "../../ir/walk.ts";
import type { Program } from "./program.ts";

export function propagateValues({ body, results }: Program): Program {
  const assigned = assignedIn(body);
  const constants = new Map<Variable | ArrayVariable, Expr>();
  const isSteady = (expr: Expr): boolean =>
    expr.kind === "const" || expr.kind === "extent" || (expr.kind === "variable" && !assigned.has(expr.variable));

  /** `copies` maps a variable to the mutable one whose value it still has. */
  function simplify(expr: Expr, copies: ReadonlyMap<Variable, ExprOf<"variable">>): Expr {
    return rewriteExpr(expr, (part) => {
      const named = part.kind === "variable" ? part.variable : part.kind === "extent" ? part.array : undefined;
      const value = named && (constants.get(named) ?? (part.kind === "variable" && copies.get(part.variable)));
      return value ? { ...value, span: part.span } : fold(part);
    });
  }

  function propagate(block: Block, outerCopies: ReadonlyMap<Variable, ExprOf<"variable">>): Block {
    const copies = new Map(outerCopies);
    const forget = (stmt: Stmt): void => {
      const changed = copies.size > 0 ? assignedIn([stmt]) : undefined;
      for (const [copy, { variable }] of copies) if (changed?.has(variable)) copies.delete(copy);
    };
    return block.flatMap((original) => {
      if (isLoop(original)) forget(original);
      const stmt = mapExpressions(original, (expr) => simplify(expr, copies));
      if (stmt.kind === "allocate" && isSteady(stmt.length)) constants.set(stmt.array, stmt.length);
      if (stmt.kind === "declare" && !assigned.has(stmt.variable)) {
        if (isSteady(stmt.value)) constants.set(stmt.variable, stmt.value);
        else if (stmt.value.kind === "variable") copies.set(stmt.variable, stmt.value);
      }
      const isDecided = stmt.kind === "if" && stmt.condition.kind === "const";
      const simplified = isDecided
        ? propagate(isConstant(stmt.condition, 1) ? stmt.whenTrue : stmt.whenFalse, copies)
        : mapBlocks(stmt, (inner) => propagate(inner, copies));
      forget(stmt);
      return simplified;
    });
  }

  return { body: propagate(body, new Map()), results: results.map((result) => simplify(result, new Map())) };
}
