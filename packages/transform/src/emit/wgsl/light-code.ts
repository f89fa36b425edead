import { isLoop } from "../../ir/loops.ts";
import type { Block } from "../../ir/nodes.ts";
import { allExpressions, allStatements } from "../../ir/walk.ts";

/** Copies of light code in a row, whose loads can then be in flight together. Wider loads gain nothing over this. */
export const UNROLLED = 4;

/** Whether the code is short enough for memory, not arithmetic, to set its pace. */
export function isLight(block: Block): boolean {
  const expressions = allExpressions(block);
  const loops = allStatements(block).some(isLoop);
  return !loops && expressions.length <= 200 && expressions.every(({ type }) => type !== "f64" && type !== "df64");
}
