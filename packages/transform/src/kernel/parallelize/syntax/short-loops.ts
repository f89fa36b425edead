import { constantTrips, isLoop } from "../../../ir/loops.ts";
import type { Block, Stmt } from "../../../ir/nodes.ts";
import { allStatements } from "../../../ir/walk.ts";

const MOST_SHORT_TRIPS = 8;

/** Too short to be worth threads of its own, like a loop over colour channels or a filter's taps. */
export function isShort(loop: Stmt): boolean {
  return loop.kind === "for" && (constantTrips(loop) ?? Infinity) <= MOST_SHORT_TRIPS;
}

export function hasLongLoop(block: Block): boolean {
  return allStatements(block).some((stmt) => isLoop(stmt) && !isShort(stmt));
}
