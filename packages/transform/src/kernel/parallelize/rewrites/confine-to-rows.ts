/**
 * For a loop whose iterations each have a row, and reach into it at columns that come from data, as in
 * `grad[b * classes + label[b]] -= 1`. The rows are apart if every such column lies in its row, which is checked there.
 */
import { allOf, binary, branch, constant, reference, select } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import type { Access, Block, Expr } from "../../../ir/nodes.ts";
import { isWrite } from "../../../ir/queries.ts";
import { mapBlocks, mapExpressions, mapOperands } from "../../../ir/walk.ts";
import { accessesIn, examineLoop, separate } from "../analysis/independence.ts";
import type { Polynomial } from "../analysis/polynomial.ts";
import { findCarried } from "../analysis/reductions.ts";
import type { TracedAccess } from "../analysis/trace.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { minus, times } from "../syntax/build.ts";
import { expressionKey } from "../syntax/keys.ts";

/** A smaller constant is likelier a step than the length of a row. */
const SHORTEST_ROW = 3;

interface Place {
  readonly stride: Polynomial;
  readonly column: Polynomial;
}

/** Nothing unless the column comes from data, and nothing in it points to another row. */
function placeOf({ subscripts: [index, ...others] }: TracedAccess, { trace, outermost }: Nest): Place | undefined {
  if (others.length > 0 || !index.whole) return undefined;
  const { quotient: stride, remainder: column } = index.divide(outermost.atom);
  const counters = new Set([...trace.loops.values()].map(({ atom }) => atom));
  const isPlain = column.sortedTerms.every(({ coefficient, atoms }) =>
    atoms.length === 0 ? Math.abs(coefficient) <= 1 : coefficient > 0 && atoms.every(({ host }) => !host),
  );
  const isFromData = column.atoms.some((atom) => !counters.has(atom) && !atom.oneOf && !atom.remainder);
  const isRow = stride.onHost && (stride.constant ?? SHORTEST_ROW) >= SHORTEST_ROW;
  return isRow && isPlain && isFromData ? { stride, column } : undefined;
}

/** The nest, with accesses that bail outside the iteration's row, and the conditions under which that is enough. */
function confine(nest: Nest): Rewrite | undefined {
  const { loop, trace, outermost } = nest;
  const all = accessesIn(trace, outermost);
  const written = new Set(all.flatMap(({ array, kind }) => (kind === "load" ? [] : [array])));
  const strides = new Map<Access, Polynomial>();
  const confined = all.map((access) => {
    const place = written.has(access.array) ? placeOf(access, nest) : undefined;
    if (!place) return access;
    strides.set(access.node, place.stride);
    return { ...access, facts: [...access.facts, place.column, place.stride.minus(1).minus(place.column)] };
  });
  if (loop.promised || strides.size === 0) return undefined;
  if (findCarried(loop, nest.arithmetic).recurrences.length > 0) return undefined;
  const question = { loop: outermost, iterations: "earlier", speculate: false } as const;
  const { conditions, dependences } = separate(confined, confined, question);
  if (dependences.length > 0) return undefined;

  const checked = <Node extends Access>(original: Access, node: Node): Node => {
    const { index } = node;
    const stride = strides.get(original)?.toExpr(index.span);
    if (!stride) return node;
    const column = minus(index, times(reference(loop.counter, index.span), stride));
    const isInRow = allOf([binary("ge", column, constant(0, index.span)), binary("lt", column, stride)], index.span);
    return { ...node, index: select(isInRow, index, constant(-1, index.span)), outside: "bail" };
  };
  const inExpr = (expr: Expr): Expr => {
    const mapped = mapOperands(expr, inExpr);
    return expr.kind === "load" && mapped.kind === "load" ? checked(expr, mapped) : mapped;
  };
  const inBlock = (block: Block): Block =>
    block.map((stmt) => {
      const mapped = mapBlocks(mapExpressions(stmt, inExpr), inBlock);
      return isWrite(stmt) && isWrite(mapped) ? checked(stmt, mapped) : mapped;
    });
  return { block: [{ ...loop, body: inBlock(loop.body), promised: true }], conditions };
}

/** For a loop that is not independent as it stands. */
export function confineToRows(nest: Nest): Rewrite | undefined {
  return examineLoop(nest.trace, nest.outermost).dependences.length > 0 ? confine(nest) : undefined;
}

/** For one that is, but only if its rows are as long as a byte's whole range, or the like. Shorter ones get the checks. */
export function confineToShortRows(nest: Nest): Rewrite | undefined {
  const { loop, trace, outermost } = nest;
  const { conditions, dependences } = examineLoop(trace, outermost);
  const confined = dependences.length === 0 && conditions.length > 0 ? confine(nest) : undefined;
  const stillNeeded = new Set(confined?.conditions.map(expressionKey));
  if (!confined || conditions.every((condition) => stillNeeded.has(expressionKey(condition)))) return undefined;
  const isLong = allOf(conditions, loop.span);
  return {
    block: [branch(isLong, copyBlock([{ ...loop, promised: true }]), confined.block)],
    conditions: confined.conditions,
  };
}
