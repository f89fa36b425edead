/** Rewrites expressions in the types chosen for them. What can't be said in one expression is emitted before it. */
import { binary, constant, convert, isIntegerType, math, reference, select, truth, unary } from "../../ir/build.ts";
import type { Expr, ExprOf, Variable } from "../../ir/nodes.ts";
import { isRounding, type Rounding } from "../../ir/value-facts.ts";
import { operandsOf } from "../../ir/walk.ts";
import { type FloatType, type IntegerType, isPowerOfTwo, type Types } from "./choose-types.ts";
import type { Facts } from "./facts.ts";
import { asDivisor } from "./infer-arithmetic.ts";
import type { Findings } from "./infer-facts.ts";
import { AccessLowering } from "./lower-access.ts";
import { ConditionLowering } from "./lower-conditions.ts";
import { divideRounded } from "./lower-division.ts";
import { I32, isBounded, mayBeZero } from "./ranges.ts";
import { anyNaN, type StageBuilder, type Value } from "./stage-builder.ts";

/** What a variable has become. */
export interface Storage {
  readonly value: Variable;
  readonly nan?: Variable;
}

type Typed = Pick<Value, "expr" | "nan">;

export class ExpressionLowering {
  readonly accesses: AccessLowering;
  readonly conditions: ConditionLowering;
  readonly #storage = new Map<Variable, Storage>();

  constructor(
    private readonly builder: StageBuilder,
    private readonly findings: Findings,
    readonly types: Types,
  ) {
    this.accesses = new AccessLowering(builder, findings, this);
    this.conditions = new ConditionLowering(builder, this);
  }

  storageOf(variable: Variable, isCounter = false): Storage {
    const known = this.#storage.get(variable);
    if (known) return known;
    const type = variable.type === "bool" ? "bool" : this.types.ofVariable(variable);
    const needsFlag = isIntegerType(type) && !isCounter && this.findings.variables.get(variable)?.nan;
    const nan: Variable | undefined = needsFlag ? { name: `${variable.name}_isNaN`, type: "bool" } : undefined;
    const storage: Storage = { value: { name: variable.name, type, standsFor: variable.standsFor }, nan };
    this.#storage.set(variable, storage);
    return storage;
  }

  number(expr: Expr): Value {
    const facts = this.types.factsOf(expr);
    const typed = expr.kind === "load" ? this.accesses.load(expr, facts) : this.#compute(expr);
    return { expr: typed.expr, nan: facts.nan ? typed.nan : undefined, facts };
  }

  /** The value in the given type, which must be able to hold what is demanded of it. */
  as(expr: Expr, type: IntegerType | FloatType): Value {
    const value = this.number(expr);
    if (isIntegerType(type)) return this.builder.toInteger(value, type);
    return { expr: this.builder.toFloat(value, type), facts: value.facts };
  }

  /** What `x | 0` or `x >>> 0` gives. */
  bits(expr: Expr, type: IntegerType): Expr {
    const quotient = this.#integerQuotient(expr, "trunc");
    if (!quotient) return this.builder.toBits(this.number(expr), type);
    const zero = constant(0, expr.span, quotient.expr.type);
    const invalid = anyNaN(quotient, { nan: quotient.byZero });
    return convert(invalid ? select(invalid, zero, quotient.expr) : quotient.expr, type);
  }

  /** What a Uint8ClampedArray stores for a quotient of integers. */
  clampedQuotient(expr: Expr): Expr | undefined {
    const quotient = this.#integerQuotient(expr, "halfEven");
    if (!quotient) return undefined;
    const [zero, full] = [0, 255].map((value) => constant(value, expr.span, quotient.expr.type));
    const clamped = math("min", quotient.expr, full);
    // The divisor has been replaced by 1, so the quotient is positive if the dividend is.
    const byte = quotient.byZero ? this.builder.share(clamped, "byte") : clamped;
    const level = quotient.byZero ? select(binary("and", quotient.byZero, binary("gt", byte, zero)), full, byte) : byte;
    return convert(quotient.nan ? select(quotient.nan, zero, level) : level, "i32");
  }

  #compute(expr: Expr): Typed {
    switch (expr.kind) {
      case "const":
        return { expr };
      case "variable": {
        if (this.builder.setting.prepared.uniforms.get(expr.variable)) return { expr };
        const { value, nan } = this.storageOf(expr.variable);
        return { expr: reference(value, expr.span), nan: nan && reference(nan, expr.span) };
      }
      case "unary":
        return expr.op === "neg" ? this.#negation(expr) : { expr: this.#complement(expr) };
      case "binary":
        return this.#binary(expr);
      case "math":
        return this.#math(expr);
      case "select":
        return this.#select(expr);
      case "convert":
        return { expr: convert(this.conditions.lower(expr.operand), "i32") };
      default:
        throw new Error(`homp has a bug: a prepared stage holds a ${expr.kind}`);
    }
  }

  #negation(expr: ExprOf<"unary">): Typed {
    const integer = this.types.wrappingTypeOf(expr);
    const { expr: operand, nan } = this.as(expr.operand, integer ? "i32" : this.types.floatOf(expr, [expr.operand]));
    return { expr: convert(unary("neg", operand), integer ?? operand.type), nan };
  }

  #complement(expr: ExprOf<"unary">): Expr {
    const operand = this.bits(expr.operand, "i32");
    return operand.kind === "unary" && operand.op === "bitNot" ? operand.operand : unary("bitNot", operand);
  }

  #binary(expr: ExprOf<"binary">): Typed {
    const { op, left, right } = expr;
    switch (op) {
      case "add":
      case "sub":
      case "mul": {
        const type = this.types.wrappingTypeOf(expr) ?? this.types.floatOf(expr, [left, right]);
        const [a, b] = [this.as(left, type), this.as(right, type)];
        return { expr: binary(op, a.expr, b.expr), nan: anyNaN(a, b) };
      }
      case "div":
        return { expr: this.#division(expr) };
      case "rem":
        return this.#remainder(expr);
      default: {
        const isUnsigned =
          op === "ushr" && !this.builder.setting.assumptions.proves(this.types.factsOf(expr).range, I32);
        const type = isUnsigned ? "u32" : "i32";
        const operand = this.bits(left, type);
        const changesNothing = op !== "bitAnd" && right.kind === "const" && right.value === 0;
        return { expr: changesNothing ? operand : binary(op, operand, this.bits(right, type)) };
      }
    }
  }

  #division(expr: ExprOf<"binary">): Expr {
    const operands = [this.number(expr.left), this.number(expr.right)];
    // Two factorials may both be past a float's range while their quotient is small.
    const type = operands.some((operand) => this.#isHugeInteger(operand)) ? "f64" : this.types.floatOf(expr);
    const [a, b] = operands.map((operand) => this.builder.toFloat(operand, type));
    const isScaling = b.kind === "const" && isPowerOfTwo(b.value);
    return isScaling ? binary("mul", a, constant(1 / b.value, b.span, type)) : binary("div", a, b);
  }

  /** Whether the kernel computes it as a double because nothing bounds it. */
  #isHugeInteger({ expr, facts }: Value): boolean {
    const isComputed = expr.type === "f64" && !this.builder.setting.prepared.uniforms.hostOf(expr);
    return isComputed && facts.whole && facts.exactIf !== undefined && !isBounded(facts.range);
  }

  #remainder(expr: ExprOf<"binary">): Typed {
    const mask = this.types.maskOf(expr);
    if (mask !== undefined) {
      const { expr: bits, nan } = this.as(expr.left, mask > I32.high.max ? "u32" : "i32");
      return { expr: binary("bitAnd", bits, constant(mask, expr.span, bits.type)), nan };
    }
    const { type, values } = this.inCommonType(expr);
    const [a, b] = values;
    if (!isIntegerType(type)) return { expr: binary("rem", a.expr, b.expr) };
    const { divisor, byZero } = this.#safeDivisor(b, this.#isPositive(b.facts));
    return { expr: binary("rem", a.expr, divisor), nan: anyNaN(a, b, { nan: byZero }) };
  }

  #isPositive(divisor: Facts): boolean {
    return asDivisor(divisor, this.builder.setting.assumptions).range.low.min >= 1;
  }

  /** The divisor's magnitude, or 1 where it is 0 or NaN, so that dividing by it never traps. */
  #safeDivisor({ expr, nan, facts }: Value, isPositive: boolean): { divisor: Expr; byZero?: Expr } {
    const { builder } = this;
    if (isPositive && !nan) return { divisor: expr };
    const magnitude = expr.type === "i32" && (facts.range.low.min < 0 || nan) ? math("abs", expr) : expr;
    if (!nan && !mayBeZero(facts.range)) return { divisor: magnitude };
    const divisor = builder.share(magnitude, "divisor");
    const byZero = builder.share(binary("eq", divisor, constant(0, expr.span, expr.type)), "byZero");
    return { divisor: select(byZero, constant(1, expr.span, expr.type), divisor), byZero };
  }

  /**
   * The quotient on its way to an integer: by a store or a bit operation, or by the call `rounded`. Only the first two
   * can take a divisor of 0, for which `byZero` is true and 1 is used. Negative divisors are left to floats.
   */
  #integerQuotient(
    expr: Expr,
    rounding: Rounding | "halfEven",
    rounded?: Expr,
  ): (Value & { byZero?: Expr }) | undefined {
    if (expr.kind !== "binary" || expr.op !== "div") return undefined;
    const [dividend, divisor] = [this.types.factsOf(expr.left), this.types.factsOf(expr.right)];
    if (!dividend.whole || !divisor.whole) return undefined;
    const isNonZero = this.#isPositive(divisor);
    if (!isNonZero && (rounded || divisor.range.low.min < 0 || divisor.negativeZero)) return undefined;
    const type = this.types.commonIntegerOf([expr.left, expr.right], rounded);
    if (!type) return undefined;

    const [a, b] = [this.as(expr.left, type), this.as(expr.right, type)];
    const { divisor: safe, byZero } = this.#safeDivisor(b, isNonZero);
    const mayBeNegative = dividend.range.low.min < 0;
    const clamps = rounding === "halfEven" && mayBeNegative;
    const numerator = clamps ? math("max", a.expr, constant(0, expr.span, type)) : a.expr;
    const quotient = divideRounded(this.builder, rounding, [numerator, safe], mayBeNegative && !clamps);
    return { expr: quotient, nan: anyNaN(a, b), byZero, facts: dividend };
  }

  /** An operand that is already a float stays one: as part of a reduction it may be an infinity. */
  inCommonType(expr: Expr): { type: IntegerType | FloatType; values: Value[] } {
    const { builder, types } = this;
    const operands = operandsOf(expr);
    const natural = operands.map((operand) => this.number(operand));
    const integer = natural.some((value) => builder.isFloat(value)) ? undefined : types.commonIntegerOf(operands, expr);
    if (integer) return { type: integer, values: natural.map((value) => builder.toInteger(value, integer)) };
    const type =
      expr.kind === "binary" && expr.type === "bool" ? types.floatOfComparison(expr) : types.floatOf(expr, operands);
    return { type, values: natural.map((value) => ({ expr: builder.toFloat(value, type), facts: value.facts })) };
  }

  #math(expr: ExprOf<"math">): Typed {
    const { name, args, span } = expr;
    if (isRounding(name)) return this.#rounding(expr, name);
    switch (name) {
      case "imul":
        return { expr: binary("mul", this.bits(args[0], "i32"), this.bits(args[1], "i32")) };
      case "clz32":
        return { expr: math(name, this.bits(args[0], "i32")) };
      case "fround":
        return this.as(args[0], "f32");
      case "min":
      case "max":
      case "abs":
      case "sign": {
        const { type, values } = this.inCommonType(expr);
        const [first, ...rest] = values.map((value) => value.expr);
        const nan = anyNaN(...values);
        if (!isIntegerType(type) || name === "min" || name === "max") return { expr: math(name, first, ...rest), nan };
        const number = (value: number): Expr => constant(value, span, type);
        if (name === "sign")
          return { expr: math("min", type === "u32" ? first : math("max", first, number(-1)), number(1)), nan };
        const fits = this.builder.setting.assumptions.proves(this.types.factsOf(expr).range, I32);
        return { expr: type === "u32" ? first : convert(math("abs", first), fits ? "i32" : "u32"), nan };
      }
      default: {
        // Only the doubles' `pow` is exact on whole numbers.
        const { whole, exactIf } = this.types.factsOf(expr);
        const type = whole || exactIf?.length === 0 ? "f64" : this.types.floatOf(expr);
        const [first, ...rest] = args.map((arg) => this.as(arg, type).expr);
        return { expr: math(name, first, ...rest) };
      }
    }
  }

  #rounding(expr: ExprOf<"math">, name: Rounding): Typed {
    const [operand] = expr.args;
    if (this.types.factsOf(operand).whole) return this.number(operand);
    const quotient = this.#integerQuotient(operand, name, expr);
    return quotient ?? { expr: math(name, this.as(operand, this.types.floatOf(operand)).expr) };
  }

  #select(expr: ExprOf<"select">): Typed {
    const type = this.types.integerOf(expr) ?? this.types.floatOf(expr);
    const needsFlag = isIntegerType(type) && this.types.factsOf(expr).nan;
    const [whenTrue, whenFalse] = [expr.whenTrue, expr.whenFalse].map((arm) => (): Expr[] => {
      const value = this.as(arm, type);
      return needsFlag ? [value.expr, value.nan ?? truth(false, arm.span)] : [value.expr];
    });
    const [value, nan] = this.builder.choose(this.conditions.lower(expr.condition), whenTrue, whenFalse);
    return { expr: value, nan: nan && this.builder.share(nan, "isNaN") };
  }
}
