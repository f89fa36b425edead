/**
 * A load outside an array gives NaN, which is right wherever `undefined` only meets arithmetic. Lowering notes the
 * expressions where the difference would show, and this pass makes the loads that can reach one of them bail instead.
 */

import { branch, constant, lengthOf, truth, unary } from "../../ir/build.ts";
import { choose, isConstant, isIndexInto, not } from "../../ir/fold.ts";
import type { ArrayVariable, Block, Expr, ExprOf, Stmt, Variable } from "../../ir/nodes.ts";
import {
  allExpressions,
  expressionsOf,
  mapExpressions,
  mapOperands,
  rewriteBlock,
  subexpressions,
} from "../../ir/walk.ts";
import type { Span } from "../../source/span.ts";
import { valuesOfVariables } from "./program.ts";
import { removeDeadCode } from "./remove-dead-code.ts";

export class Undefineds {
  readonly #shown: Expr[] = [];
  readonly #tested: Expr[] = [];
  readonly #compared: (readonly [Expr, Expr])[] = [];
  readonly #defined = new Set<Expr>();
  /** The NaN that a load outside a view gives, and a load that bails in its place. */
  readonly #standIns = new Map<Expr, Expr>();
  /** `new Array(n)`: its holes are kept as NaN. */
  readonly #holey = new Set<ArrayVariable>();

  mustBeDefined(expr: Expr): void {
    this.#shown.push(expr);
  }

  /** The code is told that the expression is not `undefined`, and may then have no use for its value. */
  mustProveDefined(expr: Expr): void {
    this.mustBeDefined(expr);
    this.#tested.push(expr);
  }

  /** `undefined` equals itself, and NaN doesn't. */
  mustNotBothBeUndefined(left: Expr, right: Expr): void {
    this.#compared.push([left, right]);
  }

  /** The expression, where a test or a conversion has ruled `undefined` out. */
  knownDefined(expr: Expr): Expr {
    const copy = { ...expr };
    if (expr.kind === "variable" || expr.kind === "load") this.#defined.add(copy);
    return copy;
  }

  /** A variable or constant at another place in the source. */
  at(expr: Expr, span: Span): Expr {
    const copy = { ...expr, span };
    if (this.#defined.has(expr)) this.#defined.add(copy);
    return this.#standIns.has(expr) ? expr : copy;
  }

  /** The value of `element` where it lies in its storage, but outside its view. */
  outside(element: ExprOf<"load">): Expr {
    const standIn = constant(Number.NaN, element.span);
    this.#standIns.set(standIn, { ...element, index: constant(-1, element.span), outside: "bail" });
    return standIn;
  }

  addHoles(array: ArrayVariable): void {
    this.#holey.add(array);
  }

  hasHoles(array: ArrayVariable): boolean {
    return this.#holey.has(array);
  }

  guard(body: Block): Block {
    const values = valuesOfVariables(body);
    const sourcesOf = (expr: Expr): Expr[] => this.#sourcesOf(expr, values, new Set());
    const strict = new Set(this.#shown.flatMap(sourcesOf));
    for (const [left, right] of this.#compared) {
      if (sourcesOf(right).length > 0) for (const source of sourcesOf(left)) strict.add(source);
    }
    const tighten = (expr: Expr): Expr => {
      const rebuilt = mapOperands(strict.has(expr) ? (this.#standIns.get(expr) ?? expr) : expr, tighten);
      return strict.has(expr) && rebuilt.kind === "load" && rebuilt.outside === "ignore"
        ? { ...rebuilt, outside: "bail" }
        : rebuilt;
    };
    const holeChecks = (stmt: Stmt): Block =>
      expressionsOf(stmt)
        .flatMap((expr) => subexpressions(expr))
        .filter((part) => strict.has(part) && part.kind === "load" && this.#holey.has(part.array))
        .map((part) =>
          branch(unary("isNaN", part), [{ kind: "bail", reason: "an array has a hole", span: part.span }]),
        );
    // A load that nothing needs is removed, and its bail with it.
    const doomed = new Set(this.#tested.flatMap(sourcesOf));
    if (doomed.size > 0)
      for (const kept of allExpressions(removeDeadCode({ body, results: [] }).body)) doomed.delete(kept);
    const boundsChecks = (stmt: Stmt): Block => {
      const condition = "variable" in stmt ? isOutside(stmt.value, doomed) : undefined;
      if (!condition || isConstant(condition, 0)) return [];
      return [branch(condition, [{ kind: "bail", reason: "an index lies outside an array", span: stmt.span }])];
    };
    return rewriteBlock(body, (stmt) => [...holeChecks(stmt), ...boundsChecks(stmt), mapExpressions(stmt, tighten)]);
  }

  /** The loads whose value, perhaps `undefined`, the expression may pass on unchanged. */
  #sourcesOf(expr: Expr, values: ReadonlyMap<Variable, Expr[]>, seen: Set<Variable>): Expr[] {
    if (this.#defined.has(expr)) return [];
    if (this.#standIns.has(expr)) return [expr];
    if (expr.kind === "load") return expr.outside === "ignore" || this.#holey.has(expr.array) ? [expr] : [];
    if (expr.kind === "select")
      return [expr.whenTrue, expr.whenFalse].flatMap((arm) => this.#sourcesOf(arm, values, seen));
    if (expr.kind !== "variable" || seen.has(expr.variable)) return [];
    seen.add(expr.variable);
    return (values.get(expr.variable) ?? []).flatMap((value) => this.#sourcesOf(value, values, seen));
  }
}

/** When the expression's value is that of one of these loads, or of a stand-in for one, outside its array. */
function isOutside(expr: Expr, loads: ReadonlySet<Expr>): Expr {
  const { span } = expr;
  if (expr.kind === "select")
    return choose(expr.condition, isOutside(expr.whenTrue, loads), isOutside(expr.whenFalse, loads));
  if (expr.kind !== "load" || !loads.has(expr)) return truth(loads.has(expr), span);
  const { array, row, index } = expr;
  const length: Expr =
    row && array.rowLengths
      ? { kind: "load", array: array.rowLengths, index: row, outside: "bail", type: "f64", span }
      : lengthOf(array, span);
  return not(isIndexInto(index, length));
}
