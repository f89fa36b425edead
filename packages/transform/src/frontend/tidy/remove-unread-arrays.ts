/** Removes local arrays whose elements nothing reads, with the stores to them. */
import type { ArrayVariable, Block } from "../../ir/nodes.ts";
import { arraysAllocated } from "../../ir/queries.ts";
import { allExpressions, allStatements, rewriteBlock, subexpressions } from "../../ir/walk.ts";
import type { Program } from "./program.ts";

export function removeUnreadArrays({ body, results }: Program, outputs: ReadonlySet<ArrayVariable>): Block {
  const unread = arraysAllocated(body);
  for (const array of outputs) unread.delete(array);
  for (const expr of [...allExpressions(body), ...results.flatMap((result) => subexpressions(result))]) {
    if ("array" in expr) unread.delete(expr.array);
  }
  for (const stmt of allStatements(body))
    if (stmt.kind === "store" && stmt.outside === "bail") unread.delete(stmt.array);
  return rewriteBlock(body, (stmt) => ("array" in stmt && unread.has(stmt.array) ? [] : stmt));
}
