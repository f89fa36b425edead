/**
 * A back end may start part of a reduction from the operation's identity, so an accumulator holds values that the
 * source never gives it. Its facts must allow for them.
 */
import type { FoldOp, Reduction, Variable } from "../../ir/nodes.ts";
import { type Facts, integers, joinFacts } from "./facts.ts";
import { between, I32, range } from "./ranges.ts";
import { type State, withVariable } from "./state.ts";

/** A minimum or a maximum that is held as a float starts from an infinity, which every float type holds. */
const IDENTITIES: Partial<Record<FoldOp, number>> = {
  add: 0,
  mul: 1,
  bitAnd: -1,
  bitOr: 0,
  bitXor: 0,
  min: I32.high.max,
  max: I32.low.min,
};

/** What each accumulator may start from. */
export function identitiesOf(reductions: readonly Reduction[], state: State): [Variable, Facts][] {
  return reductions.flatMap((reduction): [Variable, Facts][] => {
    if (reduction.kind !== "fold") return [];
    const [facts, identity] = [state.variables.get(reduction.accumulator), IDENTITIES[reduction.op]];
    if (!facts || identity === undefined || (!facts.whole && isExtreme(reduction.op))) return [];
    return [[reduction.accumulator, { ...integers(between(identity, identity)), single: true }]];
  });
}

export function withIdentities(before: State, identities: readonly [Variable, Facts][]): State {
  return identities.reduce(
    (state, [variable, identity]) =>
      withVariable(state, variable, joinFacts(state.variables.get(variable) ?? identity, identity)),
    before,
  );
}

/** Once its parts are merged, a maximum is no less than it started as, nor a minimum any greater. */
export function withMergedExtremes(after: State, before: State, reductions: readonly Reduction[]): State {
  let state = after;
  for (const reduction of reductions) {
    if (reduction.kind !== "fold" || !isExtreme(reduction.op)) continue;
    const [first, last] = [before, after].map(({ variables }) => variables.get(reduction.accumulator));
    if (!first || !last?.whole) continue;
    const [low, high] = reduction.op === "max" ? [first, last] : [last, first];
    state = withVariable(state, reduction.accumulator, { ...last, range: range(low.range.low, high.range.high) });
  }
  return state;
}

export function isExtreme(op: string): op is "min" | "max" {
  return op === "min" || op === "max";
}
