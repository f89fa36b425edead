/** What is known at one place in a stage, and how a condition adds to it. */

import type { Comparison, Expr, Variable } from "../../ir/nodes.ts";
import { isComparison } from "../../ir/value-facts.ts";
import { type Facts, joinFacts } from "./facts.ts";
import { absoluteRange, intersection, isBounded, point, type Range, range, UNBOUNDED } from "./ranges.ts";
import { commonRelations, type Relations, withOrder } from "./relations.ts";
import { difference, greatest, isLiteral, ONE, offset, type Term, ZERO } from "./terms.ts";

export interface State {
  readonly variables: ReadonlyMap<Variable, Facts>;
  readonly relations: Relations;
}

/** `undefined` is the state of a place that can't be reached. */
export function joinStates(a: State | undefined, b: State | undefined): State | undefined {
  if (!a || !b) return a ?? b;
  const variables = new Map<Variable, Facts>();
  for (const [variable, facts] of a.variables) {
    const other = b.variables.get(variable);
    if (!other) continue;
    const joined = joinFacts(facts, other);
    variables.set(variable, facts.form === other.form ? { ...joined, form: facts.form } : joined);
  }
  return { variables, relations: commonRelations(a.relations, b.relations) };
}

export function withVariable(state: State, variable: Variable, facts: Facts): State {
  return { ...state, variables: new Map(state.variables).set(variable, facts) };
}

export interface Evidence {
  factsOf(expr: Expr): Facts | undefined;
  /** The value of a `bool` variable that is never assigned, and depends on none that is. */
  definitionOf(variable: Variable): Expr | undefined;
}

const OPPOSITES: Record<Comparison, Comparison> = { lt: "ge", le: "gt", gt: "le", ge: "lt", eq: "ne", ne: "eq" };

/** The state in which the condition, whose facts have just been inferred, came out as `outcome`. */
export function assuming(state: State, condition: Expr, outcome: boolean, evidence: Evidence): State {
  if (condition.kind === "variable") {
    const definition = evidence.definitionOf(condition.variable);
    return definition ? assuming(state, definition, outcome, evidence) : state;
  }
  if (condition.kind === "unary" && condition.op === "not")
    return assuming(state, condition.operand, !outcome, evidence);
  if (condition.kind === "unary" && condition.op === "truthy" && outcome) {
    const facts = evidence.factsOf(condition.operand);
    return facts?.whole ? restrict(state, condition.operand, without(facts.range, ZERO), true) : state;
  }
  if (condition.kind !== "binary") return state;
  const { op, left, right } = condition;
  if (op === (outcome ? "and" : "or"))
    return assuming(assuming(state, left, outcome, evidence), right, outcome, evidence);

  const [a, b] = [evidence.factsOf(left), evidence.factsOf(right)];
  if (!isComparison(op) || !a?.whole || !b?.whole) return state;
  const holds = outcome ? op : OPPOSITES[op];
  if (holds === "ne") return unequal(unequal(state, left, a, b), right, b, a);
  // NaN fails a comparison and its opposite alike.
  if (!outcome && op !== "ne" && (a.nan || b.nan)) return state;
  const gap = holds === "lt" || holds === "gt" ? 1 : 0;
  const below = holds === "gt" || holds === "ge" ? state : ordered(state, [left, a], [right, b], gap);
  return holds === "lt" || holds === "le" ? below : ordered(below, [right, b], [left, a], gap);
}

type Side = readonly [Expr, Facts];

function ordered(state: State, [lesser, a]: Side, [greater, b]: Side, gap: number): State {
  const capped = restrict(state, lesser, range(UNBOUNDED.low, offset(b.range.high, -gap)), true);
  const raised = restrict(capped, greater, range(offset(a.range.low, gap), UNBOUNDED.high), true);
  return a.form && b.form ? { ...raised, relations: withOrder(raised.relations, a.form, b.form, gap) } : raised;
}

function unequal(state: State, side: Expr, facts: Facts, other: Facts): State {
  if (other.form?.unknowns.size !== 0 || other.nan) return state;
  const rest = without(facts.range, other.form.base);
  const restricted = restrict(state, side, rest, false);
  if (!facts.form || facts.nan || rest === facts.range || !isBounded(rest)) return restricted;
  const [low, high] = [rest.low, rest.high].map((base) => ({ base, unknowns: new Map() }));
  return {
    ...restricted,
    relations: withOrder(withOrder(restricted.relations, low, facts.form, 0), facts.form, high, 0),
  };
}

/** Takes off an end of the range that equals the value: the low end for a constant, and else the high end. */
function without(values: Range, value: Term): Range {
  const isLow = isLiteral(value) && isLiteral(values.low) && values.low.constant === value.constant;
  if (isLow) return range(offset(values.low, 1), values.high);
  if (!isBounded(point(values.high)) || (isLiteral(value) && !isLiteral(values.high))) return values;
  const distance = absoluteRange(point(difference(values.high, value))).high;
  return range(values.low, difference(values.high, greatest(ZERO, difference(ONE, distance))));
}

/** Narrows a variable, also when it is compared as `i + 1`. */
function restrict(state: State, side: Expr, allowed: Range, excludesNaN: boolean): State {
  if (side.kind === "binary" && (side.op === "add" || side.op === "sub") && side.right.kind === "const") {
    const shift = side.op === "add" ? -side.right.value : side.right.value;
    if (Math.abs(shift) > 2 ** 32) return state;
    return restrict(state, side.left, range(offset(allowed.low, shift), offset(allowed.high, shift)), excludesNaN);
  }
  const facts = side.kind === "variable" ? state.variables.get(side.variable) : undefined;
  if (side.kind !== "variable" || !facts?.whole) return state;
  const values = intersection(facts.range, withinSafe(allowed));
  const loose = facts.loose && (values.low === facts.range.low || values.high === facts.range.high || facts.nan);
  return withVariable(state, side.variable, { ...facts, range: values, loose, nan: facts.nan && !excludesNaN });
}

/** Next to a huge constant, adding 1 changes nothing, and an infinite one bounds nothing. */
function withinSafe({ low, high }: Range): Range {
  const isHuge = (end: Term): boolean => Math.abs(end.constant) > 2 ** 52;
  return range(isHuge(low) ? UNBOUNDED.low : low, isHuge(high) ? UNBOUNDED.high : high);
}
