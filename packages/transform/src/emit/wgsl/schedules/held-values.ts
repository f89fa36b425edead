/** Finds what a point's shared loops load or compute more than once, as a softmax's do, so that lanes can keep it. */

import { reference } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import { sameExpr } from "../../../ir/fold.ts";
import type { For } from "../../../ir/loops.ts";
import type { Block, Expr, Variable } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import { arraysWritten, loadsIn, mentions, surelyEvaluatedIn, variablesDeclared } from "../../../ir/queries.ts";
import { substitute } from "../../../ir/substitute.ts";
import {
  assignedIn,
  expressionsOf,
  mapExpressions,
  replaceLargest,
  replaceLargestIn,
  rewriteBlock,
  subexpressions,
  variablesIn,
} from "../../../ir/walk.ts";
import { Definitions } from "../../../kernel/analysis/definitions.ts";
import { isLight } from "../light-code.ts";
import type { TeamPlan } from "./team-plan.ts";

/** More would not fit the registers. */
const MOST_HELD = 3;

/** Stands for each loop's own counter. */
export const HELD_COUNTER: Variable = { name: "position", type: "i32" };

export interface HeldValue {
  /** In terms of `HELD_COUNTER`. */
  readonly value: Expr;
  /** The loops in which it has that value. The first evaluates it in every iteration. */
  readonly loops: readonly For[];
}

function isSame(first: Expr, second: Expr): boolean {
  if (!sameExpr(first, second)) return false;
  const parts = subexpressions(second);
  return subexpressions(first).every(({ type }, at) => type === parts[at].type);
}

/** Gives an expression of the loop's body the form in which it can be compared with another loop's. */
function normalizer(loop: For): (expr: Expr) => Expr {
  const definitions = new Definitions(loop.body);
  return (expr) => substitute(definitions.inline(expr), loop.counter, reference(HELD_COUNTER, expr.span));
}

export function withHeld(expr: Expr, held: ReadonlyMap<HeldValue, Variable>, normal = (part: Expr) => part): Expr {
  return replaceLargest(expr, (part) => {
    const value = normal(part);
    const found = [...held].find(([one]) => isSame(one.value, value));
    return found && reference(found[1], part.span);
  });
}

/** A copy of the loop's body, with the variables in place of the values. */
export function bodyWithHeld(loop: For, held: ReadonlyMap<HeldValue, Variable>): Block {
  const normal = normalizer(loop);
  return copyBlock(rewriteBlock(loop.body, (stmt) => mapExpressions(stmt, (expr) => withHeld(expr, held, normal))));
}

/** Each value comes after those that it contains. */
export function findHeldValues(stage: Stage, { together, loops }: TeamPlan): HeldValue[] {
  const written = arraysWritten(stage.body);
  const offers = loops.flatMap((loop): HeldValue[] => {
    if (!together.includes(loop) || !isLight(loop.body)) return [];
    const local = variablesDeclared(loop.body);
    const head = expressionsOf(loop);
    if (head.some((expr) => loadsIn(expr).length > 0)) return [];
    const alike = loops
      .slice(loops.indexOf(loop))
      .filter((other) => together.includes(other) && isLight(other.body) && other.test === loop.test)
      .filter((other) => expressionsOf(other).every((expr, at) => isSame(expr, head[at])));
    const staysUntil = (other: For, expressions: readonly Expr[]): boolean => {
      const changed = assignedIn(together.slice(together.indexOf(loop), together.indexOf(other) + 1));
      return !expressions.some((expr) => mentions(expr, changed));
    };
    const isHoldable = (value: Expr): boolean =>
      ["f32", "i32", "u32"].includes(value.type) &&
      variablesIn(value).has(HELD_COUNTER) &&
      !mentions(value, local) &&
      loadsIn(value).length > 0 &&
      loadsIn(value).every(({ array }) => stage.arrays.includes(array) && !written.has(array));
    return surelyEvaluatedIn(loop.body)
      .map(normalizer(loop))
      .filter(isHoldable)
      .map((value) => ({ value, loops: alike.filter((other) => staysUntil(other, [value, ...head])) }));
  });

  const wanted = new Set<HeldValue>();
  for (const loop of loops) {
    const normal = normalizer(loop);
    const earlier = offers.filter((offer) => offer.loops.indexOf(loop) > 0);
    const take = (part: Expr): Expr | undefined => {
      const value = normal(part);
      const offer = earlier.find((one) => isSame(one.value, value));
      if (offer) wanted.add(offer);
      return offer && part;
    };
    replaceLargestIn(loop.body, take);
  }
  const size = ({ value }: HeldValue): number => subexpressions(value).length;
  return [...wanted].slice(0, MOST_HELD).sort((first, second) => size(first) - size(second));
}
