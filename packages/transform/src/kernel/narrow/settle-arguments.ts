/** Prepares the expressions of a driver's launches for being analysed, and repeated in conditions. */

import { declare, reference } from "../../ir/build.ts";
import { isLoop } from "../../ir/loops.ts";
import type { Block, Expr, Stmt, Variable } from "../../ir/nodes.ts";
import { substituteEach } from "../../ir/substitute.ts";
import { assignedIn, mapBlocks, mapExpressions, subexpressions } from "../../ir/walk.ts";

/** Afterwards they load nothing, and a variable that still has its constant first value, like a sum's 0, is that value. */
export function settleArguments(block: Block, outer: ReadonlyMap<Variable, Expr> = new Map()): Block {
  const constants = new Map(outer);
  return block.flatMap((stmt) => {
    if (stmt.kind === "launch") return settleLaunch(stmt, constants);
    const before = new Map(constants);
    for (const variable of assignedIn([stmt])) constants.delete(variable);
    if (stmt.kind === "declare") {
      const value = stmt.value.kind === "variable" ? constants.get(stmt.value.variable) : stmt.value;
      if (value?.kind === "const") constants.set(stmt.variable, value);
      else constants.delete(stmt.variable);
    }
    const repeats = isLoop(stmt);
    return mapBlocks(stmt, (inner) => settleArguments(inner, repeats ? constants : before));
  });
}

function settleLaunch(launch: Stmt, constants: ReadonlyMap<Variable, Expr>): Block {
  const loads: Stmt[] = [];
  const settled = mapExpressions(launch, (original) => {
    const expr = substituteEach(original, constants);
    if (!subexpressions(expr).some((part) => part.kind === "load")) return expr;
    const variable = { name: "loaded", type: expr.type };
    loads.push(declare(variable, expr));
    return reference(variable, expr.span);
  });
  return [...loads, settled];
}
