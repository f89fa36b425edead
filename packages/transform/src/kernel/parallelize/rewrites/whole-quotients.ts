/** `(i - i % w) / w` is a whole number, so it may be rounded down, which makes it an integer's division. */

import { math } from "../../../ir/build.ts";
import type { Block, Expr, Variable } from "../../../ir/nodes.ts";
import { constantOf, loadsIn } from "../../../ir/queries.ts";
import { rewriteExpressions } from "../../../ir/walk.ts";
import { Definitions, loopsWithOwnCounters } from "../../analysis/definitions.ts";
import { isWhole } from "../analysis/wholeness.ts";
import { expressionKey } from "../syntax/keys.ts";

/** The `i` of a `(i - i % w) / w` whose temporaries have been inlined. */
export function dividendLessRemainder(expr: Expr): Expr | undefined {
  if (expr.kind !== "binary" || expr.op !== "div" || expr.left.kind !== "binary" || expr.left.op !== "sub")
    return undefined;
  const { left: dividend, right: remainder } = expr.left;
  if (remainder.kind !== "binary" || remainder.op !== "rem") return undefined;
  const matches =
    expressionKey(remainder.left) === expressionKey(dividend) &&
    expressionKey(remainder.right) === expressionKey(expr.right);
  return matches ? dividend : undefined;
}

export function floorWholeQuotients(body: Block, whole: ReadonlySet<Variable>): Block {
  const definitions = new Definitions(body);
  // Past 2^53 the difference would be rounded, but there a loop can no longer count in ones.
  const counters = new Set(
    loopsWithOwnCounters(body)
      .filter(({ counter, step }) => whole.has(counter) && Math.abs(constantOf(step) ?? 0) === 1)
      .map(({ counter }) => counter),
  );
  const isWholeQuotient = (expr: Expr): boolean => {
    const dividend = dividendLessRemainder(expr);
    if (!dividend || expr.kind !== "binary" || !isWhole(expr.right, whole)) return false;
    return dividend.kind === "variable" ? counters.has(dividend.variable) : isWholeQuotient(dividend);
  };
  return rewriteExpressions(body, (expr) => {
    if (expr.kind !== "binary" || expr.op !== "div") return expr;
    const inlined = definitions.inline(expr);
    return loadsIn(inlined).length === 0 && isWholeQuotient(inlined) ? math("floor", expr) : expr;
  });
}
