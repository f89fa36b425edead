/** What is known of the values that an expression or a variable takes, when computed as JavaScript does. */
import type { ElementType, Expr, Variable } from "../../ir/nodes.ts";
import { SHORT_RANGES } from "../../ir/value-facts.ts";
import { between, hull, I32, point, type Range, U32, UNBOUNDED } from "./ranges.ts";
import { type Form, uniformForm } from "./relations.ts";
import { literal, type Term, ZERO } from "./terms.ts";

export interface Facts {
  /** No value has a fractional part. NaN and the infinities count as whole. */
  readonly whole: boolean;
  /**
   * Set if a value may come from integers alone, and so must be exact. That can happen only in calls where all the
   * listed uniforms are whole.
   */
  readonly exactIf: readonly Variable[] | undefined;
  /** Whether a value may be a quotient of integers, or come from those, integers and rounded floats alone. */
  readonly quotient: "no" | "derived" | "direct";
  /** Holds every value but NaN if `whole`; otherwise only those that must be exact. */
  readonly range: Range;
  /** The range comes from what data could be, and is likely far wider than what it is. */
  readonly loose: boolean;
  /** The values that `range` speaks of are all `f32`s, however large. */
  readonly single: boolean;
  readonly nan: boolean;
  readonly negativeZero: boolean;
  readonly form?: Form;
}

export type FactsOf = (expr: Expr) => Facts;

export const FLOAT: Facts = {
  whole: false,
  exactIf: undefined,
  quotient: "no",
  range: point(ZERO),
  loose: false,
  single: true,
  nan: true,
  negativeZero: true,
};

export const ANYTHING: Facts = { ...FLOAT, exactIf: [], quotient: "direct", range: UNBOUNDED, single: false };

const ELEMENT_RANGES: Partial<Record<ElementType, Range>> = {
  ...Object.fromEntries(Object.entries(SHORT_RANGES).map(([element, bounds]) => [element, between(...bounds)])),
  i32: I32,
  u32: U32,
};

export function rangeOfElement(element: ElementType): Range | undefined {
  return ELEMENT_RANGES[element];
}

export function integers(range: Range, loose = false): Facts {
  const single = range.low.min >= -(2 ** 24) && range.high.max <= 2 ** 24;
  return { whole: true, exactIf: [], quotient: "no", range, loose, single, nan: false, negativeZero: false };
}

export function uniformInteger(term: Term): Facts {
  return { ...integers(point(term)), form: uniformForm(term) };
}

export function factsOfConstant(value: number): Facts {
  if (Number.isNaN(value)) return { ...integers(point(ZERO)), nan: true };
  if (Math.floor(value) !== value) return FLOAT;
  const facts = Number.isSafeInteger(value) ? uniformInteger(literal(value)) : integers(between(value, value));
  return { ...facts, single: Math.fround(value) === value, negativeZero: Object.is(value, -0) };
}

export function factsOfElement(element: ElementType): Facts {
  const range = rangeOfElement(element);
  return range ? integers(range, true) : FLOAT;
}

/** A rounded float counts: it need not be exact, but is kept so where it matters. */
export function comesFromIntegers(facts: Facts): boolean {
  return facts.whole || facts.exactIf !== undefined || facts.quotient !== "no";
}

export function joinFacts(a: Facts, b: Facts): Facts {
  if (a === b) return a;
  const whole = a.whole && b.whole;
  const ranged = [a, b].filter((facts) => whole || facts.exactIf);
  return {
    whole,
    exactIf: a.exactIf && b.exactIf ? a.exactIf.filter((u) => b.exactIf?.includes(u)) : (a.exactIf ?? b.exactIf),
    quotient: whole || !comesFromIntegers(a) || !comesFromIntegers(b) ? strongestQuotient(a, b) : inexactKind(a, b),
    range: ranged.length > 0 ? ranged.map((facts) => facts.range).reduce(hull) : FLOAT.range,
    loose: a.loose || b.loose,
    single: ranged.every((facts) => facts.single),
    nan: a.nan || b.nan,
    negativeZero: a.negativeZero || b.negativeZero,
  };
}

export function strongestQuotient(...all: Facts[]): Facts["quotient"] {
  return (["direct", "derived"] as const).find((kind) => all.some((facts) => facts.quotient === kind)) ?? "no";
}

/** For a number that may be a fraction, and comes from these, which all come from integers. */
export function inexactKind(...all: Facts[]): Facts["quotient"] {
  const strongest = strongestQuotient(...all);
  return strongest === "no" && all.some((facts) => !facts.exactIf) ? "derived" : strongest;
}

/** Whether `outer` allows all that `inner` does, ranges aside. */
export function coversKind(outer: Facts, inner: Facts): boolean {
  const joined = joinFacts({ ...outer, range: UNBOUNDED }, { ...inner, range: UNBOUNDED });
  const flags = ["whole", "quotient", "loose", "single", "nan", "negativeZero"] as const;
  return flags.every((flag) => joined[flag] === outer[flag]) && joined.exactIf?.length === outer.exactIf?.length;
}

/** Whether the range of `inner` counts once it is joined with `outer`. */
export function rangeCounts(outer: Facts, inner: Facts): boolean {
  return (outer.whole && inner.whole) || inner.exactIf !== undefined;
}
