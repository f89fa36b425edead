/** Computes a whole variable that grows by the same amount in every iteration, as in `out[k++] = ...`, from the counter. */

import { assign, branch, constant, declare, reference, unary } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import { apply, choose, readsElements } from "../../../ir/fold.ts";
import { directionOf, type For, isInclusive, roundedEnd } from "../../../ir/loops.ts";
import type { Block, Expr, Stmt, Variable } from "../../../ir/nodes.ts";
import {
  constantOf,
  exitsOf,
  isReferenceTo,
  loadsIn,
  mentions,
  outerAssigned,
  variablesDeclared,
} from "../../../ir/queries.ts";
import { assignedIn, mapBlocks } from "../../../ir/walk.ts";
import { assignmentsTo, contributionOf, countReads, foldOf } from "../analysis/reductions.ts";
import { isWhole, sourcesOf } from "../analysis/wholeness.ts";
import { countFromZero } from "../nests/nest.ts";
import { ceilingOfQuotient, minus, plus, times } from "../syntax/build.ts";
import { inlineConstants } from "../syntax/substitute.ts";

/** Inner loops go first, so that what one adds in all is a step of the loop around it. */
export function solveInductions(kernelBody: Block, whole: ReadonlySet<Variable>): Block {
  const visit = (block: Block, around?: For): Block =>
    block.flatMap((original) => {
      const stmt = mapBlocks(original, (inner) => visit(inner, original.kind === "for" ? original : around));
      return (stmt.kind === "for" && solveLoop(stmt, whole, around, kernelBody)) || stmt;
    });
  return visit(kernelBody);
}

/** Zero times a NaN isn't zero. A whole number can be one only after a load, a remainder or a rounding. */
function checkGrowth(growth: Expr, kernelBody: Block): Block {
  const isRemainder = (expr: Expr): boolean => expr.kind === "binary" && expr.op === "rem";
  const mayBeNaN = sourcesOf([growth], kernelBody, (expr) => !isRemainder(expr)).some(
    (source) => source.kind === "load" || source.kind === "math" || isRemainder(source),
  );
  const bail: Stmt = { kind: "bail", reason: "a variable's step is not a number", span: growth.span };
  return mayBeNaN ? [branch(unary("not", unary("isFinite", growth)), [bail])] : [];
}

/** In a triangle, the steps that are left add up in a scan of the outer loop, where a formula would launch each row. */
function isLeftToScan(variable: Variable, loop: For, around: For | undefined): boolean {
  if (!around || !outerAssigned(around.body).has(variable)) return false;
  const [start, end] = [loop.start, loop.end].map((bound) => inlineConstants(bound, around.body));
  const counter = new Set([around.counter]);
  return mentions(start, counter) !== mentions(end, counter);
}

function growthPerIteration(variable: Variable, loop: For, whole: ReadonlySet<Variable>): Expr | undefined {
  const varying = new Set([...assignedIn(loop.body), ...variablesDeclared([loop])]);
  const updates = assignmentsTo(variable, loop.body);
  const isOld = (expr: Expr): boolean => isReferenceTo(expr, variable);
  const amounts = updates.flatMap((update) => {
    const amount =
      loop.body.includes(update) && foldOf(update.value, isOld) === "add" && contributionOf(update.value, isOld);
    return amount && !mentions(amount, varying) && loadsIn(amount).length === 0 ? [amount] : [];
  });
  const isUsed = countReads(variable, loop.body) > updates.length;
  return whole.has(variable) && isUsed && amounts.length === updates.length ? amounts.reduce(plus) : undefined;
}

function solveLoop(
  loop: For,
  whole: ReadonlySet<Variable>,
  around: For | undefined,
  kernelBody: Block,
): Block | undefined {
  const { span, start } = loop;
  const pace = (constantOf(loop.step) ?? 0) * directionOf(loop);
  if (pace <= 0 || !whole.has(loop.counter) || readsElements(loop.end) || exitsOf(loop.body).length > 0)
    return undefined;
  const inductions = [...outerAssigned(loop.body)].flatMap((variable) => {
    const growth = !isLeftToScan(variable, loop, around) && growthPerIteration(variable, loop, whole);
    return growth ? [{ variable, growth, first: { ...variable }, own: { ...variable } }] : [];
  });
  if (inductions.length === 0) return undefined;

  const end = isWhole(loop.end, whole) ? loop.end : roundedEnd(loop);
  const distance = plus(directionOf(loop) > 0 ? minus(end, start) : minus(start, end), Number(isInclusive(loop)));
  const trips = pace === 1 ? distance : ceilingOfQuotient(distance, pace);
  const counted = countFromZero(loop, start, loop.step, trips, (definition) => [...definition, ...loop.body]);
  const iteration = reference(counted.counter, span);
  const body = [
    ...inductions.map(({ own, first, growth }) => declare(own, plus(reference(first, span), times(iteration, growth)))),
    ...copyBlock(
      counted.body,
      inductions.map(({ variable, own }) => [variable, own] as const),
    ),
  ];
  // A bound that is NaN means no iterations.
  const done = choose(apply("gt", trips, 0), trips, constant(0, span));
  return [
    ...inductions.flatMap(({ growth }) => checkGrowth(growth, kernelBody)),
    ...inductions.map(({ first, variable }) => declare(first, reference(variable, span))),
    { ...counted, body },
    ...inductions.map(({ variable, growth }) => assign(variable, plus(reference(variable, span), times(done, growth)))),
  ];
}
