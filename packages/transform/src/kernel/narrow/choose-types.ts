/**
 * Works backwards from where each number ends up to what is demanded of it, and picks the cheapest type that meets the
 * demand. `f64` always does.
 */
import type { ArrayVariable, Expr, ExprOf, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { carriedVariables } from "../../ir/reductions.ts";
import { isRounding } from "../../ir/value-facts.ts";
import { allStatements, operandsOf, subexpressions } from "../../ir/walk.ts";
import type { Purpose } from "./assumptions.ts";
import { comesFromIntegers, type Facts, rangeOfElement } from "./facts.ts";
import type { Findings } from "./infer-facts.ts";
import { isExtreme } from "./partial-reductions.ts";
import { between, I32, isBounded, mayBeZero, point, U32 } from "./ranges.ts";
import type { Setting } from "./setting.ts";

export type IntegerType = "i32" | "u32";
export type FloatType = "f32" | "df64" | "f64";

/** More than the low 32 bits matter. */
const MAGNITUDE = 1;
/** So does the sign of a zero. */
const ZERO_SIGN = 2;
/** A quotient of integers must be exact. */
const COMPARED = 4;
/** So must whatever is computed from such quotients, or from rounded floats. */
const EXACT = 8;

/** The whole numbers that each float type holds and computes with exactly. */
const EXACT_RANGES = { f32: between(-(2 ** 24), 2 ** 24), df64: between(-(2 ** 40), 2 ** 40) };

export class Types {
  readonly #demands = new Map<Expr | Variable, number>();
  readonly #counters = new Map<Variable, StmtOf<"for">>();
  readonly #carried = new Set<Variable>();
  readonly #extremes = new Set<Variable>();
  #changed = true;

  constructor(
    private readonly setting: Setting,
    private readonly findings: Findings,
  ) {
    const statements = allStatements(setting.prepared.body).filter((stmt) => findings.reached.has(stmt));
    for (const loop of statements.filter((stmt) => stmt.kind === "for")) {
      this.#counters.set(loop.counter, loop);
      for (const reduction of loop.parallel?.reductions ?? []) {
        for (const variable of carriedVariables(reduction)) this.#carried.add(variable);
        if (reduction.kind === "fold" && isExtreme(reduction.op)) this.#extremes.add(reduction.accumulator);
        if (reduction.kind === "pick") {
          for (const variable of [reduction.position, reduction.key?.variable])
            if (variable) this.#add(variable, MAGNITUDE);
        }
      }
    }
    while (this.#changed) {
      this.#changed = false;
      for (const stmt of statements.toReversed()) this.#statement(stmt);
    }
  }

  factsOf(expr: Expr): Facts {
    const facts = this.findings.facts.get(expr);
    if (!facts) throw new Error(`homp has a bug: nothing is known of a ${expr.kind} at line ${expr.span.line}`);
    return facts;
  }

  /** An integer variable that may be NaN gets a `bool` beside it that says so. */
  ofVariable(variable: Variable): IntegerType | FloatType {
    const facts = this.findings.variables.get(variable);
    if (!facts) return "i32";
    const loop = this.#counters.get(variable);
    const demand = this.#demandOn(variable) | (loop ? MAGNITUDE : 0);
    const mayBeNaN = loop ? this.factsOf(loop.step).nan : facts.nan && this.#carried.has(variable);
    const integer = mayBeNaN ? undefined : this.#integerType(facts, demand, this.setting.purposeOf(variable));
    if (integer && !(integer === "u32" && this.#extremes.has(variable))) return integer;
    // A float counter is a double, so that the loop runs as often as it does in JavaScript.
    return loop ? "f64" : this.#floatType(variable, facts, []);
  }

  /** The integer type that can hold the expression's value for its users, if any can. */
  integerOf(expr: Expr): IntegerType | undefined {
    return this.#integerType(this.factsOf(expr), this.#demandOn(expr), this.setting.purposeOf(expr));
  }

  /** For a sum, a product or a negation: the integer type in which it may wrap and still be right, if there is one. */
  wrappingTypeOf(expr: Expr): IntegerType | undefined {
    const isExact = [expr, ...operandsOf(expr)].every((part) => isBounded(this.factsOf(part).range));
    return isExact ? this.integerOf(expr) : undefined;
  }

  /** For the remainder of a positive whole number by a power of two: the bits that it keeps. */
  maskOf(expr: Expr): number | undefined {
    if (expr.kind !== "binary" || expr.right.kind !== "const") return undefined;
    const { whole, negativeZero, range } = this.factsOf(expr.left);
    const isPositive = whole && !negativeZero && range.low.min >= 0 && isBounded(range);
    return isPositive && isPowerOfTwo(expr.right.value) && expr.right.value <= 2 ** 32
      ? expr.right.value - 1
      : undefined;
  }

  /** The integer type that holds all these values, if `user` doesn't care for the sign of a zero. */
  commonIntegerOf(operands: readonly Expr[], user?: Expr): IntegerType | undefined {
    if (user?.type === "f64" && isSignLost(this.factsOf(user), this.#demandOn(user))) return undefined;
    if (!operands.every((operand) => this.factsOf(operand).whole)) return undefined;
    const purpose = [user, ...operands].some((part) => part && this.setting.purposeOf(part) === "address")
      ? "address"
      : "data";
    const fits = (type: typeof I32) => (operand: Expr) =>
      this.setting.assumptions.within(this.factsOf(operand).range, type, purpose);
    return operands.every(fits(I32)) ? "i32" : operands.every(fits(U32)) ? "u32" : undefined;
  }

  /** The float type in which to compute the expression from these operands, or with none, to hold it. */
  floatOf(expr: Expr, operands: readonly Expr[] = []): FloatType {
    const inputs = operands.map((operand) => this.factsOf(operand));
    return this.#floatType(expr, this.factsOf(expr), inputs);
  }

  floatOfComparison(comparison: ExprOf<"binary">): FloatType {
    const [a, b] = [this.factsOf(comparison.left), this.factsOf(comparison.right)];
    const { floatType } = this.setting;
    if (a.whole && b.whole) return this.#holding([a, b], []);
    if (!comesFromIntegers(a) || !comesFromIntegers(b)) return floatType;
    if (a.quotient === "direct" || b.quotient === "direct" || this.#testsExactValue(comparison)) return "f64";
    return a.exactIf && b.exactIf ? this.#holding([a, b], [...new Set([...a.exactIf, ...b.exactIf])]) : floatType;
  }

  /** As in the test for a perfect square, which a float's rounding would make true of many others. */
  #testsExactValue(test: Expr): boolean {
    if (!("op" in test) || !["eq", "ne", "isInteger"].includes(test.op)) return false;
    const all = operandsOf(test).map((operand) => this.factsOf(operand));
    return all.every(comesFromIntegers) && all.some(({ quotient }) => quotient === "derived");
  }

  #integerType(facts: Facts, demand: number, purpose: Purpose): IntegerType | undefined {
    if (!facts.whole || isSignLost(facts, demand)) return undefined;
    const { assumptions } = this.setting;
    if (!(demand & MAGNITUDE) || assumptions.within(facts.range, I32, purpose)) return "i32";
    return assumptions.within(facts.range, U32, purpose) ? "u32" : undefined;
  }

  #floatType(node: Expr | Variable, facts: Facts, operands: readonly Facts[]): FloatType {
    const demand = this.#demandOn(node);
    const exactOperands = operands.filter(({ exactIf }) => exactIf);
    if (this.#isIndexFromFloats(node, facts)) return this.#holding(exactOperands, []);
    if (facts.quotient !== "no" && demand & (facts.quotient === "direct" ? COMPARED | EXACT : EXACT)) return "f64";
    const excuses = isExactWhole(facts, demand) ? [] : facts.exactIf;
    return excuses ? this.#holding([facts, ...operands], excuses) : this.setting.floatType;
  }

  /** An index like `Math.floor(y) * width + Math.floor(x)` may be a float, which is exact in a short enough array. */
  #isIndexFromFloats(node: Expr | Variable, facts: Facts): boolean {
    const { setting } = this;
    if (!facts.whole || facts.exactIf || facts.single || isBounded(facts.range)) return false;
    if (setting.floatType === "f64" || setting.purposeOf(node) !== "address") return false;
    const limit = EXACT_RANGES[setting.floatType];
    const isShort = (array: ArrayVariable): boolean => {
      const length = setting.extentOf(array, array.rowLengths ? "longestRow" : "length");
      return setting.assumptions.within(point(length), limit, "data");
    };
    return setting.version === "fast" && setting.prepared.launch.stage.arrays.every(isShort);
  }

  /** The kernel's own float type if it holds all the values that must be exact. */
  #holding(all: readonly Facts[], excuses: readonly Variable[]): FloatType {
    const { floatType, assumptions } = this.setting;
    if (floatType === "f64") return floatType;
    const fits = (facts: Facts): boolean =>
      facts.single || assumptions.within(facts.range, EXACT_RANGES[floatType], "data", excuses);
    return all.every(fits) ? floatType : "f64";
  }

  #demandOn(node: Expr | Variable): number {
    return this.#demands.get(node) ?? 0;
  }

  #add(node: Expr | Variable, demand: number): void {
    const known = this.#demandOn(node);
    this.#changed ||= (known | demand) !== known;
    this.#demands.set(node, known | demand);
  }

  #statement(stmt: Stmt): void {
    switch (stmt.kind) {
      case "declare":
      case "assign": {
        const facts = this.findings.variables.get(stmt.variable);
        const demand = this.#demandOn(stmt.variable);
        const isWrapped = facts?.whole && !(facts.nan && this.#carried.has(stmt.variable));
        const exactness = facts && isExactWhole(facts, demand) ? EXACT : 0;
        this.#demand(stmt.value, demand | exactness | (isWrapped ? 0 : MAGNITUDE));
        break;
      }
      case "store":
      case "scatter":
        this.#position(stmt);
        this.#demand(stmt.value, this.#demandOfStore(stmt));
        break;
      case "if":
        this.#demand(stmt.condition, 0);
        break;
      case "for":
        for (const part of [stmt.start, stmt.end, stmt.step]) {
          this.#demand(part, MAGNITUDE | EXACT | (part === stmt.start ? this.#demandOn(stmt.counter) : 0));
        }
        break;
      default:
    }
  }

  #demandOfStore({ kind, array, value }: StmtOf<"store" | "scatter">): number {
    const facts = this.factsOf(value);
    // A square root is never half way between two bytes, nor near enough to it for a float to round the wrong way.
    const isPlainFloat = !facts.whole && !subexpressions(value).some((part) => "op" in part && part.op === "div");
    if (array.element === "u8c" && isPlainFloat) return MAGNITUDE | COMPARED;
    if (rangeOfElement(array.element)) return kind === "store" && array.element !== "u8c" ? EXACT : MAGNITUDE | EXACT;
    if (array.element === "f32") return MAGNITUDE | ZERO_SIGN;
    const isReadBack = this.setting.contents.has(array);
    return MAGNITUDE | ZERO_SIGN | (isReadBack ? COMPARED : 0) | (facts.whole ? EXACT : 0);
  }

  #position(access: StmtOf<"store" | "scatter"> | ExprOf<"load">): void {
    const safety = this.findings.safety.get(access);
    if (access.row) this.#demand(access.row, safety?.row ? EXACT : MAGNITUDE | EXACT);
    this.#demand(access.index, safety?.index ? EXACT : MAGNITUDE | EXACT);
  }

  #demand(expr: Expr, wanted: number): void {
    // The least error in a remainder's operands can change it entirely.
    const isRemainder = expr.kind === "binary" && expr.op === "rem" && comesFromIntegers(this.factsOf(expr));
    const demand = isRemainder ? wanted | EXACT : wanted;
    this.#add(expr, demand);
    if (expr.kind === "variable") this.#add(expr.variable, demand);
    if (expr.kind === "load") this.#position(expr);
    else for (const [at, operand] of operandsOf(expr).entries()) this.#demand(operand, this.#demandOnOperand(expr, at));
  }

  #demandOnOperand(expr: Expr, at: number): number {
    const operands = operandsOf(expr);
    if (operands[at].type === "bool") return 0;
    if (expr.type === "bool") {
      const all = operands.map((operand) => this.factsOf(operand));
      const isExact = all.every((facts) => facts.whole) || this.#testsExactValue(expr);
      return MAGNITUDE | (isExact ? EXACT : 0) | (all.every(comesFromIntegers) ? COMPARED : 0);
    }
    const facts = this.factsOf(expr);
    const demand = this.#demandOn(expr);
    const isExact = isExactWhole(facts, demand) || (demand & EXACT && comesFromIntegers(facts));
    const inherited = MAGNITUDE | (facts.negativeZero ? demand & ZERO_SIGN : 0) | (isExact ? EXACT : 0);
    if (expr.kind === "select")
      return this.integerOf(expr) && !(demand & MAGNITUDE) ? EXACT : inherited | (demand & COMPARED);
    if (expr.kind === "math" && isRounding(expr.name)) return inherited | (this.factsOf(operands[0]).whole ? 0 : EXACT);
    switch ("op" in expr ? expr.op : "name" in expr ? expr.name : undefined) {
      case "add":
      case "sub":
      case "mul":
        return this.wrappingTypeOf(expr) ? EXACT : inherited;
      case "neg":
        return this.wrappingTypeOf(expr) ? EXACT : inherited | (demand & COMPARED);
      case "rem":
        return this.maskOf(expr) === undefined ? inherited : EXACT;
      case "abs":
      case "min":
      case "max":
        return inherited | (demand & COMPARED);
      case "div":
      case "pow":
      case "atan2":
        return inherited | ZERO_SIGN;
      case "bitNot":
      case "bitAnd":
      case "bitOr":
      case "bitXor":
      case "shl":
      case "shr":
      case "ushr":
      case "imul":
      case "clz32":
        return EXACT;
      default:
        return inherited;
    }
  }
}

export function isPowerOfTwo(value: number): boolean {
  return value >= 1 && value <= 2 ** 64 && 2 ** Math.round(Math.log2(value)) === value;
}

function isSignLost(facts: Facts, demand: number): boolean {
  return (demand & ZERO_SIGN) !== 0 && facts.negativeZero && mayBeZero(facts.range);
}

/** A whole number with a known range is always exact, since what is known of its users rests on that range. */
function isExactWhole(facts: Facts, demand: number): boolean {
  return facts.whole && ((demand & EXACT) !== 0 || isBounded(facts.range));
}
