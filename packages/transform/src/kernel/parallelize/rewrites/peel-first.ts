/** Runs a loop's first iteration apart, where the body asks whether it is the first, as in `i > 0 ? a[i - 1] : 0`. */

import { binary, branch, constant, declare, truth } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import { fold } from "../../../ir/fold.ts";
import type { Expr } from "../../../ir/nodes.ts";
import { constantOf, isReferenceTo } from "../../../ir/queries.ts";
import { allExpressions, rewriteBlock, rewriteExpressions } from "../../../ir/walk.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { hasLongLoop } from "../syntax/short-loops.ts";

/** What comparing the counter with a number gives, for every iteration but the first. */
const LATER_OUTCOMES: Readonly<Record<string, boolean>> = {
  "gt 0": true,
  "ge 1": true,
  "ne 0": true,
  "eq 0": false,
  "lt 1": false,
  "le 0": false,
};

export function peelFirst({ loop }: Nest): Rewrite | undefined {
  const { span, counter } = loop;
  const laterOutcome = (expr: Expr): boolean | undefined => {
    if (expr.kind === "unary" && expr.op === "truthy" && isReferenceTo(expr.operand, counter)) return true;
    return expr.kind === "binary" && isReferenceTo(expr.left, counter)
      ? LATER_OUTCOMES[`${expr.op} ${constantOf(expr.right)}`]
      : undefined;
  };
  if (hasLongLoop(loop.body) || allExpressions(loop.body).every((expr) => laterOutcome(expr) === undefined))
    return undefined;

  const decided = rewriteExpressions(loop.body, (expr) => {
    const outcome = laterOutcome(expr);
    return outcome === undefined ? fold(expr) : truth(outcome, expr.span);
  });
  const body = rewriteBlock(decided, (stmt) => {
    if (stmt.kind !== "if" || stmt.condition.kind !== "const") return stmt;
    return stmt.condition.value ? stmt.whenTrue : stmt.whenFalse;
  });
  const zero = constant(0, span);
  const first = branch(binary("gt", loop.end, zero), copyBlock([declare(counter, zero), ...loop.body]));
  return { block: [first, { ...loop, start: constant(1, span), body }], conditions: [] };
}
