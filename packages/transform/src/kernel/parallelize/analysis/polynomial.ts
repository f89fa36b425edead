/** Polynomials with whole coefficients, over atoms: the values that index analysis doesn't look into. */
import { constant } from "../../../ir/build.ts";
import type { Expr, Variable } from "../../../ir/nodes.ts";
import type { Span } from "../../../source/span.ts";
import { minus, plus, times } from "../syntax/build.ts";

export interface Atom {
  /** Greater than that of every atom that this one is defined by. */
  readonly id: number;
  /** It may differ between iterations of this many of the nest's loops, counted from the outermost. */
  readonly depth: number;
  /** Set if the driver can compute it before the nest runs. */
  readonly host?: Expr;
  /** The operations in `host`, if more than one. */
  readonly size?: number;
  /** It is an integer, unless it is NaN or infinite. */
  readonly whole: boolean;
  readonly finite: boolean;
  /** Polynomials that are at least zero whenever the atom is finite. */
  readonly facts: Polynomial[];
  /** It equals one of these. */
  readonly oneOf?: readonly Polynomial[];
  /** For a condition: what follows when it is true, and when it is false. */
  readonly implies?: { readonly ifTrue: readonly Fact[]; readonly ifFalse: readonly Fact[] };
  /** For a remainder: it is `dividend - divisor * turns`. Both are at least zero if it `isPlain`. */
  readonly remainder?: Remainder;
  /** For a counter with a step of one: where it starts. */
  readonly start?: Polynomial;
  /** It is the counter of one of the driver's loops, so it takes every value in its range. */
  readonly sweeps?: boolean;
  /** For what a variable holds where the analysis lost track of it. */
  readonly variable?: Variable;
}

export interface Remainder {
  readonly dividend: Polynomial;
  readonly divisor: Polynomial;
  readonly turns: Atom;
  readonly isPlain: boolean;
}

export interface Fact {
  readonly polynomial: Polynomial;
  /** What is `true` or `false` is a boolean that the nest is given. */
  readonly is: "nonNegative" | "nonZero" | "true" | "false";
  /** It comes from a comparison that was false, so it holds only if no atom of it is NaN. */
  readonly unlessNaN: boolean;
}

export interface Term {
  readonly coefficient: number;
  /** Sorted by id, with repeats for powers. */
  readonly atoms: readonly Atom[];
}

const LARGEST_HOST_SIZE = 200;

let atomCount = 0;

export function newAtom(properties: Omit<Atom, "id" | "facts">): Atom {
  return { ...properties, id: ++atomCount, facts: [] };
}

export function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? Math.abs(a) : greatestCommonDivisor(b, a % b);
}

function monomialKey(atoms: readonly Atom[]): string {
  let key = "";
  for (const atom of atoms) key += `*${atom.id}`;
  return key;
}

/** Higher degrees first, then older atoms. */
function compareTerms(a: Term, b: Term): number {
  const differing = a.atoms.findIndex((atom, position) => atom !== b.atoms[position]);
  return b.atoms.length - a.atoms.length || (differing < 0 ? 0 : a.atoms[differing].id - b.atoms[differing].id);
}

function divideTerm(dividend: Term, divisor: Term): Term | undefined {
  if (dividend.coefficient % divisor.coefficient !== 0) return undefined;
  const atoms = [...dividend.atoms];
  for (const atom of divisor.atoms) {
    if (!atoms.includes(atom)) return undefined;
    atoms.splice(atoms.indexOf(atom), 1);
  }
  return { coefficient: dividend.coefficient / divisor.coefficient, atoms };
}

function multiply(terms: Iterable<Term>, by: Polynomial | Atom | number): Term[] {
  const factors = by instanceof Polynomial ? [...by.terms.values()] : [termOf(by)];
  const products: Term[] = [];
  for (const term of terms) {
    for (const factor of factors) {
      const atoms =
        factor.atoms.length === 0 ? term.atoms : [...term.atoms, ...factor.atoms].sort((a, b) => a.id - b.id);
      products.push({ coefficient: term.coefficient * factor.coefficient, atoms });
    }
  }
  return products;
}

function termOf(value: Atom | number): Term {
  return typeof value === "number" ? { coefficient: value, atoms: [] } : { coefficient: 1, atoms: [value] };
}

export class Polynomial {
  /** By monomial; the constant's key is empty. No coefficient is zero. */
  readonly terms: ReadonlyMap<string, Term>;
  #key: string | undefined;
  #atoms: readonly Atom[] | undefined;

  constructor(terms: Iterable<Term>) {
    const merged = new Map<string, Term>();
    for (const { coefficient, atoms } of terms) {
      const key = monomialKey(atoms);
      const sum = coefficient + (merged.get(key)?.coefficient ?? 0);
      if (sum === 0) merged.delete(key);
      else merged.set(key, { coefficient: sum, atoms });
    }
    this.terms = merged;
  }

  static of(value: Polynomial | Atom | number): Polynomial {
    return value instanceof Polynomial ? value : new Polynomial([termOf(value)]);
  }

  get sortedTerms(): Term[] {
    return [...this.terms.values()].sort(compareTerms);
  }

  /** Equal for equal polynomials. */
  get key(): string {
    this.#key ??= this.sortedTerms.map((term) => `${term.coefficient}:${monomialKey(term.atoms)}`).join(" ");
    return this.#key;
  }

  /** Equal for polynomials that differ by a constant, which is always the last part of the key. */
  get direction(): string {
    return this.constantTerm === 0 ? this.key : this.key.replace(/ ?[^ ]*$/, "");
  }

  get atoms(): readonly Atom[] {
    if (this.#atoms) return this.#atoms;
    const atoms: Atom[] = [];
    for (const term of this.terms.values()) for (const atom of term.atoms) if (!atoms.includes(atom)) atoms.push(atom);
    this.#atoms = atoms;
    return atoms;
  }

  get constantTerm(): number {
    return this.terms.get("")?.coefficient ?? 0;
  }

  /** Its value, if it has no atoms. */
  get constant(): number | undefined {
    return this.terms.size === (this.terms.has("") ? 1 : 0) ? this.constantTerm : undefined;
  }

  /** The atom, if it is nothing more. */
  get soleAtom(): Atom | undefined {
    const [term] = this.terms.values();
    return this.terms.size === 1 && term.coefficient === 1 && term.atoms.length === 1 ? term.atoms[0] : undefined;
  }

  get degree(): number {
    return Math.max(0, ...[...this.terms.values()].map((term) => term.atoms.length));
  }

  get depth(): number {
    return Math.max(0, ...this.atoms.map((atom) => atom.depth));
  }

  get whole(): boolean {
    return this.atoms.every((atom) => atom.whole);
  }

  get finite(): boolean {
    return this.atoms.every((atom) => atom.finite);
  }

  get onHost(): boolean {
    return this.atoms.every((atom) => atom.host);
  }

  /** Roughly the operations in `toExpr`, which spells out an atom each time that it is used. */
  get size(): number {
    return [...this.terms.values()].flatMap((term) => term.atoms).reduce((sum, atom) => sum + (atom.size ?? 1), 1);
  }

  /** The driver can compute it, with an expression of reasonable length. */
  get isCompact(): boolean {
    return this.onHost && this.size <= LARGEST_HOST_SIZE;
  }

  plus(other: Polynomial | Atom | number): Polynomial {
    return new Polynomial([...this.terms.values(), ...Polynomial.of(other).terms.values()]);
  }

  minus(other: Polynomial | Atom | number): Polynomial {
    return new Polynomial([...this.terms.values(), ...multiply(Polynomial.of(other).terms.values(), -1)]);
  }

  times(other: Polynomial | Atom | number): Polynomial {
    return new Polynomial(multiply(this.terms.values(), other));
  }

  filter(keep: (term: Term) => boolean): Polynomial {
    return new Polynomial([...this.terms.values()].filter(keep));
  }

  substitute(replace: (atom: Atom) => Polynomial | Atom): Polynomial {
    if (this.atoms.every((atom) => replace(atom) === atom)) return this;
    const terms: Term[] = [];
    for (const { coefficient, atoms } of this.terms.values()) {
      terms.push(
        ...atoms.reduce<Term[]>((product, atom) => multiply(product, replace(atom)), [{ coefficient, atoms: [] }]),
      );
    }
    return new Polynomial(terms);
  }

  /** Long division by a polynomial that isn't zero. What its leading term doesn't divide is left over. */
  divide(divisor: Polynomial | Atom): { quotient: Polynomial; remainder: Polynomial } {
    const [leading] = Polynomial.of(divisor).sortedTerms;
    let quotient = Polynomial.of(0);
    let remainder: Polynomial = this;
    for (;;) {
      const part = remainder.sortedTerms.map((term) => divideTerm(term, leading)).find((term) => term !== undefined);
      if (!part) return { quotient, remainder };
      quotient = quotient.plus(new Polynomial([part]));
      remainder = remainder.minus(new Polynomial([part]).times(divisor));
    }
  }

  /** Only for one that is `onHost`. */
  toExpr(span: Span): Expr {
    const terms = this.sortedTerms;
    let sum = constant(0, span);
    for (const { coefficient, atoms } of [...terms.filter(isPositive), ...terms.filter((term) => !isPositive(term))]) {
      const product = atoms.reduce((all, atom) => times(all, hostValueOf(atom)), constant(Math.abs(coefficient), span));
      sum = coefficient > 0 ? plus(sum, product) : minus(sum, product);
    }
    return sum;
  }
}

export function isPositive(term: Term): boolean {
  return term.coefficient > 0;
}

function hostValueOf(atom: Atom): Expr {
  if (!atom.host) throw new Error("homp has a bug: the driver needs a value that only a stage knows");
  return atom.host;
}

/** The polynomials, and what is known of every atom that they or `others` depend on. */
export function withAtomFacts(facts: readonly Polynomial[], others: readonly Polynomial[] = []): Polynomial[] {
  const all = [...facts];
  const atoms = new Set([...facts, ...others].flatMap((polynomial) => polynomial.atoms));
  for (const atom of atoms) {
    all.push(...atom.facts);
    for (const fact of atom.facts) for (const next of fact.atoms) atoms.add(next);
  }
  return all;
}
