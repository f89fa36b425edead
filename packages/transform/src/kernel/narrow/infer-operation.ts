/** The facts of an operation's result, from those of its operands. */
import type { BitOp, MathFunction } from "../../ir/nodes.ts";
import type { Assumptions, Purpose } from "./assumptions.ts";
import { comesFromIntegers, type Facts, FLOAT, integers, strongestQuotient } from "./facts.ts";
import {
  absoluteRange,
  addRanges,
  between,
  floorDivideRanges,
  hull,
  I32,
  isBounded,
  isWithin,
  mayBeZero,
  multiplyRanges,
  negateRange,
  point,
  type Range,
  range,
  SAFE,
  U32,
  UNBOUNDED,
} from "./ranges.ts";
import { addForms, type Form, keyOfForm, scaleForm, uniformForm, unknownForm } from "./relations.ts";
import { greatest, isInfinite, least, literal, negated, ONE, offset, sum, ZERO } from "./terms.ts";

export interface Context {
  readonly assumptions: Assumptions;
  readonly purpose: Purpose;
}

export type Rounding = "floor" | "ceil" | "round" | "trunc";

export function isRounding(name: MathFunction): name is Rounding {
  return name === "floor" || name === "ceil" || name === "round" || name === "trunc";
}

export function inferNegation(a: Facts): Facts {
  const form = a.form && scaleForm(a.form, literal(-1));
  return { ...a, range: negateRange(a.range), negativeZero: !a.whole || mayBeZero(a.range), form };
}

export function inferSum(a: Facts, b: Facts, context: Context): Facts {
  const cancels = (x: Range, y: Range): boolean => isInfinite(x.high) && isInfinite(y.low);
  return arithmetic([a, b], context, {
    range: addRanges(a.range, b.range),
    nan: cancels(a.range, b.range) || cancels(b.range, a.range),
    negativeZero: a.negativeZero && b.negativeZero,
    form: a.form && b.form && addForms(a.form, b.form),
  });
}

export function inferProduct(left: Facts, right: Facts, isSquare: boolean, context: Context): Facts {
  const [a, b] = [asStride(left, context), asStride(right, context)];
  const ranges = isSquare ? [absoluteRange(a.range), absoluteRange(a.range)] : [a.range, b.range];
  const values = multiplyRanges(ranges[0], ranges[1]);
  const signedZero = (x: Facts, y: Facts): boolean => x.negativeZero || (mayBeZero(x.range) && y.range.low.min < 0);
  return arithmetic([a, b], context, {
    range: values,
    nan: !isSquare && ((mayBeZero(a.range) && !isBounded(b.range)) || (mayBeZero(b.range) && !isBounded(a.range))),
    negativeZero: !isSquare && (signedZero(a, b) || signedZero(b, a)),
    form: a.form && b.form && productForm(a.form, b.form, values),
  });
}

export function inferQuotient(a: Facts, b: Facts): Facts {
  if (!comesFromIntegers(a) || !comesFromIntegers(b)) return FLOAT;
  return { ...FLOAT, quotient: a.exactIf && b.exactIf ? "direct" : "derived" };
}

export function inferRemainder(a: Facts, divisor: Facts, context: Context): Facts {
  const b = asDivisor(divisor, context.assumptions);
  const largest = greatest(ZERO, offset(absoluteRange(b.range).high, -1));
  const isWholeDividend = a.whole && context.purpose === "address" && context.assumptions.version === "fast";
  const isNonNegative =
    a.range.low.min >= 0 || (isWholeDividend && !a.loose && context.assumptions.atLeast(a.range.low, 0));
  const low = isNonNegative ? ZERO : greatest(least(a.range.low, ZERO), negated(largest));
  const facts = arithmetic([a, b], context, {
    range: range(low, least(greatest(a.range.high, ZERO), largest)),
    nan: mayBeZero(b.range) || !isBounded(a.range),
    negativeZero: a.negativeZero || !isNonNegative,
  });
  return { ...facts, loose: b.loose || (a.loose && !isNonNegative) };
}

export function inferExtreme(name: "min" | "max", a: Facts, b: Facts, context: Context): Facts {
  const pick = name === "min" ? least : greatest;
  const values = range(pick(a.range.low, b.range.low), pick(a.range.high, b.range.high));
  const facts = combined([a, b], context, { range: values, negativeZero: a.negativeZero || b.negativeZero });
  const quotient = facts.quotient === "no" ? "no" : strongestQuotient(a, b);
  return { ...facts, quotient, loose: a.loose && b.loose, single: facts.single || (a.single && b.single) };
}

/** A rounded float is whole, but need be no more exact than the float was. */
export function inferRounding(a: Facts): Facts {
  if (a.whole) return a;
  const exactIf = a.quotient === "no" ? a.exactIf : [];
  return { ...FLOAT, whole: true, exactIf, range: UNBOUNDED, loose: true, single: a.single && a.quotient === "no" };
}

/** The rounded quotient of two whole numbers, if the divisor is positive. */
export function inferRoundedQuotient(name: Rounding, a: Facts, divisor: Facts, context: Context): Facts | undefined {
  const b = asDivisor(divisor, context.assumptions);
  if (!a.whole || !b.whole || b.range.low.min < 1 || !isBounded(a.range) || !isBounded(b.range)) return undefined;
  const down = floorDivideRanges(a.range, b.range);
  const up = negateRange(floorDivideRanges(negateRange(a.range), b.range));
  const isNonNegative = a.range.low.min >= 0;
  const roundsDown = name === "floor" || (name === "trunc" && isNonNegative);
  const values = roundsDown ? down : range(name === "ceil" ? up.low : down.low, up.high);
  return arithmetic([a, b], context, { range: values, negativeZero: a.negativeZero || !roundsDown });
}

export function inferMath(name: MathFunction, [a, b]: readonly Facts[], context: Context): Facts {
  if (isRounding(name)) return inferRounding(a);
  switch (name) {
    case "min":
    case "max":
      return inferExtreme(name, a, b, context);
    case "abs":
      return { ...a, range: absoluteRange(a.range), negativeZero: !a.whole, form: undefined };
    case "sign":
      return { ...integers(between(-1, 1)), nan: a.nan, negativeZero: a.negativeZero };
    case "fround":
      return a.whole && a.single ? a : { ...FLOAT, whole: a.whole, exactIf: a.exactIf, range: UNBOUNDED };
    case "imul":
      return wrapped(inferProduct(asInt32(a, I32, context), asInt32(b, I32, context), false, context), I32, context);
    case "clz32":
      return integers(between(0, 32));
    case "pow":
      return inferPower(a, b, context);
    case "sqrt":
      return a.whole && a.exactIf ? { ...FLOAT, quotient: "derived" } : FLOAT;
    default:
      return FLOAT;
  }
}

export function inferBitNot(operand: Facts, context: Context): Facts {
  const a = asInt32(operand, I32, context);
  return integers(addRanges(negateRange(a.range), between(-1, -1)), a.loose);
}

export function inferBitOperation(op: BitOp, left: Facts, right: Facts, context: Context): Facts {
  const a = asInt32(left, op === "ushr" ? U32 : I32, context);
  const b = asInt32(right, I32, context);
  if (op === "bitAnd") return inferMask([a, b].map((operand) => asStride(operand, context)));
  if (isWithin(b.range, point(ZERO))) return a;
  if (op === "bitOr" || op === "bitXor") {
    const magnitudes = [a, b].flatMap(({ range: { low, high } }) => [-low.min - 1, high.max]);
    const mask = 2 ** (32 - Math.clz32(Math.min(I32.high.max, Math.max(0, ...magnitudes)))) - 1;
    if (a.range.low.min < 0 || b.range.low.min < 0) return integers(between(-mask - 1, mask), true);
    return integers(range(ZERO, least(literal(mask), sum(a.range.high, b.range.high))), true);
  }
  const counts = isWithin(b.range, between(0, 31)) ? b.range : between(0, 31);
  const powers = between(2 ** Math.max(0, counts.low.min), 2 ** Math.min(31, Math.max(0, counts.high.max)));
  const loose = a.loose || powers.low.min !== powers.high.max;
  if (op !== "shl") return integers(floorDivideRanges(a.range, powers), loose);
  return wrapped(integers(multiplyRanges(a.range, powers), loose), I32, context);
}

function inferMask(operands: readonly Facts[]): Facts {
  const masks = operands.filter(({ range: values }) => values.low.min >= 0);
  if (masks.length === 0) return integers(I32, true);
  const high = masks.map(({ range: values }) => values.high).reduce(least);
  return integers(
    range(ZERO, high),
    masks.every((mask) => mask.loose),
  );
}

function inferPower(base: Facts, exponent: Facts, context: Context): Facts {
  const largest = Math.max(1, absoluteRange(base.range).high.max) ** Math.max(0, exponent.range.high.max);
  const bound = Number.isSafeInteger(largest) ? largest : Infinity;
  const facts = combined([base, exponent], context, {
    range: between(base.range.low.min >= 0 && !base.negativeZero ? 0 : -bound, bound),
    nan: !isBounded(exponent.range),
    negativeZero: base.negativeZero,
  });
  if (facts.whole && exponent.range.low.min >= 0) return { ...facts, loose: true };
  if (!facts.exactIf) return { ...FLOAT, quotient: facts.quotient };
  return { ...FLOAT, exactIf: facts.exactIf, quotient: "direct", range: UNBOUNDED, single: false };
}

/** What `x | 0` or `x >>> 0` leaves of the values. */
export function asInt32(facts: Facts, type: Range, context: Context): Facts {
  if (!facts.whole) return integers(type, true);
  if (facts.nan) return wrapped(integers(hull(facts.range, point(ZERO)), facts.loose), type, context);
  return wrapped({ ...integers(facts.range, facts.loose), form: facts.form }, type, context);
}

/** Only an address is expected not to wrap: a hash is meant to. */
function wrapped(facts: Facts, type: Range, { assumptions, purpose }: Context): Facts {
  const fits = purpose === "address" ? assumptions.within(facts.range, type, purpose) : isWithin(facts.range, type);
  return fits ? { ...facts, nan: false, negativeZero: false } : integers(type, true);
}

/** A uniform factor or mask of an address is taken to be at least 0, which keeps the ends of ranges simple. */
function asStride(facts: Facts, { assumptions, purpose }: Context): Facts {
  const isUniform = facts.form?.unknowns.size === 0;
  return isUniform && purpose === "address" && assumptions.version === "fast" ? atLeast(facts, 0, assumptions) : facts;
}

/** A divisor or a step that is the same everywhere is taken to be positive. */
export function asDivisor(facts: Facts, assumptions: Assumptions): Facts {
  return facts.form?.unknowns.size === 0 ? atLeast(facts, 1, assumptions) : facts;
}

function atLeast(facts: Facts, bound: 0 | 1, assumptions: Assumptions): Facts {
  const value = facts.form?.base ?? facts.range.low;
  if (facts.range.low.min >= bound || !assumptions.atLeast(value, bound)) return facts;
  const term = { ...value, min: bound };
  return { ...facts, range: point(term), form: uniformForm(term) };
}

function productForm(a: Form, b: Form, values: Range): Form {
  if (b.unknowns.size === 0) return scaleForm(a, b.base);
  if (a.unknowns.size === 0) return scaleForm(b, a.base);
  return unknownForm(`(${[a, b].map(keyOfForm).sort().join(")(")})`, values);
}

type Result = Pick<Facts, "range" | "negativeZero"> & Partial<Pick<Facts, "nan" | "form">>;

/** Past 2^53 JavaScript rounds, so an end there is dropped. Every finite end is therefore of exact arithmetic. */
function arithmetic(operands: readonly Facts[], context: Context, result: Result): Facts {
  const facts = combined(operands, context, result);
  const excuses = facts.whole ? [] : facts.exactIf;
  if (!excuses) return facts;
  const { low, high } = facts.range;
  const isSafe = isBounded(facts.range) && context.assumptions.within(facts.range, SAFE, context.purpose, excuses);
  if (isSafe) return facts;
  const kept = range(
    low.min >= 0 ? least(literal(low.min), ONE) : UNBOUNDED.low,
    high.max <= 0 ? greatest(literal(high.max), negated(ONE)) : UNBOUNDED.high,
  );
  return { ...facts, range: kept, single: false, form: undefined };
}

/** The result of an operation that takes whole numbers to whole numbers. */
function combined(operands: readonly Facts[], { assumptions }: Context, result: Result): Facts {
  const conditions = [...new Set(operands.flatMap((facts) => facts.exactIf ?? []))];
  const isExact = operands.every((facts) => facts.exactIf) && !assumptions.hasFraction(conditions);
  const exactIf = isExact ? conditions : undefined;
  const loose = operands.some((facts) => facts.loose);
  if (operands.every((facts) => facts.whole)) {
    const nan = result.nan === true || operands.some((facts) => facts.nan);
    return { ...integers(result.range, loose), ...result, exactIf, nan };
  }
  const isDerived = operands.every(comesFromIntegers) && strongestQuotient(...operands) !== "no";
  const facts: Facts = { ...FLOAT, quotient: isDerived ? "derived" : "no" };
  return isExact ? { ...facts, exactIf, range: result.range, loose, single: integers(result.range).single } : facts;
}
