/**
 * What ranges alone would lose: that `at - width` is no less than 0 where `y > 0`, or `i - j` where `j <= i`.
 * A form is a sum of unknowns that never change, each times a term.
 */
import { addRanges, intersection, isBounded, multiplyRanges, negateRange, point, type Range, range } from "./ranges.ts";
import { greatest, isLiteral, keyOf, literal, negated, ONE, product, sum, type Term, ZERO } from "./terms.ts";

interface Unknown {
  readonly factor: Term;
  readonly range: Range;
}

export interface Form {
  readonly base: Term;
  readonly unknowns: ReadonlyMap<string, Unknown>;
}

export interface Relations {
  /** Tighter ranges for single unknowns. */
  readonly ranges: ReadonlyMap<string, Range>;
  /** Forms of several unknowns that are at least 0, the latest first. */
  readonly nonNegative: readonly Form[];
}

export const NO_RELATIONS: Relations = { ranges: new Map(), nonNegative: [] };

export function uniformForm(base: Term): Form {
  return { base, unknowns: new Map() };
}

export function unknownForm(key: string, values: Range): Form {
  return { base: ZERO, unknowns: new Map([[key, { factor: ONE, range: values }]]) };
}

export function keyOfForm({ base, unknowns }: Form): string {
  return [keyOf(base), ...[...unknowns].map(([key, { factor }]) => `${keyOf(factor)}*${key}`).sort()].join(" ");
}

export function addForms(a: Form, b: Form): Form {
  const unknowns = new Map(a.unknowns);
  for (const [key, unknown] of b.unknowns) {
    const factor = sum(unknown.factor, unknowns.get(key)?.factor ?? ZERO);
    if (isLiteral(factor) && factor.constant === 0) unknowns.delete(key);
    else unknowns.set(key, { ...unknown, factor });
  }
  return { base: sum(a.base, b.base), unknowns };
}

export function scaleForm({ base, unknowns }: Form, by: Term): Form {
  const scaled = [...unknowns].map(
    ([key, unknown]) => [key, { ...unknown, factor: product(unknown.factor, by) }] as const,
  );
  return { base: product(base, by), unknowns: new Map(scaled) };
}

export function subtractForms(a: Form, b: Form): Form {
  return addForms(a, scaleForm(b, literal(-1)));
}

/** Adds the fact that `greater - lesser >= gap`. */
export function withOrder(relations: Relations, lesser: Form, greater: Form, gap: number): Relations {
  const form = addForms(subtractForms(greater, lesser), uniformForm(literal(-gap)));
  if (form.unknowns.size > 1) return { ...relations, nonNegative: [form, ...relations.nonNegative] };
  for (const [key, unknown] of form.unknowns) {
    const sign = unitSign(unknown.factor);
    if (sign === 0) continue;
    const allowed = sign > 0 ? range(negated(form.base), literal(Infinity)) : range(literal(-Infinity), form.base);
    const tighter = intersection(relations.ranges.get(key) ?? unknown.range, allowed);
    return { ...relations, ranges: new Map(relations.ranges).set(key, tighter) };
  }
  return relations;
}

export function commonRelations(a: Relations, b: Relations): Relations {
  if (a === b) return a;
  return {
    ranges: new Map([...a.ranges].filter(([key, values]) => b.ranges.get(key) === values)),
    nonNegative: a.nonNegative.filter((form) => b.nonNegative.includes(form)),
  };
}

/** The part of `values` that the relations leave to the form. */
export function tighten(values: Range, form: Form, relations: Relations): Range {
  const direct = intersection(rangeOfForm(form, relations), values);
  const low = lowerBound(form, relations, direct.low);
  const high = negated(lowerBound(scaleForm(form, literal(-1)), relations, negateRange(direct).low));
  return range(low, high);
}

function rangeOfForm({ base, unknowns }: Form, relations: Relations): Range {
  let total = point(base);
  for (const [key, { factor, range: values }] of unknowns) {
    total = addRanges(total, multiplyRanges(relations.ranges.get(key) ?? values, point(factor)));
  }
  return total;
}

/** Taking away a multiple of what is at least 0 gives a lower bound, and a better one if unknowns cancel. */
function lowerBound(form: Form, relations: Relations, known: Term): Term {
  let best = known;
  let current = form;
  for (const relation of relations.nonNegative) {
    const reduced = cancel(current, relation);
    if (!reduced) continue;
    const values = rangeOfForm(reduced, relations);
    if (reduced.unknowns.size < current.unknowns.size && isBounded(point(values.low)))
      best = greatest(values.low, best);
    current = reduced;
  }
  return best;
}

function cancel(form: Form, relation: Form): Form | undefined {
  for (const [key, { factor }] of relation.unknowns) {
    const own = form.unknowns.get(key);
    if (!own || unitSign(factor) === 0) continue;
    const multiple = product(own.factor, factor);
    if (multiple.min < 0) continue;
    const reduced = subtractForms(form, scaleForm(relation, multiple));
    if (reduced.unknowns.size <= form.unknowns.size) return reduced;
  }
  return undefined;
}

function unitSign(factor: Term): number {
  return isLiteral(factor) && Math.abs(factor.constant) === 1 ? factor.constant : 0;
}
