/**
 * Turns a loop that takes its counter apart, by `p % width` and `Math.floor(p / width)`, into loops over rows and
 * columns, whose subscripts the dependence test can follow.
 */
import { binary, branch, constant, declare, math, reference, unary } from "../../../ir/build.ts";
import type { Expr, ExprOf } from "../../../ir/nodes.ts";
import { allExpressions, assignedIn, mapExpressions, mapOperands, rewriteBlock } from "../../../ir/walk.ts";
import { independenceOf } from "../analysis/independence.ts";
import { isWhole } from "../analysis/wholeness.ts";
import { Nest } from "../nests/nest.ts";
import { isFixed, type Rewrite } from "../steps.ts";
import {
  ceilingOfQuotient,
  constantOf,
  countUp,
  expressionKey,
  isReferenceTo,
  numberVariable,
  outerAssigned,
  plus,
  times,
  variablesDeclared,
} from "../syntax.ts";

/** Below this, every way of dropping a quotient's fraction agrees. */
const INT32_END = 2 ** 31;

/** The operand of an operation that rounds a small positive number down. */
function roundedOperand(expr: Expr): Expr | undefined {
  if (expr.kind === "math") return expr.name === "floor" || expr.name === "trunc" ? expr.args[0] : undefined;
  if (expr.kind === "binary") {
    return ["bitOr", "shr", "ushr"].includes(expr.op) && constantOf(expr.right) === 0 ? expr.left : undefined;
  }
  const isComplement = (part: Expr): part is ExprOf<"unary"> => part.kind === "unary" && part.op === "bitNot";
  return isComplement(expr) && isComplement(expr.operand) ? expr.operand.operand : undefined;
}

export function unflattenCounter(nest: Nest): Rewrite | undefined {
  const { loop, context } = nest;
  const { counter, end, span } = loop;
  const varying = new Set([...assignedIn([loop]), ...variablesDeclared([loop])]);
  const divisorIn = (expr: Expr | undefined, op: "div" | "rem"): Expr | undefined =>
    expr?.kind === "binary" && expr.op === op && isReferenceTo(expr.left, counter) ? expr.right : undefined;
  const divisor = allExpressions(loop.body)
    .flatMap((expr) => divisorIn(roundedOperand(expr), "div") ?? [])
    .find((found) => isFixed(found, varying));
  // A loop that is parallel with no conditions gains nothing.
  if (!divisor || independenceOf(nest.trace, nest.outermost)?.length === 0) return undefined;

  const [row, column] = ["row", "column"].map(numberVariable);
  const width = isWhole(divisor, context.whole) ? divisor : math("trunc", divisor);
  const isDivisor = (expr: Expr | undefined): boolean => !!expr && expressionKey(expr) === expressionKey(divisor);
  const replace = (expr: Expr): Expr => {
    if (isDivisor(divisorIn(expr, "rem"))) return reference(column, expr.span);
    if (isDivisor(divisorIn(roundedOperand(expr), "div"))) return reference(row, expr.span);
    return mapOperands(expr, replace);
  };
  const body = rewriteBlock(loop.body, (stmt) => mapExpressions(stmt, replace));
  const columns = countUp(column, 0, width, [
    declare(counter, plus(times(reference(row, span), width), reference(column, span))),
    branch(binary("lt", reference(counter, span), end), body),
  ]);
  const rows = countUp(row, 0, ceilingOfQuotient(end, width), [{ ...columns, span }]);
  // Rows that must keep their order would each be a launch.
  const { trace, outermost } = new Nest(rows, context);
  if (outerAssigned(body).size > 0 || !independenceOf(trace, outermost)) return undefined;
  return {
    block: [{ ...rows, span }],
    conditions: [
      unary("isInteger", divisor),
      binary("ge", divisor, constant(1, span)),
      // A row far wider than the whole range would be mostly idle.
      binary("le", divisor, end),
      binary("lt", end, constant(INT32_END, span)),
    ],
  };
}
