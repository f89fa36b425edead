/** Removes what no store, jump or result depends on, and finds which variables are live after each loop. */
import { constant } from "../../ir/build.ts";
import { not } from "../../ir/fold.ts";
import type { Block, Expr, Label, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { variablesRead } from "../../ir/queries.ts";
import { carriedVariables } from "../../ir/reductions.ts";
import { assignedIn, expressionsOf, rewriteBlock, variablesIn } from "../../ir/walk.ts";
import type { Program } from "./program.ts";

type Live = ReadonlySet<Variable>;

export interface Liveness {
  readonly body: Block;
  /** By the label of a loop or block: what is live just after it. */
  readonly after: ReadonlyMap<Label, Live>;
  /** By the label of a loop: what is live where an iteration starts. */
  readonly atHead: ReadonlyMap<Label, Live>;
  /** Declarations whose value nothing reads. */
  readonly unset: ReadonlySet<Variable>;
}

function including(live: Live, exprs: readonly Expr[], without?: Variable): Live {
  const next = new Set(live);
  if (without) next.delete(without);
  for (const expr of exprs) for (const variable of variablesIn(expr)) next.add(variable);
  return next;
}

export function removeDeadCode({ body, results }: Program): Liveness {
  const after = new Map<Label, Live>();
  const atHead = new Map<Label, Live>();
  const unset = new Set<Variable>();

  function sweep(block: Block, liveAtEnd: Live): [Block, Live] {
    const kept: Stmt[] = [];
    let live = liveAtEnd;
    const jump = block.findIndex((stmt) => stmt.kind === "break");
    for (const stmt of (jump < 0 ? block : block.slice(0, jump + 1)).toReversed()) {
      const [swept, before] = sweepStatement(stmt, live);
      if (swept) kept.push(swept);
      live = before;
    }
    return [kept.reverse(), live];
  }

  function sweepStatement(stmt: Stmt, live: Live): [Stmt | undefined, Live] {
    switch (stmt.kind) {
      case "declare":
      case "assign": {
        const { variable } = stmt;
        if (live.has(variable)) {
          if (stmt.kind === "declare") unset.delete(variable);
          return [stmt, including(live, [stmt.value], variable)];
        }
        if (stmt.kind === "assign") return [undefined, live];
        unset.add(variable);
        return [{ ...stmt, value: constant(0, stmt.span, variable.type) }, live];
      }
      case "if": {
        const [[whenTrue, first], [whenFalse, second]] = [stmt.whenTrue, stmt.whenFalse].map((arm) => sweep(arm, live));
        if (isEmpty(whenTrue) && isEmpty(whenFalse)) return [undefined, live];
        const before = including(new Set([...first, ...second]), [stmt.condition]);
        if (!isEmpty(whenTrue)) return [{ ...stmt, whenTrue, whenFalse }, before];
        return [{ ...stmt, condition: not(stmt.condition), whenTrue: whenFalse, whenFalse: [] }, before];
      }
      case "block": {
        after.set(stmt.label, live);
        const [inner, before] = sweep(stmt.body, live);
        return [{ ...stmt, body: inner }, before];
      }
      case "loop":
      case "for":
        return sweepLoop(stmt, live);
      case "break":
        return [stmt, after.get(stmt.label) ?? live];
      case "bail":
        return [stmt, new Set()];
      default:
        return [stmt, including(live, expressionsOf(stmt))];
    }
  }

  function sweepLoop(loop: StmtOf<"loop" | "for">, live: Live): [Stmt | undefined, Live] {
    after.set(loop.label, live);
    // Whoever shares out a parallel loop reads the variables of its reductions.
    const reduced = loop.kind === "for" ? (loop.parallel?.reductions.flatMap(carriedVariables) ?? []) : [];
    const tested = loop.kind === "for" ? including(new Set([...live, ...reduced]), [loop.end, loop.step]) : [];
    // What an earlier sweep of an outer loop found still holds, so a deep nest settles in few sweeps.
    let head: Live = new Set([...tested, ...(atHead.get(loop.label) ?? [])]);
    for (;;) {
      const [inner, before] = sweep(loop.body, head);
      const grown = new Set([...head, ...before]);
      if (loop.kind === "for") grown.delete(loop.counter);
      if (grown.size > head.size) {
        head = grown;
        continue;
      }
      atHead.set(loop.label, head);
      if (loop.kind === "loop") return [{ ...loop, body: inner }, head];
      return isEmpty(inner) ? [undefined, live] : [{ ...loop, body: inner }, including(head, [loop.start])];
    }
  }

  function isEmpty(block: Block): boolean {
    return block.every((stmt) => stmt.kind === "declare");
  }

  const [swept] = sweep(body, including(new Set(), results));
  // Code that nothing reaches may still name a variable that is dead.
  const named = including(new Set([...assignedIn(swept), ...variablesRead(swept)]), results);
  const isUnused = (stmt: Stmt): boolean => stmt.kind === "declare" && !named.has(stmt.variable);
  return { body: rewriteBlock(swept, (stmt) => (isUnused(stmt) ? [] : stmt)), after, atHead, unset };
}
