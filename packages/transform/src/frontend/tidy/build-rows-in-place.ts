/** Where a callback makes a new row only for it to be copied into an array of rows, has it write there at once. */

import { apply, plus } from "../../ir/fold.ts";
import type { ArrayVariable, Block, Expr, Label, Stmt } from "../../ir/nodes.ts";
import { allExpressions, allStatements, rewriteBlock, rewriteExpressions } from "../../ir/walk.ts";

export interface RowCopy {
  readonly row: ArrayVariable;
  readonly grid: ArrayVariable;
  readonly index: Expr;
  readonly width: Expr;
  /** The loop that copies the row. */
  readonly copy: Label;
}

/** The grid and its width must already be declared before the loop that makes the rows. */
export function buildRowInPlace(body: Block, { row, grid, index, width, copy }: RowCopy): Block {
  const accesses = [...allStatements(body), ...allExpressions(body)].filter(
    (node) => (node.kind === "load" || node.kind === "store") && node.array === row,
  );
  // The row's own bounds would no longer be checked.
  if (accesses.some((access) => "outside" in access && access.outside !== "impossible")) return body;
  const moved = (at: Expr): Pick<Expr & { kind: "load" }, "array" | "index"> => ({
    array: grid,
    index: plus(apply("mul", index, width), at),
  });
  const redirected = rewriteExpressions(body, (expr) => {
    if (expr.kind === "load" && expr.array === row) return { ...expr, ...moved(expr.index) };
    return expr;
  });
  return rewriteBlock(redirected, (stmt): Stmt | Block => {
    if (stmt.kind === "for" && stmt.label === copy) return [];
    return stmt.kind === "store" && stmt.array === row ? { ...stmt, ...moved(stmt.index) } : stmt;
  });
}
