/** Builders of IR that fold constants, so that drivers stay readable. */
import { binary, constant, math, reference, select } from "../../../ir/build.ts";
import type { ArrayVariable, Expr, ExprOf, Stmt, Variable } from "../../../ir/nodes.ts";
import { constantOf } from "../../../ir/queries.ts";
import type { Span } from "../../../source/span.ts";

export function numberVariable(name: string): Variable {
  return { name, type: "f64" };
}

export function counterFor(original: Variable, name: string): Variable {
  return { ...numberVariable(name), standsFor: original.standsFor ?? original.name };
}

function operand(value: Expr | number, span: Span): Expr {
  return typeof value === "number" ? constant(value, span) : value;
}

export function plus(left: Expr, addend: Expr | number): Expr {
  const right = operand(addend, left.span);
  const [a, b] = [constantOf(left), constantOf(right)];
  if (a !== undefined && b !== undefined) return constant(a + b, left.span);
  if (a === 0) return right;
  if (b === 0) return left;
  return b !== undefined && b < 0 ? binary("sub", left, constant(-b, left.span)) : binary("add", left, right);
}

export function minus(left: Expr, subtrahend: Expr | number): Expr {
  const right = operand(subtrahend, left.span);
  const known = constantOf(right);
  return known === undefined ? binary("sub", left, right) : plus(left, 0 - known);
}

export function times(left: Expr, factor: Expr | number): Expr {
  const right = operand(factor, left.span);
  const [a, b] = [constantOf(left), constantOf(right)];
  if (a !== undefined && b !== undefined) return constant(a * b + 0, left.span);
  if (a === 1) return right;
  return b === 1 ? left : binary("mul", left, right);
}

export function ceilingOfQuotient(dividend: Expr, divisor: Expr | number): Expr {
  const right = operand(divisor, dividend.span);
  const [a, b] = [constantOf(dividend), constantOf(right)];
  if (a !== undefined && b !== undefined) return constant(Math.ceil(a / b) + 0, dividend.span);
  return math("ceil", b === 1 ? dividend : binary("div", dividend, right));
}

export function atLeast(value: Expr, floor: number): Expr {
  const known = constantOf(value);
  if (known !== undefined) return constant(Math.max(known, floor), value.span);
  return math("max", value, constant(floor, value.span));
}

export function anyOf(conditions: readonly Expr[]): Expr {
  return conditions.reduce((any, next) => binary("or", any, next));
}

export function extentOf(array: ArrayVariable, of: ExprOf<"extent">["of"], span: Span): Expr {
  return { kind: "extent", array, of, type: "f64", span };
}

/** Counts the padding of an array of rows too. */
export function flatLengthOf(array: ArrayVariable, span: Span): Expr {
  return times(extentOf(array, "length", span), array.rowLengths ? extentOf(array, "longestRow", span) : 1);
}

/** For an index that is known to be within the array, or whose miss changes nothing. */
export function loadFrom(array: ArrayVariable, index: Expr): ExprOf<"load"> {
  return { kind: "load", array, index, outside: "ignore", type: "f64", span: index.span };
}

export function storeTo(array: ArrayVariable, index: Expr, value: Expr): Stmt {
  return { kind: "store", array, index, value, outside: "ignore", span: value.span };
}

/** An array of numbers that stands for a variable, or for its value in each iteration or chunk. */
export function temporaryFor(variable: Variable): ArrayVariable {
  return { name: `${variable.name}s`, element: "f64", temporary: true };
}

export function allocate(array: ArrayVariable, length: Expr): Stmt {
  return { kind: "allocate", array, length, span: length.span };
}

export function save(variable: Variable, array: ArrayVariable, index: Expr): Stmt {
  const { span } = index;
  const value = reference(variable, span);
  return storeTo(array, index, variable.type === "bool" ? select(value, constant(1, span), constant(0, span)) : value);
}

export function restored(variable: Variable, array: ArrayVariable, index: Expr): Expr {
  const value = loadFrom(array, index);
  return variable.type === "bool" ? binary("ne", value, constant(0, index.span)) : value;
}
