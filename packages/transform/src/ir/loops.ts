/** What a loop's head says. */

import { constant, math } from "./build.ts";
import type { Block, Expr, ForLoop, Stmt, StmtOf, Variable } from "./nodes.ts";
import { constantOf } from "./queries.ts";

export type For = StmtOf<"for">;

/** `for (counter = start; counter < end; counter += step)`. */
export function countUp(counter: Variable, start: Expr | number, end: Expr, body: Block, step = 1): For {
  const { span } = end;
  return {
    kind: "for",
    label: { name: counter.name },
    counter,
    start: typeof start === "number" ? constant(start, span, counter.type) : start,
    test: "lt",
    end,
    step: constant(step, span, counter.type),
    body,
    span,
  };
}

export function isLoop(stmt: Stmt): stmt is StmtOf<"for" | "loop"> {
  return stmt.kind === "for" || stmt.kind === "loop";
}

export function directionOf(loop: ForLoop): 1 | -1 {
  return loop.test === "lt" || loop.test === "le" ? 1 : -1;
}

export function isInclusive(loop: ForLoop): boolean {
  return loop.test === "le" || loop.test === "ge";
}

/** The whole number that a whole counter may be tested against instead of the loop's end. */
export function roundedEnd(loop: ForLoop): Expr {
  const { test, end } = loop;
  const name = test === "le" || test === "gt" ? "floor" : "ceil";
  return end.kind === "const" && !Number.isInteger(end.value)
    ? constant(Math[name](end.value), end.span)
    : math(name, end);
}

/** The number of iterations, if the head is all constants. */
export function constantTrips(loop: ForLoop): number | undefined {
  const [start, end, step] = [loop.start, loop.end, loop.step].map(constantOf);
  if (start === undefined || end === undefined || step === undefined) return undefined;
  const steps = (end - start) / step;
  const trips = isInclusive(loop) ? Math.floor(steps) + 1 : Math.ceil(steps);
  return Number.isFinite(trips) ? Math.max(0, trips) : undefined;
}
