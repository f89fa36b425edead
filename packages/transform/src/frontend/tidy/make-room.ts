/**
 * Gives each growing list its room, just before the list is first used: as much as the loops that fill it could need,
 * or else what a trial run of those loops counts. A list that outgrows its room is left to the original.
 */

import { assign, branch, constant, declare, reference } from "../../ir/build.ts";
import { copyBlock } from "../../ir/copy.ts";
import { apply, applyMath, isConstant, plus } from "../../ir/fold.ts";
import { isLoop } from "../../ir/loops.ts";
import type { ArrayVariable, Block, Expr, Label, Stmt, Variable } from "../../ir/nodes.ts";
import { arraysAllocated, arraysWritten, exitsOf, isGuard, outerAssigned } from "../../ir/queries.ts";
import { allExpressions, allStatements, blocksOf, mapBlocks, rewriteBlock, subexpressions } from "../../ir/walk.ts";
import { spanOf } from "../../source/project.ts";
import type { Span } from "../../source/span.ts";
import type { Context } from "../core/context.ts";
import { type GrowingList, UNCHOSEN_ROOM } from "../core/growing-lists.ts";
import { removeDeadCode } from "./remove-dead-code.ts";
import { removeUnreadArrays } from "./remove-unread-arrays.ts";
import { asCount, UpperBounds } from "./upper-bounds.ts";

/** In elements. A longer list is left to the original, and so is one that outgrows a loose guess. */
const MOST_ROOM = 2 ** 26;
const MOST_GUESSED_ROOM = 2 ** 23;
/** Past this, counting first costs less than the room that may go unused. */
const MOST_UNCOUNTED_ROOM = 2 ** 20;
/** For a list that is made again and again by loops that may stop long before they have filled it. */
const MOST_IDLE_ROOM = 2 ** 16;
/** For a list of which nothing can be told. */
const BLIND_ROOM = 2 ** 16;
/** For each loop of a trial run. */
const MOST_TRIED = 2 ** 32;

interface Room {
  readonly setup: Block;
  readonly count: Expr;
  /** The count may be far too large. */
  readonly isLoose: boolean;
}

interface Setting {
  readonly inputs: ReadonlySet<ArrayVariable>;
  /** What a list's length can't exceed, or the elements of a table of row lengths. */
  readonly limits: Map<Variable | ArrayVariable, Expr>;
  /** The lengths whose limits may be far too large. */
  readonly loose: Set<Variable | ArrayVariable>;
  /** Those of every list of rows, some of which are not chosen yet. */
  readonly widths: readonly Variable[];
  readonly isInLoop: boolean;
}

export function makeRoom(cx: Context, start: Block): Block {
  const limits = new Map<Variable | ArrayVariable, Expr>();
  const loose = new Set<Variable | ArrayVariable>();
  const inputs = new Set(
    [...cx.inputs.all.values()].flatMap(({ input }) => (input.kind === "array" ? input.array : [])),
  );
  const span = spanOf(cx.codelet.node);
  for (const array of inputs) {
    if (array.rowLengths) limits.set(array.rowLengths, { kind: "extent", array, of: "longestRow", type: "f64", span });
  }
  const widths = cx.lists.all.flatMap(({ rows }) => rows?.width ?? []);
  let body = start;
  for (const list of inOrderOfFilling(cx.lists.all, body)) {
    const place = (block: Block, isInLoop: boolean): Block => {
      if (!block.some((stmt) => stmt.kind === "allocate" && stmt.array === list.array)) {
        const repeats = (stmt: Stmt): boolean => isInLoop || isLoop(stmt);
        return block.map((stmt) => mapBlocks(stmt, (inner) => place(inner, repeats(stmt))));
      }
      const placed = allocateIn(block, list, { inputs, limits, loose, widths, isInLoop });
      if (!placed) cx.hindsight.learn(list.origin, "fixed");
      return placed ?? block;
    };
    body = place(body, false);
  }
  return body;
}

/** A list that is made from another needs that one's room to be known. */
function inOrderOfFilling(lists: readonly GrowingList[], body: Block): GrowingList[] {
  const statements = allStatements(body);
  const lastAppend = (list: GrowingList): number => statements.findLastIndex((stmt) => isAppend(stmt, list));
  return lists.toSorted((a, b) => lastAppend(a) - lastAppend(b));
}

function isAppend(stmt: Stmt, { array, appends }: GrowingList): boolean {
  return stmt.kind === "store" && stmt.array === array && appends.has(stmt.span);
}

function allocateIn(block: Block, list: GrowingList, setting: Setting): Block | undefined {
  const { limits, loose } = setting;
  const { array, rows } = list;
  const own = new Set<unknown>(rows ? [array, rows.cells, rows.width] : [array]);
  const allocations = block.filter((stmt) => stmt.kind === "allocate" && own.has(stmt.array));
  if (allocations.length < (rows ? 2 : 1)) return undefined;
  const rest = block.filter((stmt) => !allocations.includes(stmt));
  const isUse = (stmt: Stmt): boolean =>
    [...allStatements([stmt]), ...allExpressions([stmt])].some((node) =>
      own.has("array" in node ? node.array : "variable" in node && node.variable),
    );
  const first = rest.some(isUse) ? rest.findIndex(isUse) : rest.length;
  const [before, after] = [rest.slice(0, first), rest.slice(first)];
  const filling = after.slice(0, after.findLastIndex(isUse) + 1);

  const { span } = allocations[0];
  const room = roomFor(list, filling, new UpperBounds(filling, limits), setting, span);
  const rowBounds = new UpperBounds(filling, limits);
  const widest = rows ? widthFor(list, filling, rowBounds, span) : constant(1, span);
  if (!room || !widest) return undefined;

  const capacity: Variable = { name: "room", type: "f64" };
  const count = reference(capacity, span);
  const width = rows && reference(rows.width, span);
  const isLoose = room.isLoose || [...rowBounds.limited].some((length) => loose.has(length));
  const limit = constant(rows && isLoose ? MOST_GUESSED_ROOM : MOST_ROOM, span);
  const most = applyMath("floor", apply("div", limit, applyMath("max", width ?? widest, 1)));
  // In a loop, a limit would be taken for the room that each point of a grid needs.
  const isCapped = room.isLoose && !setting.isInLoop;
  const needed = applyMath("ceil", room.count);
  limits.set(list.size, count);
  if (room.isLoose) loose.add(list.size);
  if (width) limits.set(array, width);
  const allocate = (one: ArrayVariable, length: Expr): Stmt => ({ kind: "allocate", array: one, length, span });
  return [
    ...before,
    ...room.setup,
    ...(rows ? [declare(rows.width, applyMath("ceil", widest))] : []),
    ...(width ? bailAbove(width, limit) : []),
    declare(capacity, isCapped ? applyMath("min", needed, most) : needed),
    ...(isCapped ? [] : bailAbove(count, most)),
    allocate(array, count),
    ...(rows && width ? [allocate(rows.cells, apply("mul", count, width))] : []),
    ...after,
  ];
}

function roomFor(list: GrowingList, block: Block, bounds: UpperBounds, setting: Setting, span: Span): Room | undefined {
  const appends = allStatements(block).filter((stmt) => isAppend(stmt, list));
  const indices = appends.flatMap((stmt) => (stmt.kind === "store" ? apply("add", stmt.index, 1) : []));
  const reach = list.isIndexed ? greatestOf(indices, bounds, span) : undefined;
  const most = mostRuns(block, (stmt) => isAppend(stmt, list), bounds, span);
  const bound = reach ?? most?.count;
  const mayStop = most?.mayStop !== false;
  if (bound && !mayStop && (reach || bounds.isExact)) return { setup: [], count: bound, isLoose: false };
  // A point of a grid needs its room known early.
  if (bound && setting.isInLoop) {
    return { setup: mayStop ? bailAbove(bound, constant(MOST_IDLE_ROOM, span)) : [], count: bound, isLoose: true };
  }
  const trial = trialRun(block, list, setting, span);
  const isOnePass = !mayStop && most.depth <= 1;
  if (!bound)
    return trial ?? (setting.isInLoop ? undefined : { setup: [], count: constant(BLIND_ROOM, span), isLoose: true });
  if (!trial)
    return { setup: [], count: isOnePass ? bound : applyMath("min", bound, MOST_GUESSED_ROOM), isLoose: true };
  // Only an exception could end so long a loop in time, and a trial would miss it.
  const counted = mayStop
    ? trial.setup
    : [...bailAbove(bound, constant(MOST_TRIED ** most.depth, span)), ...trial.setup];
  if (!isOnePass && !reach) return { ...trial, setup: counted };
  const variable: Variable = { name: "room", type: "f64" };
  const count = reference(variable, span);
  const counting = branch(apply("gt", count, MOST_UNCOUNTED_ROOM), [...counted, assign(variable, trial.count)]);
  return { setup: [declare(variable, bound), counting], count, isLoose: false };
}

function bailAbove(count: Expr, limit: Expr, reason = "a list may grow too long"): Block {
  return [branch(apply("gt", count, limit), [{ kind: "bail", reason, span: count.span }])];
}

function widthFor(list: GrowingList, block: Block, bounds: UpperBounds, span: Span): Expr | undefined {
  const { rows, array } = list;
  const needs = allExpressions(block).flatMap((expr) => {
    if (expr.kind !== "binary" || expr.right.kind !== "variable" || expr.right.variable !== rows?.width) return [];
    return expr.op === "le" ? expr.left : expr.op === "lt" ? apply("add", expr.left, 1) : [];
  });
  const widest = greatestOf(needs, bounds, span);
  if (widest) return widest;
  // After `rows.push([])`, each `rows[i].push(x)` of that iteration is taken to go to that row.
  const lengthens = (stmt: Stmt): boolean => stmt.kind === "store" && stmt.array === array && !isAppend(stmt, list);
  const loop = allStatements(block).findLast(
    (stmt) => stmt.kind === "for" && stmt.body.some((one) => isAppend(one, list)),
  );
  const [inside, all] = [loop ? [loop] : [], block].map((part) => allStatements(part).filter(lengthens).length);
  return loop?.kind === "for" && inside === all && all > 0
    ? mostRuns(loop.body, lengthens, bounds, span)?.count
    : undefined;
}

function greatestOf(values: readonly Expr[], bounds: UpperBounds, span: Span): Expr | undefined {
  const limits = values.flatMap((value) => bounds.greatest(value) ?? []);
  if (limits.length < values.length) return undefined;
  return limits.map(asCount).reduce((a, b) => (isConstant(a, 0) ? b : applyMath("max", a, b)), constant(0, span));
}

interface Runs {
  readonly count: Expr;
  /** How deep in loops the deepest is. */
  readonly depth: number;
  /** One of those loops may end early. */
  readonly mayStop: boolean;
}

/** How often the wanted stores may run in all. */
function mostRuns(block: Block, isWanted: (stmt: Stmt) => boolean, bounds: UpperBounds, span: Span): Runs | undefined {
  let [depth, mayStop] = [0, false];
  const countIn = (statements: Block, loops: number): Expr | undefined => {
    let total = constant(0, span);
    for (const stmt of statements) {
      const count = allStatements([stmt]).some(isWanted) ? countOf(stmt, loops) : constant(0, span);
      if (!count) return undefined;
      total = plus(total, count);
    }
    return total;
  };
  const countOf = (stmt: Stmt, loops: number): Expr | undefined => {
    depth = Math.max(depth, loops);
    if (stmt.kind === "store") return constant(1, span);
    if (stmt.kind === "loop") return undefined;
    if (stmt.kind !== "for") {
      const [first, second] = blocksOf(stmt).map((arm) => countIn(arm, loops));
      if (loops > 0) bounds.isExact = false;
      return stmt.kind === "if" ? first && second && applyMath("max", first, second) : first;
    }
    if (exitsOf(stmt.body).length > 0) [mayStop, bounds.isExact] = [true, false];
    const [iterations, each] = [bounds.iterations(stmt), countIn(stmt.body, loops + 1)];
    return iterations && each && (isConstant(each, 1) ? iterations : apply("mul", iterations, each));
  };
  const count = countIn(block, 0);
  return count && { count, depth, mayStop };
}

/** Runs only what decides how often the list grows. There is no such run if that needs the block's own stores. */
function trialRun(uses: Block, list: GrowingList, { inputs, widths }: Setting, span: Span): Room | undefined {
  const grows = (stmt: Stmt): boolean => allStatements([stmt]).some((one) => isAppend(one, list));
  const block = uses.slice(0, uses.findLastIndex(grows) + 1);
  const counter: Variable = { name: "appends", type: "f64" };
  const count = reference(counter, span);
  const [local, written] = [arraysAllocated(block), arraysWritten(block)];
  const end: Label = { name: "trial" };
  const exits = new Set(exitsOf(block).map(({ label }) => label));
  const own = new Set<unknown>([list.array, list.rows?.cells, ...widths]);
  const isOwn = (expr: Expr): boolean =>
    own.has(expr.kind === "variable" ? expr.variable : "array" in expr && expr.array);
  const counting = rewriteBlock(block, (stmt) => {
    if (isAppend(stmt, list)) return assign(counter, apply("add", count, 1));
    if (stmt.kind === "store") return local.has(stmt.array) ? { ...stmt, outside: "ignore" } : [];
    if (stmt.kind === "if" && isGuard(stmt) && subexpressions(stmt.condition).some(isOwn)) return [];
    return stmt.kind === "break" && exits.has(stmt.label) ? { ...stmt, label: end } : stmt;
  });

  const shadows = [...outerAssigned(block)].map((one) => [one, { ...one }] as const);
  const copy = copyBlock(exits.size > 0 ? [{ kind: "block", label: end, body: counting, span }] : counting, shadows);
  let setup: Block = [
    declare(counter, constant(0, span)),
    ...shadows.map(([variable, shadow]) => declare(shadow, reference(variable, span))),
    ...copy,
  ];
  for (let round = 0; round < 2; round++)
    setup = removeDeadCode({
      body: removeUnreadArrays({ body: setup, results: [] }, new Set()),
      results: [count],
    }).body;
  // What is written may be read under another name, and a loop that waits for it would never end.
  const mayWait =
    allStatements(setup).some(({ kind }) => kind === "loop") && [...written].some((array) => inputs.has(array));
  const isStale = (expr: Expr): boolean =>
    isOwn(expr) || (expr.kind === "load" && (written.has(expr.array) || (mayWait && inputs.has(expr.array))));
  const lacksRoom = (stmt: Stmt): boolean => stmt.kind === "allocate" && isConstant(stmt.length, UNCHOSEN_ROOM);
  if (allExpressions(setup).some(isStale) || allStatements(setup).some(lacksRoom)) return undefined;
  return { setup: rewriteBlock(setup, limitTurns), count, isLoose: false };
}

/** A trial leaves out code that may throw, which may be all that ends an open loop. */
function limitTurns(stmt: Stmt): Stmt | Block {
  if (stmt.kind !== "loop") return stmt;
  const variable: Variable = { name: "turns", type: "f64" };
  const turns = reference(variable, stmt.span);
  const check = bailAbove(turns, constant(MOST_ROOM, stmt.span), "a loop that fills a list goes on too long");
  const body = [...stmt.body, assign(variable, apply("add", turns, 1)), ...check];
  return [declare(variable, constant(0, stmt.span)), { ...stmt, body }];
}
