/** Bounds of polynomials over all of a nest's iterations, as values that the driver can compute. */
import { binary, math } from "../../../ir/build.ts";
import type { Expr } from "../../../ir/nodes.ts";
import type { Span } from "../../../source/span.ts";
import { uniqueBy } from "../collections.ts";
import { entails } from "./inequalities.ts";
import { type Atom, Polynomial, withAtomFacts } from "./polynomial.ts";
import { ValueTable } from "./values.ts";

/** Inclusive. An end is absent where nothing bounds it. */
export interface Interval {
  readonly low?: Polynomial;
  readonly high?: Polynomial;
}

/** `start + sum(k * stride)` for `0 <= k < count`: a superset of an index's values. */
export interface Lattice {
  readonly start: Polynomial;
  readonly dimensions: readonly { readonly count: Polynomial; readonly stride: Polynomial }[];
}

/** A host multiple of a product of atoms that vary within `interval`. */
interface Part {
  readonly factor: Polynomial;
  readonly varying: readonly Atom[];
  readonly interval: Interval;
}

function isPresent<Item>(item: Item | undefined): item is Item {
  return item !== undefined;
}

/** Bounds built from bounds can double in length at each step, so long ones are given up. */
function isUsable(bound: Polynomial | undefined): bound is Polynomial {
  return bound?.isCompact === true;
}

/** Arithmetic on host polynomials that needs atoms of its own. */
export class HostArithmetic {
  readonly #table = new ValueTable(() => true);
  readonly span: Span;

  constructor(span: Span) {
    this.span = span;
  }

  #apply(build: (...operands: Expr[]) => Expr, ...operands: Polynomial[]): Polynomial {
    return this.#table.apply(build(...operands.map((operand) => operand.toExpr(this.span))), operands, () => false);
  }

  /** `known` are facts over host atoms. */
  extreme(name: "min" | "max", candidates: readonly Polynomial[], known: readonly Polynomial[]): Polynomial {
    return uniqueBy(candidates, (candidate) => candidate.key).reduce((best, next) => {
      const lead = name === "max" ? best.minus(next) : next.minus(best);
      const facts = withAtomFacts(known, [lead]);
      if (entails(facts, lead)) return best;
      return entails(facts, lead.times(-1)) ? next : this.#apply((a, b) => math(name, a, b), best, next);
    });
  }

  floorOfQuotient(dividend: Polynomial, divisor: Polynomial): Polynomial {
    if (divisor.constant !== undefined) {
      const { quotient, remainder } = dividend.divide(divisor);
      if (remainder.constant !== undefined) return quotient.plus(Math.floor(remainder.constant / divisor.constant));
    }
    const ratio = this.#apply((a, b) => binary("div", a, b), dividend, divisor);
    return this.#apply((value) => math("floor", value), ratio);
  }
}

/** Bounds at one place, from the facts that hold there. They mean nothing if that place is never reached. */
export class Bounds {
  readonly #facts: readonly Polynomial[];
  readonly #hostFacts: readonly Polynomial[];
  readonly #arithmetic: HostArithmetic;
  readonly #intervals = new Map<Atom, Interval>();

  constructor(facts: readonly Polynomial[], arithmetic: HostArithmetic) {
    this.#facts = facts;
    this.#hostFacts = facts.filter((fact) => fact.onHost);
    this.#arithmetic = arithmetic;
  }

  #extreme(name: "min" | "max", candidates: readonly Polynomial[]): Polynomial | undefined {
    return candidates.length === 0 ? undefined : this.#arithmetic.extreme(name, candidates, this.#hostFacts);
  }

  #hull(intervals: readonly Interval[]): Interval {
    const lows = intervals.map((interval) => interval.low);
    const highs = intervals.map((interval) => interval.high);
    return {
      low: lows.every(isPresent) ? this.#extreme("min", lows) : undefined,
      high: highs.every(isPresent) ? this.#extreme("max", highs) : undefined,
    };
  }

  #isNonNegative(polynomial: Polynomial): boolean {
    return entails(withAtomFacts(this.#hostFacts, [polynomial]), polynomial);
  }

  #scale({ low, high }: Interval, factor: Polynomial): Interval {
    const ends = [low?.times(factor), high?.times(factor)];
    if (this.#isNonNegative(factor)) return { low: ends[0], high: ends[1] };
    if (this.#isNonNegative(factor.times(-1))) return { low: ends[1], high: ends[0] };
    return this.#hull(ends.map((end) => ({ low: end, high: end })));
  }

  #multiply(left: Interval, right: Interval): Interval {
    return right.low && right.high ? this.#hull([this.#scale(left, right.low), this.#scale(left, right.high)]) : {};
  }

  ofAtom(atom: Atom): Interval {
    if (!atom.whole) return {};
    const known = this.#intervals.get(atom);
    if (known) return known;

    const choices = atom.oneOf ? this.#hull(atom.oneOf.map((choice) => this.of(choice))) : {};
    const lows = [choices.low];
    const highs = [choices.high];
    for (const fact of new Set([...this.#facts, ...atom.facts])) {
      // A fact bounds its newest atom by the older ones, which keeps this from going round in circles.
      if (fact.atoms.some((other) => !other.host && other.id > atom.id)) continue;
      const { quotient: weight, remainder } = fact.divide(atom);
      const slack = weight.constant === 0 || !weight.onHost ? undefined : this.of(remainder).high;
      if (!slack) continue;
      if (weight.constant !== undefined && weight.constant > 0) {
        lows.push(this.#arithmetic.floorOfQuotient(slack, weight).times(-1));
      } else if (weight.constant !== undefined || this.#isNonNegative(weight.times(-1).minus(1))) {
        highs.push(this.#arithmetic.floorOfQuotient(slack, weight.times(-1)));
      }
    }
    const interval = {
      low: this.#extreme("max", lows.filter(isUsable)),
      high: this.#extreme("min", highs.filter(isUsable)),
    };
    this.#intervals.set(atom, interval);
    return interval;
  }

  /** The polynomial as a host part plus host multiples of products of the other atoms. */
  #split(polynomial: Polynomial): { fixed: Polynomial; parts: Part[] } {
    const groups = new Map<string, { factor: Polynomial; varying: Atom[] }>();
    for (const { coefficient, atoms } of polynomial.sortedTerms) {
      const varying = atoms.filter((atom) => !atom.host);
      const key = varying.map((atom) => atom.id).join();
      const factor = new Polynomial([{ coefficient, atoms: atoms.filter((atom) => atom.host) }]);
      groups.set(key, { factor: factor.plus(groups.get(key)?.factor ?? 0), varying });
    }
    const fixed = groups.get("")?.factor ?? Polynomial.of(0);
    groups.delete("");
    const parts = [...groups.values()].map(({ factor, varying }) => ({
      factor,
      varying,
      interval: varying.map((atom) => this.ofAtom(atom)).reduce((product, next) => this.#multiply(product, next)),
    }));
    return { fixed, parts };
  }

  of(polynomial: Polynomial): Interval {
    const { fixed, parts } = this.#split(polynomial);
    let sum: Interval = { low: fixed, high: fixed };
    for (const { factor, interval } of parts) {
      const { low, high } = this.#scale(interval, factor);
      sum = { low: low && sum.low?.plus(low), high: high && sum.high?.plus(high) };
    }
    return sum;
  }

  /** Like the high end of `of`, but it sees that `min(start + size, n) - start` is at most `size`. */
  greatest(polynomial: Polynomial): Polynomial | undefined {
    const relaxed = polynomial.sortedTerms.flatMap(({ coefficient, atoms }) =>
      atoms.length === 1 && !atoms[0].host
        ? atoms[0].facts.map((fact) => polynomial.plus(fact.times(Math.abs(coefficient))))
        : [],
    );
    return this.#extreme("min", [polynomial, ...relaxed].map((candidate) => this.of(candidate).high).filter(isPresent));
  }

  /** A remainder takes a run of values that may wrap round once, as at the edge of a periodic grid. */
  #piecesOf(atom: Atom, { low, high }: Required<Interval>): Required<Interval>[] {
    const run = atom.remainder?.isPlain ? this.of(atom.remainder.dividend) : {};
    if (!atom.remainder || !run.low || !run.high || atom.remainder.divisor.constant !== undefined)
      return [{ low, high }];
    const { divisor } = atom.remainder;
    const passed = divisor.times(this.#arithmetic.floorOfQuotient(run.low, divisor));
    const last = run.high.minus(passed);
    const upTo = (end: Polynomial): Polynomial => this.#arithmetic.extreme("min", [end, high], []);
    return [
      { low: run.low.minus(passed), high: upTo(last) },
      { low: Polynomial.of(0), high: upTo(last.minus(divisor)) },
    ];
  }

  /** Together they hold every value of the polynomial. */
  latticesOf(polynomial: Polynomial): Lattice[] | undefined {
    const { fixed, parts } = this.#split(polynomial);
    let lattices: Lattice[] = [{ start: fixed, dimensions: [] }];
    for (const {
      factor,
      varying,
      interval: { low, high },
    } of parts) {
      if (!low || !high) return undefined;
      const pieces = varying.length === 1 ? this.#piecesOf(varying[0], { low, high }) : [{ low, high }];
      lattices = lattices.flatMap(({ start, dimensions }) =>
        pieces.map((piece) => ({
          start: start.plus(piece.low.times(factor)),
          dimensions: [...dimensions, { count: piece.high.minus(piece.low).plus(1), stride: factor }],
        })),
      );
    }
    return lattices;
  }
}
