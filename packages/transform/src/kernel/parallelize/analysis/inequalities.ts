/**
 * Fourier-Motzkin elimination over the integers. A system is a list of polynomials that are all at least zero, and each
 * monomial counts as an unknown of its own. Every shortcut loses constraints, so "no solution" is always the truth.
 */
import { greatestCommonDivisor, Polynomial, type Term } from "./polynomial.ts";

export type System = readonly Polynomial[];

const MOST_INEQUALITIES = 160;
const GREATEST_COEFFICIENT = 2 ** 48;

/** Unknowns are whole, so dividing by their coefficients' common factor may round the constant down. */
function tighten(inequality: Polynomial): Polynomial {
  const terms = [...inequality.terms.values()];
  const factor = terms.reduce(
    (all, term) => (term.atoms.length ? greatestCommonDivisor(all, term.coefficient) : all),
    0,
  );
  if (factor <= 1) return inequality;
  return new Polynomial(
    terms.map(({ coefficient, atoms }) => ({ coefficient: Math.floor(coefficient / factor), atoms })),
  );
}

/** Keeps the strongest of parallel inequalities. Gives nothing if one is plainly false. */
function simplify(system: System): Polynomial[] | undefined {
  const strongest = new Map<string, Polynomial>();
  for (const loose of system) {
    if ([...loose.terms.values()].some((term) => Math.abs(term.coefficient) > GREATEST_COEFFICIENT)) continue;
    if (loose.constant !== undefined) {
      if (loose.constant < 0) return undefined;
      continue;
    }
    const inequality = tighten(loose);
    const direction = inequality.constantTerm === 0 ? inequality.key : inequality.key.replace(/ [^ ]*$/, "");
    const rival = strongest.get(direction);
    if (!rival || inequality.constantTerm < rival.constantTerm) strongest.set(direction, inequality);
  }
  return [...strongest.values()].slice(0, MOST_INEQUALITIES);
}

/** The unknown whose elimination adds the fewest inequalities. */
function cheapestUnknown(system: System, keep: (term: Term) => boolean): string | undefined {
  const uses = new Map<string, { below: number; above: number }>();
  for (const inequality of system) {
    for (const [key, term] of inequality.terms) {
      if (term.atoms.length === 0 || keep(term)) continue;
      const counts = uses.get(key) ?? { below: 0, above: 0 };
      counts[term.coefficient > 0 ? "below" : "above"]++;
      uses.set(key, counts);
    }
  }
  let cheapest: string | undefined;
  let leastGrowth = Infinity;
  for (const [key, { below, above }] of uses) {
    const growth = below * above - below - above;
    if (growth < leastGrowth) [cheapest, leastGrowth] = [key, growth];
  }
  return cheapest;
}

function eliminate(system: System, unknown: string): Polynomial[] {
  const weight = (inequality: Polynomial): number => inequality.terms.get(unknown)?.coefficient ?? 0;
  const result = system.filter((inequality) => weight(inequality) === 0);
  const upperBounds = system.filter((inequality) => weight(inequality) < 0);
  for (const lower of system.filter((inequality) => weight(inequality) > 0)) {
    for (const upper of upperBounds) result.push(lower.times(-weight(upper)).plus(upper.times(weight(lower))));
  }
  return result;
}

/** What the system demands of the monomials to keep, or nothing if it has no solution. */
export function project(system: System, keep: (term: Term) => boolean): System | undefined {
  let current = simplify(system);
  while (current) {
    const unknown = cheapestUnknown(current, keep);
    if (unknown === undefined) break;
    current = simplify(eliminate(current, unknown));
  }
  return current;
}

export function maySolve(system: System): boolean {
  return project(system, () => false) !== undefined;
}

/** The inequality that holds exactly when this one doesn't. */
export function opposite(inequality: Polynomial): Polynomial {
  return inequality.times(-1).minus(1);
}

export function entails(system: System, inequality: Polynomial): boolean {
  return !maySolve([...system, opposite(inequality)]);
}

export function isZero(polynomial: Polynomial): System {
  return [polynomial, polynomial.times(-1)];
}
