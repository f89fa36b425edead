/**
 * Turns a loop that reaches a written array through `Math.floor(i / w)` or `i % w` into the nest that it stands for, whose indices are
 * affine: whole rows of `w`, and then the rest. The iterations keep their order. The loop must count from 0.
 */

import { binary, constant, declare, math, reference, unary } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import { countUp, type For } from "../../../ir/loops.ts";
import type { Block, Expr, ExprOf, Variable } from "../../../ir/nodes.ts";
import { arraysWritten, constantOf, isReferenceTo, isWrite, variablesDeclared } from "../../../ir/queries.ts";
import { allExpressions, allStatements, assignedIn, rewriteExpressions } from "../../../ir/walk.ts";
import { Definitions } from "../../analysis/definitions.ts";
import { isWhole, sourcesOf } from "../analysis/wholeness.ts";
import type { Nest } from "../nests/nest.ts";
import { isFixed, type Rewrite } from "../steps.ts";
import { atLeast, minus, numberVariable, plus, times } from "../syntax/build.ts";
import { expressionKey } from "../syntax/keys.ts";
import { dividendLessRemainder } from "./whole-quotients.ts";

/** Below this, `| 0` only truncates. */
const INT32_END = 2 ** 31;

interface Division {
  readonly takes: "quotient" | "remainder";
  readonly divisor: Expr;
}

function isComplement(expr: Expr): expr is ExprOf<"unary"> {
  return expr.kind === "unary" && expr.op === "bitNot";
}

/** What the expression rounds down, given that it is not negative and fits 31 bits. */
function truncated(expr: Expr): Expr | undefined {
  if (expr.kind === "math" && (expr.name === "floor" || expr.name === "trunc")) return expr.args[0];
  if (isComplement(expr) && isComplement(expr.operand)) return expr.operand.operand;
  const isBitwise = expr.kind === "binary" && ["bitOr", "shr", "ushr"].includes(expr.op);
  return isBitwise && constantOf(expr.right) === 0 ? expr.left : undefined;
}

/** Recognises the counter's divisions by a number that is the same all through the loop. */
function divisionsIn({ loop }: Nest): (expr: Expr) => Division | undefined {
  const definitions = new Definitions(loop.body);
  const varying = new Set([...assignedIn([loop]), ...variablesDeclared([loop])]);
  return (expr) => {
    const rounded = truncated(expr);
    const operation = rounded ?? expr;
    if (operation.kind !== "binary" || operation.op !== (rounded ? "div" : "rem")) return undefined;
    const { left, right: divisor } = operation;
    const isSize = isFixed(divisor, varying) && (constantOf(divisor) ?? 1) >= 1;
    const dividend = dividendLessRemainder(definitions.inline(operation)) ?? definitions.inline(left);
    if (!isSize || !isReferenceTo(dividend, loop.counter)) return undefined;
    return { takes: rounded ? "quotient" : "remainder", divisor };
  };
}

/** The `h` of a divisor `w * h`, as in a volume's `Math.floor(i / (w * h))`. */
function otherFactor(divisor: Expr, width: Expr, { context }: Nest): Expr | undefined {
  const product = (divisor.kind === "variable" && context.definitions.get(divisor.variable)) || divisor;
  if (product.kind !== "binary" || product.op !== "mul") return undefined;
  const factors = [product.left, product.right];
  const at = factors.findIndex((factor) => expressionKey(factor) === expressionKey(width));
  return at >= 0 && isWhole(factors[1 - at], context.whole) ? factors[1 - at] : undefined;
}

export function unflatten(nest: Nest): Rewrite | undefined {
  const { loop } = nest;
  const { span } = loop;
  const divisionOf = divisionsIn(nest);
  const written = arraysWritten(loop.body);
  const indices = [
    ...allStatements(loop.body).flatMap((stmt) => (isWrite(stmt) ? [stmt.index] : [])),
    ...allExpressions(loop.body).flatMap((expr) =>
      expr.kind === "load" && written.has(expr.array) ? [expr.index] : [],
    ),
  ];
  const sources = sourcesOf(indices, [loop], (expr) => expr.kind !== "load" && !divisionOf(expr));
  const divisions = sources.flatMap((expr) => divisionOf(expr) ?? []);
  const divisor = (divisions.find(({ takes }) => takes === "remainder") ?? divisions[0])?.divisor;
  if (!divisor || loop.promised) return undefined;
  const width = isWhole(divisor, nest.context.whole) ? divisor : math("trunc", divisor);

  const isPositive = (size: Expr): Expr => binary("ge", size, constant(1, span));
  const conditions = [
    unary("isInteger", divisor),
    isPositive(width),
    binary("le", loop.end, constant(INT32_END, span)),
  ];
  const rowOf = (row: Variable, length: Expr): Block => {
    const column = numberVariable("column");
    const [down, across] = [row, column].map((variable) => reference(variable, span));
    const body = rewriteExpressions(loop.body, (expr) => {
      const division = divisionOf(expr);
      if (!division) return expr;
      if (expressionKey(division.divisor) === expressionKey(divisor))
        return division.takes === "quotient" ? down : across;
      const height = division.takes === "quotient" && otherFactor(division.divisor, divisor, nest);
      if (!height) return expr;
      conditions.push(isPositive(height));
      return math("floor", binary("div", down, height));
    });
    return copyBlock([count(column, length, [declare(loop.counter, plus(times(down, width), across)), ...body])]);
  };
  const count = (counter: Variable, end: Expr, body: Block): For => ({ ...countUp(counter, 0, end, body), span });

  const [row, rows] = [numberVariable("row"), numberVariable("rows")];
  const cells = atLeast(loop.end, 0);
  const block = [
    declare(rows, math("floor", binary("div", cells, width))),
    count(row, reference(rows, span), rowOf(row, width)),
    ...rowOf(rows, minus(cells, times(reference(rows, span), width))),
  ];
  return { block, conditions };
}
