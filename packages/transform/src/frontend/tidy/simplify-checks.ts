/**
 * Views, lengths and loop bounds come with checks that a number is whole, not negative, or below a limit. This pass
 * drops those that the enclosing loops and earlier checks settle, and moves others out of their loops: `i * n` is a
 * count in every iteration if `n` is one.
 */

import { branch, reference, truth } from "../../ir/build.ts";
import { fold, isConstant, isCount, isRowLength, not, readsElements, sameExpr } from "../../ir/fold.ts";
import type { Block, Expr, Stmt, Variable } from "../../ir/nodes.ts";
import { chainOf, isGuard } from "../../ir/queries.ts";
import { assignedIn, mapBlocks, mapExpressions, rewriteExpr, variablesIn } from "../../ir/walk.ts";
import { valuesOfVariables } from "./program.ts";

interface Known {
  /** For a variable that is never assigned: expressions that, if all are counts, make it one. */
  readonly sources: Map<Variable, readonly Expr[]>;
  /** What the counters of the enclosing loops stay below. */
  readonly limits: ReadonlyMap<Variable, Expr>;
  /** Within a loop: the variables declared in it, and the checks to make before it. */
  readonly nest?: { readonly locals: Set<Variable>; readonly checks: Map<Variable, Stmt> };
}

export function simplifyChecks(body: Block): Block {
  const assigned = assignedIn(body);
  const values = valuesOfVariables(body);

  /** The variables that must be counts for the expression to be one, or nothing if that wouldn't be enough. */
  function countIf(expr: Expr, known: Known): Variable[] | undefined {
    const all = (parts: readonly Expr[]): Variable[] | undefined => {
      const needs = parts.map((part) => countIf(part, known));
      return needs.every((need) => need !== undefined) ? [...new Set(needs.flat())] : undefined;
    };
    switch (expr.kind) {
      case "const":
        return Number.isInteger(expr.value) && expr.value >= 0 ? [] : undefined;
      case "extent":
        return [];
      case "load":
        return isRowLength(expr) ? [] : undefined;
      case "binary":
        if (expr.op === "rem" && isPositive(expr.right)) return all([expr.left, expr.right]);
        return expr.op === "add" || expr.op === "mul" ? all([expr.left, expr.right]) : undefined;
      case "math":
        return expr.name === "min" || expr.name === "max" ? all(expr.args) : undefined;
      case "select":
        return all([expr.whenTrue, expr.whenFalse]);
      case "variable": {
        const { variable } = expr;
        if (assigned.has(variable)) return undefined;
        const sources = known.sources.get(variable);
        const needs = sources && all(sources);
        return known.nest?.locals.has(variable) || needs?.length === 0 ? needs : [variable];
      }
      default:
        return undefined;
    }
  }

  function isSettled(expr: Expr, known: Known): boolean {
    const isCounted = (operand: Expr): boolean => countIf(operand, known)?.length === 0;
    if (expr.kind === "unary") return expr.op === "isInteger" && isCounted(expr.operand);
    if (expr.kind !== "binary") return false;
    if (expr.op === "ge") return isConstant(expr.right, 0) && isCounted(expr.left);
    if (expr.op !== "lt" || !isCounted(expr.left)) return false;
    const left = definitionOf(expr.left);
    const remainderOf = left.kind === "binary" && left.op === "rem" ? left.right : undefined;
    const limit = left.kind === "variable" ? known.limits.get(left.variable) : remainderOf;
    return limit !== undefined && isAtMost(limit, expr.right);
  }

  /** What a variable stands for, if that can be told anywhere in its scope. */
  function definitionOf(expr: Expr): Expr {
    const [value, ...later] = (expr.kind === "variable" && values.get(expr.variable)) || [];
    const isTimeless = value && !readsElements(value) && [...variablesIn(value)].every((other) => !assigned.has(other));
    return isTimeless && later.length === 0 ? definitionOf(value) : expr;
  }

  /** Whether a count below `limit` is surely below `bound`. */
  function isAtMost(namedLimit: Expr, namedBound: Expr): boolean {
    const [limit, bound] = [namedLimit, namedBound].map(definitionOf);
    if (readsElements(limit)) return false;
    if (sameExpr(limit, bound)) return true;
    if (limit.kind === "const" && bound.kind === "const") return limit.value <= bound.value;
    if (limit.kind !== "math") return false;
    if (limit.name === "max") return isConstant(limit.args[1], 0) && isAtMost(limit.args[0], bound);
    return limit.name === "min" && limit.args.some((arg) => isAtMost(arg, bound));
  }

  function simplifyBlock(block: Block, outer: Known): Block {
    const known = { ...outer, sources: new Map(outer.sources) };
    return block.flatMap((original) => {
      const counts = countsRequiredBy(original);
      if (known.nest) for (const count of counts) hoistCheck(count, original, known);
      const stmt = mapExpressions(original, (expr) =>
        rewriteExpr(expr, (part) => (isSettled(part, known) ? truth(true, part.span) : fold(part))),
      );
      for (const count of counts) if (count.kind === "variable") known.sources.set(count.variable, []);
      if (stmt.kind === "declare") {
        known.sources.set(stmt.variable, [stmt.value]);
        known.nest?.locals.add(stmt.variable);
      }
      if (stmt.kind !== "for" && stmt.kind !== "loop") return mapBlocks(stmt, (inner) => simplifyBlock(inner, known));
      const nest = known.nest ?? { locals: new Set<Variable>(), checks: new Map<Variable, Stmt>() };
      const limits = new Map(known.limits);
      if (stmt.kind === "for") {
        nest.locals.add(stmt.counter);
        known.sources.set(stmt.counter, [stmt.start, stmt.step]);
        if (stmt.test === "lt") limits.set(stmt.counter, stmt.end);
      }
      const loop = mapBlocks(stmt, (inner) => simplifyBlock(inner, { ...known, limits, nest }));
      return known.nest ? loop : [...nest.checks.values(), loop];
    });
  }

  function hoistCheck(count: Expr, guard: Stmt, known: Known): void {
    if (guard.kind !== "if") return;
    for (const variable of countIf(count, known) ?? []) {
      known.nest?.checks.set(variable, branch(not(isCount(reference(variable, guard.span))), guard.whenTrue));
      known.sources.set(variable, []);
    }
  }

  return simplifyBlock(body, { sources: new Map(), limits: new Map() });
}

/** The expressions that a statement of the form `if (!condition) bail` requires to be counts. */
function countsRequiredBy(stmt: Stmt): Expr[] {
  if (stmt.kind !== "if" || !isGuard(stmt)) return [];
  const required = chainOf("and", not(stmt.condition));
  const isNotNegative = (expr: Expr): boolean =>
    required.some(
      (part) => part.kind === "binary" && part.op === "ge" && isConstant(part.right, 0) && sameExpr(part.left, expr),
    );
  return required.flatMap((part) =>
    part.kind === "unary" && part.op === "isInteger" && isNotNegative(part.operand) ? [part.operand] : [],
  );
}

function isPositive(expr: Expr): boolean {
  return expr.kind === "const" && expr.value > 0;
}
