/** Turns branches that all store to one element into one store, which vector code can then make without a mask. */
import { select } from "../../ir/build.ts";
import { Names } from "../../ir/names.ts";
import type { Block, Stmt } from "../../ir/nodes.ts";
import { printExpr } from "../../ir/print.ts";
import { rewriteBlock } from "../../ir/walk.ts";

export function mergeStores(block: Block): Block {
  return rewriteBlock(block, (stmt): Stmt => {
    if (stmt.kind !== "if" || stmt.whenTrue.length !== 1 || stmt.whenFalse.length !== 1) return stmt;
    const [[first], [second]] = [stmt.whenTrue, stmt.whenFalse];
    if (first.kind !== "store" || second.kind !== "store" || first.array !== second.array) return stmt;
    const names = new Names();
    if (printExpr(first.index, names) !== printExpr(second.index, names)) return stmt;
    return { ...first, value: select(stmt.condition, first.value, second.value) };
  });
}
