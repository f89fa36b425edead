/** What the driver's own code says about the numbers that it passes to stages. */

import { lengthOf } from "../../ir/build.ts";
import { evaluate } from "../../ir/evaluate.ts";
import type { Kernel } from "../../ir/kernel.ts";
import { Names } from "../../ir/names.ts";
import type { ArrayVariable, Expr, ExprOf, Variable } from "../../ir/nodes.ts";
import { printExpr } from "../../ir/print.ts";
import { allStatements, assignedIn, operandsOf, rewriteExpr, subexpressions } from "../../ir/walk.ts";
import { Assumptions, sampleSizes } from "./assumptions.ts";
import { ANYTHING, type Facts, factsOfConstant, factsOfElement, integers, joinFacts, uniformInteger } from "./facts.ts";
import { inferOperation } from "./infer-operation.ts";
import { between, isWithin, LENGTHS, point, type Range, SAFE, widest } from "./ranges.ts";
import { uniformForm } from "./relations.ts";
import { hostTerm, keyOf, SAMPLE_COUNT, type Term } from "./terms.ts";

const ARGUMENT: Facts = { ...ANYTHING, quotient: "no" };
const NO_ASSUMPTIONS = { assumptions: new Assumptions("general"), purpose: "data" } as const;
const LARGEST_INLINED = 50;
const LINEAR: ReadonlySet<string> = new Set(["add", "sub", "neg", "min", "max"]);

export class HostValues {
  readonly #firstValues = new Map<Variable | ArrayVariable, Expr>();
  /** The values of variables, and the lengths of arrays, that are the same wherever they are in scope. */
  readonly #definitions = new Map<Variable | ArrayVariable, Expr>();
  readonly #changing: ReadonlySet<Variable>;
  readonly #facts = new Map<Variable, Facts>();
  readonly #samples = new Map<Variable | ArrayVariable, readonly number[]>();
  readonly #names = new Names();
  readonly #keys = new Map<string, string>();

  constructor(driver: Kernel) {
    const statements = allStatements(driver.body);
    const declared = statements.flatMap((stmt) => (stmt.kind === "declare" ? [stmt.variable] : []));
    const redeclared = declared.filter((variable, at) => declared.indexOf(variable) !== at);
    this.#changing = new Set([...assignedIn(driver.body), ...redeclared]);
    for (const input of driver.inputs) {
      const rows = input.kind === "array" ? input.array : undefined;
      if (rows?.rowLengths) this.#definitions.set(rows.rowLengths, lengthOf(rows, driver.span));
    }
    for (const stmt of statements) {
      if (stmt.kind === "for") this.#firstValues.set(stmt.counter, stmt.start);
      if (stmt.kind === "declare") this.#define(stmt.variable, stmt.value);
      if (stmt.kind === "allocate") this.#define(stmt.array, stmt.length);
    }
  }

  /** Replaces the variables that only name a constant or a length. */
  resolve(expr: Expr): Expr {
    return rewriteExpr(expr, (part) => {
      const definition = this.#definitionOf(part);
      const value = definition && operandsOf(definition).length === 0 ? this.resolve(definition) : part;
      return value.kind === "const" || value.kind === "extent" ? value : part;
    });
  }

  /** The same number in terms of the kernel's inputs, if it depends on nothing else. */
  fromInputs(expr: Expr): Expr | undefined {
    let isKnown = true;
    const inlined = rewriteExpr(expr, (part) => {
      const definition = this.#definitionOf(part);
      const value = definition && this.fromInputs(definition);
      const thing = part.kind === "variable" ? part.variable : "array" in part ? part.array : undefined;
      if (!value && thing && (part.kind === "load" || this.#firstValues.has(thing))) isKnown = false;
      return value ?? part;
    });
    return isKnown && subexpressions(inlined).length <= LARGEST_INLINED ? inlined : undefined;
  }

  /** Equal for expressions that are the same computation. */
  keyOf(expr: Expr): string {
    const text = printExpr(expr, this.#names);
    const key = this.#keys.get(text) ?? `[${this.#keys.size}]`;
    this.#keys.set(text, key);
    return key;
  }

  /** The expression as an atom, for calls in which it is a whole number within `limits`. */
  termOf(expr: Expr, limits: Range): Term {
    return hostTerm(this.keyOf(expr), expr, {
      min: limits.low.min,
      max: limits.high.max,
      samples: this.#samplesOf(expr),
    });
  }

  /** What holds in every call. A number that is always a safe integer has a form. */
  factsOf(expr: Expr): Facts {
    if (expr.kind === "variable") {
      const facts = this.#facts.get(expr.variable) ?? this.#settle(expr, this.#infer(expr));
      this.#facts.set(expr.variable, facts);
      return facts;
    }
    return this.#settle(expr, this.#infer(expr));
  }

  /**
   * The facts of a number that is taken to be whole, within `limits`, and not -0. `require` is given the expressions
   * for which the driver must test that. Sums are taken apart, so that `n - 1` is known to be less than `n`.
   */
  factsIfWhole(expr: Expr, limits: Range, require: (part: Expr) => void): Facts {
    const known = this.factsOf(expr);
    if (known.form) return known;
    const value = this.#definitionOf(expr) ?? expr;
    if (expr.kind === "variable" && value !== expr && (value.kind === "variable" || this.#isLinear(value))) {
      return this.factsIfWhole(value, limits, require);
    }
    if (this.#isLinear(expr) && limits !== SAFE) {
      const factsOfPart = (part: Expr): Facts => this.factsIfWhole(part, limits, require);
      const facts = this.#settle(expr, inferOperation(expr, factsOfPart, NO_ASSUMPTIONS));
      if (facts.form) return facts;
    }
    require(expr);
    return uniformInteger(this.termOf(expr, limits));
  }

  #isLinear(expr: Expr): boolean {
    const op = "op" in expr ? expr.op : "name" in expr ? expr.name : "";
    const isScaling = op === "mul" && operandsOf(expr).some((operand) => operand.kind === "const");
    const hasPlainOperands = operandsOf(expr).every((operand) => {
      const facts = operand.type === "f64" ? this.factsOf(operand) : undefined;
      return facts?.exactIf && (facts.quotient === "no" || operand.kind === "variable");
    });
    return (LINEAR.has(op) || isScaling) && hasPlainOperands;
  }

  #define(thing: Variable | ArrayVariable, value: Expr): void {
    this.#firstValues.set(thing, value);
    const changes = (part: Expr): boolean =>
      part.kind === "load" || (part.kind === "variable" && this.#changing.has(part.variable));
    const isAssigned = "type" in thing && this.#changing.has(thing);
    if (!isAssigned && !subexpressions(value).some(changes)) this.#definitions.set(thing, value);
  }

  #definitionOf(expr: Expr): Expr | undefined {
    if (expr.kind === "extent") return expr.of === "length" ? this.#definitions.get(expr.array) : undefined;
    return expr.kind === "variable" ? this.#definitions.get(expr.variable) : undefined;
  }

  #infer(expr: Expr): Facts {
    switch (expr.kind) {
      case "const":
        return factsOfConstant(expr.value);
      case "variable":
        return this.#inferVariable(expr);
      case "extent": {
        const length = this.#definitionOf(expr);
        const facts = length && this.factsOf(length);
        return facts?.form && isWithin(facts.range, LENGTHS) ? { ...facts, negativeZero: false } : integers(LENGTHS);
      }
      case "load":
        return this.#firstValues.has(expr.array) ? ANYTHING : { ...factsOfElement(expr.array.element), nan: true };
      case "select":
        return joinFacts(this.factsOf(expr.whenTrue), this.factsOf(expr.whenFalse));
      case "convert":
        return integers(between(0, 1));
      case "distance":
        return ANYTHING;
      default:
        return inferOperation(expr, (operand) => this.factsOf(operand), NO_ASSUMPTIONS);
    }
  }

  #inferVariable(expr: ExprOf<"variable">): Facts {
    const definition = this.#definitionOf(expr);
    if (definition) return this.factsOf(definition);
    return this.#firstValues.has(expr.variable) ? ANYTHING : ARGUMENT;
  }

  /** Gives a safe integer its own value as its range. */
  #settle(expr: Expr, facts: Facts): Facts {
    if (facts.form || !facts.whole || facts.nan || !isWithin(widest(facts.range), SAFE)) return facts;
    const { low, high } = facts.range;
    const term = keyOf(low) === keyOf(high) ? low : this.termOf(expr, facts.range);
    return { ...facts, loose: false, range: point(term), form: uniformForm(term) };
  }

  /** The expression's values in the made-up calls. */
  #samplesOf(expr: Expr): number[] {
    return Array.from({ length: SAMPLE_COUNT }, (_, at) => {
      const value = evaluate(expr, (leaf) => this.#samplesOfLeaf(leaf)[at]);
      return Number.isFinite(value) ? Math.round(value) : sampleSizes(0)[at];
    });
  }

  #samplesOfLeaf(leaf: Expr): readonly number[] {
    const thing = leaf.kind === "variable" ? leaf.variable : leaf.kind === "extent" ? leaf.array : undefined;
    if (!thing) return sampleSizes(0);
    const value = this.#firstValues.get(thing);
    const samples = this.#samples.get(thing) ?? (value ? this.#samplesOf(value) : sampleSizes(this.#samples.size));
    this.#samples.set(thing, samples);
    return samples;
  }
}
