import type { Block, Reduction, Variable } from "../../ir/nodes.ts";
import { rewriteBlock, rewriteExpressions } from "../../ir/walk.ts";

/** The block with other variables in the place of some that are declared outside it. */
export function renameVariables(block: Block, replacements: ReadonlyMap<Variable, Variable>): Block {
  const rename = (variable: Variable): Variable => replacements.get(variable) ?? variable;
  const renameFold = (reduction: Reduction): Reduction =>
    reduction.kind === "fold" ? { ...reduction, accumulator: rename(reduction.accumulator) } : reduction;
  const read = rewriteExpressions(block, (expr) =>
    expr.kind === "variable" ? { ...expr, variable: rename(expr.variable) } : expr,
  );
  return rewriteBlock(read, (stmt) => {
    if (stmt.kind === "assign") return { ...stmt, variable: rename(stmt.variable) };
    if (stmt.kind !== "for" || !stmt.parallel) return stmt;
    return { ...stmt, parallel: { reductions: stmt.parallel.reductions.map(renameFold) } };
  });
}
