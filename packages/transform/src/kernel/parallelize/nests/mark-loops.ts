/** Marks the loops inside a stage whose iterations may run at once, with their reductions. */
import { assign, constant, declare, reference } from "../../../ir/build.ts";
import { directionOf, type For } from "../../../ir/loops.ts";
import type { Block, Reduction, Stmt } from "../../../ir/nodes.ts";
import { arraysAllocated, arraysWritten } from "../../../ir/queries.ts";
import { allStatements, mapBlocks } from "../../../ir/walk.ts";
import { independenceOf } from "../analysis/independence.ts";
import { type Arithmetic, findCarried, onTaking } from "../analysis/reductions.ts";
import { minus, numberVariable } from "../syntax/build.ts";
import { isShort } from "../syntax/short-loops.ts";
import type { Nest } from "./nest.ts";
import { isSmallAllocation } from "./slice-allocations.ts";

/** The loop with its mark, after the declarations that its picks need; or as it is, if a variable orders it. */
function markReductions(loop: For, arithmetic: Arithmetic): Block {
  const { folds, picks, recurrences } = findCarried(loop, arithmetic);
  if (recurrences.length > 0) return [loop];
  const { span } = loop;
  const counter = reference(loop.counter, span);
  const progress = directionOf(loop) > 0 ? minus(counter, loop.start) : minus(loop.start, counter);
  const reductions: Reduction[] = folds.map((fold) => ({ kind: "fold", ...fold }));
  const declarations: Stmt[] = [];
  let { body } = loop;
  for (const pick of picks) {
    const position = numberVariable("position");
    declarations.push(declare(position, constant(-1, span)));
    reductions.push({ kind: "pick", ...pick, position });
    body = onTaking(pick, body, assign(position, progress));
  }
  return [...declarations, { ...loop, body, parallel: { reductions } }];
}

/** `block` is part of the nest. A mark is never worth a check that could make the whole nest sequential. */
export function markLoops(block: Block, nest: Nest): Block {
  const allocations = allStatements(block).filter((stmt) => stmt.kind === "allocate");
  const isMarkable = (loop: For): boolean => {
    // Threads that share a loop can't share a thread's own array, nor each have a slice that is meant for the point.
    const [own, written] = [arraysAllocated(loop.body), arraysWritten(loop.body)];
    const sharesBadly = allocations.some((stmt) =>
      isSmallAllocation(stmt) ? !own.has(stmt.array) && written.has(stmt.array) : own.has(stmt.array),
    );
    return !isShort(loop) && !sharesBadly && independenceOf(nest.trace, nest.traced(loop))?.length === 0;
  };
  const markable = new Set(
    allStatements(block).flatMap((stmt) => (stmt.kind === "for" && isMarkable(stmt) ? [stmt.label] : [])),
  );

  const { arithmetic } = nest;
  const mark = (statements: Block): Block =>
    statements
      .flatMap((stmt) => (stmt.kind === "for" && markable.has(stmt.label) ? markReductions(stmt, arithmetic) : stmt))
      .map((stmt) => mapBlocks(stmt, mark));
  return mark(block);
}
