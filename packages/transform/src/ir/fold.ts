/** Constructors for expressions that compute, as JavaScript would, whatever is already known. */

import { binary, constant, math, select, truth, unary } from "./build.ts";
import { applyOperation } from "./evaluate.ts";
import type { ArrayVariable, BinaryOp, Expr, ExprOf, MathFunction, UnaryOp } from "./nodes.ts";
import { operandsOf, subexpressions } from "./walk.ts";

/** Simplifies the top of an expression whose operands are already simple. */
export function fold(expr: Expr): Expr {
  const known = (value: number | boolean): Expr => constant(Number(value), expr.span, expr.type);
  switch (expr.kind) {
    case "unary": {
      const { op, operand } = expr;
      if (operand.kind === "const") return known(applyOperation(op, operand.value));
      if (op === "isInteger" && operand.kind === "extent") return known(true);
      return op === "not" ? foldNot(expr) : expr;
    }
    case "binary": {
      const { op, left, right } = expr;
      if (op === "and" || op === "or") return foldLogical(expr);
      if (left.kind === "const" && right.kind === "const") return known(applyOperation(op, left.value, right.value));
      if (op === "lt" && left.kind === "variable" && sameExpr(left, right)) return known(false);
      return op === "ge" && left.kind === "extent" && isConstant(right, 0) ? known(true) : expr;
    }
    case "math": {
      const values = expr.args.flatMap((arg) => (arg.kind === "const" ? [arg.value] : []));
      return values.length === expr.args.length ? known(applyOperation(expr.name, ...values)) : expr;
    }
    case "select":
      return foldSelect(expr);
    default:
      return expr;
  }
}

function foldNot(expr: ExprOf<"unary">): Expr {
  const { operand } = expr;
  if (operand.kind === "unary" && operand.op === "not") return operand.operand;
  // Only these two have an exact opposite: NaN fails both `<` and `>=`.
  if (operand.kind === "binary" && operand.op === "eq") return { ...operand, op: "ne" };
  if (operand.kind === "binary" && operand.op === "ne") return { ...operand, op: "eq" };
  return expr;
}

function foldLogical(expr: ExprOf<"binary">): Expr {
  const { left, right } = expr;
  const deciding = expr.op === "or" ? 1 : 0;
  if (left.kind === "const") return left.value === deciding ? left : right;
  if (right.kind === "const") return right.value === deciding ? right : left;
  return expr;
}

function foldSelect(expr: ExprOf<"select">): Expr {
  const { condition, whenTrue, whenFalse } = expr;
  if (condition.kind === "const") return condition.value ? whenTrue : whenFalse;
  if (whenTrue.kind === "const" && isConstant(whenFalse, whenTrue.value) && !Number.isNaN(whenTrue.value)) {
    return whenTrue;
  }
  if (expr.type !== "bool") return expr;
  if (whenFalse.kind === "const") return whenFalse.value ? or(not(condition), whenTrue) : and(condition, whenTrue);
  if (whenTrue.kind === "const") return whenTrue.value ? or(condition, whenFalse) : and(not(condition), whenFalse);
  return expr;
}

export function isConstant(expr: Expr, value: number): boolean {
  return expr.kind === "const" && Object.is(expr.value, value);
}

export function apply(op: BinaryOp, left: Expr, right: Expr | number): Expr {
  return fold(binary(op, left, typeof right === "number" ? constant(right, left.span) : right));
}

export function applyUnary(op: UnaryOp, operand: Expr): Expr {
  return fold(unary(op, operand));
}

export function applyMath(name: MathFunction, first: Expr, ...rest: (Expr | number)[]): Expr {
  return fold(math(name, first, ...rest.map((arg) => (typeof arg === "number" ? constant(arg, first.span) : arg))));
}

export function not(operand: Expr): Expr {
  return applyUnary("not", operand);
}

export function and(first: Expr, ...rest: Expr[]): Expr {
  return rest.reduce((all, next) => apply("and", all, next), first);
}

export function or(first: Expr, ...rest: Expr[]): Expr {
  return rest.reduce((any, next) => apply("or", any, next), first);
}

export function choose(condition: Expr, whenTrue: Expr, whenFalse: Expr): Expr {
  return fold(select(condition, whenTrue, whenFalse));
}

/** For indices and lengths, where the sign of zero doesn't matter. */
export function plus(left: Expr, right: Expr | undefined): Expr {
  if (!right || isConstant(right, 0)) return left;
  return isConstant(left, 0) ? right : apply("add", left, right);
}

/** For indices and lengths, where the sign of zero doesn't matter. */
export function minus(left: Expr, right: Expr | undefined): Expr {
  return !right || isConstant(right, 0) ? left : apply("sub", left, right);
}

export function isCount(expr: Expr): Expr {
  return and(applyUnary("isInteger", expr), apply("ge", expr, 0));
}

export function isIndexInto(index: Expr, length: Expr | undefined): Expr {
  return and(isCount(index), length ? apply("lt", index, length) : truth(true, index.span));
}

/** Whether two expressions are the same computation. */
export function sameExpr(a: Expr, b: Expr): boolean {
  if (a.kind !== b.kind || !Object.is(headOf(a), headOf(b))) return false;
  if (a.kind === "extent" && b.kind === "extent") return a.of === b.of;
  const [first, second] = [operandsOf(a), operandsOf(b)];
  return first.length === second.length && first.every((operand, index) => sameExpr(operand, second[index]));
}

function headOf(expr: Expr): unknown {
  if ("op" in expr) return expr.op;
  if ("array" in expr) return expr.array;
  if (expr.kind === "math") return expr.name;
  if (expr.kind === "const") return expr.value;
  return expr.kind === "variable" ? expr.variable : undefined;
}

/** The table of an input's row lengths, which nothing stores to. */
export interface RowLengths extends ArrayVariable {
  readonly isRowLengths: true;
}

export function isRowLength(expr: Expr): boolean {
  return expr.kind === "load" && "isRowLengths" in expr.array;
}

/** Whether a store may change the expression's value. */
export function readsElements(expr: Expr): boolean {
  return subexpressions(expr).some((part) => part.kind === "load" && !isRowLength(part));
}
