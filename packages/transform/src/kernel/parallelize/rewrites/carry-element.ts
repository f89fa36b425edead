/** Keeps the element that each iteration hands to the next, as in `a[i] = a[i - 1] + x[i]`, in a variable. */
import { assign, binary, constant, declare, lengthOf, reference } from "../../../ir/build.ts";
import type { Expr, FoldOp } from "../../../ir/nodes.ts";
import { mapExpressions, mapOperands, operandsOf, rewriteBlock, subexpressions } from "../../../ir/walk.ts";
import { Polynomial } from "../analysis/polynomial.ts";
import { foldOf } from "../analysis/reductions.ts";
import type { TracedAccess } from "../analysis/trace.ts";
import { holdsIntegers, isWhole } from "../analysis/wholeness.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { loadFrom, numberVariable, strict } from "../syntax.ts";

/**
 * A sum may wrap once, at the store, rather than at every step, as long as it stays exact. An extreme among elements
 * of one type never wraps.
 */
function wrapsAlike(op: FoldOp, value: Expr, access: TracedAccess, nest: Nest): boolean {
  if (op === "min" || op === "max") {
    return operandsOf(value).every((part) => part.kind === "load" && part.array.element === access.array.element);
  }
  if (op !== "add") return false;
  const multiplies = subexpressions(value).some((part) => part.kind === "binary" && part.op === "mul");
  return access.array.element !== "u8c" && !multiplies && isWhole(value, nest.arithmetic.whole);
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
  if (
    !op ||
    nest.context.precision === "exact" ||
    (holdsIntegers(array) && !wrapsAlike(op, store.value, write, nest))
  ) {
    return undefined;
  }

  const running = numberVariable(`${array.name}Running`);
  const value = reference(running, span);
  const replace = (expr: Expr): Expr => (isOld(expr) ? value : mapOperands(expr, replace));
  const body = loop.body.flatMap((stmt) =>
    stmt === store ? [assign(running, replace(store.value)), { ...store, value }] : stmt,
  );
  // A NaN would stay in the variable, where an integer element forgets it.
  const strictBody = holdsIntegers(array) ? rewriteBlock(body, (stmt) => mapExpressions(stmt, strict)) : body;
  const ends = [Polynomial.of(0), trace.outerValue(loop.end)].map((done) =>
    origin.plus(done.minus(1).times(stride)).toExpr(span),
  );
  return {
    block: [declare(running, loadFrom(array, ends[0])), { ...loop, body: strictBody }],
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
