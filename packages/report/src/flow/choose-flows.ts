/** Finds the routines whose control flow bears on transfers, and what happens at each node of their graphs. */
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import { type ControlFlow, controlFlowOf, type Routine, routineOf } from "@homp/transform/host/flow/control-flow";
import type { TransferPlan } from "@homp/transform/placement/place-transfers";
import { ts } from "ts-morph";
import { arrayName } from "../watch-run.ts";

/** Each takes some time to lay out, and nobody reads more. */
const MOST_FLOWS = 40;

/** In order of weight. */
export const ROLES = ["launch", "upload", "download", "write", "calls"] as const;
export type Role = (typeof ROLES)[number];

export interface Mark {
  readonly role: Role;
  readonly text: string;
  /** The code that it is about. */
  readonly node: ts.Node;
}

export interface MarkedFlow {
  readonly flow: ControlFlow;
  readonly marks: ReadonlyMap<string, readonly Mark[]>;
}

export interface ChosenFlows {
  readonly shown: readonly MarkedFlow[];
  readonly leftOut: number;
}

export function chooseFlows({ annotations, facts }: AnalyzedProgram, transfers: TransferPlan): ChosenFlows {
  const byRoutine = new Map<Routine, Map<string, Mark[]>>();
  const mark = (node: ts.Node, role: Role, text: string, isAfter = false): void => {
    const flow = controlFlowOf(routineOf(node));
    const at = isAfter ? flow.after(node) : (flow.nodeOf(node) ?? flow.before(node));
    if (at === undefined) return;
    const marks = byRoutine.get(flow.routine) ?? new Map<string, Mark[]>();
    byRoutine.set(flow.routine, marks);
    const others = marks.get(at) ?? [];
    if (!others.some((other) => other.text === text)) marks.set(at, [...others, { role, text, node }]);
  };

  for (const { node, codelet } of annotations.sites) mark(node, "launch", `launch ${codelet.label}`);
  const launching = new Set(byRoutine.keys());
  for (const routine of launching) {
    for (const call of ts.isFunctionLike(routine) ? facts.callersOf(routine).nodes : []) {
      mark(call, "calls", "leads to a launch");
      launching.add(routineOf(call));
    }
  }
  for (const { uploads, parameter } of transfers.writes) {
    for (const { after, action } of uploads)
      if (action === "ASAP") mark(after, "upload", `upload ${arrayName(parameter)}`, true);
  }
  for (const { after, parameter } of transfers.downloads)
    mark(after, "download", `start to download ${arrayName(parameter)}`, true);
  for (const { touch, parameter, outcome } of transfers.writes)
    if (outcome.action !== "none") mark(touch.node, "write", `write to ${arrayName(parameter)}: ${outcome.action}`);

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
