/**
 * Decides whether two accesses can touch one element. Sizes and strides are known only at the call, so the answer is
 * usually "no, provided that...", with conditions for the driver to test.
 */
import { allOf, binary, constant, math, select } from "../../../ir/build.ts";
import type { Expr } from "../../../ir/nodes.ts";
import type { Span } from "../../../source/span.ts";
import { uniqueBy } from "../collections.ts";
import { anyOf, plus, times } from "../syntax/build.ts";
import { entails, isZero, maySolve, opposite, project, type System } from "./inequalities.ts";
import { Bounds, HostArithmetic } from "./intervals.ts";
import { type Atom, isPositive, newAtom, Polynomial } from "./polynomial.ts";
import type { TracedAccess, TracedLoop } from "./trace.ts";

/** If all of these hold, the accesses never meet. */
export type Conditions = readonly Expr[];

export interface Question {
  /** Both accesses are in the same iteration of the loops around this one. */
  readonly loop: TracedLoop;
  /** Which of its iterations the first access is in, against the second. */
  readonly iterations: "earlier" | "same" | "any";
  /** Accept conditions that may well be false, such as that a shift is longer than the loop. */
  readonly speculate: boolean;
}

/** How many whole rows an index may stray into the next ones, as in `i * n + (n - 1 - j)`. */
const MOST_ROWS_STRAYED = 2;
/** A condition is worth testing only if it can hold while the loop in question runs this often, and others a few times. */
const LONG_RUN = 2 ** 20;
const SHORT_RUN = 3;

export function nonNegative(polynomial: Polynomial, span: Span): Expr {
  const greater = polynomial.filter(isPositive);
  return binary("le", greater.minus(polynomial).toExpr(span), greater.toExpr(span));
}

/** Measures counters from a start such as `block * size`, so that the stride shows in the subscript. */
function exposeStrides(polynomial: Polynomial): Polynomial {
  return polynomial.substitute((atom) =>
    atom.start && atom.start.degree > 1 ? exposeStrides(atom.start).plus(atom) : atom,
  );
}

/** Spells out each remainder, as in `(i + shift) % n`, which shows when two are equal but hides their range. */
function exposeRemainders(polynomial: Polynomial): Polynomial {
  return exposeStrides(polynomial).substitute((atom) => {
    const { remainder } = atom;
    return remainder ? exposeRemainders(remainder.dividend).minus(remainder.divisor.times(remainder.turns)) : atom;
  });
}

/** What multiplies the counters, then any factor of a product of sizes: the likely lengths of rows and planes. */
function candidateStrides(indices: readonly Polynomial[]): Polynomial[] {
  const factors = indices.flatMap((index) =>
    index.atoms.filter((atom) => !atom.host).map((atom) => index.divide(atom).quotient),
  );
  const products = indices
    .flatMap((index) => index.sortedTerms)
    .filter(({ atoms }) => atoms.length > 1 && atoms.every((atom) => atom.host));
  const others = products.flatMap(({ coefficient, atoms }) =>
    atoms.flatMap((atom) => [Polynomial.of(atom), Polynomial.of(atom).times(coefficient)]),
  );
  const symbolic = factors.filter((factor) => factor.degree > 0).sort((a, b) => a.degree - b.degree);
  const strides = [...symbolic, ...others, ...factors.filter(({ constant = 0 }) => Math.abs(constant) > 1)];
  const positive = strides.map((stride) => (isPositive(stride.sortedTerms[0]) ? stride : stride.times(-1)));
  return uniqueBy(positive, (stride) => stride.key);
}

function isLinear(polynomial: Polynomial): boolean {
  return polynomial.sortedTerms.every(
    ({ atoms }) => atoms.length < 2 || atoms.every((atom) => atom.host && !atom.sweeps),
  );
}

/** The equations and inequalities that hold when two accesses meet. */
class Meeting {
  readonly #span: Span;
  readonly #domain: System;
  readonly #equations: readonly Polynomial[];
  readonly #nonZero: readonly Polynomial[];
  readonly #subscripts: readonly Polynomial[];
  readonly #loops: readonly TracedLoop[];
  readonly #question: Question;
  readonly #expose: (polynomial: Polynomial) => Polynomial;
  #typicalDomain: System | undefined;

  constructor(
    first: TracedAccess,
    second: TracedAccess,
    question: Question,
    expose: (polynomial: Polynomial) => Polynomial,
  ) {
    this.#expose = expose;
    const { loop, iterations } = question;
    const sharedDepth = iterations === "same" ? loop.depth : loop.depth - 1;
    const twins = new Map<Atom, Atom>();
    const twinOf = (atom: Atom): Atom => {
      if (atom.depth <= sharedDepth) return atom;
      const twin = twins.get(atom) ?? newAtom(atom);
      twins.set(atom, twin);
      return twin;
    };
    const inSecond = (polynomial: Polynomial): Polynomial => expose(polynomial).substitute(twinOf);
    const order = iterations === "earlier" ? [inSecond(loop.iteration).minus(expose(loop.iteration)).minus(1)] : [];

    this.#span = first.span;
    this.#question = question;
    this.#loops = [loop, ...first.loops, ...second.loops];
    this.#domain = [...order, ...first.facts.map(expose), ...second.facts.map(inSecond)];
    this.#nonZero = [...first.nonZero.map(expose), ...second.nonZero.map(inSecond)];
    this.#subscripts = [...first.subscripts, ...second.subscripts].map(expose);
    this.#equations = first.subscripts.flatMap((subscript, position) => {
      const other = second.subscripts[position];
      return subscript.whole && other?.whole ? [expose(subscript).minus(inSecond(other))] : [];
    });
  }

  ruleOut(speculate: boolean): Conditions | undefined {
    return this.#solve(this.#domain, this.#equations, speculate);
  }

  #solve(known: System, equations: readonly Polynomial[], speculate: boolean): Conditions | undefined {
    const system = [...equations.flatMap(isZero), ...known];
    const mustBeZero = (polynomial: Polynomial): boolean => isZero(polynomial).every((half) => entails(system, half));
    if (!maySolve(system) || this.#nonZero.some(mustBeZero)) return [];
    for (const equation of equations) {
      const others = equations.filter((other) => other !== equation);
      for (const candidate of candidateStrides([equation, ...this.#subscripts])) {
        // Which of `width - taps` and `taps - width` is the positive one shows only in the loops' bounds.
        const isNegative = candidate.terms.size > 1 && entails(known, candidate.times(-1));
        const stride = isNegative ? candidate.times(-1) : candidate;
        const conditions = this.#solveByRows(known, equation, others, stride, speculate);
        if (conditions) return conditions;
      }
    }
    return speculate ? this.#exclude(system) : undefined;
  }

  /** `stride * rows + columns = 0` has few solutions when `columns` stays within a stride or two of zero. */
  #solveByRows(
    known: System,
    equation: Polynomial,
    others: readonly Polynomial[],
    stride: Polynomial,
    speculate: boolean,
  ): Conditions | undefined {
    const { quotient: rows, remainder: columns } = equation.divide(stride);
    if (rows.constant === 0 || !isLinear(columns)) return undefined;
    const above = this.#limit(known, columns, stride);
    const below = above && this.#limit(known, columns.times(-1), stride);
    if (!above || !below) return undefined;

    const conditions = [...above.conditions, ...below.conditions];
    for (let strayed = -below.rows; strayed <= above.rows; strayed++) {
      const inThatRow = [...isZero(columns.minus(stride.times(strayed))), ...known];
      const more = this.#solve(inThatRow, [rows.plus(strayed), ...others], speculate);
      if (!more) return undefined;
      conditions.push(...more);
    }
    return conditions;
  }

  /** The fewest rows such that `columns < (rows + 1) * stride`. */
  #limit(known: System, columns: Polynomial, stride: Polynomial): { rows: number; conditions: Conditions } | undefined {
    for (let rows = 0; rows <= MOST_ROWS_STRAYED; rows++) {
      const conditions = this.#exclude([columns.minus(stride.times(rows + 1)), ...known]);
      if (conditions) return { rows, conditions };
    }
    return undefined;
  }

  /** A condition under which the system has no solution, other than that the loops hardly run. */
  #exclude(system: System): Conditions | undefined {
    // A condition on a counter of the driver would hold only for a part of its range.
    const demands = project(system, (term) => term.atoms.every((atom) => atom.host && !atom.sweeps));
    if (!demands || !maySolve(demands)) return [];
    const escapes = demands.map(opposite).filter((condition) => maySolve([condition, ...this.#typical()]));
    return escapes.length === 0 ? undefined : [anyOf(escapes.map((condition) => nonNegative(condition, this.#span)))];
  }

  #typical(): System {
    if (this.#typicalDomain) return this.#typicalDomain;
    this.#typicalDomain = this.#domain;
    for (const loop of new Set(this.#loops)) {
      if (!loop.range) continue;
      const run = loop === this.#question.loop ? LONG_RUN : SHORT_RUN;
      const longer: System = [this.#expose(loop.range.distance).minus(run), ...this.#typicalDomain];
      if (maySolve(longer)) this.#typicalDomain = longer;
    }
    return this.#typicalDomain;
  }
}

/** The accesses' ranges over the whole nest lie apart. Only for those whose distance depends on the arguments. */
function rangesApart(first: TracedAccess, second: TracedAccess): Expr | undefined {
  const { span } = first;
  const [[index], [otherIndex]] = [first.subscripts, second.subscripts];
  const offset = index.minus(otherIndex).filter((term) => term.atoms.every((atom) => atom.host));
  if (offset.constant !== undefined) return undefined;
  const arithmetic = new HostArithmetic(span);
  const one = new Bounds(first.facts, arithmetic).of(index);
  const other = new Bounds(second.facts, arithmetic).of(otherIndex);
  if (!one.low || !one.high || !other.low || !other.high) return undefined;
  return anyOf([one.low.minus(other.high), other.low.minus(one.high)].map((gap) => nonNegative(gap.minus(1), span)));
}

/** For unrelated strides, as in `i * rowStride + j * columnStride`: each outruns all the smaller ones together. */
function stridesNest(first: TracedAccess, second: TracedAccess, loop: TracedLoop): Expr | undefined {
  const { span } = first;
  const [index] = first.subscripts;
  const offset = index.minus(second.subscripts[0]).constant;
  const sameLoops = first.loops.at(-1) === second.loops.at(-1);
  if (offset === undefined || !sameLoops || first.subscripts.length > 1 || !index.whole) return undefined;

  const varying = index.atoms.filter((atom) => atom.depth >= loop.depth);
  const strides = varying.map((atom) => index.divide(atom).quotient);
  const symbolic = strides.filter((stride) => stride.constant === undefined);
  const related = symbolic.some((a) => symbolic.some((b) => a !== b && a.divide(b).remainder.constant !== undefined));
  if (!varying.includes(loop.atom) || symbolic.length < 2 || related) return undefined;

  const shared = first.facts.filter((fact) => second.facts.some((other) => other.key === fact.key));
  const bounds = new Bounds(shared, new HostArithmetic(span));
  const dimensions = offset === 0 ? [] : [{ stride: constant(Math.abs(offset), span), steps: constant(1, span) }];
  for (const [position, atom] of varying.entries()) {
    const { low, high } = bounds.ofAtom(atom);
    if (!low || !high || !strides[position].onHost) return undefined;
    dimensions.push({ stride: math("abs", strides[position].toExpr(span)), steps: high.minus(low).toExpr(span) });
  }
  const zero = constant(0, span);
  const outruns = dimensions.map((own) => {
    const reach = dimensions
      .filter((other) => other !== own)
      .map(({ stride, steps }) => select(binary("le", stride, own.stride), times(stride, steps), zero))
      .reduce(plus);
    return binary("or", binary("le", own.steps, zero), binary("lt", reach, own.stride));
  });
  return allOf(outruns, span);
}

/** In `start + i * step`, any step but zero keeps the iterations apart, a negative one too. */
function stepsAway(first: TracedAccess, second: TracedAccess, loop: TracedLoop): Expr | undefined {
  const [index, ...others] = first.subscripts;
  if (others.length > 0 || !index.whole || index.key !== second.subscripts[0].key) return undefined;
  const { quotient: step, remainder: start } = index.divide(loop.atom);
  if (!step.onHost || step.constant !== undefined || start.depth >= loop.depth) return undefined;
  return binary("ne", step.toExpr(first.span), constant(0, first.span));
}

/** The conditions under which the accesses never touch one element, or nothing if they may whatever the arguments. */
export function keepApart(first: TracedAccess, second: TracedAccess, question: Question): Conditions | undefined {
  const meeting = new Meeting(first, second, question, exposeStrides);
  const hasRemainders = [...first.subscripts, ...first.facts].some(({ atoms }) => atoms.some((atom) => atom.remainder));
  const likely =
    meeting.ruleOut(false) ??
    (hasRemainders ? new Meeting(first, second, question, exposeRemainders).ruleOut(false) : undefined);
  if (likely?.length === 0) return likely;
  const steps = likely && question.iterations === "earlier" ? stepsAway(first, second, question.loop) : undefined;
  if (steps) return likely?.map((condition) => binary("or", condition, steps));
  const nested = !likely && question.iterations === "earlier" ? stridesNest(first, second, question.loop) : undefined;
  const conditions = likely ?? (nested && [nested]) ?? (question.speculate ? meeting.ruleOut(true) : undefined);
  const apart = conditions && rangesApart(first, second);
  return apart ? conditions.map((condition) => binary("or", condition, apart)) : conditions;
}
