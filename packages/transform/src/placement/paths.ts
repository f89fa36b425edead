/**
 * The paths between some places of a program, across calls: the control-flow graphs of the routines that hold such a
 * place, or call one that does, joined as they are walked. A return goes to each caller, as often as that caller called.
 */
import { ts } from "ts-morph";
import type { AnalyzedProgram } from "../analyze-program.ts";
import { completeCounts } from "../host/flow/complete-counts.ts";
import { controlFlowOf, type Routine, routineOf } from "../host/flow/control-flow.ts";
import { firstArrival } from "./first-arrival.ts";
import type { ProfileView } from "./profile-view.ts";

/** A node of a routine's graph. Its edges carry weights, in proportion to how often the profile took them. */
export interface State {
  readonly next: Map<State, number>;
  visits: number;
  /** Set on a routine's exit. */
  leaves?: Routine;
}

/** Control has gone to code that we can't see, or further than a search goes, and may come to any launch. */
const ELSEWHERE: State = { next: new Map(), visits: 0 };
/** Keeps the time of a build linear in the size of the program. */
const MOST_STATES_SEARCHED = 2000;

/** The states of every routine, made when they are first needed. */
export class ProgramStates {
  private readonly byRoutine = new Map<Routine, ReadonlyMap<string | undefined, State>>();

  constructor(private readonly profile: ProfileView | undefined) {}

  /** The state in which the code is about to be evaluated. */
  at(code: ts.Node): State | undefined {
    const flow = controlFlowOf(routineOf(code));
    return this.statesOf(flow.routine).get(flow.before(code) ?? flow.nodeOf(code));
  }

  after(statement: ts.Node): State | undefined {
    const flow = controlFlowOf(routineOf(statement));
    return this.statesOf(flow.routine).get(flow.after(statement));
  }

  entryOf(routine: Routine): State {
    return this.statesOf(routine).get(controlFlowOf(routine).entry) ?? ELSEWHERE;
  }

  private statesOf(routine: Routine): ReadonlyMap<string | undefined, State> {
    const known = this.byRoutine.get(routine);
    if (known) return known;
    const flow = controlFlowOf(routine);
    const counts = completeCounts(flow, ({ choice }) => choice && this.profile?.timesChosen(choice.node, choice.name));
    const states = new Map(flow.graph.nodes().map((node): [string, State] => [node, { next: new Map(), visits: 0 }]));
    for (const [node, state] of states) {
      const edges = flow.graph.outEdges(node) ?? [];
      const weights = edges.map((edge) => counts.get(flow.graph.edge(edge)) ?? 0);
      state.visits = weights.reduce((sum, weight) => sum + weight, 0);
      if (node === flow.exit) state.leaves = routine;
      else
        for (const [at, { w }] of edges.entries()) add(state.next, states.get(w), state.visits > 0 ? weights[at] : 1);
    }
    this.byRoutine.set(routine, states);
    return states;
  }
}

function add(weights: Map<State, number>, state: State | undefined, weight: number): void {
  weights.set(state ?? ELSEWHERE, (weights.get(state ?? ELSEWHERE) ?? 0) + weight);
}

export class Paths {
  /** The entries of the routines that each state calls, as far as they lead to a place. */
  private readonly calls = new Map<State, Map<State, number>>();
  private readonly mayResume: boolean;

  constructor(
    places: readonly ts.Node[],
    private readonly states: ProgramStates,
    private readonly program: AnalyzedProgram,
  ) {
    const routines = new Set(places.map(routineOf));
    for (const routine of routines) {
      for (const call of this.callersOf(routine).nodes) {
        routines.add(routineOf(call));
        const state = states.at(call);
        if (state) this.calls.set(state, (this.calls.get(state) ?? new Map()).set(states.entryOf(routine), 1));
      }
    }
    this.mayResume = [...routines].some((routine) => ts.isFunctionLike(routine) && this.callersOf(routine).unknown);
  }

  /** Whether some path leads from the state to a launch without passing a stop. */
  reaches(from: State, launches: ReadonlySet<State>, stops: ReadonlySet<State>): boolean {
    const seen = new Set(this.successors(from).keys());
    for (const state of seen) {
      if (launches.has(state) || state === ELSEWHERE || seen.size > MOST_STATES_SEARCHED) return true;
      if (!stops.has(state)) for (const next of this.successors(state).keys()) seen.add(next);
    }
    return false;
  }

  /** The probability, on leaving the state, of coming to a goal before any launch. */
  chance(from: State, goals: ReadonlySet<State>, launches: ReadonlySet<State>): number {
    const walk = new Map([[from, this.successors(from)]]);
    for (const edges of walk.values()) {
      for (const [state, weight] of edges) {
        const ends = goals.has(state) || launches.has(state) || walk.size >= MOST_STATES_SEARCHED;
        if (weight > 0 && !ends && !walk.has(state)) walk.set(state, this.successors(state));
      }
    }
    return firstArrival(from, walk, goals);
  }

  private successors(state: State): ReadonlyMap<State, number> {
    return state.leaves ? this.returnsFrom(state.leaves) : (this.calls.get(state) ?? state.next);
  }

  private returnsFrom(routine: Routine): ReadonlyMap<State, number> {
    const { nodes, unknown } = this.callersOf(routine);
    const callers = nodes.map((call) => this.states.at(call));
    const anyRan = callers.some((state) => state?.visits);
    const weights = new Map<State, number>();
    for (const caller of callers) {
      for (const [next, weight] of caller?.next ?? [[ELSEWHERE, 1]])
        add(weights, next, anyRan && !caller?.visits ? 0 : weight);
    }
    if (unknown || (this.mayResume && ts.isSourceFile(routine))) add(weights, ELSEWHERE, 1);
    return weights;
  }

  private callersOf(routine: Routine): { readonly nodes: readonly ts.Node[]; readonly unknown: boolean } {
    if (ts.isFunctionLike(routine)) return this.program.facts.callersOf(routine);
    return { nodes: [], unknown: routine !== this.program.project.entry };
  }
}
