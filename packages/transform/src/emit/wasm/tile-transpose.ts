/** Finds stages that go through some array across its rows, and walks their points in strips that stay in the cache. */

import { binary, constant, math, reference } from "../../ir/build.ts";
import { countUp, isLoop } from "../../ir/loops.ts";
import type { Block, Expr, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { allStatements } from "../../ir/walk.ts";
import { accessesIn, Strides } from "../../kernel/analysis/strides.ts";
import { type Bounds, inParallel } from "./loops.ts";

/**
 * Rows whose length is a power of two share a cache set, so only a few of their lines can be held at once. That is worse
 * for stores, which also gain from filling a whole line.
 */
const BLOCK_COLUMNS = { loadsJump: 16, storesJump: 8 };
const BLOCK_ROWS = 64;

/** The outer axis along which an access is adjacent that jumps along the last axis. */
export function findTransposedAxis({ axes, body }: Stage): Variable | undefined {
  if (allStatements(body).some(isLoop)) return undefined;
  const strides = new Strides(body);
  const jumping = accessesIn(body).filter((access) => strides.countJumps([access], axes[axes.length - 1]) > 0);
  const isAdjacent = (axis: Variable): boolean =>
    jumping.some((access) => strides.of(access.index, axis) !== 0 && strides.countJumps([access], axis) === 0);
  return axes.slice(0, -1).findLast(isAdjacent);
}

export function tileTranspose(
  stage: Stage,
  row: Variable,
  column: Variable,
  boundsOf: (axis: Variable) => Bounds,
): Block {
  const { span } = stage;
  const inBlocks = (axis: Variable, size: number, body: (block: Bounds) => Block): Block => {
    const { from, to } = boundsOf(axis);
    const first: Variable = { name: `${axis.name}_first`, type: "i32" };
    const start = reference(first, span);
    const count: Expr = math("min", constant(size, span, "i32"), binary("sub", to, start));
    return [countUp(first, from, to, body({ from: start, to: binary("add", start, count) }), size)];
  };
  const stores = allStatements(stage.body).filter((stmt) => stmt.kind === "store");
  const width = BLOCK_COLUMNS[new Strides(stage.body).countJumps(stores, column) > 0 ? "storesJump" : "loadsJump"];
  return inBlocks(row, BLOCK_ROWS, (rows) =>
    inBlocks(column, width, (columns) => [
      countUp(row, rows.from, rows.to, [inParallel(countUp(column, columns.from, columns.to, stage.body))]),
    ]),
  );
}
