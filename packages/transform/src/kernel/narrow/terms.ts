/**
 * Whole numbers that the host can compute at a launch, such as `width * (height - 1)`: the ends of the ranges that
 * narrowing works with. A term is a sum of multiples of atoms. Only a constant term can be infinite.
 */
import type { Expr } from "../../ir/nodes.ts";

/** What the compiler knows of a number. Samples are its values in a few made-up calls: they guide, and prove nothing. */
interface Estimate {
  readonly min: number;
  readonly max: number;
  readonly samples: readonly number[];
}

type Operation = "product" | "min" | "max" | "quotient";

export type Atom = Estimate & { readonly key: string } & (
    | { readonly op: "host"; readonly expr: Expr }
    | { readonly op: Operation; readonly operands: readonly [Term, Term] }
  );

export interface Term extends Estimate {
  readonly constant: number;
  /** Sorted by key. */
  readonly parts: readonly { readonly atom: Atom; readonly factor: number }[];
}

export const SAMPLE_COUNT = 5;
/** A larger factor could make the parts of a small sum too large to add exactly. */
const LARGEST_DISTRIBUTED = 2 ** 20;
const PROOF_DEPTH = 4;

export function literal(value: number): Term {
  const constant = value + 0;
  return { constant, parts: [], min: constant, max: constant, samples: Array(SAMPLE_COUNT).fill(constant) };
}

export const ZERO = literal(0);
export const ONE = literal(1);

export function hostTerm(key: string, expr: Expr, { min, max, samples }: Estimate): Term {
  const clamped = samples.map((sample) => Math.min(max, Math.max(min, sample)));
  return ofAtom({ op: "host", key, expr, min, max, samples: clamped });
}

export function isLiteral(term: Term): boolean {
  return term.parts.length === 0;
}

export function isInfinite(term: Term): boolean {
  return !Number.isFinite(term.constant);
}

export function keyOf(term: Term): string {
  return [...term.parts.map(({ atom, factor }) => `${factor}${atom.key}`), term.constant].join("+");
}

export function sum(a: Term, b: Term): Term {
  if (isInfinite(a) || isInfinite(b)) return literal(a.constant + b.constant);
  const merged = new Map(a.parts.map((part) => [part.atom.key, part]));
  for (const { atom, factor } of b.parts) {
    merged.set(atom.key, { atom, factor: factor + (merged.get(atom.key)?.factor ?? 0) });
  }
  const parts = [...merged.values()].filter((part) => part.factor !== 0);
  parts.sort((left, right) => (left.atom.key < right.atom.key ? -1 : 1));
  const constant = a.constant + b.constant;
  const end = (upper: boolean): number =>
    parts.reduce((total, { atom, factor }) => total + factor * (factor > 0 === upper ? atom.max : atom.min), constant);
  return {
    constant,
    parts,
    min: Math.max(a.min + b.min, end(false)),
    max: Math.min(a.max + b.max, end(true)),
    samples: a.samples.map((sample, at) => sample + b.samples[at]),
  };
}

export function offset(term: Term, amount: number): Term {
  return sum(term, literal(amount));
}

export function negated(term: Term): Term {
  return scaled(term, -1);
}

export function difference(a: Term, b: Term): Term {
  return sum(a, negated(b));
}

/** Zero times infinity is zero here: an infinite end stands for finite values. */
export function product(a: Term, b: Term): Term {
  if (isLiteral(a) && isLiteral(b)) return literal(times(a.constant, b.constant));
  if (isLiteral(b)) return product(b, a);
  const distributes = Math.abs(a.constant) <= LARGEST_DISTRIBUTED || (b.parts.length === 1 && b.constant === 0);
  if (isLiteral(a) && distributes) return scaled(b, a.constant);
  return combine("product", keyOf(a) < keyOf(b) ? [a, b] : [b, a], times);
}

/** The quotient rounded down. The divisor is at least 1 whenever the result is used. */
export function quotient(dividend: Term, divisor: Term): Term {
  if (isInfinite(dividend) || (isLiteral(divisor) && divisor.constant === 1)) return dividend;
  const divide = (a: number, b: number): number => (Number.isFinite(a) ? Math.floor(a / Math.max(1, b)) : a);
  if (isLiteral(dividend) && isLiteral(divisor)) return literal(divide(dividend.constant, divisor.constant));
  if (dividend.min === 0 && dividend.max === 0) return ZERO;
  return combine("quotient", [dividend, greatest(divisor, ONE)], divide);
}

export function least(a: Term, b: Term): Term {
  if (isAtMost(a, b)) return a;
  return isAtMost(b, a) ? b : combine("min", [a, b], Math.min);
}

export function greatest(a: Term, b: Term): Term {
  if (isAtMost(b, a)) return a;
  return isAtMost(a, b) ? b : combine("max", [a, b], Math.max);
}

/** Whether `a <= b` in every call. */
export function isAtMost(a: Term, b: Term): boolean {
  if (a.max <= b.min) return true;
  return !isInfinite(a) && !isInfinite(b) && isNonNegative(difference(b, a));
}

export function isNonNegative(term: Term, depth: number = PROOF_DEPTH): boolean {
  if (term.min >= 0) return true;
  if (depth === 0 || term.samples.some((sample) => sample < 0)) return false;
  return term.parts.some(({ atom, factor }) => {
    if (atom.op !== "min" && atom.op !== "max") return false;
    const rest = difference(term, scaled(ofAtom(atom), factor));
    const holdsWith = (operand: Term): boolean => isNonNegative(sum(rest, scaled(operand, factor)), depth - 1);
    return (atom.op === "max") === factor > 0 ? atom.operands.some(holdsWith) : atom.operands.every(holdsWith);
  });
}

export function times(a: number, b: number): number {
  return a === 0 || b === 0 ? 0 : a * b;
}

function scaled(term: Term, by: number): Term {
  if (by === 0) return ZERO;
  const ends = [term.min * by, term.max * by];
  return {
    constant: term.constant * by + 0,
    parts: term.parts.map(({ atom, factor }) => ({ atom, factor: factor * by })),
    min: Math.min(...ends),
    max: Math.max(...ends),
    samples: term.samples.map((sample) => sample * by),
  };
}

function ofAtom(atom: Atom): Term {
  return { constant: 0, parts: [{ atom, factor: 1 }], min: atom.min, max: atom.max, samples: atom.samples };
}

/** Each operation is monotonic in one operand while the other stays fixed, so its extremes lie at corners. */
function combine(op: Operation, operands: readonly [Term, Term], apply: (a: number, b: number) => number): Term {
  const [a, b] = operands;
  const corners = [apply(a.min, b.min), apply(a.min, b.max), apply(a.max, b.min), apply(a.max, b.max)];
  return ofAtom({
    op,
    operands,
    key: `${op}(${keyOf(a)},${keyOf(b)})`,
    min: Math.min(...corners),
    max: Math.max(...corners),
    samples: a.samples.map((sample, at) => apply(sample, b.samples[at])),
  });
}
