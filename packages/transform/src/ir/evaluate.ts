/** JavaScript's meaning of the IR's operations, on numbers. A `bool` is 0 or 1. */
import type { BinaryOp, Expr, MathFunction, UnaryOp } from "./nodes.ts";
import { operandsOf } from "./walk.ts";

const OPERATORS: Record<UnaryOp | BinaryOp, (a: number, b: number) => number | boolean> = {
  neg: (a) => -a,
  not: (a) => !a,
  bitNot: (a) => ~a,
  truthy: (a) => Boolean(a),
  isNaN: Number.isNaN,
  isFinite: Number.isFinite,
  isInteger: Number.isInteger,
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  rem: (a, b) => a % b,
  bitAnd: (a, b) => a & b,
  bitOr: (a, b) => a | b,
  bitXor: (a, b) => a ^ b,
  shl: (a, b) => a << b,
  shr: (a, b) => a >> b,
  ushr: (a, b) => a >>> b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  gt: (a, b) => a > b,
  ge: (a, b) => a >= b,
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  and: (a, b) => a && b,
  or: (a, b) => a || b,
};

export function applyOperation(op: UnaryOp | BinaryOp | MathFunction, ...operands: number[]): number {
  const apply = Reflect.get(OPERATORS, op) ?? Reflect.get(Math, op);
  return Number(apply(...operands));
}

/** Evaluates an expression that isn't narrowed. `leaf` gives the values of variables, loads and extents. */
export function evaluate(expr: Expr, leaf: (expr: Expr) => number): number {
  const operands = (): number[] => operandsOf(expr).map((operand) => evaluate(operand, leaf));
  switch (expr.kind) {
    case "const":
      return expr.value;
    case "unary":
    case "binary":
      return applyOperation(expr.op, ...operands());
    case "math":
      return applyOperation(expr.name, ...operands());
    case "select":
      return evaluate(evaluate(expr.condition, leaf) ? expr.whenTrue : expr.whenFalse, leaf);
    case "convert":
      return evaluate(expr.operand, leaf);
    default:
      return leaf(expr);
  }
}
