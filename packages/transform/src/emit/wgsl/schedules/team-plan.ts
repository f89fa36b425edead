/** Decides which of a point's loops a team of threads shares, and where they must wait for each other. */
import type { ArrayVariable, Block, Stmt, StmtOf } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import { arraysAllocated, writesIn } from "../../../ir/queries.ts";
import { blocksOf } from "../../../ir/walk.ts";
import { accessesIn } from "../../../kernel/analysis/strides.ts";
import { isCountable } from "../print-statements.ts";
import { isShortLoop } from "../sums.ts";

export interface TeamPlan {
  /** Every thread runs these, but shares the iterations of `loops` and leaves other stores to the first. */
  readonly together: Block;
  /** What follows the last shared loop. The first thread runs it alone. */
  readonly tail: Block;
  readonly loops: readonly StmtOf<"for">[];
  /** Arrays in which one thread may touch an element that another writes. */
  readonly exchanged: ReadonlySet<ArrayVariable>;
}

/** Each thread has its own copy of a local array, so a loop that fills one from outside it isn't shared. */
function isShareable(stmt: Stmt, stage: Stage): stmt is StmtOf<"for"> {
  if (stmt.kind !== "for" || !isCountable(stmt) || isShortLoop(stmt)) return false;
  const own = arraysAllocated(stmt.body);
  return writesIn(stmt.body).every(({ array }) => stage.arrays.includes(array) || own.has(array));
}

function shareableLoops(block: Block, stage: Stage): StmtOf<"for">[] {
  return block.flatMap((stmt) =>
    isShareable(stmt, stage) ? [stmt] : blocksOf(stmt).flatMap((inner) => shareableLoops(inner, stage)),
  );
}

export function planTeam(stage: Stage): TeamPlan | undefined {
  const { body } = stage;
  const end = body.findLastIndex((stmt) => shareableLoops([stmt], stage).length > 0) + 1;
  if (end === 0) return undefined;
  const [together, tail] = [body.slice(0, end), body.slice(end)];
  const loops = shareableLoops(together, stage);

  const isExchanged = (array: ArrayVariable): boolean => {
    const usesOf = (block: Block): number => accessesIn(block).filter((access) => access.array === array).length;
    const writes = writesIn(body).filter((write) => write.array === array);
    const uses = usesOf(body);
    const operations = new Set(writes.map((write) => (write.kind === "scatter" ? write.op : "store")));
    const isOnlyScattered = writes.length === uses && operations.size === 1 && !operations.has("store");
    const parts = [tail, ...loops.filter((loop) => together.includes(loop)).map((loop) => [loop])];
    return writes.length > 0 && !isOnlyScattered && !parts.some((part) => usesOf(part) === uses);
  };
  return { together, tail, loops, exchanged: new Set(stage.arrays.filter(isExchanged)) };
}
