/**
 * Finds facts that hold each time a loop starts its body. It tries likely candidates in turn, and accepts the first
 * that one pass over the body confirms. Only that last pass leaves facts and assumptions behind.
 */

import { isLoop } from "../../ir/loops.ts";
import type { Block, Expr, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { allStatements, assignedIn, blocksOf } from "../../ir/walk.ts";
import type { Assumptions } from "./assumptions.ts";
import { ANYTHING, coversKind, type Facts, joinFacts, rangeCounts } from "./facts.ts";
import {
  addRanges,
  hull,
  isBounded,
  multiplyRanges,
  negateRange,
  point,
  type Range,
  range,
  SAFE,
  UNBOUNDED,
} from "./ranges.ts";
import type { State } from "./state.ts";
import { greatest, isAtMost, literal, ONE, offset, type Term, ZERO } from "./terms.ts";

export interface LoopProblem {
  readonly loop: StmtOf<"for" | "loop">;
  readonly entry: State;
  readonly assumptions: Assumptions;
  /** Take the candidate that is sure to hold. */
  readonly hurried: boolean;
  /** Infers the body's facts, and returns the state at its end. */
  pass(head: State): State | undefined;
  /** As of the latest pass. */
  factsOf(expr: Expr): Facts | undefined;
  tripsOf(loop: Stmt): Term | undefined;
}

/** How a variable's candidate is chosen. Each one that fails gives way to the next. */
const AFTER_FAILURE = {
  entry: "joined",
  joined: "widened",
  accumulated: "widened",
  accumulatedAgain: "widened",
  widened: "widened",
  narrowed: "anything",
  anything: "anything",
} as const;

interface Candidate {
  readonly facts: Facts;
  readonly strategy: keyof typeof AFTER_FAILURE;
  /** For `accumulated`: what one run of the body is taken to add. */
  readonly gain?: Range;
}

/** Returns the state at the end of the body. */
export function findInvariant(problem: LoopProblem): State | undefined {
  const { loop, entry, assumptions } = problem;
  const candidates = new Map<Variable, Candidate>();
  for (const variable of assignedIn(loop.body)) {
    const facts = entry.variables.get(variable);
    if (!facts) continue;
    const first: Candidate = { facts: { ...facts, form: undefined }, strategy: "entry" };
    candidates.set(variable, problem.hurried ? { facts: ANYTHING, strategy: "anything" } : first);
  }

  const forget = assumptions.checkpoint();
  for (;;) {
    const heads = [...candidates].map(([variable, { facts }]) => [variable, facts] as const);
    const end = problem.pass({ ...entry, variables: new Map([...entry.variables, ...heads]) });
    let isSettled = true;
    for (const [variable, candidate] of candidates) {
      const reached = end?.variables.get(variable);
      const next = reached && improve(problem, variable, candidate, reached);
      if (!next) continue;
      candidates.set(variable, next);
      isSettled = false;
    }
    if (isSettled) return end;
    forget();
  }
}

/** The next candidate to try, unless this one holds and is the best. */
function improve(
  problem: LoopProblem,
  variable: Variable,
  candidate: Candidate,
  reached: Facts,
): Candidate | undefined {
  const { assumptions, entry } = problem;
  const { facts, strategy } = candidate;
  const start = entry.variables.get(variable) ?? facts;
  const joined = { ...joinFacts(facts, reached), form: undefined };
  const gain = gainOf(problem, variable, problem.loop.body);
  const holdsInRange = candidate.gain
    ? gain && assumptions.alwaysWithin(gain, candidate.gain)
    : !rangeCounts(facts, reached) || assumptions.alwaysWithin(reached.range, facts.range);

  if (holdsInRange) {
    if (!coversKind(facts, reached)) return { ...candidate, facts: { ...joined, range: facts.range } };
    // With an end thrown wide open, a guard in the body may have shown where it really is.
    if (strategy !== "widened" || isBounded(facts.range)) return undefined;
    const narrowed = definitionsOf(variable, problem.loop.body)
      .flatMap(({ value }) => problem.factsOf(value) ?? [])
      .reduce((all, assigned) => (rangeCounts(facts, assigned) ? hull(all, assigned.range) : all), start.range);
    return isBounded(narrowed)
      ? { facts: { ...facts, range: narrowed, nan: start.nan }, strategy: "narrowed" }
      : undefined;
  }

  if (gain && (strategy === "entry" || strategy === "joined" || strategy === "accumulated")) {
    const earlierTrips = greatest(ZERO, offset(problem.tripsOf(problem.loop) ?? literal(Infinity), -1));
    const total = addRanges(start.range, multiplyRanges(gain, range(ZERO, earlierTrips)));
    const excuses = joined.whole ? [] : (reached.exactIf ?? []);
    if (isBounded(total) && assumptions.within(total, SAFE, "address", excuses)) {
      const next = strategy === "accumulated" ? "accumulatedAgain" : "accumulated";
      return { facts: { ...joined, range: total, single: false }, strategy: next, gain };
    }
  }
  const next = AFTER_FAILURE[strategy];
  if (next === "joined") return { facts: joined, strategy: next };
  if (next === "anything") return { facts: { ...joined, range: UNBOUNDED, single: false }, strategy: next };
  if (strategy !== "widened" && !joined.whole && reached.exactIf?.length) {
    // A value that grows without bound unless an argument is a fraction is most likely a float.
    assumptions.assumeFraction(reached.exactIf);
    if (assumptions.hasFraction(reached.exactIf)) return { facts: { ...start, form: undefined }, strategy: next };
  }
  const values = range(
    isAtMost(facts.range.low, reached.range.low) ? facts.range.low : UNBOUNDED.low,
    isAtMost(reached.range.high, facts.range.high) ? facts.range.high : UNBOUNDED.high,
  );
  return { facts: { ...joined, range: values }, strategy: next };
}

/** What one run of the block can add to a variable that it only adds to, counting exact values alone. */
function gainOf(problem: LoopProblem, variable: Variable, block: Block): Range | undefined {
  let total = point(ZERO);
  for (const stmt of block) {
    if (stmt.kind === "assign" && stmt.variable === variable) {
      const step = stepOf(problem, variable, stmt.value);
      if (!step) return undefined;
      total = addRanges(total, hull(step, point(ZERO)));
    }
    for (const inner of blocksOf(stmt)) {
      const gain = gainOf(problem, variable, inner);
      if (!gain) return undefined;
      const trips = isLoop(stmt) ? (problem.tripsOf(stmt) ?? ZERO) : ONE;
      total = addRanges(total, multiplyRanges(gain, range(ZERO, trips)));
    }
  }
  return total;
}

/** The `x` of `variable + x`, however the sum is grouped. */
function stepOf(problem: LoopProblem, variable: Variable, value: Expr): Range | undefined {
  if (value.kind === "variable") {
    if (value.variable === variable) return point(ZERO);
    return isCopy(problem.loop.body, value.variable, variable) ? point(ZERO) : undefined;
  }
  if (value.kind === "select") {
    const [a, b] = [value.whenTrue, value.whenFalse].map((arm) => stepOf(problem, variable, arm));
    return a && b && hull(a, b);
  }
  if (value.kind !== "binary" || (value.op !== "add" && value.op !== "sub")) return undefined;
  const orders =
    value.op === "add"
      ? [
          [value.left, value.right],
          [value.right, value.left],
        ]
      : [[value.left, value.right]];
  for (const [carried, other] of orders) {
    const earlier = stepOf(problem, variable, carried);
    const facts = problem.factsOf(other);
    if (!earlier) continue;
    if (!facts || (!facts.whole && !facts.exactIf)) return earlier;
    return addRanges(earlier, value.op === "add" ? facts.range : negateRange(facts.range));
  }
  return undefined;
}

function definitionsOf(variable: Variable, body: Block): StmtOf<"declare" | "assign">[] {
  return allStatements(body).flatMap((stmt) => ("variable" in stmt && stmt.variable === variable ? [stmt] : []));
}

/** Whether `copy` is a value that `variable` had earlier in the same run of the body, as `count++` leaves behind. */
function isCopy(body: Block, copy: Variable, variable: Variable): boolean {
  const values = definitionsOf(copy, body);
  const [first] = values;
  return (
    values.length === 1 &&
    first.kind === "declare" &&
    first.value.kind === "variable" &&
    first.value.variable === variable
  );
}
