/** Turns a nest whose axes are chosen into the steps that launch it. */

import type { For } from "../../../ir/loops.ts";
import type { Expr } from "../../../ir/nodes.ts";
import { independenceOf } from "../analysis/independence.ts";
import { promoteInnerCells } from "../rewrites/promote-cells.ts";
import type { Role, Steps } from "../steps.ts";
import type { Axes } from "./lift-loops.ts";
import { markLoops } from "./mark-loops.ts";
import type { Nest } from "./nest.ts";
import { sliceGrid, sliceLengths } from "./slice-allocations.ts";

/** Steps that do what a nest does, provided that the conditions hold and its arrays don't overlap. */
export interface Schedule {
  readonly steps: Steps;
  readonly conditions: readonly Expr[];
}

/** Neighbouring points of the last axis run side by side, so it should be the one that steps through memory. */
function inMemoryOrder(loops: readonly For[], nest: Nest): For[] {
  const scores = loops.map((loop) => {
    const { atom } = nest.traced(loop);
    const adjacent = nest.trace.accesses.filter(({ subscripts }) => subscripts.at(-1)?.divide(atom).quotient.constant);
    return adjacent.reduce((score, access) => score + (access.kind === "load" ? 1 : 2), 0);
  });
  const best = loops[scores.lastIndexOf(Math.max(...scores))];
  return loops.toSorted((a, b) => Number(a === best) - Number(b === best));
}

/** A promoted cell is touched even where its loop doesn't run, which may bring iterations together. */
function withPromotedCells(original: Axes): Axes {
  const promoted = promoteInnerCells(original.nest, original.axes);
  if (!promoted) return original;
  const { nest } = promoted;
  const answers = nest.chain(original.axes).map((loop) => independenceOf(nest.trace, nest.traced(loop)));
  if (!answers.every((answer) => answer !== undefined)) return original;
  return { ...original, nest, conditions: [...original.conditions, ...promoted.conditions, ...answers.flat()] };
}

/** `runs` is the role of the first axis. Gives nothing if the nest allocates arrays of unknown lengths. */
export function buildGrid(chosen: Axes, runs: Role["runs"]): Schedule | undefined {
  const { nest, axes, conditions } = withPromotedCells(chosen);
  const loops = nest.chain(axes);
  const inner = loops.at(-1)?.body ?? [nest.loop];
  const lengths = sliceLengths(inner, nest.trace);
  if (!lengths) return undefined;
  const scatters = nest.trace.accesses.some((access) => access.kind === "scatter");
  const steps = sliceGrid(
    {
      kind: "grid",
      span: nest.loop.span,
      axes: inMemoryOrder(loops, nest).map((loop) => ({ variable: loop.counter, extent: loop.end })),
      body: markLoops(inner, nest),
      sequential: false,
      scope: nest.context,
      roles: loops.map(({ span }, at) => ({
        span,
        runs: at === 0 && runs !== "parallel" ? runs : scatters ? "scatter" : "parallel",
      })),
    },
    lengths,
  );
  return { steps, conditions };
}
