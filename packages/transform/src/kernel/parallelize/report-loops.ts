/** Says for each loop of the source how it runs, or what makes it run in order. */

import { isLoop } from "../../ir/loops.ts";
import type { Block, Expr, Stmt, StmtOf } from "../../ir/nodes.ts";
import type { LoopReport } from "../../ir/plan.ts";
import { exitsOf, isReferenceTo } from "../../ir/queries.ts";
import { allExpressions, allStatements } from "../../ir/walk.ts";
import type { Span } from "../../source/span.ts";
import { examineLoop } from "./analysis/independence.ts";
import { assignmentsTo, findCarried } from "./analysis/reductions.ts";
import { type Trace, traceAccesses } from "./analysis/trace.ts";
import { wholeVariables } from "./analysis/wholeness.ts";
import { uniqueBy } from "./collections.ts";
import { describeChecks } from "./describe-checks.ts";
import { sliceLengths } from "./nests/slice-allocations.ts";
import type { Context, Grid, Role, Steps } from "./steps.ts";
import { isShort } from "./syntax/short-loops.ts";

type Finding = Pick<LoopReport, "detail" | "accesses" | "fix">;

/** A loop that was split in several goes by the first of these that one of its parts has. */
const PRECEDENCE: readonly Role["runs"][] = ["scan", "scatter", "reduction", "parallel"];

function placeOf({ file, start }: Span): string {
  return `${file}:${start}`;
}

function rolesOf(grid: Grid): Role[] {
  const marked = allStatements(grid.body).flatMap((stmt): Role[] =>
    stmt.kind === "for" && stmt.parallel
      ? [{ span: stmt.span, runs: stmt.parallel.reductions.length > 0 ? "reduction" : "parallel" }]
      : [],
  );
  return [...grid.roles, ...marked];
}

function checkedRoles(steps: Steps, checks: readonly Expr[]): (Role & { checks: readonly Expr[] })[] {
  return steps.flatMap((step) => {
    if (step.kind === "control") return checkedRoles(step.blocks.flat(), [...checks, ...(step.checks ?? [])]);
    return step.kind === "grid" ? rolesOf(step).map((role) => ({ ...role, checks })) : [];
  });
}

/** The loops that run in order when all checks pass. */
function loopsInOrder(steps: Steps): Stmt[] {
  return steps.flatMap((step) => {
    if (step.kind === "control")
      return [step.stmt, ...loopsInOrder(step.checks ? step.blocks[0] : step.blocks.flat())].filter(isLoop);
    // The loop that clears a point's local array has the place of the grid's own loop.
    const axes = step.kind === "grid" ? step.roles.map(({ span }) => placeOf(span)) : [];
    return allStatements(step.kind === "grid" ? step.body : [step.stmt]).filter(
      (stmt) => stmt.kind === "for" && !stmt.parallel && !axes.includes(placeOf(stmt.span)),
    );
  });
}

function obstacleIn(loop: StmtOf<"for" | "loop">, trace: Trace, context: Context): Finding {
  const traced = trace.loops.get(loop);
  if (loop.kind === "loop" || !traced?.range) {
    const fix = "count with a whole number, up to a bound that the loop doesn't change";
    return { detail: "its number of iterations isn't known when it starts", accesses: [], fix };
  }
  const [exit] = exitsOf(loop.body);
  if (exit) {
    const fix = "find the end in a loop of its own, then loop up to it";
    return { detail: "an iteration may end it early", accesses: [exit.span], fix };
  }

  const [variable] = findCarried(loop, context).recurrences;
  const [dependence] = examineLoop(trace, traced).dependences;
  if (dependence) {
    const { earlier, later } = dependence;
    const [first, second] = [earlier, later].map(({ kind }) => (kind === "load" ? "read" : "write"));
    const detail = `an iteration may ${first} an element of \`${earlier.array.name}\` that a later one ${second}s`;
    const fix =
      "if the old values are meant, write to a second array; if no two iterations ever meet, promise so with `// #pragma homp independent`";
    return { detail, accesses: [earlier.span, later.span], fix };
  }
  if (variable) {
    const read = allExpressions(loop.body).find((expr) => isReferenceTo(expr, variable));
    const accesses = [assignmentsTo(variable, loop.body)[0], read].flatMap((node) => node?.span ?? []);
    const fix = `compute \`${variable.name}\` from the loop's counter, or in a loop of its own`;
    return { detail: `an iteration writes \`${variable.name}\`, and the next one reads it`, accesses, fix };
  }
  if (!sliceLengths(loop.body, trace)) {
    const fix = "give the array one length for all iterations, such as the greatest that any needs";
    return { detail: "an iteration makes an array whose length can't be bounded beforehand", accesses: [], fix };
  }
  const reason = isShort(loop) ? "too few to share out" : "run within one thread of the loops around it";
  return { detail: `its iterations are independent, but ${reason}`, accesses: [] };
}

/** `body` is what was scheduled. */
export function reportLoops(body: Block, steps: Steps, outer: Context): LoopReport[] {
  const context = { ...outer, whole: wholeVariables(body, outer.whole) };
  const roles = checkedRoles(steps, []);
  const inOrder = new Set(loopsInOrder(steps).map(({ span }) => placeOf(span)));
  const trace = traceAccesses(body, outer);
  const loops = allStatements(body).filter(isLoop);
  const rolesOfLoop = (loop: Stmt): typeof roles => {
    const own = roles.filter(({ span }) => placeOf(span) === placeOf(loop.span));
    if (own.length > 0 || loop.kind !== "for" || inOrder.has(placeOf(loop.span))) return own;
    // A loop over tiles that is gone runs as the loop that it was merged with.
    const points = loops.find((inner) => inner.kind === "for" && isReferenceTo(inner.start, loop.counter));
    return points ? rolesOfLoop(points) : [];
  };
  return uniqueBy(loops, ({ span }) => placeOf(span)).map((loop): LoopReport => {
    const own = rolesOfLoop(loop);
    const runs = PRECEDENCE.find((kind) => own.some((role) => role.runs === kind));
    if (!runs) return { span: loop.span, runs: "sequential", ...obstacleIn(loop, trace, context) };
    const fusion = own.some(({ isFused }) => isFused) ? "fused with its neighbours" : "";
    const detail = [fusion, describeChecks(own.flatMap(({ checks }) => checks))].filter(Boolean).join("; ");
    if (!inOrder.has(placeOf(loop.span)) || runs === "scan") return { span: loop.span, runs, detail, accesses: [] };
    const obstacle = obstacleIn(loop, trace, context);
    return {
      span: loop.span,
      runs,
      ...obstacle,
      detail: `it is split, and one part runs in order: ${obstacle.detail}`,
    };
  });
}
