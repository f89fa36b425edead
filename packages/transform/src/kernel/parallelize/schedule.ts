/**
 * Decides how each statement runs. A loop becomes grids if it is parallel as it stands or after a rewrite, behind a
 * check of what that assumes. Otherwise it stays in the driver if there is parallelism inside it, or runs in order.
 */

import { allOf, branch } from "../../ir/build.ts";
import { copyBlock } from "../../ir/copy.ts";
import { type For, isLoop } from "../../ir/loops.ts";
import type { Block, Expr, Stmt, Variable } from "../../ir/nodes.ts";
import { arraysRead, exitsOf, mentions, variablesDeclared } from "../../ir/queries.ts";
import { allStatements, assignedIn, blocksOf, expressionsOf } from "../../ir/walk.ts";
import { aliasConditions } from "./analysis/aliases.ts";
import { examineLoop, independenceOf, isCounted } from "./analysis/independence.ts";
import { findCarried } from "./analysis/reductions.ts";
import { traceAccesses } from "./analysis/trace.ts";
import { boundSums } from "./nests/bound-sums.ts";
import { buildGrid, type Schedule } from "./nests/build-grid.ts";
import { type Axes, addAllAxes, addAxis } from "./nests/lift-loops.ts";
import { Nest } from "./nests/nest.ts";
import { prepareNest } from "./nests/prepare-nest.ts";
import { checkProducts, chunksOf, splitReductions, wholeProducts } from "./nests/split-reductions.ts";
import { splitScan } from "./nests/split-scan.ts";
import { carryElement } from "./rewrites/carry-element.ts";
import { checkLabels } from "./rewrites/check-labels.ts";
import { distributeAxes, distributeOutermost } from "./rewrites/distribute.ts";
import { findFirst } from "./rewrites/find-first.ts";
import { freezePivots } from "./rewrites/freeze-pivots.ts";
import { fusionsOf, keepsOrder, standingFor } from "./rewrites/fuse-loops.ts";
import { makeScatters } from "./rewrites/make-scatters.ts";
import { mergeTiles } from "./rewrites/merge-tiles.ts";
import { orderSegments } from "./rewrites/order-segments.ts";
import { peelFirst } from "./rewrites/peel-first.ts";
import { privatizeScratch } from "./rewrites/privatize-scratch.ts";
import { promoteOuterCell } from "./rewrites/promote-cells.ts";
import { unflatten } from "./rewrites/unflatten.ts";
import { runInOrder, runOnHost } from "./run-in-order.ts";
import {
  type Context,
  declaring,
  type Grid,
  gridsIn,
  onHost,
  type Rewrite,
  type Role,
  type Step,
  type Steps,
} from "./steps.ts";
import { atLeast, ceilingOfQuotient } from "./syntax/build.ts";
import { simplifyConditions } from "./syntax/keys.ts";
import { hasLongLoop, isShort } from "./syntax/short-loops.ts";

/** A workgroup takes a chunk. Those with loops in their iterations are shorter, so that there are enough of them. */
const CHUNK_SIZE = { plain: 4096, withLoops: 256 };
const MOST_CHUNKS = 4096;

export function scheduleBlock(block: Block, outer: Context): Steps {
  const context = declaring(block, outer);
  const steps: Step[] = [];
  for (let at = 0; at < block.length; ) {
    const fused = scheduleNeighbours(block.slice(at), context);
    steps.push(...(fused?.steps ?? scheduleStatement(block[at], context)));
    at += fused?.statements ?? 1;
  }
  return steps;
}

/** Runs as many of the block's first loops as it can as one. Where a check fails, each still runs its own way. */
function scheduleNeighbours(block: Block, context: Context): { steps: Steps; statements: number } | undefined {
  for (const { before, members, loop, conditions } of fusionsOf(block, context)) {
    const apart = (): Steps => members.flatMap((member) => scheduleStatement(member, context));
    const together: Strategy = (nest) => {
      const order = keepsOrder(nest);
      const schedule = order && concatenate([checking([...conditions, ...order]), runAsItStands(nest, false)]);
      return schedule && { ...schedule, steps: standingFor(members, schedule.steps) };
    };
    const steps = scheduleNest(loop, context, together, apart);
    if (steps) {
      return { steps: [...scalarCode(before, context).steps, ...steps], statements: before.length + members.length };
    }
  }
  return undefined;
}

function scheduleStatement(stmt: Stmt, context: Context): Steps {
  if (!allStatements([stmt]).some((inner) => inner.kind === "for")) return runInOrder([stmt], context);
  const isNest = stmt.kind === "for" && !(isShort(stmt) && context.inHostLoop && !hasLongLoop(stmt.body));
  const attempt = (strategy: Strategy): Steps | undefined =>
    isNest ? scheduleNest(stmt, context, strategy) : undefined;
  return (
    (isNest ? scheduleUntiled(stmt, context) : undefined) ??
    attempt(findParallelism) ??
    scheduleInside(stmt, context, attempt) ??
    attempt((nest) => runAsItStands(nest, true)) ??
    runInOrder([stmt], context)
  );
}

type Strategy = (nest: Nest) => Schedule | undefined;

/** Keeps the statement in the driver, if there is parallelism inside it. */
function scheduleInside(
  stmt: Stmt,
  context: Context,
  attempt: (strategy: Strategy) => Steps | undefined,
): Steps | undefined {
  if (isLoop(stmt) && !hasLongLoop(blocksOf(stmt).flat())) return undefined;
  const steps = runOnHost(stmt, context, scheduleBlock);
  const grids = gridsIn(steps);
  if (grids.length === 0) return undefined;
  // As in a triangular solve, which would launch once for each short dot product. One workgroup does them all.
  const isFineGrained =
    stmt.kind === "for" &&
    !isShort(stmt) &&
    isTriangular(stmt) &&
    exitsOf(stmt.body).length === 0 &&
    grids.every(onlyReduces);
  return (isFineGrained && attempt((nest) => buildGrid({ nest, axes: 0, conditions: [] }, "reduction"))) || steps;
}

function isTriangular({ counter, body }: For): boolean {
  const heads = allStatements(body).flatMap((stmt) => (stmt.kind === "for" ? expressionsOf(stmt) : []));
  return heads.some((expr) => mentions(expr, new Set([counter])));
}

function onlyReduces({ axes, roles }: Grid): boolean {
  return axes.length === 0 || roles[0].runs === "reduction";
}

function scheduleNest(
  loop: For,
  context: Context,
  strategy: Strategy,
  fallback = (): Steps => runInOrder(copyBlock([loop]), context, true),
): Steps | undefined {
  const prepared = prepareNest(loop, context);
  if (!prepared) return undefined;
  const inner: Context = { ...prepared.nest.context, sumsAreBounded: true };
  const sums = context.sumsAreBounded ? { search: [], nest: prepared.nest, conditions: [] } : boundSums(prepared.nest);
  const schedule = strategy(new Nest(sums.nest.loop, inner));
  if (!schedule) return undefined;
  const aliases = aliasConditions([loop], context.inputs, traceAccesses([loop], context));
  const checks = simplifyConditions([...prepared.conditions, ...sums.conditions, ...aliases, ...schedule.conditions]);
  const prelude = [...prepared.prelude.map((stmt) => onHost(stmt, inner)), ...scheduleBlock(sums.search, inner)];
  return [...prelude, ...guarded(loop, checks, schedule.steps, fallback)];
}

function scheduleUntiled(loop: For, context: Context): Steps | undefined {
  const rewrite = mergeTiles(loop, context);
  const schedule = rewrite && scheduleRewrite(rewrite, new Nest(loop, context));
  if (!schedule) return undefined;
  const checks = simplifyConditions(schedule.conditions);
  return guarded(loop, checks, schedule.steps, () => runInOrder(copyBlock([loop]), context, true));
}

function guarded({ span }: For, checks: readonly Expr[], steps: Steps, fallback: () => Steps): Steps {
  if (checks.length === 0) return steps;
  return [{ kind: "control", stmt: branch(allOf(checks, span), []), blocks: [steps, fallback()], checks }];
}

function findParallelism(nest: Nest): Schedule | undefined {
  const after = (rewrite: Rewrite | undefined): Schedule | undefined => rewrite && scheduleRewrite(rewrite, nest);
  // In a host loop, the driver would wait for the outcome of every search.
  if (!isCounted(nest.outermost)) return nest.context.inHostLoop ? undefined : after(findFirst(nest));
  const unshare = (scatter: "indirect" | "all"): Schedule | undefined =>
    after(privatizeScratch(nest)) ?? after(promoteOuterCell(nest)) ?? after(makeScatters(nest, scatter));
  return (
    // A promise doesn't cover what the iterations plainly share.
    (nest.loop.promised ? unshare("all") : undefined) ??
    after(unflatten(nest)) ??
    (examineLoop(nest.trace, nest.outermost).dependences.length === 0 ? byLabels(nest) : undefined) ??
    runAsItStands(nest, false) ??
    after(orderSegments(nest)) ??
    unshare("indirect") ??
    interchange(nest) ??
    scan(nest) ??
    after(distributeOutermost(nest)) ??
    after(carryElement(nest)) ??
    after(peelFirst(nest)) ??
    after(freezePivots(nest)) ??
    after(makeScatters(nest, "all")) ??
    byLabels(nest)
  );
}

function byLabels(nest: Nest): Schedule | undefined {
  const check = checkLabels(nest);
  if (!check) return undefined;
  const { loop } = nest;
  const context = { ...nest.context, labelsAreChecked: true };
  const parallel = scheduleBlock(copyBlock([{ ...loop, promised: true }]), context);
  const chosen = guarded(loop, check.conditions, parallel, () => scheduleBlock([loop], context));
  return { steps: [...scheduleBlock(check.block, context), ...chosen], conditions: [] };
}

/** Schedules the rewritten nest. Its parts' checks join the whole's where they can, so that they share one fallback. */
function scheduleRewrite({ block, conditions }: Rewrite, { loop, context }: Nest): Schedule | undefined {
  const steps = scheduleBlock(block, context);
  if (gridsIn(steps).length === 0) return undefined;
  const changing = new Set([...variablesDeclared(block), ...assignedIn(block), ...steps.flatMap(declaredBy)]);
  const hoisted: Expr[] = [];
  const inlined = steps.flatMap((step) => {
    if (step.kind !== "control" || !step.checks || step.checks.some((check) => mentions(check, changing))) return step;
    hoisted.push(...step.checks);
    return step.blocks[0];
  });
  return { steps: inlined, conditions: [...conditions, ...hoisted, ...aliasConditions([loop], context.inputs)] };
}

function declaredBy(step: Step): Variable[] {
  return step.kind === "serial" ? [...variablesDeclared([step.stmt])] : [];
}

function runAsItStands(nest: Nest, speculate: boolean): Schedule | undefined {
  const products = wholeProducts(nest);
  const carried = findCarried(nest.loop, nest.arithmetic, products);
  const conditions = carried.recurrences.length === 0 && independenceOf(nest.trace, nest.outermost, speculate);
  if (!conditions) return undefined;
  if (carried.folds.length + carried.picks.length === 0) return runOnAxes({ nest, axes: 1, conditions });
  // A few long iterations are better launched one by one.
  if (isShort(nest.loop) && hasLongLoop(nest.loop.body)) return undefined;
  const { before, checks, otherwise } = checkProducts(nest.loop, products);
  const context = declaring(before, nest.context);
  return concatenate([
    checking(conditions),
    scalarCode(before, context),
    reduce(nest.loop, context, "reduction", carried),
    { steps: guarded(nest.loop, checks, [], () => runInOrder(otherwise, context)), conditions: [] },
  ]);
}

function interchange(nest: Nest): Schedule | undefined {
  const scatters = makeScatters(nest, "all");
  const swapped = addAxis({ nest, axes: 0, conditions: [] }, scatters !== undefined);
  if (!swapped) return undefined;
  const axes = addAllAxes(swapped);
  return (scatters && leavesPlanesToThreads(axes) && scheduleRewrite(scatters, nest)) || runOnAxes(axes);
}

/** As the channels of a convolution's gradient do: a few threads would each update a whole image in order. */
function leavesPlanesToThreads({ nest, axes }: Axes): boolean {
  return nest.trace.accesses.some(({ kind, subscripts, loops }) => {
    const inIndex = new Set(subscripts.flatMap(({ atoms }) => atoms));
    const walked = loops.slice(axes).filter(({ stmt, atom }) => !isShort(stmt) && inIndex.has(atom));
    return kind === "store" && walked.length >= 2;
  });
}

/** Takes as many axes as there are, distributing the nest if its pieces have more. */
function runOnAxes(first: Axes): Schedule | undefined {
  const chosen = addAllAxes(first);
  const { nest, axes, conditions } = chosen;
  const pieces = distributeAxes(nest, axes)?.map((loop) => ({ nest: nest.with(loop), axes, conditions: [] }));
  const { inputs } = nest.context;
  const distributed =
    pieces?.some((piece) => addAxis(piece)) &&
    concatenate([checking([...conditions, ...aliasConditions([nest.loop], inputs)]), ...pieces.map(runOnAxes)]);
  return (
    distributed ||
    concatenate([checking(aliasConditions([nest.loop], inputs, nest.trace)), buildGrid(chosen, "parallel")])
  );
}

function checking(conditions: readonly Expr[]): Schedule {
  return { steps: [], conditions };
}

/** Gives nothing if a part is missing. */
function concatenate(parts: readonly (Schedule | undefined)[]): Schedule | undefined {
  if (!parts.every((part) => part !== undefined)) return undefined;
  return { steps: parts.flatMap(({ steps }) => steps), conditions: parts.flatMap(({ conditions }) => conditions) };
}

function scalarCode(block: Block, context: Context): Schedule {
  return { steps: block.map((stmt) => onHost(stmt, context)), conditions: [] };
}

/** Launches a loop that was built to be independent, on `axes` axes. */
function launch(loop: For, context: Context, axes: number, runs: Role["runs"]): Schedule | undefined {
  return buildGrid({ nest: new Nest(loop, context), axes, conditions: [] }, runs);
}

/** An iteration that works through rows of data is a chunk by itself. */
function reduce(
  loop: For,
  outer: Context,
  runs: Role["runs"],
  carried = findCarried(loop, new Nest(loop, outer).arithmetic),
): Schedule | undefined {
  if (carried.folds.length + carried.picks.length === 0) return launch(loop, outer, 1, runs);
  const withLoops = hasLongLoop(loop.body);
  const byRows = withLoops && arraysRead(loop.body).size > 0;
  const size = atLeast(ceilingOfQuotient(loop.end, MOST_CHUNKS), withLoops ? CHUNK_SIZE.withLoops : CHUNK_SIZE.plain);
  const { setup, partial, combine } = splitReductions(loop, carried, byRows ? undefined : chunksOf(loop, size));
  const context = declaring(setup, outer);
  // Whatever could be split may be regrouped, though its partial results no longer show that they are whole.
  const merging: Context = { ...context, precision: "f64" };
  return concatenate([
    scalarCode(setup, context),
    launch(partial, context, 1, runs),
    byRows ? reduce(combine, merging, "reduction") : launch(combine, merging, 0, "reduction"),
  ]);
}

function scan(nest: Nest): Schedule | undefined {
  const split = isShort(nest.loop) ? undefined : splitScan(nest);
  if (!split) return undefined;
  const context = declaring(split.setup, nest.context);
  return concatenate([
    checking(split.conditions),
    scalarCode(split.setup, context),
    launch(split.partial, context, 1, "scan"),
    reduce(split.scan, context, "scan"),
    launch(split.combine, context, 0, "scan"),
  ]);
}
