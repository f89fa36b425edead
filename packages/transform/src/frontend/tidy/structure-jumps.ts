/**
 * Turns the jumps of `continue`, `return` and `switch` into `if` and `else`, wherever that needs no code twice, and
 * drops the labelled blocks that nothing jumps out of any more.
 */

import { not } from "../../ir/fold.ts";
import type { Block, Label, Stmt } from "../../ir/nodes.ts";
import { allStatements, rewriteBlock } from "../../ir/walk.ts";

export function jumpsTo(block: Block, label: Label): boolean {
  return allStatements(block).some((stmt) => stmt.kind === "break" && stmt.label === label);
}

function neverEnds(block: Block): boolean {
  const last = block.at(-1);
  if (last?.kind === "if") return neverEnds(last.whenTrue) && neverEnds(last.whenFalse);
  return last?.kind === "break" || last?.kind === "bail";
}

export function structureJumps(body: Block): Block {
  return rewriteBlock(body, (stmt) => {
    if (stmt.kind !== "block") return stmt;
    const inner = withoutJumps(stmt.body, stmt.label);
    return jumpsTo(inner, stmt.label) ? { ...stmt, body: inner } : inner;
  });
}

/** Rewrites a block whose end is also the end of the labelled one. */
function withoutJumps(block: Block, label: Label): Block {
  for (const [index, stmt] of block.entries()) {
    const before = block.slice(0, index);
    if (stmt.kind === "break" && stmt.label === label) return before;
    if (stmt.kind !== "if" || !jumpsTo([stmt], label)) continue;
    const rest = block.slice(index + 1);
    const arms = [stmt.whenTrue, stmt.whenFalse];
    if (rest.length > 0 && !arms.some(neverEnds)) continue;
    const [whenTrue, whenFalse] = arms.map((arm) => withoutJumps(neverEnds(arm) ? arm : [...arm, ...rest], label));
    return [...before, orientedIf({ ...stmt, whenTrue, whenFalse })];
  }
  return block;
}

function orientedIf(stmt: Stmt & { kind: "if" }): Stmt {
  if (stmt.whenTrue.length > 0) return stmt;
  return { ...stmt, condition: not(stmt.condition), whenTrue: stmt.whenFalse, whenFalse: [] };
}
