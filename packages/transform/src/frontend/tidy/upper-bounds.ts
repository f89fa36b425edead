/** Guesses, before a block runs, how large its values can get. A guess is for sizing memory, and proves nothing. */

import { constant } from "../../ir/build.ts";
import { apply, applyMath, applyUnary, choose, fold, isRowLength, minus, plus, sameExpr } from "../../ir/fold.ts";
import type { ArrayVariable, Block, Expr, ForLoop, Variable } from "../../ir/nodes.ts";
import { allStatements, assignedIn, mapOperands, operandsOf } from "../../ir/walk.ts";

/** 1 for the greatest value, or for a term that is added; -1 for the opposite. */
type Sign = 1 | -1;

interface Term {
  readonly sign: Sign;
  readonly expr: Expr;
}

const RISING = new Set(["floor", "ceil", "round", "trunc", "sqrt", "log2"]);
/** Chains of definitions can make a bound exponentially large. */
const MOST_STEPS = 5000;

export class UpperBounds {
  /** Whether all answers so far were the values themselves. */
  isExact = true;
  /** The lengths whose limits the answers so far have used. */
  readonly limited = new Set<Variable | ArrayVariable>();
  readonly #definitions = new Map<Variable | ArrayVariable, Expr>();
  readonly #loops = new Map<Variable, ForLoop>();
  readonly #changing: Set<Variable | ArrayVariable>;
  readonly #limits: ReadonlyMap<Variable | ArrayVariable, Expr>;
  #steps = 0;

  /** `limits` holds what lengths of lists and rows can't exceed. */
  constructor(block: Block, limits: ReadonlyMap<Variable | ArrayVariable, Expr>) {
    this.#limits = limits;
    this.#changing = new Set(assignedIn(block));
    for (const stmt of allStatements(block)) {
      if (stmt.kind === "for") this.#loops.set(stmt.counter, stmt);
      if (stmt.kind === "declare") this.#definitions.set(stmt.variable, stmt.value);
      if (stmt.kind === "allocate") this.#definitions.set(stmt.array, stmt.length);
      if (stmt.kind === "allocate" || stmt.kind === "store") this.#changing.add(stmt.array);
    }
  }

  greatest(expr: Expr): Expr | undefined {
    return this.#extreme(expr, 1);
  }

  iterations({ start, test, end, step }: ForLoop): Expr | undefined {
    const rises = test === "lt" || test === "le";
    const distance = this.greatest(rises ? minus(end, start) : minus(start, end));
    const pace = this.#extreme(rises ? step : applyUnary("neg", step), -1);
    if (!distance || !pace) return undefined;
    const turns = pace.kind === "const" && pace.value === 1 ? distance : apply("div", distance, pace);
    const count =
      test === "lt" || test === "gt" ? applyMath("ceil", turns) : apply("add", applyMath("floor", turns), 1);
    return asCount(count);
  }

  #extreme(expr: Expr, sign: Sign): Expr | undefined {
    return this.#extremeOfSum(this.#termsOf(expr, 1), sign);
  }

  /** Terms cancel first, so that `x + 1` less `x - 1` is 2 whatever `x` is. */
  #extremeOfSum(all: readonly Term[], sign: Sign): Expr | undefined {
    if (++this.#steps > MOST_STEPS) return undefined;
    const terms = withoutOpposites(all);
    for (const [at, term] of terms.entries()) {
      const { expr } = term;
      const limiting = term.sign === sign ? "min" : "max";
      if (expr.kind !== "math" || expr.name !== limiting || this.#valueBefore(expr)) continue;
      const others = terms.toSpliced(at, 1);
      const [first, second] = expr.args.flatMap(
        (arg) => this.#extremeOfSum([...others, ...this.#termsOf(arg, term.sign)], sign) ?? [],
      );
      this.isExact = false;
      return second ? applyMath(sign > 0 ? "min" : "max", first, second) : first;
    }
    let sum = constant(0, all[0].expr.span);
    for (const term of terms) {
      const value = this.#extremeOfTerm(term.expr, term.sign === sign ? 1 : -1);
      if (!value) return undefined;
      sum = term.sign > 0 ? plus(sum, value) : minus(sum, value);
    }
    return sum;
  }

  #termsOf(named: Expr, sign: Sign): Term[] {
    const expr = this.#resolve(named);
    if (++this.#steps > MOST_STEPS || expr.kind !== "binary" || (expr.op !== "add" && expr.op !== "sub"))
      return [{ sign, expr }];
    return [...this.#termsOf(expr.left, sign), ...this.#termsOf(expr.right, expr.op === "add" ? sign : flip(sign))];
  }

  #resolve(expr: Expr): Expr {
    const isFixed = expr.kind === "variable" && !this.#changing.has(expr.variable);
    const named = isFixed ? expr.variable : expr.kind === "extent" ? expr.array : undefined;
    const definition = named && this.#definitions.get(named);
    return definition ? this.#resolve(definition) : expr;
  }

  /** The expression, if it has one value throughout the block. */
  #valueBefore(named: Expr): Expr | undefined {
    const expr = this.#resolve(named);
    if (++this.#steps > MOST_STEPS) return undefined;
    if (expr.kind === "variable" && (this.#changing.has(expr.variable) || this.#loops.has(expr.variable)))
      return undefined;
    if (expr.kind === "load" && this.#changing.has(expr.array)) return undefined;
    const values = new Map(operandsOf(expr).map((operand) => [operand, this.#valueBefore(operand)]));
    if ([...values.values()].includes(undefined)) return undefined;
    const value = fold(mapOperands(expr, (operand) => values.get(operand) ?? operand));
    if (value.kind !== "load") return value;
    // The block may never get to this load. Only a missing row bails, whatever is asked for.
    return { ...value, outside: isRowLength(value) || !value.row ? "ignore" : "bail" };
  }

  /** Factors and divisors are taken to be positive, as sizes are. */
  #extremeOfTerm(expr: Expr, sign: Sign): Expr | undefined {
    const value = this.#valueBefore(expr);
    if (value) return value;
    const zero = constant(0, expr.span);
    const length = expr.kind === "variable" ? expr.variable : expr.kind === "load" ? expr.array : undefined;
    const limit = length && this.#limits.get(length);
    if (limit) this.limited.add(length);
    // Rows are mostly equally long, and lists full.
    if (limit) return sign > 0 ? this.greatest(limit) : zero;
    this.isExact = false;
    const both = (a: Expr, b: Expr, signOfB: Sign, join: (a: Expr, b: Expr) => Expr): Expr | undefined => {
      const [first, second] = [this.#extreme(a, sign), this.#extreme(b, signOfB)];
      return first && second && join(first, second);
    };
    switch (expr.kind) {
      case "variable":
        return this.#extremeOfCounter(expr.variable, sign);
      case "select":
        return both(expr.whenTrue, expr.whenFalse, sign, (a, b) => applyMath(sign > 0 ? "max" : "min", a, b));
      case "math": {
        const { name, args } = expr;
        if (name === "min" || name === "max") return both(args[0], args[1], sign, (a, b) => applyMath(name, a, b));
        const operand = RISING.has(name) ? this.#extreme(args[0], sign) : undefined;
        return operand && applyMath(name, operand);
      }
      case "binary": {
        const { op, left, right } = expr;
        if (op === "rem" || op === "bitAnd") return sign > 0 ? this.greatest(right) : zero;
        const signOfRight = op === "mul" ? sign : op === "div" || op === "shr" ? flip(sign) : undefined;
        return signOfRight && both(left, right, signOfRight, (a, b) => apply(op, a, b));
      }
      default:
        return undefined;
    }
  }

  #extremeOfCounter(counter: Variable, sign: Sign): Expr | undefined {
    const loop = this.#loops.get(counter);
    if (!loop) return undefined;
    const rises = loop.test === "lt" || loop.test === "le";
    if (rises !== sign > 0) return this.#extreme(loop.start, sign);
    const end = this.#extreme(loop.end, sign);
    return end && loop.test === "lt" ? apply("sub", applyMath("ceil", end), 1) : end;
  }
}

function flip(sign: Sign): Sign {
  return sign > 0 ? -1 : 1;
}

function withoutOpposites(all: readonly Term[]): Term[] {
  const terms: Term[] = [];
  for (const term of all) {
    const at = terms.findIndex(({ sign, expr }) => sign !== term.sign && sameExpr(expr, term.expr));
    if (at < 0) terms.push(term);
    else terms.splice(at, 1);
  }
  return terms;
}

/** 0 for what is negative or NaN. */
export function asCount(expr: Expr): Expr {
  return choose(apply("gt", expr, 0), expr, constant(0, expr.span));
}
