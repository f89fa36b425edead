import { isLoop } from "../ir/loops.ts";
import type { Block } from "../ir/nodes.ts";
import type { Stage } from "../ir/plan.ts";
import { allStatements, blocksOf } from "../ir/walk.ts";

/** The stages after whose launch the driver may still bail, so that their writes must be undoable. */
export function stagesBeforeBail(driver: Block): Set<Stage> {
  const found = new Set<Stage>();
  const visit = (block: Block, bailFollowsBlock: boolean): void => {
    let bailFollows = bailFollowsBlock;
    for (const stmt of block.toReversed()) {
      if (stmt.kind === "launch" && bailFollows) found.add(stmt.stage);
      const bails = allStatements([stmt]).some(({ kind }) => kind === "bail");
      const repeats = isLoop(stmt);
      for (const inner of blocksOf(stmt)) visit(inner, bailFollows || (repeats && bails));
      bailFollows ||= bails;
    }
  };
  visit(driver, false);
  return found;
}
