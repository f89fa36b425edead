/** Which variables' values may still be read, and the removal of code that computes the others. */
import { declare } from "../../../ir/build.ts";
import type { Block, Expr, Label, Stmt, Variable } from "../../../ir/nodes.ts";
import { carriedVariables } from "../../../ir/reductions.ts";
import { allStatements, assignedIn, expressionsOf, rewriteBlock, variablesIn } from "../../../ir/walk.ts";
import { exitsOf, isReferenceTo, mayBail, variablesRead } from "../syntax.ts";

type Live = ReadonlySet<Variable>;

interface Pruned {
  readonly block: Block;
  readonly live: Live;
}

function withReads(live: Iterable<Variable>, expressions: readonly Expr[]): Set<Variable> {
  return new Set([...live, ...expressions.flatMap((expr) => [...variablesIn(expr)])]);
}

/** Walks backwards. `targets` holds what is live after each enclosing labelled statement. */
function prune(block: Block, liveAfter: Live, targets: ReadonlyMap<Label, Live>): Pruned {
  const kept: Stmt[] = [];
  let live = liveAfter;
  for (const stmt of block.toReversed()) {
    const pruned = pruneStatement(stmt, live, targets);
    kept.push(...pruned.block);
    live = pruned.live;
  }
  return { block: kept.reverse(), live };
}

function pruneStatement(stmt: Stmt, live: Live, targets: ReadonlyMap<Label, Live>): Pruned {
  switch (stmt.kind) {
    case "declare":
    case "assign": {
      if (stmt.kind === "assign" && isReferenceTo(stmt.value, stmt.variable)) return { block: [], live };
      const others = [...live].filter((variable) => variable !== stmt.variable);
      if (live.has(stmt.variable)) return { block: [stmt], live: withReads(others, [stmt.value]) };
      if (mayBail(stmt.value)) {
        const forEffect = stmt.kind === "declare" ? stmt : declare({ ...stmt.variable }, stmt.value);
        return { block: [forEffect], live: withReads(live, [stmt.value]) };
      }
      // A later assignment may still need the declaration.
      const blank: Expr = { kind: "const", value: 0, type: stmt.variable.type, span: stmt.span };
      return { block: stmt.kind === "declare" ? [{ ...stmt, value: blank }] : [], live };
    }
    case "if": {
      const [whenTrue, whenFalse] = [prune(stmt.whenTrue, live, targets), prune(stmt.whenFalse, live, targets)];
      if (whenTrue.block.length + whenFalse.block.length === 0 && !mayBail(stmt.condition)) return { block: [], live };
      return {
        block: [{ ...stmt, whenTrue: whenTrue.block, whenFalse: whenFalse.block }],
        live: withReads([...whenTrue.live, ...whenFalse.live], [stmt.condition]),
      };
    }
    case "block": {
      const body = prune(stmt.body, live, new Map(targets).set(stmt.label, live));
      return { block: [{ ...stmt, body: body.block }], live: body.live };
    }
    case "for":
    case "loop": {
      const inner = new Map(targets).set(stmt.label, live);
      let atHead: Live = withReads(stmt.kind === "for" ? [...live, ...reducedBy(stmt)] : [], expressionsOf(stmt));
      for (;;) {
        const body = prune(stmt.body, atHead, inner);
        const next = new Set([...atHead, ...body.live]);
        if (stmt.kind === "for") next.delete(stmt.counter);
        if (next.size === atHead.size) return { block: [{ ...stmt, body: body.block }], live: atHead };
        atHead = next;
      }
    }
    case "break":
      return { block: [stmt], live: targets.get(stmt.label) ?? new Set() };
    default:
      return { block: [stmt], live: withReads(live, expressionsOf(stmt)) };
  }
}

/** The variables that the block may read before it assigns them, to some effect or to compute those `wanted`. */
export function liveBefore(block: Block, wanted: Live): Live {
  const exits = new Map(exitsOf(block).map((exit) => [exit.label, wanted]));
  return prune(block, wanted, exits).live;
}

/** Drops what computes a value that neither the block nor `wanted` needs. No `break` may leave the block. */
export function removeDeadCode(block: Block, wanted: Live = new Set()): Block {
  const pruned = prune(block, wanted, new Map()).block;
  const used = new Set([
    ...wanted,
    ...variablesRead(pruned),
    ...assignedIn(pruned),
    ...allStatements(pruned).flatMap(reducedBy),
  ]);
  return rewriteBlock(pruned, (stmt) => {
    const isUnused = stmt.kind === "declare" && !used.has(stmt.variable) && !mayBail(stmt.value);
    const isEmpty =
      "body" in stmt && stmt.kind !== "loop" && stmt.body.length === 0 && !expressionsOf(stmt).some(mayBail);
    return isUnused || isEmpty ? [] : stmt;
  });
}

function reducedBy(stmt: Stmt): readonly Variable[] {
  return stmt.kind === "for" && stmt.parallel ? stmt.parallel.reductions.flatMap(carriedVariables) : [];
}
