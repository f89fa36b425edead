/** Chooses the routines whose control flow bears on transfers. */
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import { type ControlFlow, controlFlowOf, type Routine, routineOf } from "@homp/transform/host/flow/control-flow";
import type { TransferPlan } from "@homp/transform/placement/place-transfers";
import { findMarks, type Mark, ROLES } from "./find-marks.ts";

/** Each takes some time to lay out, and nobody reads more. */
const MOST_FLOWS = 100;

export interface MarkedFlow {
  readonly flow: ControlFlow;
  readonly marks: ReadonlyMap<string, readonly Mark[]>;
}

export interface ChosenFlows {
  readonly shown: readonly MarkedFlow[];
  readonly leftOut: number;
}

export function chooseFlows(program: AnalyzedProgram, transfers: TransferPlan): ChosenFlows {
  const byRoutine = new Map<Routine, Map<string, Mark[]>>();
  for (const mark of findMarks(program, transfers)) {
    const flow = controlFlowOf(routineOf(mark.node));
    const at = mark.beside ? flow[mark.beside](mark.node) : (flow.nodeOf(mark.node) ?? flow.before(mark.node));
    if (at === undefined) continue;
    const marks = byRoutine.get(flow.routine) ?? new Map<string, Mark[]>();
    byRoutine.set(flow.routine, marks);
    const others = marks.get(at) ?? [];
    if (!others.some(({ text }) => text === mark.text)) marks.set(at, [...others, mark]);
  }

  const weightOf = (marks: MarkedFlow["marks"]): number =>
    Math.min(...[...marks.values()].flat().map(({ role }) => ROLES.indexOf(role)));
  const flows = [...byRoutine]
    .map(([routine, marks]) => ({ flow: controlFlowOf(routine), marks }))
    // A straight line has no probabilities to show.
    .filter(({ flow, marks }) => hasChoices(flow) || weightOf(marks) === 0)
    .sort((a, b) => weightOf(a.marks) - weightOf(b.marks) || b.marks.size - a.marks.size);
  return { shown: flows.slice(0, MOST_FLOWS), leftOut: Math.max(0, flows.length - MOST_FLOWS) };
}

function hasChoices({ graph }: ControlFlow): boolean {
  return graph.edgeCount() > graph.nodeCount();
}
