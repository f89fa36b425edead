import type { Graph } from "@dagrejs/graphlib";

interface Equation {
  constant: number;
  readonly terms: Map<string, number>;
}

/**
 * For a random walk that takes each edge in proportion to its weight: the probability, on leaving a state, of coming to
 * a goal before any stop. States are eliminated one by one; iterating would need as many rounds as a loop has trips.
 */
export function firstArrival(
  graph: Graph<undefined, undefined, number>,
  goals: ReadonlySet<string>,
  stops: ReadonlySet<string>,
): (state: string) => number {
  const equations = new Map(graph.nodes().map((state) => [state, equationOf(state)]));
  const users = new Map(graph.nodes().map((state) => [state, new Set(graph.predecessors(state) ?? [])]));

  function equationOf(state: string): Equation {
    const edges = graph.outEdges(state) ?? [];
    const total = edges.reduce((sum, edge) => sum + graph.edge(edge), 0);
    const equation: Equation = { constant: 0, terms: new Map() };
    for (const edge of edges) {
      const share = total > 0 ? graph.edge(edge) / total : 0;
      if (goals.has(edge.w)) equation.constant += share;
      else if (!stops.has(edge.w)) equation.terms.set(edge.w, share);
    }
    return equation;
  }

  // States with one way on go first: substituting those adds no terms.
  const order = [...equations].sort(([, a], [, b]) => a.terms.size - b.terms.size);
  const eliminated = new Set<string>();
  for (const [state, equation] of order) {
    const leaving = 1 - (equation.terms.get(state) ?? 0);
    const scale = leaving > Number.EPSILON ? 1 / leaving : 0;
    equation.terms.delete(state);
    equation.constant *= scale;
    for (const [next, share] of equation.terms) equation.terms.set(next, share * scale);
    eliminated.add(state);
    for (const user of users.get(state) ?? []) {
      const outer = equations.get(user);
      const weight = outer?.terms.get(state);
      if (!outer || weight === undefined || eliminated.has(user)) continue;
      outer.terms.delete(state);
      outer.constant += weight * equation.constant;
      for (const [next, share] of equation.terms) {
        outer.terms.set(next, (outer.terms.get(next) ?? 0) + weight * share);
        users.get(next)?.add(user);
      }
    }
  }

  const solved = new Map<string, number>();
  for (const [state, { constant, terms }] of order.reverse()) {
    solved.set(
      state,
      [...terms].reduce((sum, [next, share]) => sum + share * (solved.get(next) ?? 0), constant),
    );
  }
  return (state) => solved.get(state) ?? 0;
}
