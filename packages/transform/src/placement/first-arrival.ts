interface Equation<State> {
  constant: number;
  readonly terms: Map<State, number>;
  /** The equations that have this one's state as a term. */
  readonly users: Set<Equation<State>>;
}

/**
 * For a random walk that takes each edge in proportion to its weight: the probability, on leaving `start`, of coming to
 * a goal. The walk ends at a state that has no edges listed. States are eliminated one by one, since iterating would
 * need as many rounds as a loop has trips.
 */
export function firstArrival<State>(
  start: State,
  edges: ReadonlyMap<State, ReadonlyMap<State, number>>,
  goals: ReadonlySet<State>,
): number {
  const equations = new Map<State, Equation<State>>();
  for (const state of edges.keys()) equations.set(state, { constant: 0, terms: new Map(), users: new Set() });
  const addTerm = (equation: Equation<State>, state: State, share: number): void => {
    equations.get(state)?.users.add(equation);
    equation.terms.set(state, (equation.terms.get(state) ?? 0) + share);
  };
  for (const [state, equation] of equations) {
    const weights = [...(edges.get(state) ?? [])].filter(([, weight]) => weight > 0);
    const total = weights.reduce((sum, [, weight]) => sum + weight, 0);
    for (const [next, weight] of weights) {
      if (goals.has(next)) equation.constant += weight / total;
      else if (equations.has(next)) addTerm(equation, next, weight / total);
    }
  }

  // States with one way on go first, since substituting those adds no terms, and the start goes last.
  const rank = ([state, { terms }]: [State, Equation<State>]): number =>
    state === start ? equations.size + 1 : terms.size;
  let chance = 0;
  for (const [state, equation] of [...equations].sort((a, b) => rank(a) - rank(b))) {
    const leaving = 1 - (equation.terms.get(state) ?? 0);
    const scale = leaving > Number.EPSILON ? 1 / leaving : 0;
    equation.terms.delete(state);
    for (const user of equation.users) {
      const weight = scale * (user.terms.get(state) ?? 0);
      user.terms.delete(state);
      user.constant += weight * equation.constant;
      if (weight > 0) for (const [next, share] of equation.terms) addTerm(user, next, weight * share);
    }
    equation.terms.clear();
    chance = scale * equation.constant;
  }
  return chance;
}
