import type { StmtOf } from "../../ir/nodes.ts";
import { type Facts, FLOAT, integers, joinFacts } from "./facts.ts";
import { countSteps, isBounded, negateRange, type Range, range, UNBOUNDED } from "./ranges.ts";
import { difference, literal, offset, product, quotient, sum, type Term } from "./terms.ts";

/** The facts of a loop's counter inside the body, and the most times that the body runs. */
export function countLoop(
  test: StmtOf<"for">["test"],
  start: Facts,
  end: Facts,
  step: Facts,
): { counter: Facts; trips: Term } {
  const whole = start.whole && step.whole;
  const endless = literal(Infinity);
  if (!whole) {
    const mayBeExact = start.exactIf && step.exactIf;
    const later = mayBeExact ? { ...FLOAT, exactIf: [], range: UNBOUNDED, single: false } : FLOAT;
    const isDerived = start.quotient !== "no" || step.quotient !== "no";
    return { counter: joinFacts(start, { ...later, quotient: isDerived ? "derived" : "no" }), trips: endless };
  }
  // A falling loop is the mirror image of a rising one.
  const mirror = (values: Range): Range => (test === "lt" || test === "le" ? values : negateRange(values));
  const [first, stride] = [mirror(start.range), mirror(step.range)];
  const kind = { ...integers(UNBOUNDED, start.loose || end.loose), negativeZero: start.negativeZero };
  if (stride.low.min < 1) return { counter: kind, trips: endless };

  const limit = end.whole ? offset(mirror(end.range).high, test === "lt" || test === "gt" ? -1 : 0) : endless;
  if (!isBounded(range(first.low, limit)) || Math.abs(limit.constant) > 2 ** 52) {
    return { counter: { ...kind, range: mirror(range(first.low, endless)) }, trips: endless };
  }
  const isRegular = start.form?.unknowns.size === 0 && step.form?.unknowns.size === 0;
  const last = isRegular
    ? sum(first.low, product(quotient(difference(limit, first.low), stride.low), stride.low))
    : limit;
  const values = mirror(range(first.low, last));
  const trips = countSteps(range(first.low, limit), stride.low);
  return { counter: { ...integers(values, kind.loose), negativeZero: kind.negativeZero }, trips };
}
