/** Constructors for IR nodes. A node takes the span of its first operand. */
import type { Span } from "../source/span.ts";
import type {
  ArrayVariable,
  BinaryOp,
  Block,
  ElementType,
  Expr,
  MathFunction,
  ScalarType,
  Stmt,
  UnaryOp,
  Variable,
} from "./nodes.ts";

const PREDICATES: ReadonlySet<BinaryOp> = new Set(["lt", "le", "gt", "ge", "eq", "ne", "and", "or"]);

export function constant(value: number, span: Span, type: ScalarType = "f64"): Expr {
  return { kind: "const", value, type, span };
}

export function truth(value: boolean, span: Span): Expr {
  return constant(Number(value), span, "bool");
}

export function reference(variable: Variable, span: Span): Expr {
  return { kind: "variable", variable, type: variable.type, span };
}

export function lengthOf(array: ArrayVariable, span: Span): Expr {
  return { kind: "extent", array, of: "length", type: "f64", span };
}

export function unary(op: UnaryOp, operand: Expr): Expr {
  const type = op === "neg" || op === "bitNot" ? operand.type : "bool";
  return { kind: "unary", op, operand, type, span: operand.span };
}

export function binary(op: BinaryOp, left: Expr, right: Expr): Expr {
  return { kind: "binary", op, left, right, type: PREDICATES.has(op) ? "bool" : left.type, span: left.span };
}

export function math(name: MathFunction, first: Expr, ...rest: Expr[]): Expr {
  return { kind: "math", name, args: [first, ...rest], type: first.type, span: first.span };
}

export function select(condition: Expr, whenTrue: Expr, whenFalse: Expr): Expr {
  return { kind: "select", condition, whenTrue, whenFalse, type: whenTrue.type, span: condition.span };
}

export function convert(operand: Expr, type: ScalarType, fits = false): Expr {
  return operand.type === type ? operand : { kind: "convert", operand, fits, type, span: operand.span };
}

export function allOf(conditions: readonly Expr[], span: Span): Expr {
  return conditions.length === 0 ? truth(true, span) : conditions.reduce((all, next) => binary("and", all, next));
}

export function declare(variable: Variable, value: Expr): Stmt {
  return { kind: "declare", variable, value, span: value.span };
}

export function assign(variable: Variable, value: Expr): Stmt {
  return { kind: "assign", variable, value, span: value.span };
}

export function branch(condition: Expr, whenTrue: Block, whenFalse: Block = []): Stmt {
  return { kind: "if", condition, whenTrue, whenFalse, span: condition.span };
}

/** The type in which a narrowed stage loads and stores such an element. */
export function typeOfElement(element: ElementType): ScalarType {
  return element === "u32" || element === "f32" || element === "f64" ? element : "i32";
}

export function isIntegerType(type: ScalarType): type is "i32" | "u32" {
  return type === "i32" || type === "u32";
}
