/** Joins neighbouring loops over one range, so that the arrays which they share are gone through once, in one launch. */
import { binary } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import type { For } from "../../../ir/loops.ts";
import type { Block, Expr, Stmt } from "../../../ir/nodes.ts";
import {
  arraysAllocated,
  arraysTouched,
  arraysWritten,
  exitsOf,
  outerAssigned,
  variablesRead,
} from "../../../ir/queries.ts";
import { allStatements, assignedIn, expressionsOf } from "../../../ir/walk.ts";
import { independenceOf } from "../analysis/independence.ts";
import { findSureStores } from "../analysis/sure-stores.ts";
import type { Nest } from "../nests/nest.ts";
import { type Context, isFixed, type Role, type Steps } from "../steps.ts";
import { expressionKey } from "../syntax/keys.ts";
import { hasLongLoop, isShort } from "../syntax/short-loops.ts";

const MOST_LOOPS = 6;
/** A shader is sure of no more bindings. */
const MOST_ARRAYS = 7;

/** `loop` does what `members` do, provided that the conditions hold and `keepsOrder` finds no dependence in it. */
export interface Fusion {
  /** The declarations that stood between the members. */
  readonly before: Block;
  readonly members: readonly For[];
  readonly loop: For;
  readonly conditions: readonly Expr[];
}

/** The ways to fuse the block's first statement with those after it, the longest first. */
export function fusionsOf([first, ...rest]: Block, context: Context): Fusion[] {
  if (!isCandidate(first)) return [];
  const [copy] = copyBlock([first]) as For[];
  const fusions: Fusion[] = [{ before: [], members: [first], loop: copy, conditions: [] }];
  const between: Stmt[] = [];
  for (const next of rest) {
    const { members, loop, conditions } = fusions[0];
    if (isMovable(next, [loop])) {
      between.push(next);
      continue;
    }
    if (members.length === MOST_LOOPS || !isCandidate(next) || !isWorthJoining(loop, next)) break;
    const joined = join(loop, next, context);
    if (!joined) break;
    fusions.unshift({
      before: [...between],
      members: [...members, next],
      loop: joined.loop,
      conditions: [...conditions, ...joined.conditions],
    });
  }
  return fusions.slice(0, -1);
}

/** The conditions under which no point of a fused nest meets another, so that it is all one which member goes first. */
export function keepsOrder(nest: Nest): Expr[] | undefined {
  if (hidesOverwriting(nest)) return undefined;
  const fused = allStatements([nest.loop]).filter((stmt) => stmt === nest.loop || isLevel(stmt));
  const answers = fused.map((loop) => independenceOf(nest.trace, nest.traced(loop)));
  return answers.every((answer) => answer !== undefined) ? answers.flat() : undefined;
}

/** Lets the fused nest's grids say how every member's loops run. */
export function standingFor(members: readonly For[], steps: Steps): Steps {
  const roles = allStatements(members)
    .filter(isLevel)
    .map(
      (loop): Role => ({
        span: loop.span,
        runs: outerAssigned([loop]).size > 0 ? "reduction" : "parallel",
        isFused: true,
      }),
    );
  return steps.map((step) => (step.kind === "grid" ? { ...step, roles: [...step.roles, ...roles] } : step));
}

/** An array that one member fills is not uploaded, unless the next one's loads seem to need its old values. */
function hidesOverwriting({ loop, trace }: Nest): boolean {
  const { stores, rereads } = findSureStores([loop], trace);
  return stores.some(({ array }) => {
    const accesses = trace.accesses.filter((access) => access.array === array);
    return accesses[0].kind === "store" && accesses.some((access) => access.kind === "load" && !rereads.has(access));
  });
}

function isLevel(stmt: Stmt | undefined): stmt is For {
  return stmt?.kind === "for" && !isShort(stmt);
}

/** A promise covers one loop's own iterations, and not those of its neighbour. */
function isCandidate(stmt: Stmt): stmt is For {
  const isPromised = (inner: Stmt): boolean => inner.kind === "for" && inner.promised === true;
  return isLevel(stmt) && !allStatements([stmt]).some(isPromised) && arraysAllocated([stmt]).size === 0;
}

function isMovable(stmt: Stmt, past: Block): boolean {
  return stmt.kind === "declare" && isFixed(stmt.value, assignedIn(past));
}

function isWorthJoining(first: For, second: For): boolean {
  const both = [first, second];
  const shared = [...arraysTouched([first])].filter((array) => arraysTouched([second]).has(array));
  if (shared.length === 0 || arraysTouched(both).size > MOST_ARRAYS) return false;
  if (outerAssigned(both).size === 0) return true;
  // A sum of integers can't be bounded beforehand by an array that its own nest writes.
  const written = arraysWritten(both);
  return !hasLongLoop(first.body) && shared.every((array) => !written.has(array) || array.element.startsWith("f"));
}

function join(first: For, original: For, context: Context): Pick<Fusion, "loop" | "conditions"> | undefined {
  const assigned = assignedIn([first, original]);
  const isCounted = (loop: For): boolean =>
    exitsOf(loop.body).length === 0 && expressionsOf(loop).every((expr) => isFixed(expr, assigned));
  if (!isCounted(first) || !isCounted(original) || passesValue(first, original) || passesValue(original, first)) {
    return undefined;
  }
  const conditions = sameRange(first, original, context);
  if (!conditions) return undefined;
  const body = copyBlock(original.body, [[original.counter, first.counter]]);
  // `explain` goes by the place of the loop that reduces.
  const { span } = outerAssigned([original]).size > 0 ? original : first;
  if (!hasLongLoop(first.body) && !hasLongLoop(body)) {
    return { loop: { ...first, span, body: [...first.body, ...body] }, conditions };
  }

  const [inner, next] = [first.body.at(-1), body.at(-1)];
  const declarations = [...first.body.slice(0, -1), ...body.slice(0, -1)];
  if (!isLevel(inner) || !isLevel(next) || !declarations.every((stmt) => isMovable(stmt, [inner, next]))) {
    return undefined;
  }
  const joined = join(inner, next, context);
  if (!joined || joined.conditions.length > 0) return undefined;
  return { loop: { ...first, body: [...declarations, joined.loop] }, conditions };
}

function passesValue(from: For, to: For): boolean {
  const used = new Set([...variablesRead([to]), ...assignedIn([to])]);
  return [...outerAssigned([from])].some((variable) => used.has(variable));
}

/** An array's length may well equal another's, or a size, and that is left to the call. */
function sameRange(first: For, second: For, { definitions }: Context): Expr[] | undefined {
  const isSame = (part: "start" | "end" | "step"): boolean =>
    expressionKey(first[part]) === expressionKey(second[part]);
  if (first.test !== second.test || !isSame("start") || !isSame("step")) return undefined;
  if (isSame("end")) return [];
  const ends = [first.end, second.end].map((end) => (end.kind === "variable" && definitions.get(end.variable)) || end);
  const isLikely =
    ends.some(({ kind }) => kind === "extent") && ends.every(({ kind }) => kind === "extent" || kind === "variable");
  return isLikely ? [binary("eq", first.end, second.end)] : undefined;
}
