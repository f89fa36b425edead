/**
 * Brings a nest into the form that the other passes expect: what is the same in every iteration is computed before it,
 * the sizes in its indices are whole, and its outermost loop counts from 0 in steps of 1.
 */

import { declare, math, reference, unary } from "../../../ir/build.ts";
import { directionOf, type For } from "../../../ir/loops.ts";
import type { Block, Expr, Stmt, Variable } from "../../../ir/nodes.ts";
import {
  arraysAllocated,
  arraysWritten,
  constantOf,
  isGuard,
  loadsIn,
  mentions,
  variablesDeclared,
} from "../../../ir/queries.ts";
import {
  allExpressions,
  assignedIn,
  expressionsOf,
  mapBlocks,
  mapExpressions,
  operandsOf,
  replaceLargestIn,
  rewriteExpr,
} from "../../../ir/walk.ts";
import { nonNegative } from "../analysis/dependence.ts";
import { finitenessOf } from "../analysis/trace.ts";
import { indicesIn, isWhole, sourcesOf, wholeVariables } from "../analysis/wholeness.ts";
import { uniqueBy } from "../collections.ts";
import { unwrapIndices } from "../rewrites/unwrap-indices.ts";
import { type Context, declaring } from "../steps.ts";
import { numberVariable } from "../syntax/build.ts";
import { expressionKey } from "../syntax/keys.ts";
import { speculated } from "../syntax/substitute.ts";
import { countFromZero, Nest, tripsOver } from "./nest.ts";

export interface Prepared {
  /** Has no effect but to declare variables, or to bail. */
  readonly prelude: Block;
  readonly nest: Nest;
  readonly conditions: readonly Expr[];
}

function hoistInvariants(loop: For, context: Context): { prelude: Stmt[]; loop: For } {
  const assigned = assignedIn([loop]);
  const varying = new Set([...assigned, ...variablesDeclared([loop])]);
  const changing = new Set([...arraysWritten([loop]), ...arraysAllocated([loop])]);
  const isInvariant = (expr: Expr): boolean => !mentions(expr, varying) && loadsIn(expr).length === 0;
  const prelude: Stmt[] = [];
  // With its value in hand, the driver can check that an offset keeps the iterations apart.
  const rereadAt = allExpressions([loop]).flatMap((expr) =>
    expr.kind === "load" && changing.has(expr.array) ? [expr.index] : [],
  );
  const offsets = new Set(
    sourcesOf(rereadAt, [loop], () => true)
      .filter((expr) => expr.kind === "load" && context.readOnly.has(expr.array))
      .map(expressionKey),
  );

  const hoistLoad = (expr: Expr, inHead: boolean): Expr => {
    if (expr.kind !== "load" || changing.has(expr.array) || !operandsOf(expr).every(isInvariant)) return expr;
    if (!inHead && !context.rowOwners.has(expr.array) && !offsets.has(expressionKey(expr))) return expr;
    const variable = numberVariable("bound");
    prelude.push(declare(variable, speculated(expr)));
    return reference(variable, expr.span);
  };
  const hoist = (block: Block, isUnconditional: boolean): Block =>
    block.flatMap((original) => {
      const stmt = mapExpressions(original, (expr) =>
        rewriteExpr(expr, (part) => hoistLoad(part, original.kind === "for")),
      );
      const isConstant = stmt.kind === "declare" && !assigned.has(stmt.variable) && isInvariant(stmt.value);
      if (!isConstant && !(isGuard(stmt) && isUnconditional && expressionsOf(stmt).every(isInvariant))) {
        return mapBlocks(stmt, (inner) => hoist(inner, isUnconditional && stmt.kind === "for"));
      }
      if (stmt.kind === "declare") varying.delete(stmt.variable);
      prelude.push(stmt);
      return [];
    });
  return { prelude, loop: hoist([loop], true)[0] as For };
}

/** Such as `size / 2` in an FFT. Each is checked at the call, and replaced by a variable that is known to be whole. */
function doubtfulSizes(loop: For, context: Context): Expr[] {
  const whole = wholeVariables([loop], context.whole);
  const varying = new Set([...assignedIn([loop]), ...variablesDeclared([loop])]);
  const isInvariant = (expr: Expr): boolean => !mentions(expr, varying) && loadsIn(expr).length === 0;
  const roots = [...indicesIn([loop]), ...(isWhole(loop.step, whole) ? [loop.start] : [])];
  const sources = sourcesOf(roots, [loop], (expr) => !isInvariant(expr));
  const doubtful = sources.filter(
    (expr) => isInvariant(expr) && !isWhole(expr, whole) && constantOf(expr) === undefined,
  );
  return uniqueBy(doubtful, expressionKey);
}

function replaceSizes(loop: For, sizes: ReadonlyMap<string, Variable>): For {
  const find = (expr: Expr): Expr | undefined => {
    const variable = sizes.get(expressionKey(expr));
    return variable && reference(variable, expr.span);
  };
  return sizes.size === 0 ? loop : (replaceLargestIn([loop], find)[0] as For);
}

/** Gives nothing for a loop whose number of iterations the driver can't know beforehand. */
export function prepareNest(original: For, outer: Context): Prepared | undefined {
  const { prelude, loop: hoisted } = hoistInvariants(original, outer);
  const conditions: Expr[] = [];
  const sizes = new Map<string, Variable>();
  for (const size of doubtfulSizes(hoisted, declaring(prelude, outer))) {
    const variable = numberVariable(size.kind === "variable" ? size.variable.name : "size");
    sizes.set(expressionKey(size), variable);
    prelude.push(declare(variable, math("trunc", size)));
    conditions.push(unary("isInteger", size));
  }

  const { nest, conditions: fits } = unwrapIndices(new Nest(replaceSizes(hoisted, sizes), declaring(prelude, outer)));
  conditions.push(...fits);
  const { loop } = nest;
  const { range } = nest.outermost;
  if (!range?.distance.onHost || !range.start.onHost || !range.step.onHost) return undefined;
  if (range.step.constant === undefined)
    conditions.push(nonNegative(range.step.times(directionOf(loop)).minus(1), loop.span));
  conditions.push(...finitenessOf(nest.trace.takenAsFinite, nest.context));
  const trips = tripsOver(loop, range.distance, range.step);
  const counted = countFromZero(loop, loop.start, loop.step, trips, (definition) => [...definition, ...loop.body]);
  return { prelude, nest: nest.with(counted), conditions };
}
