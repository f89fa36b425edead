/**
 * The paths between some places of a program, across calls: one graph that joins the control flow of every routine
 * that holds such a place or calls one that does. A return goes to each caller, as often as that caller called.
 */
import { Graph } from "@dagrejs/graphlib";
import { ts } from "ts-morph";
import type { AnalyzedProgram } from "../analyze-program.ts";
import { completeCounts } from "../host/flow/complete-counts.ts";
import { controlFlowOf, type Routine, routineOf } from "../host/flow/control-flow.ts";
import type { ProfileView } from "./profile-view.ts";

/** Control has gone to code that we can't see, and may come back anywhere. */
export const ELSEWHERE = "elsewhere";

export class Paths {
  /** Edges carry weights, in proportion to how often the profile took them. */
  readonly graph = new Graph<undefined, undefined, number>();
  private readonly numbers = new Map<Routine, number>();
  /** How often each state was passed. */
  private readonly visits = new Map<string, number>();

  constructor(
    places: readonly ts.Node[],
    private readonly program: AnalyzedProgram,
    private readonly profile: ProfileView | undefined,
  ) {
    const routines = new Set(places.map(routineOf));
    for (const routine of routines) for (const call of this.callersOf(routine).nodes) routines.add(routineOf(call));
    for (const routine of routines) this.addRoutine(routine);
    const mayResume = [...routines].some((routine) => ts.isFunctionLike(routine) && this.callersOf(routine).unknown);
    const calling = new Set<string>();
    for (const routine of routines) this.addCalls(routine, mayResume, calling);
    for (const state of calling) this.graph.removeEdge(state, finished(state));
  }

  /** The state in which the code is about to be evaluated. */
  at(code: ts.Node): string | undefined {
    const routine = routineOf(code);
    const flow = controlFlowOf(routine);
    return this.state(routine, flow.before(code) ?? flow.nodeOf(code));
  }

  /** The state just after a statement. */
  after(statement: ts.Node): string | undefined {
    const routine = routineOf(statement);
    return this.state(routine, controlFlowOf(routine).after(statement));
  }

  /** Whether some path leads from the state to a goal without passing a stop. */
  reaches(from: string, goals: ReadonlySet<string>, stops: ReadonlySet<string>): boolean {
    const seen = new Set(this.graph.successors(from) ?? []);
    for (const state of seen) {
      if (goals.has(state)) return true;
      if (!stops.has(state)) for (const next of this.graph.successors(state) ?? []) seen.add(next);
    }
    return false;
  }

  private callersOf(routine: Routine): { readonly nodes: readonly ts.Node[]; readonly unknown: boolean } {
    if (ts.isFunctionLike(routine)) return this.program.facts.callersOf(routine);
    return { nodes: [], unknown: routine !== this.program.project.entry };
  }

  private state(routine: Routine, node: string | undefined): string | undefined {
    return node && `${this.numbers.get(routine)}${node}`;
  }

  private addRoutine(routine: Routine): void {
    const number = this.numbers.size;
    this.numbers.set(routine, number);
    const flow = controlFlowOf(routine);
    const counts = completeCounts(flow, ({ choice }) => choice && this.profile?.timesChosen(choice.node, choice.name));
    for (const node of flow.graph.nodes()) {
      const state = `${number}${node}`;
      this.graph.setEdge(state, finished(state), 1);
      if (node === flow.exit) continue;
      const edges = flow.graph.outEdges(node) ?? [];
      const weights = edges.map((edge) => counts.get(flow.graph.edge(edge)) ?? 0);
      const visits = weights.reduce((sum, weight) => sum + weight, 0);
      this.visits.set(state, visits);
      for (const [at, { w }] of edges.entries())
        this.addWeight(finished(state), `${number}${w}`, visits > 0 ? weights[at] : 1);
    }
  }

  private addCalls(routine: Routine, mayResume: boolean, calling: Set<string>): void {
    const flow = controlFlowOf(routine);
    const number = this.numbers.get(routine);
    const [entry, exit] = [`${number}${flow.entry}`, finished(`${number}${flow.exit}`)];
    const { nodes, unknown } = this.callersOf(routine);
    const callers = nodes.map((call) => this.at(call));
    const anyRan = callers.some((state) => state && this.visits.get(state));
    for (const state of callers) {
      if (!state) continue;
      calling.add(state);
      this.addWeight(state, entry, 1);
      this.addWeight(exit, finished(state), anyRan ? (this.visits.get(state) ?? 0) : 1);
    }
    if (unknown || callers.includes(undefined) || (mayResume && ts.isSourceFile(routine)))
      this.addWeight(exit, ELSEWHERE, 1);
  }

  private addWeight(from: string, to: string, weight: number): void {
    this.graph.setEdge(from, to, (this.graph.edge(from, to) ?? 0) + weight);
  }
}

/** A node is two states, so that the calls that it makes come between them. */
function finished(state: string): string {
  return `${state}.`;
}
