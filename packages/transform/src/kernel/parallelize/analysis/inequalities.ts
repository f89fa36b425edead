/**
 * Fourier-Motzkin elimination over the integers. A system is a list of polynomials that are all at least zero, and each
 * monomial counts as an unknown of its own. Every shortcut loses constraints, so "no solution" is always the truth.
 */
import { greatestCommonDivisor, Polynomial, type Term } from "./polynomial.ts";

export type System = readonly Polynomial[];

/** The constant, then a coefficient for each unknown. */
type Row = number[];

const MOST_INEQUALITIES = 160;
const GREATEST_COEFFICIENT = 2 ** 48;

/** Keeps the strongest of parallel inequalities. Gives nothing if one is plainly false. */
function simplify(rows: readonly Row[]): Row[] | undefined {
  const kept: Row[] = [];
  for (const loose of rows) {
    if (loose.some((coefficient) => Math.abs(coefficient) > GREATEST_COEFFICIENT)) continue;
    const factor = loose.reduce(
      (all, coefficient, column) => (column > 0 ? greatestCommonDivisor(coefficient, all) : 0),
      0,
    );
    if (factor === 0 && loose[0] < 0) return undefined;
    if (factor === 0) continue;
    // Unknowns are whole, so dividing by their common factor may round the constant down.
    const row = factor === 1 ? loose : loose.map((coefficient) => Math.floor(coefficient / factor));
    const rival = kept.findIndex((other) =>
      other.every((coefficient, column) => column === 0 || coefficient === row[column]),
    );
    if (rival >= 0 && row[0] < kept[rival][0]) kept[rival] = row;
    if (rival < 0 && kept.length < MOST_INEQUALITIES) kept.push(row);
  }
  return kept;
}

/** How many inequalities the unknown's elimination adds. One with coefficients past 1 waits, as parity is lost with it. */
function growthOf(rows: readonly Row[], column: number): number {
  let [below, above] = [0, 0];
  for (const row of rows) {
    if (row[column] > 0) below++;
    else if (row[column] < 0) above++;
  }
  const isExact = rows.every((row) => Math.abs(row[column]) <= 1);
  return below * above - below - above + (isExact || below * above === 0 ? 0 : MOST_INEQUALITIES);
}

function eliminate(rows: readonly Row[], column: number): Row[] | undefined {
  const others = rows.filter((row) => row[column] === 0);
  const upperBounds = rows.filter((row) => row[column] < 0);
  const combined = rows
    .filter((row) => row[column] > 0)
    .flatMap((lower) =>
      upperBounds.map((upper) =>
        lower.map((coefficient, at) => upper[at] * lower[column] - coefficient * upper[column]),
      ),
    );
  return combined.length === 0 ? others : simplify([...others, ...combined]);
}

/** What the system demands of the monomials to keep, or nothing if it has no solution. */
export function project(system: System, keep: (term: Term) => boolean): System | undefined {
  const monomials = new Map<string, Term>([["", { coefficient: 1, atoms: [] }]]);
  for (const inequality of system) for (const [key, term] of inequality.terms) monomials.set(key, term);
  const [keys, terms] = [[...monomials.keys()], [...monomials.values()]];

  let rows = simplify(system.map((inequality) => keys.map((key) => inequality.terms.get(key)?.coefficient ?? 0)));
  const unknowns = [...terms.keys()].filter((column) => column > 0 && !keep(terms[column]));
  while (rows && rows.length > 0 && unknowns.length > 0) {
    const remaining = rows;
    const growths = unknowns.map((column) => growthOf(remaining, column));
    const [cheapest] = unknowns.splice(growths.indexOf(Math.min(...growths)), 1);
    rows = eliminate(rows, cheapest);
  }
  return rows?.map(
    (row) => new Polynomial(row.map((coefficient, column) => ({ coefficient, atoms: terms[column].atoms }))),
  );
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
