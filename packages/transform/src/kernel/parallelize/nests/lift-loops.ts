/**
 * Brings inner loops out to the top of a nest, where they can be axes: past declarations and guards, which are then
 * repeated in each iteration, and past loops that must run in order, which is an interchange. A lifted loop's range
 * becomes the box around all the ranges that it had. Lifting is right whenever the lifted loop's iterations are
 * independent, so that is what is tested.
 */
import { allOf, binary, branch, constant, reference } from "../../../ir/build.ts";
import { directionOf, type For } from "../../../ir/loops.ts";
import type { Block, Expr, Stmt } from "../../../ir/nodes.ts";
import { arraysWritten, isGuard, loadsIn, mayBail, mentions, outerAssigned } from "../../../ir/queries.ts";
import { assignedIn, expressionsOf } from "../../../ir/walk.ts";
import { nonNegative } from "../analysis/dependence.ts";
import { independenceOf, isCounted } from "../analysis/independence.ts";
import { Bounds, HostArithmetic } from "../analysis/intervals.ts";
import type { Polynomial } from "../analysis/polynomial.ts";
import { type CounterRange, finitenessOf } from "../analysis/trace.ts";
import { isShort } from "../syntax/short-loops.ts";
import { countFromZero, type Nest, tripsOver } from "./nest.ts";

/** A nest whose first `axes` loops are directly inside each other, count from 0, and are independent. */
export interface Axes {
  readonly nest: Nest;
  readonly axes: number;
  readonly conditions: readonly Expr[];
}

/** `wrappers` are the declarations and guards before the target, and the `if`s and loops around it, outermost first. */
interface Path {
  readonly wrappers: readonly Stmt[];
  readonly target: For;
}

function pathsInto(block: Block, outer: readonly Stmt[] = []): Path[] {
  const last = block.at(-1);
  const assigned = assignedIn(block);
  const prefix = block.slice(0, -1);
  if (!last || !prefix.every((stmt) => isGuard(stmt) || (stmt.kind === "declare" && !assigned.has(stmt.variable))))
    return [];
  const wrappers = [...outer, ...prefix];
  if (last.kind === "for") return [{ wrappers, target: last }, ...pathsInto(last.body, [...wrappers, last])];
  return last.kind === "if" && last.whenFalse.length === 0 && !isGuard(last)
    ? pathsInto(last.whenTrue, [...wrappers, last])
    : [];
}

function wrap([stmt, ...rest]: readonly Stmt[], body: Block): Block {
  if (!stmt) return body;
  const inner = wrap(rest, body);
  if (stmt.kind === "for") return [{ ...stmt, body: inner, promised: false }];
  return stmt.kind === "if" && !isGuard(stmt) ? [{ ...stmt, whenTrue: inner }] : [stmt, ...inner];
}

/** The start that the host knows, if the box is around the counter's values rather than its steps, and its size. */
function boxAround(
  nest: Nest,
  target: For,
  range: CounterRange,
): { start?: Polynomial; distance: Polynomial } | undefined {
  const bounds = new Bounds(nest.traced(target).facts, new HostArithmetic(target.span));
  const distance = bounds.greatest(range.distance);
  if (!distance) return undefined;
  if (range.start.onHost) return { start: range.start, distance };
  const { atom } = nest.traced(target);
  const { low, high } = atom.start ? bounds.ofAtom(atom) : {};
  const isTriangle = low && high && high.minus(low).minus(distance).constant !== undefined && !range.distance.onHost;
  return isTriangle ? { start: directionOf(target) > 0 ? low : high, distance: high.minus(low).plus(1) } : { distance };
}

function lift(nest: Nest, { wrappers, target }: Path): { loop: For; conditions: Expr[] } | undefined {
  const { span, counter } = target;
  const traced = nest.traced(target);
  const { range } = traced;
  const written = arraysWritten([nest.loop]);
  const readsWritten = (stmt: Stmt): boolean =>
    expressionsOf(stmt)
      .flatMap(loadsIn)
      .some((load) => written.has(load.array));
  if (!range?.step.onHost || !isCounted(traced) || readsWritten(target)) return undefined;
  const box = boxAround(nest, target, range);
  if (!box) return undefined;

  const own = reference(counter, span);
  const tests = [
    ...(box.start && !range.start.onHost ? [binary(directionOf(target) > 0 ? "ge" : "le", own, target.start)] : []),
    ...(range.distance.onHost && (range.start.onHost || !box.start) ? [] : [binary(target.test, own, target.end)]),
  ];
  // The range test goes as far out as it can, so that a triangular product still has a plain inner loop.
  const head = expressionsOf(target);
  const canBail = (stmt: Stmt): boolean => isGuard(stmt) || expressionsOf(stmt).some(mayBail);
  const precedesHead = (stmt: Stmt): boolean => {
    const defined = stmt.kind === "for" ? stmt.counter : stmt.kind === "declare" && stmt.variable;
    return !defined || canBail(stmt) || head.some((expr) => mentions(expr, new Set([defined])));
  };
  const split = wrappers.findLastIndex(precedesHead) + 1;
  const inner = wrap(wrappers.slice(split), target.body);
  const guarded = tests.length > 0 ? [branch(allOf(tests, span), inner)] : inner;

  const trips = tripsOver(target, box.distance, range.step);
  const start = box.start?.toExpr(span) ?? target.start;
  const loop = countFromZero(target, start, range.step.toExpr(span), trips, (definition) =>
    wrap(wrappers.slice(0, split), [...definition, ...guarded]),
  );
  const conditions = [
    ...(range.step.constant === undefined ? [nonNegative(range.step.times(directionOf(target)).minus(1), span)] : []),
    // A NaN that ends the loop for some points would empty the box of all.
    ...(range.distance.onHost ? [] : finitenessOf(box.distance.atoms, nest.context)),
    // With no iterations, nothing would be left to bail.
    ...([...wrappers, target].some(canBail) ? [binary("gt", trips, constant(0, span))] : []),
  ];
  const keepsPromise = wrappers.every((stmt) => stmt.kind !== "for" && !readsWritten(stmt));
  return { loop: { ...loop, promised: target.promised && keepsPromise }, conditions };
}

/** Without the short loop in it, a long one may be a reduction, which can be shared out and cut. No work is repeated. */
function freesLongLoop({ wrappers }: Path): boolean {
  return wrappers.length > 0 && wrappers.every((stmt) => stmt.kind === "for" && !isShort(stmt));
}

/** Makes one more loop an axis. With no axes yet, that is an interchange. */
export function addAxis({ nest, axes, conditions }: Axes, acceptShort = false): Axes | undefined {
  const block = axes === 0 ? [nest.loop] : nest.chain(axes)[axes - 1].body;
  if (outerAssigned(block).size > 0) return undefined;
  for (const path of pathsInto(block)) {
    const isWorthIt = acceptShort || !isShort(path.target) || (axes > 0 && freesLongLoop(path));
    const lifted = path.target !== nest.loop && isWorthIt && lift(nest, path);
    if (!lifted) continue;
    const next = nest.withBodyAt(axes, [lifted.loop]);
    const needed = independenceOf(next.trace, next.traced(lifted.loop));
    if (needed) return { nest: next, axes: axes + 1, conditions: [...conditions, ...lifted.conditions, ...needed] };
  }
  return undefined;
}

export function addAllAxes(axes: Axes): Axes {
  const more = addAxis(axes);
  return more ? addAllAxes(more) : axes;
}
