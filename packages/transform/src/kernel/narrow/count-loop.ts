/** What the head of a `for` loop says about its counter. */
import type { StmtOf } from "../../ir/nodes.ts";
import { operandsOf } from "../../ir/walk.ts";
import { type Facts, type FactsOf, FLOAT, integers, joinFacts } from "./facts.ts";
import { asDivisor, type Context, inferNegation, inferSum } from "./infer-arithmetic.ts";
import { countSteps, isBounded, negateRange, type Range, range, UNBOUNDED } from "./ranges.ts";
import { type Form, type Relations, subtractForms, withOrder } from "./relations.ts";
import { difference, least, literal, offset, product, quotient, sum, type Term, ZERO } from "./terms.ts";

export interface Count {
  /** Inside the body. */
  readonly counter: Facts;
  /** Also the values that it is compared with, and the one that ends the loop. */
  readonly held: Facts;
  /** The most times that the body runs. */
  readonly trips: Term;
}

const ENDLESS = literal(Infinity);

function rises({ test }: StmtOf<"for">): boolean {
  return test === "lt" || test === "le";
}

function gapOf({ test }: StmtOf<"for">): number {
  return test === "lt" || test === "gt" ? 1 : 0;
}

export function countLoop(loop: StmtOf<"for">, factsOf: FactsOf, context: Context): Count {
  const [start, end] = [factsOf(loop.start), factsOf(loop.end)];
  // A falling loop is the mirror image of a rising one.
  const mirror = (facts: Facts): Facts => (rises(loop) ? facts : inferNegation(facts));
  const stride = asDivisor(mirror(factsOf(loop.step)), context.assumptions);
  const { values, trips } =
    start.whole && stride.whole ? countWhole(loop, factsOf, mirror(start), mirror(end), stride) : {};
  if (!values || !trips) {
    const counter = fractionalCounter(start, stride);
    return { counter, held: counter, trips: ENDLESS };
  }
  const inside = integers(rises(loop) ? values : negateRange(values), start.loose || end.loose);
  const counter = { ...inside, negativeZero: start.negativeZero };
  const next = { ...inferSum(counter, mirror(stride), context), negativeZero: false };
  return {
    counter,
    held: [start, next, ...(end.whole ? [{ ...end, negativeZero: false }] : [])].reduce(joinFacts),
    trips,
  };
}

/** Adds that the counter lies between the loop's start and its ends, where those vary. */
export function withBounds(relations: Relations, loop: StmtOf<"for">, counter: Form, factsOf: FactsOf): Relations {
  const order = (known: Relations, a: Form, b: Form, gap: number): Relations =>
    rises(loop) ? withOrder(known, a, b, gap) : withOrder(known, b, a, gap);
  const start = factsOf(loop.start).form;
  let known = start?.unknowns.size ? order(relations, start, counter, 0) : relations;
  for (const end of formsOfEnd(loop, factsOf))
    if (end.unknowns.size > 0) known = order(known, counter, end, gapOf(loop));
  return known;
}

/** A loop up to `Math.min(a, b)` stops at both. */
function formsOfEnd(loop: StmtOf<"for">, factsOf: FactsOf): Form[] {
  const hasTwo = loop.end.kind === "math" && loop.end.name === (rises(loop) ? "min" : "max");
  return (hasTwo ? operandsOf(loop.end) : [loop.end]).flatMap((end) => factsOf(end).form ?? []);
}

/** The facts are those of a rising loop. */
function countWhole(
  loop: StmtOf<"for">,
  factsOf: FactsOf,
  start: Facts,
  end: Facts,
  step: Facts,
): { values: Range; trips: Term } {
  const [first, stride] = [start.range.low, step.range.low];
  if (stride.min < 1) return { values: UNBOUNDED, trips: ENDLESS };
  const limit = end.whole ? offset(end.range.high, -gapOf(loop)) : ENDLESS;
  if (!isBounded(range(first, limit)) || Math.max(Math.abs(limit.constant), Math.abs(first.constant)) > 2 ** 52) {
    return { values: range(first, ENDLESS), trips: ENDLESS };
  }
  const distance = difference(limit, first);
  const isRegular = start.form?.unknowns.size === 0 && step.form?.unknowns.size === 0;
  const last = isRegular ? sum(first, product(quotient(distance, stride), stride)) : limit;

  // A window that slides is shorter than the way from its earliest start to its latest end.
  const origin = factsOf(loop.start).form;
  const lengths = formsOfEnd(loop, factsOf).flatMap((form) => {
    const length = origin && (rises(loop) ? subtractForms(form, origin) : subtractForms(origin, form));
    return length?.unknowns.size === 0 ? [offset(length.base, -gapOf(loop))] : [];
  });
  return { values: range(first, last), trips: countSteps(range(ZERO, [distance, ...lengths].reduce(least)), stride) };
}

function fractionalCounter(start: Facts, step: Facts): Facts {
  const later = start.exactIf && step.exactIf ? { ...FLOAT, exactIf: [], range: UNBOUNDED, single: false } : FLOAT;
  const isDerived = start.quotient !== "no" || step.quotient !== "no";
  return joinFacts(start, { ...later, quotient: isDerived ? "derived" : "no" });
}
