/**
 * A stage can allocate only small arrays of constant length. Each other local array becomes a slice of one that the
 * driver allocates, with a slice for each point of a batch.
 */

import { allOf, binary, branch, constant, declare, math, reference, select, unary } from "../../../ir/build.ts";
import { countUp } from "../../../ir/loops.ts";
import type { Access, ArrayVariable, Block, Expr, Stmt, StmtOf } from "../../../ir/nodes.ts";
import { isWrite } from "../../../ir/queries.ts";
import { allStatements, rewriteBlock, rewriteExpressions } from "../../../ir/walk.ts";
import { Bounds, HostArithmetic } from "../analysis/intervals.ts";
import type { Trace } from "../analysis/trace.ts";
import { type Control, type Grid, onHost, type Steps } from "../steps.ts";
import { allocate, atLeast, counterFor, minus, numberVariable, plus, storeTo, times } from "../syntax/build.ts";

const MOST_SMALL_ELEMENTS = 256;
/** The elements of all slices in a batch. */
const BATCH_ELEMENTS = 2 ** 23;
const LONGEST_SLICE = 2 ** 30;

type Allocate = StmtOf<"allocate">;

export function isSmallAllocation({ length }: Allocate): boolean {
  return length.kind === "const" && length.value <= MOST_SMALL_ELEMENTS;
}

/** The greatest length of each array that needs slices, or nothing if one depends on the data. */
export function sliceLengths(block: Block, trace: Trace): Map<ArrayVariable, Expr> | undefined {
  const lengths = new Map<ArrayVariable, Expr>();
  for (const stmt of allStatements(block)) {
    const traced = stmt.kind === "allocate" && !isSmallAllocation(stmt) && trace.allocations.get(stmt.array);
    if (!traced) continue;
    const greatest = new Bounds(traced.facts, new HostArithmetic(stmt.span)).greatest(traced.length);
    if (!greatest) return undefined;
    lengths.set(stmt.array, atLeast(math("ceil", greatest.toExpr(stmt.span)), 0));
  }
  return lengths;
}

/** Makes `array` the part of `pool` that begins at `origin`. */
function useSlice(body: Block, array: ArrayVariable, pool: ArrayVariable, origin: Expr): Block {
  const { span } = origin;
  const length = numberVariable(`${array.name}Length`);
  const relocate = <Node extends Access>(access: Node): Node => {
    if (access.array !== array) return access;
    const { index } = access;
    if (access.outside === "impossible") return { ...access, array: pool, index: plus(origin, index) };
    const inside = allOf([binary("ge", index, constant(0, span)), binary("lt", index, reference(length, span))], span);
    return { ...access, array: pool, index: select(inside, plus(origin, index), constant(-1, span)) };
  };
  const relocated = rewriteExpressions(body, (expr) => (expr.kind === "load" ? relocate(expr) : expr));
  return rewriteBlock(relocated, (stmt) => {
    if (stmt.kind !== "allocate" || stmt.array !== array) return isWrite(stmt) ? relocate(stmt) : stmt;
    const at = numberVariable("at");
    const clear = countUp(at, 0, reference(length, span), [
      storeTo(pool, plus(origin, reference(at, span)), constant(0, span)),
    ]);
    return [declare(length, stmt.length), clear];
  });
}

export interface Sliced {
  /** For the driver. */
  readonly setup: Block;
  readonly body: Block;
}

/** `slots` slices of each array, of which the block uses number `slot`. */
export function sliceBlock(block: Block, lengths: ReadonlyMap<ArrayVariable, Expr>, slot: Expr, slots: Expr): Sliced {
  const { span } = slot;
  const setup: Stmt[] = [];
  let body = block;
  for (const [array, length] of lengths) {
    const pool = { ...array, name: `${array.name}Slices` };
    const isUsable = binary("le", length, constant(LONGEST_SLICE, span));
    setup.push(branch(unary("not", isUsable), [{ kind: "bail", reason: "a local array is too long", span }]));
    setup.push(allocate(pool, times(slots, length)));
    body = useSlice(body, array, pool, times(slot, length));
  }
  return { setup, body };
}

/** Launches the grid a batch of its first axis at a time, so that the slices' memory is bounded. */
export function sliceGrid(grid: Grid, lengths: ReadonlyMap<ArrayVariable, Expr>): Steps {
  const { span, scope } = grid;
  const [outer, ...inner] = grid.axes;
  if (lengths.size === 0) return [grid];
  if (!outer) {
    const { setup, body } = sliceBlock(grid.body, lengths, constant(0, span), constant(1, span));
    return [...setup.map((stmt) => onHost(stmt, scope)), { ...grid, body }];
  }

  const [batch, first] = ["batch", "batchStart"].map(numberVariable);
  const offset = counterFor(outer.variable, "inBatch");
  const [batchSize, batchStart] = [reference(batch, span), reference(first, span)];
  const pointsPerStep = inner.reduce((product, axis) => times(product, atLeast(axis.extent, 1)), constant(1, span));
  const elementsPerStep = times(pointsPerStep, atLeast([...lengths.values()].reduce(plus), 1));
  const fitting = math("floor", binary("div", constant(BATCH_ELEMENTS, span), elementsPerStep));
  const slot = inner.reduce(
    (sum, axis) => plus(times(sum, axis.extent), reference(axis.variable, span)),
    reference(offset, span),
  );
  const { setup, body } = sliceBlock(grid.body, lengths, slot, times(batchSize, pointsPerStep));

  const batched: Grid = {
    ...grid,
    axes: [{ variable: offset, extent: math("min", batchSize, minus(outer.extent, batchStart)) }, ...inner],
    body: [declare(outer.variable, plus(batchStart, reference(offset, span))), ...body],
    scope: { ...scope, whole: new Set([...scope.whole, batch, first]) },
  };
  const batches: Control = {
    kind: "control",
    stmt: { ...countUp(first, 0, outer.extent, []), step: batchSize },
    blocks: [[batched]],
  };
  const sizing = declare(batch, atLeast(math("min", fitting, outer.extent), 1));
  return [...[sizing, ...setup].map((stmt) => onHost(stmt, scope)), batches];
}
