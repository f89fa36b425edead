/** Turns accumulations that different iterations may aim at one element, as in a histogram, into scatters. */

import { branch, math, unary } from "../../../ir/build.ts";
import type { ArrayVariable, Block, Stmt } from "../../../ir/nodes.ts";
import { allStatements, mapBlocks, rewriteBlock } from "../../../ir/walk.ts";
import { accessesIn, examineLoop } from "../analysis/independence.ts";
import { contributionOf, wrapped } from "../analysis/reductions.ts";
import { holdsIntegers, isWhole } from "../analysis/wholeness.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { expressionKey } from "../syntax/keys.ts";
import { strict } from "../syntax/substitute.ts";
import { type Accumulation, accumulationOf, belongsTo, isSameElement } from "./accumulations.ts";

function asScatter(accumulation: Accumulation, nest: Nest): Stmt | undefined {
  const { store, old, op } = accumulation;
  const value = contributionOf(store.value, (expr) => expr === old);
  if (op === "mul" || op === "and" || op === "or" || store.array.element === "u8c") return undefined;
  const outside = old.outside === "bail" ? "bail" : store.outside;
  if (holdsIntegers(store.array) && (op === "bitAnd" || op === "bitOr" || op === "bitXor"))
    return { ...store, kind: "scatter", op, value: wrapped(value), outside };
  const { precision, whole } = nest.arithmetic;
  const isRegroupable = holdsIntegers(store.array)
    ? isWhole(value, whole)
    : op === "min" || op === "max" || (op === "add" && precision !== "exact");
  if (!isRegroupable) return undefined;
  // A NaN resets an integer element, so the order would show.
  const operand = holdsIntegers(store.array) ? strict(value) : value;
  return { ...store, kind: "scatter", op, value: operand, outside };
}

/** The scatters that replace the array's stores, if the loop does nothing else to it. */
function scattersInto(array: ArrayVariable, nest: Nest): [Stmt, Stmt][] | undefined {
  const accesses = accessesIn(nest.trace, nest.outermost).filter((access) => access.array === array);
  const updates = accesses.flatMap((access) => accumulationOf(access) ?? []);
  const isOnlyUpdated = accesses.every((access) => updates.some((update) => belongsTo(access, update)));
  if (!isOnlyUpdated || updates.some(({ op }) => op !== updates[0].op)) return undefined;
  const pairs = updates.flatMap((update): [Stmt, Stmt][] => {
    const scatter = asScatter(update, nest);
    return scatter ? [[update.store, scatter]] : [];
  });
  return pairs.length === updates.length ? pairs : undefined;
}

/** `if (x > a[k]) a[k] = x` is a maximum that passes over NaN. */
export function asExtreme(stmt: Stmt): Stmt {
  if (stmt.kind !== "if" || stmt.whenTrue.length !== 1 || stmt.whenFalse.length > 0) return stmt;
  const [store] = stmt.whenTrue;
  const test = stmt.condition;
  if (store.kind !== "store" || test.kind !== "binary" || !["lt", "le", "gt", "ge"].includes(test.op)) return stmt;
  const rivalIsLeft = expressionKey(test.left) === expressionKey(store.value);
  const [rival, old] = rivalIsLeft ? [test.left, test.right] : [test.right, test.left];
  if (old.kind !== "load" || expressionKey(rival) !== expressionKey(store.value) || !isSameElement(old, store))
    return stmt;
  const name = (test.op === "gt" || test.op === "ge") === rivalIsLeft ? "max" : "min";
  return branch(unary("not", unary("isNaN", rival)), [{ ...store, value: math(name, old, rival) }]);
}

/** `indirect` leaves out the arrays whose subscripts follow from the counters, where reordering loops does better. */
export function makeScatters(original: Nest, arrays: "indirect" | "all"): Rewrite | undefined {
  const hasExtremes = allStatements(original.loop.body).some((stmt) => asExtreme(stmt) !== stmt);
  const nest = hasExtremes ? original.withBodyAt(1, rewriteBlock(original.loop.body, asExtreme)) : original;
  const counters = new Set([...nest.trace.loops.values()].map((loop) => loop.atom));
  const isIndirect = (array: ArrayVariable): boolean =>
    nest.trace.accesses.some(
      (access) =>
        access.array === array &&
        access.subscripts.some(({ atoms }) => atoms.some((atom) => atom.depth > 0 && !counters.has(atom))),
    );
  const contested = examineLoop(nest.trace, nest.outermost).dependences.map(({ earlier }) => earlier.array);
  const replacements = new Map(
    contested.flatMap((array) => ((arrays === "all" || isIndirect(array)) && scattersInto(array, nest)) || []),
  );
  if (replacements.size === 0) return undefined;
  const replace = (block: Block): Block => block.map((stmt) => replacements.get(stmt) ?? mapBlocks(stmt, replace));
  return { block: replace([nest.loop]), conditions: [] };
}
