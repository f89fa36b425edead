/** Recognises a stencil by its accesses: loads that each read what one of them reads at a point a few rows and columns away. */
import { binary, constant, reference } from "../../ir/build.ts";
import type { Expr, ExprOf, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { rewriteExpr } from "../../ir/walk.ts";
import { type Atom, newAtom, Polynomial } from "../parallelize/analysis/polynomial.ts";
import { Definitions, loopsWithOwnCounters } from "./definitions.ts";

/** Rows or columns from a neighbourhood's first to its last. */
const MAX_SPREAD = 12;
const LEAST_LOADS = 3;

/** Its pairs are of a row and a column. */
export interface Neighbourhood {
  /** It names only uniforms and axes. */
  readonly centre: ExprOf<"load">;
  /** For each load, from its point to the point at which `centre` reads the same element. They may name counters. */
  readonly offsets: Map<ExprOf<"load">, Expr[]>;
  least: number[];
  most: number[];
}

interface Group extends Neighbourhood {
  readonly index: Polynomial;
  readonly strides: readonly Polynomial[];
}

/** Those that span several rows and columns, among loads whose indices name no variable that changes but counters. */
export function findNeighbourhoods(
  stage: Stage,
  axes: readonly Variable[],
  loads: readonly ExprOf<"load">[],
): Neighbourhood[] {
  const indices = new Indices(stage);
  const groups: Group[] = [];
  for (const load of loads) {
    const index = indices.polynomialOf(load.index);
    if (!index || groups.some((group) => indices.join(group, load, index))) continue;
    const group = indices.groupAround(load, axes);
    if (group && indices.join(group, load, index)) groups.push(group);
  }
  const isWide = ({ offsets, least, most }: Group): boolean =>
    most[0] > least[0] && (most[1] > least[1] || offsets.size >= LEAST_LOADS);
  return groups.filter(isWide);
}

class Indices {
  readonly #stage: Stage;
  readonly #definitions: Definitions;
  readonly #atoms = new Map<Variable, Atom>();
  /** The counters of loops with constant heads, with their least and greatest values. */
  readonly #counters = new Map<Atom, { variable: Variable; bounds: number[] }>();

  constructor(stage: Stage) {
    this.#stage = stage;
    this.#definitions = new Definitions(stage.body);
    const add = (variable: Variable): Atom => {
      const atom = newAtom({ depth: 0, whole: true, finite: true });
      this.#atoms.set(variable, atom);
      return atom;
    };
    for (const variable of [...stage.uniforms, ...stage.axes]) add(variable);
    for (const loop of loopsWithOwnCounters(stage.body)) {
      const [start, end, step] = [loop.start, loop.end, loop.step].map((expr) => this.polynomialOf(expr)?.constant);
      const direction = loop.test === "lt" || loop.test === "le" ? 1 : -1;
      if (start === undefined || end === undefined || Math.sign(step ?? 0) !== direction) continue;
      const last = loop.test === "lt" || loop.test === "gt" ? end - direction : end;
      this.#counters.set(add(loop.counter), { variable: loop.counter, bounds: [start, last] });
    }
  }

  polynomialOf(index: Expr): Polynomial | undefined {
    const expand = (expr: Expr): Polynomial | undefined => {
      if (expr.type !== "i32") return undefined;
      if (expr.kind === "const") return Polynomial.of(expr.value);
      if (expr.kind === "variable") {
        const atom = this.#atoms.get(expr.variable);
        return atom && Polynomial.of(atom);
      }
      if (expr.kind === "unary" && expr.op === "neg") return expand(expr.operand)?.times(-1);
      if (expr.kind !== "binary" || (expr.op !== "add" && expr.op !== "sub" && expr.op !== "mul")) return undefined;
      const [left, right] = [expand(expr.left), expand(expr.right)];
      const result = left && right && left[expr.op === "add" ? "plus" : expr.op === "sub" ? "minus" : "times"](right);
      // Past this, a double might not hold a product of coefficients as the wrapping i32 does.
      return result?.sortedTerms.every(({ coefficient }) => Math.abs(coefficient) < 2 ** 31) ? result : undefined;
    };
    return expand(this.#definitions.inline(index));
  }

  /** An empty group. Nothing unless the index moves by the same stride from each row, and column, to the next. */
  groupAround(load: ExprOf<"load">, axes: readonly Variable[]): Group | undefined {
    const counters = [...this.#counters.values()].map(({ variable }) => variable);
    const centred = rewriteExpr(this.#definitions.inline(load.index), (part) =>
      part.kind === "variable" && counters.includes(part.variable) ? constant(0, part.span, "i32") : part,
    );
    const index = this.polynomialOf(centred);
    if (!index) return undefined;
    const atoms = axes.map((axis) => this.#atoms.get(axis) as Atom);
    const strides = atoms.map((atom) => index.divide(atom).quotient);
    const isSteady = (stride: Polynomial): boolean =>
      stride.constant !== 0 && !stride.atoms.some((atom) => atoms.includes(atom));
    if (!strides.every(isSteady)) return undefined;
    const [least, most] = [Infinity, -Infinity].map((bound) => axes.map(() => bound));
    return { centre: { ...load, index: centred }, index, strides, offsets: new Map(), least, most };
  }

  /** Adds the load to the group, if it is near enough. */
  join(group: Group, load: ExprOf<"load">, index: Polynomial): boolean {
    if (load.array !== group.centre.array) return false;
    const rows = divide(index.minus(group.index), group.strides[0]);
    const columns = divide(rows.remainder, group.strides[1]);
    const offsets = [rows.quotient, columns.quotient];
    const isLinear = (offset: Polynomial): boolean =>
      offset.degree <= 1 && offset.atoms.every((atom) => this.#counters.has(atom));
    if (columns.remainder.constant !== 0 || !offsets.every(isLinear)) return false;
    const least = offsets.map((offset, at) => Math.min(group.least[at], this.#extreme(offset, Math.min)));
    const most = offsets.map((offset, at) => Math.max(group.most[at], this.#extreme(offset, Math.max)));
    if (most.some((bound, at) => bound - least[at] > MAX_SPREAD)) return false;
    group.least = least;
    group.most = most;
    group.offsets.set(
      load,
      offsets.map((offset) => this.#toExpr(offset)),
    );
    return true;
  }

  #extreme(offset: Polynomial, pick: (...values: number[]) => number): number {
    return offset.sortedTerms.reduce((sum, { coefficient, atoms: [atom] }) => {
      const bounds = this.#counters.get(atom)?.bounds ?? [1];
      return sum + pick(...bounds.map((bound) => coefficient * bound));
    }, 0);
  }

  #toExpr(offset: Polynomial): Expr {
    const { span } = this.#stage;
    return offset.sortedTerms.reduce(
      (sum, { coefficient, atoms: [atom] }) => {
        const counter = this.#counters.get(atom)?.variable;
        return counter
          ? binary("add", sum, binary("mul", constant(coefficient, span, "i32"), reference(counter, span)))
          : sum;
      },
      constant(offset.constantTerm, span, "i32"),
    );
  }
}

/** By a constant, each term is divided to the nearest whole number, so that 511 is a row of 512 less one column. */
function divide(dividend: Polynomial, divisor: Polynomial): { quotient: Polynomial; remainder: Polynomial } {
  const { constant: by } = divisor;
  if (by === undefined) return dividend.divide(divisor);
  const terms = dividend.sortedTerms.map((term) => ({ ...term, coefficient: Math.round(term.coefficient / by) }));
  const quotient = new Polynomial(terms);
  return { quotient, remainder: dividend.minus(quotient.times(by)) };
}
