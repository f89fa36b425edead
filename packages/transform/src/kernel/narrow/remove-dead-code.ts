import type { Block, Variable } from "../../ir/nodes.ts";
import { carriedVariables } from "../../ir/reductions.ts";
import { allStatements, expressionsOf, rewriteBlock, variablesIn } from "../../ir/walk.ts";

/** Removes the variables whose values reach no store, condition, loop or reduction. */
export function removeDeadCode(body: Block): Block {
  const sources = new Map<Variable, Variable[]>();
  const live = new Set<Variable>();
  for (const stmt of allStatements(body)) {
    const used = expressionsOf(stmt).flatMap((expr) => [...variablesIn(expr)]);
    if (stmt.kind === "declare" || stmt.kind === "assign") {
      sources.set(stmt.variable, [...(sources.get(stmt.variable) ?? []), ...used]);
      continue;
    }
    const carried = stmt.kind === "for" ? (stmt.parallel?.reductions.flatMap(carriedVariables) ?? []) : [];
    for (const variable of [...used, ...carried]) live.add(variable);
  }
  for (const variable of live) for (const source of sources.get(variable) ?? []) live.add(source);
  return rewriteBlock(body, (stmt) =>
    (stmt.kind === "declare" || stmt.kind === "assign") && !live.has(stmt.variable) ? [] : stmt,
  );
}
