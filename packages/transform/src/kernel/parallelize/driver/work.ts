/** A rough count of a block's operations, for the cost model. */
import { constant } from "../../../ir/build.ts";
import { directionOf } from "../../../ir/loops.ts";
import type { Block, Expr, MathFunction, Stmt } from "../../../ir/nodes.ts";
import { constantOf } from "../../../ir/queries.ts";
import { blocksOf, expressionsOf, subexpressions } from "../../../ir/walk.ts";
import type { Span } from "../../../source/span.ts";
import { Bounds, HostArithmetic } from "../analysis/intervals.ts";
import type { Trace } from "../analysis/trace.ts";
import { atLeast, ceilingOfQuotient, plus, times } from "../syntax/build.ts";

/** For a loop whose length depends on the data. */
const GUESSED_TRIPS = 16;
const TRANSCENDENTAL_COST = 16;
const CHEAP_FUNCTIONS: ReadonlySet<string> = new Set<MathFunction>([
  "abs",
  "sign",
  "min",
  "max",
  "floor",
  "ceil",
  "round",
  "trunc",
  "fround",
  "imul",
  "clz32",
  "sqrt",
]);

export function costOfMath(name: string): number {
  return CHEAP_FUNCTIONS.has(name) ? 1 : TRANSCENDENTAL_COST;
}

function costOf(expr: Expr): number {
  if (expr.kind === "math") return costOfMath(expr.name);
  return expr.kind === "const" || expr.kind === "variable" || expr.kind === "extent" ? 0 : 1;
}

function tripsOf(stmt: Stmt, trace: Trace): Expr | number {
  const loop = trace.loops.get(stmt);
  if (!loop) return 1;
  const { span } = stmt;
  const distance = loop.range && new Bounds(loop.facts, new HostArithmetic(span)).greatest(loop.range.distance);
  if (!distance) return GUESSED_TRIPS;
  const pace = loop.range?.step.onHost
    ? loop.range.step.times(stmt.kind === "for" ? directionOf(stmt) : 1).toExpr(span)
    : constant(1, span);
  return atLeast(
    constantOf(pace) === 1 ? distance.toExpr(span) : ceilingOfQuotient(distance.toExpr(span), atLeast(pace, 1)),
    0,
  );
}

/** `trace` is of the block, or of a nest around it. */
export function workOf(block: Block, trace: Trace, span: Span): Expr {
  let fixed = 0;
  let varying = constant(0, span);
  for (const stmt of block) {
    fixed +=
      1 +
      expressionsOf(stmt)
        .flatMap((expr) => subexpressions(expr))
        .reduce((sum, expr) => sum + costOf(expr), 0);
    const inner = times(workOf(blocksOf(stmt).flat(), trace, span), tripsOf(stmt, trace));
    const known = constantOf(inner);
    if (known === undefined) varying = plus(varying, inner);
    else fixed += known;
  }
  return plus(varying, fixed);
}
