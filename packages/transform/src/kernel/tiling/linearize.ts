import { binary, constant, unary } from "../../ir/build.ts";
import { isConstant } from "../../ir/fold.ts";
import type { Expr, Variable } from "../../ir/nodes.ts";
import { subexpressions } from "../../ir/walk.ts";
import type { Definitions } from "../analysis/definitions.ts";

/** `offset + sum(coefficient * term)`, modulo 2^32. Only the terms differ from point to point. */
export interface LinearIndex {
  readonly offset: Expr;
  readonly terms: readonly { readonly coefficient: Expr; readonly term: Expr }[];
}

export function isUniform(expr: Expr, uniforms: ReadonlySet<Variable>): boolean {
  return subexpressions(expr).every(
    (part) => part.kind !== "load" && (part.kind !== "variable" || uniforms.has(part.variable)),
  );
}

/** A clamp, a remainder or a load is a term of its own. `definitions` must hold no loads. */
export function linearize(index: Expr, uniforms: ReadonlySet<Variable>, definitions: Definitions): LinearIndex {
  const visit = (source: Expr): LinearIndex => {
    const expr = source.kind === "variable" ? definitions.inline(source) : source;
    if (isUniform(expr, uniforms)) return { offset: expr, terms: [] };
    if (expr.kind === "unary" && expr.op === "neg") return scale(visit(expr.operand), integer(-1, expr));
    if (expr.kind === "binary" && expr.op === "shl" && expr.left.type === "i32" && expr.right.kind === "const")
      return scale(visit(expr.left), integer(1 << expr.right.value, expr));
    if (expr.kind === "binary" && ["add", "sub", "mul"].includes(expr.op)) {
      const [left, right] = [visit(expr.left), visit(expr.right)];
      if (expr.op !== "mul") return sum(left, expr.op === "add" ? right : scale(right, integer(-1, expr)));
      if (right.terms.length === 0) return scale(left, right.offset);
      if (left.terms.length === 0) return scale(right, left.offset);
    }
    return { offset: integer(0, expr), terms: [{ coefficient: integer(1, expr), term: source }] };
  };
  return visit(index);
}

function integer(value: number, near: Expr): Expr {
  return constant(value, near.span, "i32");
}

function sum(left: LinearIndex, right: LinearIndex): LinearIndex {
  const parts = [left.offset, right.offset].filter((part) => !isConstant(part, 0));
  return {
    offset: parts.length === 2 ? binary("add", parts[0], parts[1]) : (parts[0] ?? left.offset),
    terms: [...left.terms, ...right.terms],
  };
}

function scale({ offset, terms }: LinearIndex, factor: Expr): LinearIndex {
  return {
    offset: times(offset, factor),
    terms: terms.map(({ coefficient, term }) => ({ coefficient: times(coefficient, factor), term })),
  };
}

export function times(left: Expr, right: Expr): Expr {
  if (left.kind === "const" && right.kind === "const") return integer(Math.imul(left.value, right.value), left);
  if (isConstant(left, 0) || isConstant(right, 1)) return left;
  if (isConstant(left, 1)) return right;
  return isConstant(left, -1) ? unary("neg", right) : binary("mul", left, right);
}
