/**
 * What one version of a stage takes for granted, and the driver therefore tests before it launches that version.
 * A claim is adopted if it holds in a made-up call. A bad guess costs speed and nothing else.
 */
import type { Variable } from "../../ir/nodes.ts";
import { I32, isBounded, isWithin, type Range } from "./ranges.ts";
import {
  difference,
  isAtMost,
  isInfinite,
  isLiteral,
  isNonNegative,
  keyOf,
  literal,
  offset,
  type Term,
  ZERO,
} from "./terms.ts";

/**
 * `fast` checks only the indices that it can't bound. `checked` checks them all, and is ready for large integers.
 * `general` assumes nothing.
 */
export type Version = "fast" | "checked" | "general";

/** Whether the number goes into an index or the head of a loop. */
export type Purpose = "address" | "data";

export interface Claim {
  /** Must be at least 0. */
  readonly margin: Term;
  /** The claim also holds if one of these uniforms is a fraction. */
  readonly excuses: readonly Variable[];
}

/** The sizes in the made-up calls: three small ones, where sizes differ from each other, then typical, then huge. */
export function sampleSizes(ordinal: number): number[] {
  return [8, 3 + ((5 * ordinal) % 11), 13 - ((5 * ordinal) % 11), 1000, 2 ** 20];
}

const SMALL = [0, 1, 2];
const SAMPLES: Record<Version, Record<Purpose, readonly number[]>> = {
  fast: { address: SMALL, data: [3] },
  checked: { address: SMALL, data: [4] },
  general: { address: [], data: [] },
};

export class Assumptions {
  #claims: Claim[] = [];
  /** Terms are simplified on the strength of these, so they are never forgotten, nor dropped as implied. */
  readonly #signs = new Map<string, Claim>();
  readonly #fractions: (readonly Variable[])[] = [];

  constructor(readonly version: Version) {}

  /** Returns a function that forgets what has been assumed since. */
  checkpoint(): () => void {
    const claims = [...this.#claims];
    return () => {
      this.#claims = [...claims];
    };
  }

  /** Whether `inner` is known, or from now on assumed, to lie within `outer`. */
  within(inner: Range, outer: Range, purpose: Purpose, excuses: readonly Variable[] = []): boolean {
    const open = this.#unproved(inner, outer, excuses);
    if (open.length === 0) return true;
    // A uniform that isn't used as an integer is most likely a fraction.
    const isLikely = excuses.length > 0 ? this.version !== "general" : holdInSome(open, SAMPLES[this.version][purpose]);
    if (isLikely) this.#claims.push(...open);
    return isLikely;
  }

  /** Whether the inclusion follows from what is assumed already. */
  proves(inner: Range, outer: Range): boolean {
    return this.#unproved(inner, outer, []).length === 0;
  }

  /** Like `within`, for an inclusion that must follow from the code and not from the luck of one sample. */
  alwaysWithin(inner: Range, outer: Range): boolean {
    const open = this.#unproved(inner, outer, []);
    const isLikely = open.every(({ margin }) => margin.samples.every((sample) => sample >= 0));
    if (open.length > 0 && (this.version === "general" || !isLikely)) return false;
    this.#claims.push(...open);
    return true;
  }

  /** Whether a number that should be a size, a stride or a divisor is at least `least`. */
  atLeast(term: Term, least: number): boolean {
    const claim = { margin: offset(term, -least), excuses: [] };
    if (!holdInSome([claim], SAMPLES[this.version].address)) return false;
    if (!isLiteral(term)) this.#signs.set(keyOf(claim.margin), claim);
    return true;
  }

  /** Whether the indices are all below the length. Those that are `loose` are not worth a guess. */
  inBounds(indices: Range, length: Term, loose: boolean): boolean {
    const valid = { low: ZERO, high: offset(length, -1) };
    if (isWithin(indices, valid)) return true;
    if (this.version !== "fast" || loose || !isBounded(indices) || isAtMost(length, indices.high)) return false;
    // Samples say nothing of how lengths relate to sizes, so the caller is trusted to pass arrays that are long enough.
    if (length.min === length.max) return this.within(indices, valid, "address");
    if (!holdInSome(this.#unproved(indices, { low: ZERO, high: I32.high }, []), SMALL)) return false;
    this.#claims.push(...this.#unproved(indices, valid, []));
    return true;
  }

  /** Assumes for good that one of the uniforms is a fraction, so that whatever depends on all of them is a float. */
  assumeFraction(uniforms: readonly Variable[]): void {
    if (this.version !== "general" && uniforms.length > 0) this.#fractions.push(uniforms);
  }

  hasFraction(uniforms: readonly Variable[]): boolean {
    return this.#fractions.some((some) => some.every((uniform) => uniforms.includes(uniform)));
  }

  /** Everything that the driver must test, without the claims that others imply. */
  claims(): Claim[] {
    const all = [...this.#fractions.map((excuses) => ({ margin: literal(-Infinity), excuses })), ...this.#claims];
    const signs = [...this.#signs.values()];
    let kept: Claim[] = [];
    for (const claim of all) {
      if ([...signs, ...kept].some((other) => implies(other, claim))) continue;
      kept = [...kept.filter((other) => !implies(claim, other)), claim];
    }
    return [...signs, ...kept];
  }

  #unproved(inner: Range, outer: Range, excuses: readonly Variable[]): Claim[] {
    const pairs = [
      [outer.low, inner.low],
      [inner.high, outer.high],
    ];
    return pairs
      .filter(([lesser, greater]) => !isAtMost(lesser, greater))
      .map(([lesser, greater]) => ({ margin: difference(greater, lesser), excuses }))
      .filter((claim) => !this.#claims.some((known) => implies(known, claim)));
  }
}

function holdInSome(claims: readonly Claim[], samples: readonly number[]): boolean {
  return samples.some((at) => claims.every(({ margin }) => margin.samples[at] >= 0));
}

function implies(known: Claim, claim: Claim): boolean {
  if (!known.excuses.every((excuse) => claim.excuses.includes(excuse))) return false;
  if (known.margin.max < 0) return known.excuses.length > 0;
  return !isInfinite(claim.margin) && isNonNegative(difference(claim.margin, known.margin), 2);
}
