/**
 * Keeps an element that a loop accumulates into, such as `c[i * n + j]` in the loop over `k`, in a variable, which
 * makes the loop a reduction. An integer element wraps at every store, so only its sums of integers qualify.
 */
import { assign, binary, branch, declare, reference } from "../../../ir/build.ts";
import type { For } from "../../../ir/loops.ts";
import type { Block, Expr, Stmt, StmtOf, Variable } from "../../../ir/nodes.ts";
import { arraysTouched, loadsIn, mentions, variablesDeclared } from "../../../ir/queries.ts";
import { assignedIn, mapBlocks, mapOperands } from "../../../ir/walk.ts";
import { accessesIn, isCounted, separate } from "../analysis/independence.ts";
import { Magnitudes } from "../analysis/magnitudes.ts";
import { contributionOf, wrapped } from "../analysis/reductions.ts";
import type { TracedAccess } from "../analysis/trace.ts";
import { holdsIntegers, isWhole, wrapsOnStore } from "../analysis/wholeness.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { numberVariable } from "../syntax/build.ts";
import { isShort } from "../syntax/short-loops.ts";
import { inlineConstants, speculated } from "../syntax/substitute.ts";
import { type Accumulation, accumulationOf, belongsTo } from "./accumulations.ts";
import { addWrapping } from "./wrap-sums.ts";

type Store = StmtOf<"store">;

interface Cell {
  readonly updates: readonly Accumulation[];
  /** One of the stores, with subscripts that can stand outside the loop. */
  readonly place: Store;
  readonly conditions: readonly Expr[];
  /** Some iterations of a promised loop around may skip the updates. The promise says nothing of their element. */
  readonly mayBeAnothers: boolean;
}

function haveSameSubscripts(first: TracedAccess, second: TracedAccess): boolean {
  return first.array === second.array && first.subscripts.every(({ key }, at) => key === second.subscripts[at].key);
}

/** The expression in terms of what is declared outside the loop, if the loop doesn't change that. */
function outsideOf(loop: For, expr: Expr): Expr | undefined {
  const inlined = inlineConstants(expr, loop.body);
  return mentions(inlined, new Set([...assignedIn(loop.body), ...variablesDeclared([loop])]))
    ? undefined
    : speculated(inlined);
}

function termOf({ store, old }: Accumulation): Expr {
  return contributionOf(store.value, (expr) => expr === old);
}

function isPromotable(update: Accumulation, loop: For, nest: Nest): boolean {
  const { op, store } = update;
  if (!holdsIntegers(store.array))
    return nest.context.precision !== "exact" && ["add", "mul", "min", "max"].includes(op);
  if (op !== "add" || !wrapsOnStore(store.array) || isShort(loop)) return false;
  const term = termOf(update);
  return isWhole(term, nest.arithmetic.whole) && new Magnitudes([nest.loop]).isSmall(term);
}

function findCell(nest: Nest, loop: For): Cell | undefined {
  const traced = nest.traced(loop);
  if (!isCounted(traced)) return undefined;
  const accesses = accessesIn(nest.trace, traced);
  const accumulations = accesses
    .flatMap((access) => accumulationOf(access) ?? [])
    .filter((update) => isPromotable(update, loop, nest));
  for (const { access, store, op } of accumulations) {
    if (access.subscripts.some(({ depth }) => depth >= traced.depth)) continue;
    const [index, row] = [outsideOf(loop, store.index), store.row && outsideOf(loop, store.row)];
    if (!index || (store.row && !row)) continue;

    const updates = accumulations.filter((other) => other.op === op && haveSameSubscripts(other.access, access));
    const others = accesses.filter((other) => !updates.some((update) => belongsTo(other, update)));
    // The variable stands for the element all through the loop, and not only where this store's guards hold.
    const throughout = { ...access, facts: traced.facts, nonZero: [] };
    const { conditions, dependences } = separate([throughout], others, {
      loop: traced,
      iterations: "any",
      speculate: false,
    });
    const isPromised = access.loops.some(
      ({ stmt, depth }) => depth < traced.depth && stmt.kind === "for" && stmt.promised,
    );
    const isAlwaysUpdated = traced.range?.distance.onHost && updates.some((update) => loop.body.includes(update.store));
    if (dependences.length === 0)
      return {
        updates,
        place: { ...store, row, index, outside: store.outside === "bail" ? "bail" : "ignore" },
        conditions,
        mayBeAnothers: isPromised && !isAlwaysUpdated,
      };
  }
  return undefined;
}

/** The loop is at `position`. A store to the same element just before or after it is folded in. */
function promote(block: Block, position: number, { updates, place, mayBeAnothers }: Cell, nest: Nest): Block {
  const { span } = place;
  const wraps = holdsIntegers(place.array);
  const variable: Variable = { ...numberVariable(`${place.array.name}Element`), wraps };
  const start = (first: Expr): Stmt => declare(variable, wraps ? wrapped(first) : first);
  const value = reference(variable, span);
  const [{ access, old }] = updates;
  const onElement = (node: unknown): boolean =>
    nest.trace.accesses.some((other) => other.node === node && haveSameSubscripts(other, access));
  const withVariable = (expr: Expr): Expr =>
    expr.kind === "load" && onElement(expr) ? value : mapOperands(expr, withVariable);
  const isElementStore = (stmt: Stmt | undefined): stmt is Store => stmt?.kind === "store" && onElement(stmt);

  const replace = (statements: Block): Block =>
    statements.flatMap((stmt) => {
      const update = updates.find(({ store }) => store === stmt);
      if (!update) return mapBlocks(stmt, replace);
      if (!wraps) return assign(variable, withVariable(update.store.value));
      return addWrapping(variable, termOf(update), new Magnitudes([nest.loop]));
    });
  const [loop] = replace([block[position]]);

  const previous = block
    .slice(0, position)
    .findLastIndex((stmt) => arraysTouched([stmt]).has(place.array) || "body" in stmt || stmt.kind === "if");
  const initial = block[previous];
  const loaded = speculated({ ...old, row: place.row, index: place.index });
  const before = isElementStore(initial)
    ? block.slice(0, position).with(previous, start(initial.value))
    : [...block.slice(0, position), start(loaded)];

  const next = block[position + 1];
  const finishes =
    !wraps &&
    isElementStore(next) &&
    loadsIn(next.value).every((load) => load.array !== place.array || onElement(load));
  const finish = finishes ? { ...next, value: withVariable(next.value) } : { ...place, value };
  const rest = block.slice(position + (finishes ? 2 : 1));
  if (!mayBeAnothers || isElementStore(initial) || finishes) return [...before, loop, finish, ...rest];

  // No update changes a NaN.
  const saved = numberVariable(`${place.array.name}Before`);
  const [then, now] = [reference(saved, span), wraps ? wrapped(value) : value];
  const hasChanged = binary("and", binary("ne", now, then), binary("eq", then, then));
  return [...before, declare(saved, now), loop, branch(hasChanged, [finish]), ...rest];
}

/** Promotes one cell of the outermost loop that has any. */
function promoteFirst(block: Block, nest: Nest): Rewrite | undefined {
  for (const [position, stmt] of block.entries()) {
    const cell = stmt.kind === "for" && findCell(nest, stmt);
    if (cell) return { block: promote(block, position, cell, nest), conditions: cell.conditions };
    let inner: Rewrite | undefined;
    const rewritten = mapBlocks(stmt, (body) => {
      if (inner) return body;
      inner = promoteFirst(body, nest);
      return inner?.block ?? body;
    });
    if (inner) return { block: block.with(position, rewritten), conditions: inner.conditions };
  }
  return undefined;
}

/** Promotes every cell of the loops inside the nest's axes. */
export function promoteInnerCells(nest: Nest, axes: number): { nest: Nest; conditions: readonly Expr[] } | undefined {
  const depth = Math.max(axes, 1);
  const rewrite = promoteFirst(nest.chain(depth)[depth - 1].body, nest);
  if (!rewrite) return undefined;
  const next = nest.withBodyAt(depth, rewrite.block);
  const rest = promoteInnerCells(next, axes);
  return { nest: rest?.nest ?? next, conditions: [...rewrite.conditions, ...(rest?.conditions ?? [])] };
}

/** Promotes one cell of the nest's outermost loop, as in `totals[0] += a[i]`. */
export function promoteOuterCell(nest: Nest): Rewrite | undefined {
  const cell = findCell(nest, nest.loop);
  return cell && { block: promote([nest.loop], 0, cell, nest), conditions: cell.conditions };
}
