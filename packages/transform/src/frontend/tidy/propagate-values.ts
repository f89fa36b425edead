/** Replaces variables that only rename a constant or another variable, and takes the branches that this decides. */
import type { ArrayVariable, Block, Expr, Stmt, Variable } from "../../ir/nodes.ts";
import { assignedIn, mapBlocks, mapExpressions, rewriteExpr, variablesIn } from "../../ir/walk.ts";
import { disturbedBy } from "../core/builder.ts";
import { fold } from "../core/fold.ts";
import { type Program, readsOf, substitute } from "./program.ts";

export function propagateValues({ body, results }: Program): Program {
  const assigned = assignedIn(body);
  const values = new Map<Variable, Expr>();
  const lengths = new Map<ArrayVariable, Expr>();
  const isSteady = (expr: Expr): boolean =>
    expr.kind === "const" || expr.kind === "extent" || (expr.kind === "variable" && !assigned.has(expr.variable));
  const simplify = (expr: Expr): Expr =>
    rewriteExpr(substitute(expr, values), (part) => {
      const length = part.kind === "extent" ? lengths.get(part.array) : undefined;
      return length ? { ...length, span: part.span } : fold(part);
    });

  /** A copy of a mutable variable can go if the original is not assigned before the copy's last use. */
  function isNeedlessCopy(variable: Variable, value: Expr, rest: Block): boolean {
    if (value.kind !== "variable" || results.some((result) => variablesIn(result).has(variable))) return false;
    const last = rest.findLastIndex((stmt) => readsOf([stmt]).has(variable));
    const span = rest.slice(0, rest[last]?.kind === "assign" ? last : last + 1);
    return !disturbedBy(span)(value);
  }

  function propagate(block: Block): Block {
    const kept: Stmt[] = [];
    for (const [index, original] of block.entries()) {
      const stmt = mapExpressions(original, simplify);
      if (stmt.kind === "allocate" && isSteady(stmt.length)) lengths.set(stmt.array, stmt.length);
      if (stmt.kind === "declare" && !assigned.has(stmt.variable)) {
        const { variable, value } = stmt;
        if (
          isSteady(value) ||
          (original.kind === "declare" &&
            !isRenamed(original.value) &&
            isNeedlessCopy(variable, value, block.slice(index + 1)))
        ) {
          values.set(variable, value);
          continue;
        }
      }
      if (stmt.kind === "if" && stmt.condition.kind === "const") {
        kept.push(...propagate(stmt.condition.value ? stmt.whenTrue : stmt.whenFalse));
      } else {
        kept.push(mapBlocks(stmt, propagate));
      }
    }
    return kept;
  }

  /** Uses of a copy of a copy aren't in the text yet, so each waits for the next round. */
  function isRenamed(expr: Expr): boolean {
    return expr.kind === "variable" && values.has(expr.variable);
  }

  return { body: propagate(body), results: results.map(simplify) };
}
