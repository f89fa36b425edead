/** Moves each variable's declaration into the innermost loop that doesn't carry its value from one iteration on. */

import { assign, constant, declare, reference } from "../../../ir/build.ts";
import type { Block, Stmt, Variable } from "../../../ir/nodes.ts";
import { exitsOf, outerAssigned, variablesRead } from "../../../ir/queries.ts";
import { substituteIn } from "../../../ir/substitute.ts";
import { assignedIn, mapBlocks, rewriteBlock, variablesIn } from "../../../ir/walk.ts";
import { liveBefore } from "../analysis/liveness.ts";

/** The body with a variable of its own, which hands its values on to the outer one for whoever reads it later. */
function privatize(body: Block, variable: Variable, span: Stmt["span"]): Block {
  const own = { ...variable };
  const handOn = assign(variable, reference(own, span));
  const renamed = (afterEach: Block): Block =>
    rewriteBlock(substituteIn(body, variable, reference(own, span)), (stmt) =>
      stmt.kind === "assign" && stmt.variable === variable ? [{ ...stmt, variable: own }, ...afterEach] : stmt,
    );
  const outer = outerAssigned(body);
  const isAlwaysSet = exitsOf(body).length === 0 && !liveBefore(body, outer).has(variable);
  const result = isAlwaysSet ? [...renamed([]), handOn] : renamed([handOn]);
  return liveBefore(result, outer).has(own) ? body : [declare(own, constant(0, span, own.type)), ...result];
}

export function privatizeScalars(block: Block): Block {
  return block.map((stmt) => {
    if (stmt.kind !== "for" && stmt.kind !== "loop") return mapBlocks(stmt, privatizeScalars);
    const read = variablesRead(stmt.body);
    const candidates = [...outerAssigned(stmt.body)].filter((variable) => read.has(variable));
    const body = candidates.reduce((current, variable) => privatize(current, variable, stmt.span), stmt.body);
    return { ...stmt, body: privatizeScalars(body) };
  });
}

/** Makes `let x = 0; ...; x = value` one declaration, where nothing in between names `x`. */
export function mergeDeclarations(block: Block): Block {
  const merged: (Stmt | undefined)[] = [];
  const unused = new Map<Variable, number>();
  for (const original of block) {
    const stmt = mapBlocks(original, mergeDeclarations);
    const position =
      stmt.kind === "assign" && !variablesIn(stmt.value).has(stmt.variable) ? unused.get(stmt.variable) : undefined;
    for (const variable of [...variablesRead([stmt]), ...assignedIn([stmt])]) unused.delete(variable);
    if (stmt.kind === "assign" && position !== undefined) {
      merged[position] = undefined;
      merged.push({ ...stmt, kind: "declare" });
      continue;
    }
    if (stmt.kind === "declare" && stmt.value.kind === "const") unused.set(stmt.variable, merged.length);
    merged.push(stmt);
  }
  return merged.filter((stmt) => stmt !== undefined);
}
