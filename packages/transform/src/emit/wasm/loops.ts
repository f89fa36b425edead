import { constant } from "../../ir/build.ts";
import type { Block, Expr, ForLoop, StmtOf, Variable } from "../../ir/nodes.ts";

/** A parallel loop that runs this many iterations at once. */
export interface VectorLoop extends ForLoop {
  readonly lanes: number;
}

export function lanesOf(loop: ForLoop): number {
  return (loop as Partial<VectorLoop>).lanes ?? 1;
}

export function constantTrips({ start, test, end, step }: ForLoop): number | undefined {
  if (start.kind !== "const" || end.kind !== "const" || step.kind !== "const") return undefined;
  const steps = (end.value - start.value) / step.value;
  const trips = test === "lt" || test === "gt" ? Math.ceil(steps) : Math.floor(steps) + 1;
  return Number.isFinite(trips) ? Math.max(0, trips) : undefined;
}

/** `for (counter = start; counter < end; counter += step)`. */
export function countUp(counter: Variable, start: Expr, end: Expr, body: Block, step = 1): StmtOf<"for"> {
  const { span } = start;
  const label = { name: `${counter.name}_loop` };
  return { kind: "for", label, counter, start, test: "lt", end, step: constant(step, span, "i32"), body, span };
}

export function inParallel(loop: StmtOf<"for">): StmtOf<"for"> {
  return { ...loop, parallel: { reductions: [] } };
}
