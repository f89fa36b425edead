/**
 * Turns operations on polynomials into polynomials. Whole-number arithmetic is carried out; any other operation becomes
 * an atom, the same one for the same operands, with what is known of its range.
 */

import type { Expr, ExprOf } from "../../../ir/nodes.ts";
import { isRounding, SHORT_RANGES } from "../../../ir/value-facts.ts";
import { mapOperands } from "../../../ir/walk.ts";
import { operationKey } from "../syntax/keys.ts";
import { type Atom, type Fact, newAtom, Polynomial, type Remainder } from "./polynomial.ts";
import { wholenessOf } from "./wholeness.ts";

const MOST_TERMS = 48;
const GREATEST_COEFFICIENT = 2 ** 40;

/** Whether a polynomial is at least zero at the place being evaluated. */
export type Prover = (polynomial: Polynomial) => boolean;

export function implied(condition: Polynomial, outcome: boolean): readonly Fact[] {
  return condition.soleAtom?.implies?.[outcome ? "ifTrue" : "ifFalse"] ?? [];
}

function comparison(op: string, left: Polynomial, right: Polynomial): Atom["implies"] {
  // What equals a whole number is one.
  if (op === "eq" || op === "ne" ? !left.whole && !right.whole : !left.whole || !right.whole) return undefined;
  const facts = (unlessNaN: boolean, ...polynomials: Polynomial[]): Fact[] =>
    polynomials.map((polynomial) => ({ polynomial, is: "nonNegative", unlessNaN }));
  const [excess, shortfall] = [left.minus(right), right.minus(left)];
  if (cancelsNaN([left, right], excess)) return undefined;
  const differ: Fact[] = excess.whole ? [{ polynomial: excess, is: "nonZero", unlessNaN: true }] : [];
  switch (op) {
    case "lt":
      return { ifTrue: facts(false, shortfall.minus(1)), ifFalse: facts(true, excess) };
    case "le":
      return { ifTrue: facts(false, shortfall), ifFalse: facts(true, excess.minus(1)) };
    case "gt":
      return comparison("lt", right, left);
    case "ge":
      return comparison("le", right, left);
    case "eq":
      return { ifTrue: facts(false, excess, shortfall), ifFalse: differ };
    case "ne":
      return { ifTrue: differ, ifFalse: facts(false, excess, shortfall) };
    default:
      return undefined;
  }
}

function implications(expr: Expr, [first, second]: readonly Polynomial[]): Atom["implies"] {
  if (expr.kind === "unary" && expr.op === "not")
    return { ifTrue: implied(first, false), ifFalse: implied(first, true) };
  if (expr.kind !== "binary") return undefined;
  if (expr.op === "and") return { ifTrue: [...implied(first, true), ...implied(second, true)], ifFalse: [] };
  if (expr.op === "or") return { ifTrue: [], ifFalse: [...implied(first, false), ...implied(second, false)] };
  return comparison(expr.op, first, second);
}

function arithmetic(expr: Expr, operands: readonly Polynomial[]): Polynomial | undefined {
  if (!operands.every((operand) => operand.whole)) return undefined;
  const [first, second] = operands;
  let result: Polynomial | undefined;
  if (expr.kind === "const" && Number.isInteger(expr.value)) result = Polynomial.of(expr.value);
  else if (expr.kind === "unary" && expr.op === "neg") result = first.times(-1);
  else if (expr.kind === "math" && isRounding(expr.name)) result = first;
  else if (expr.kind === "binary" && expr.op === "add") result = first.plus(second);
  else if (expr.kind === "binary" && expr.op === "sub") result = first.minus(second);
  else if (expr.kind === "binary" && expr.op === "mul") result = first.times(second);
  if (!result || result.terms.size > MOST_TERMS) return undefined;
  if (result.sortedTerms.some((term) => Math.abs(term.coefficient) > GREATEST_COEFFICIENT)) return undefined;
  return cancelsNaN(operands, result) ? undefined : result;
}

/** Whether the result has lost an atom that may be NaN or infinite. Such a value minus itself isn't zero. */
export function cancelsNaN(operands: readonly Polynomial[], result: Polynomial): boolean {
  return cancelledIn(operands, result).some((atom) => !atom.finite);
}

export function cancelledIn(operands: readonly Polynomial[], { atoms }: Polynomial): Atom[] {
  return operands.flatMap((operand) => operand.atoms).filter((atom) => !atoms.includes(atom));
}

/** Facts of a load's value that hold wherever it is read. */
export function loadFacts(expr: ExprOf<"load">, value: Polynomial): Polynomial[] {
  const range = SHORT_RANGES[expr.array.element];
  if (range) return [value.minus(range[0]), Polynomial.of(range[1]).minus(value)];
  return expr.array.element === "u32" ? [value] : [];
}

function choicesOf(expr: Expr, operands: readonly Polynomial[]): readonly Polynomial[] | undefined {
  if (expr.kind === "select") return operands.slice(1);
  if (expr.kind !== "math") return undefined;
  if (expr.name === "abs") return [operands[0], operands[0].times(-1)];
  return expr.name === "min" || expr.name === "max" ? operands : undefined;
}

function remainderOf(
  expr: Expr,
  [dividend, right]: readonly Polynomial[],
  nonNegative: readonly boolean[],
): Remainder | undefined {
  if (expr.kind !== "binary" || dividend.onHost || !dividend.whole || !right.whole || !right.onHost) return undefined;
  const isLowBits = expr.op === "bitAnd" && dividend.finite && Number.isInteger(Math.log2((right.constant ?? 0.5) + 1));
  if (expr.op !== "rem" && !isLowBits) return undefined;
  const turns = newAtom({ depth: dividend.depth, whole: true, finite: false });
  return {
    dividend,
    divisor: isLowBits ? right.plus(1) : right,
    turns,
    isPlain: !isLowBits && nonNegative.every(Boolean),
  };
}

function isFiniteResult(expr: Expr, operands: readonly Polynomial[]): boolean {
  if (expr.kind === "load") return false;
  const isRounding = expr.kind === "math" && expr.name !== "imul" && expr.name !== "clz32";
  if (wholenessOf(expr) === "always" && !isRounding) return true;
  if (expr.kind === "binary" && expr.op === "rem" && !operands[1].constant) return false;
  return operands.every((operand) => operand.finite && operand.whole);
}

export class ValueTable {
  readonly #atoms = new Map<string, Atom>();
  readonly #quotients = new Map<Atom, readonly [dividend: Polynomial, divisor: number]>();

  readonly #isForHost: (operand: Polynomial) => boolean;

  /** An atom is the host's to compute if `isForHost` accepts all of its operands. */
  constructor(isForHost: (operand: Polynomial) => boolean) {
    this.#isForHost = isForHost;
  }

  /** Not for variables, nor for loads of an array that may change. */
  apply(expr: Expr, operands: readonly Polynomial[], proves: Prover): Polynomial {
    const exact = arithmetic(expr, operands) ?? this.#exactQuotient(expr, operands[0]);
    if (exact) return exact;

    // What is proved at one place may not hold at another, so it is part of the atom's identity.
    const isRemainder = expr.kind === "binary" && expr.op === "rem" && operands.every((operand) => operand.whole);
    const nonNegative = isRemainder ? operands.map(proves) : [];
    const key = `${operationKey(expr)}(${operands.map((operand) => operand.key).join(",")})${nonNegative}`;
    let atom = this.#atoms.get(key);
    if (!atom) {
      atom = this.#create(expr, operands, remainderOf(expr, operands, nonNegative));
      if (atom.whole) atom.facts.push(...this.#factsOf(expr, Polynomial.of(atom), operands, nonNegative));
      this.#atoms.set(key, atom);
    }
    return Polynomial.of(atom);
  }

  /** `Math.floor(y / 2)`, where `y` goes up in twos. */
  #exactQuotient(expr: Expr, argument: Polynomial | undefined): Polynomial | undefined {
    const atom = expr.kind === "math" && expr.name === "floor" ? argument?.soleAtom : undefined;
    const [dividend, divisor = 1] = (atom && this.#quotients.get(atom)) ?? [];
    const result = dividend?.divide(Polynomial.of(divisor));
    return result?.remainder.constant === 0 ? result.quotient : undefined;
  }

  #create(expr: Expr, operands: readonly Polynomial[], remainder: Remainder | undefined): Atom {
    const onHost = expr.kind !== "load" && operands.every(this.#isForHost);
    const wholeness = wholenessOf(expr);
    const remaining = [...operands];
    const hostOperand = (operand: Expr): Expr => {
      const [value] = remaining.splice(0, 1);
      return { ...value.toExpr(operand.span), type: operand.type };
    };
    const atom = newAtom({
      depth: Math.max(0, ...operands.map((operand) => operand.depth)),
      size: operands.reduce((sum, operand) => sum + operand.size, 1),
      host: onHost ? mapOperands(expr, hostOperand) : undefined,
      whole: wholeness === "always" || (wholeness === "inherited" && operands.every((operand) => operand.whole)),
      finite: onHost || isFiniteResult(expr, operands),
      oneOf: choicesOf(expr, operands),
      implies: implications(expr, operands),
      remainder,
    });
    const divisor = expr.kind === "binary" && expr.op === "div" && operands[0].whole ? operands[1].constant : undefined;
    if (divisor !== undefined && divisor > 0) this.#quotients.set(atom, [operands[0], divisor]);
    return atom;
  }

  #factsOf(
    expr: Expr,
    value: Polynomial,
    operands: readonly Polynomial[],
    nonNegative: readonly boolean[],
  ): Polynomial[] {
    if (expr.kind === "load") return loadFacts(expr, value);
    if (expr.kind === "extent") return [value];
    if (expr.kind === "convert") return [value, Polynomial.of(1).minus(value)];
    if (expr.kind === "math") return this.#functionFacts(expr, value, operands);
    if (expr.kind !== "binary") return [];

    const [, right] = operands;
    if (expr.op === "rem") {
      if (!nonNegative[1]) return nonNegative[0] ? [value] : [];
      return [right.minus(1).minus(value), nonNegative[0] ? value : value.plus(right).minus(1)];
    }
    if (expr.op === "ushr" && right.constant !== undefined) {
      return [value, Polynomial.of(2 ** (32 - (right.constant & 31)) - 1).minus(value)];
    }
    const mask = operands.map((operand) => operand.constant ?? -1).find((bits) => bits >= 0 && bits < 2 ** 31);
    return expr.op === "bitAnd" && mask !== undefined ? [value, Polynomial.of(mask).minus(value)] : [];
  }

  #functionFacts(expr: ExprOf<"math">, value: Polynomial, operands: readonly Polynomial[]): Polynomial[] {
    // An infinite operand bounds nothing, and the facts of its own atoms needn't hold.
    const bounds = operands.filter((operand) => operand.finite);
    if (expr.name === "min") return bounds.map((operand) => operand.minus(value));
    if (expr.name === "max") return bounds.map((operand) => value.minus(operand));
    if (expr.name === "abs") return [value];

    const argument = operands[0].soleAtom;
    const quotient = argument && this.#quotients.get(argument);
    if (!quotient || (expr.name !== "floor" && expr.name !== "ceil")) return [];
    const [dividend, divisor] = quotient;
    const gap = dividend.minus(value.times(divisor)).times(expr.name === "floor" ? 1 : -1);
    return [gap, Polynomial.of(divisor - 1).minus(gap)];
  }
}
