/** Keeps the element that each iteration hands to the next, as in `a[i] = a[i - 1] + x[i]`, in a variable. */
import { assign, binary, constant, declare, lengthOf, reference } from "../../../ir/build.ts";
import type { Block, Expr, StmtOf, Variable } from "../../../ir/nodes.ts";
import { mapOperands } from "../../../ir/walk.ts";
import { Magnitudes } from "../analysis/magnitudes.ts";
import { Polynomial } from "../analysis/polynomial.ts";
import { contributionOf, foldOf, wrapped } from "../analysis/reductions.ts";
import type { TracedAccess } from "../analysis/trace.ts";
import { holdsIntegers, isWhole, wrapsOnStore } from "../analysis/wholeness.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { loadFrom, numberVariable } from "../syntax/build.ts";
import { strict } from "../syntax/substitute.ts";
import { addsExactly, addWrapping } from "./wrap-sums.ts";

/** Statements that make the variable `running` what the store's value is, if the two then stay the same. */
function updateOf(
  { array, value }: StmtOf<"store">,
  isOld: (expr: Expr) => boolean,
  running: Variable,
  nest: Nest,
): Block | undefined {
  const replace = (expr: Expr): Expr => (isOld(expr) ? reference(running, expr.span) : mapOperands(expr, replace));
  if (!holdsIntegers(array)) return [assign(running, replace(value))];
  if (running.wraps) {
    const magnitudes = new Magnitudes([nest.loop]);
    const isExact = isWhole(value, nest.arithmetic.whole) && addsExactly(value, isOld, magnitudes);
    return isExact ? addWrapping(running, contributionOf(value, isOld), magnitudes) : undefined;
  }
  // An extreme among elements of one type never wraps. A NaN would stay in the variable, where an element forgets it.
  const isAlike = (part: Expr): boolean => part.kind === "load" && part.array.element === array.element;
  return value.kind === "math" && value.args.every(isAlike) ? [assign(running, strict(replace(value)))] : undefined;
}

function carry(write: TracedAccess, nest: Nest): Rewrite | undefined {
  const { loop, trace, outermost } = nest;
  const { array, span, path } = write;
  const store = path[1];
  const [index] = write.subscripts;
  const { quotient: stride, remainder: origin } = index.divide(outermost.atom);
  const isOnlyWrite = trace.accesses.every(
    (other) => other.array !== array || other.kind === "load" || other === write,
  );
  if (store.kind !== "store" || store.row || !isOnlyWrite || !stride.constant || !origin.onHost || !origin.whole)
    return undefined;

  const previous = trace.accesses.find(
    (other) => other.array === array && other.subscripts[0].plus(stride).key === index.key,
  );
  const isOld = (expr: Expr): boolean => expr === previous?.node;
  const op = foldOf(store.value, isOld);
  if (!op || nest.context.precision === "exact") return undefined;

  const running: Variable = { ...numberVariable(`${array.name}Running`), wraps: op === "add" && wrapsOnStore(array) };
  const update = updateOf(store, isOld, running, nest);
  if (!update) return undefined;
  const value = reference(running, span);
  const body = loop.body.flatMap((stmt) => (stmt === store ? [...update, { ...store, value }] : stmt));
  const ends = [Polynomial.of(0), trace.outerValue(loop.end)].map((done) =>
    origin.plus(done.minus(1).times(stride)).toExpr(span),
  );
  const first = loadFrom(array, ends[0]);
  return {
    block: [declare(running, running.wraps ? wrapped(first) : first), { ...loop, body }],
    conditions: ends.flatMap((end) => [binary("ge", end, constant(0, span)), binary("lt", end, lengthOf(array, span))]),
  };
}

export function carryElement(nest: Nest): Rewrite | undefined {
  for (const access of nest.trace.accesses) {
    const rewrite = access.kind === "store" && carry(access, nest);
    if (rewrite) return rewrite;
  }
  return undefined;
}
