/**
 * Assigning a tuple or an object computes all of its parts before it changes any. Where that isn't needed, this pass
 * turns `let t = min(low, x); ...; low = t` into `low = min(low, x)`, the form in which reductions are found.
 */
import type { Block, Stmt, Variable } from "../../ir/nodes.ts";
import { allExpressions, assignedIn, mapBlocks, subexpressions } from "../../ir/walk.ts";
import { mentions, type Program } from "./program.ts";

export function assignDirectly({ body, results }: Program): Program {
  const assigned = assignedIn(body);
  const reads = new Map<Variable, number>();
  for (const expr of [...allExpressions(body), ...results.flatMap((result) => subexpressions(result))]) {
    if (expr.kind === "variable") reads.set(expr.variable, (reads.get(expr.variable) ?? 0) + 1);
  }

  /** Where the block so far computes the assignment's value, if the assignment may be made there instead. */
  function earlierPlace(stmt: Stmt, done: Block): number | undefined {
    if (stmt.kind !== "assign" || stmt.value.kind !== "variable") return undefined;
    const temporary = stmt.value.variable;
    if (reads.get(temporary) !== 1 || assigned.has(temporary)) return undefined;
    for (let position = done.length - 1; position >= 0; position--) {
      const other = done[position];
      if (other.kind !== "declare" && other.kind !== "assign") break;
      if (other.variable === temporary) return position;
      if (other.variable === stmt.variable || mentions(other, stmt.variable)) break;
    }
    return undefined;
  }

  function rewrite(block: Block): Block {
    const done: Stmt[] = [];
    for (const stmt of block) {
      const position = earlierPlace(stmt, done) ?? done.length;
      const computed = done[position];
      const isMoved = stmt.kind === "assign" && computed?.kind === "declare";
      done[position] = isMoved ? { ...stmt, value: computed.value } : mapBlocks(stmt, rewrite);
    }
    return done;
  }

  return { body: rewrite(body), results };
}
