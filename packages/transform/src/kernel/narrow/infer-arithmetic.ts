/** The facts of the results of arithmetic, from those of its operands. */
import type { Rounding } from "../../ir/value-facts.ts";
import type { Assumptions, Purpose } from "./assumptions.ts";
import { comesFromIntegers, type Facts, FLOAT, inexactKind, integers, strongestQuotient } from "./facts.ts";
import {
  absoluteRange,
  addRanges,
  between,
  floorDivideRanges,
  isBounded,
  mayBeZero,
  multiplyRanges,
  negateRange,
  point,
  type Range,
  range,
  SAFE,
  UNBOUNDED,
} from "./ranges.ts";
import { addForms, type Form, keyOfForm, scaleForm, uniformForm, unknownForm } from "./relations.ts";
import { greatest, isInfinite, least, literal, negated, ONE, offset, ZERO } from "./terms.ts";

export interface Context {
  readonly assumptions: Assumptions;
  readonly purpose: Purpose;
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
  return arithmetic([a, b], context, {
    range: values,
    negativeZero: a.negativeZero || (name !== "floor" && !isNonNegative),
  });
}

export function inferPower(base: Facts, exponent: Facts, context: Context): Facts {
  const largest = Math.max(1, absoluteRange(base.range).high.max) ** Math.max(0, exponent.range.high.max);
  const bound = Number.isSafeInteger(largest) ? largest : Infinity;
  const facts = combined([base, exponent], context, {
    range: between(base.range.low.min >= 0 && !base.negativeZero ? 0 : -bound, bound),
    nan: !isBounded(exponent.range),
    negativeZero: base.negativeZero,
  });
  if (facts.whole && exponent.range.low.min >= 0) return { ...facts, loose: true };
  if (!facts.exactIf) return FLOAT;
  return { ...FLOAT, exactIf: facts.exactIf, quotient: "direct", range: UNBOUNDED, single: false };
}

/** A uniform factor or mask of an address is taken to be at least 0, which keeps the ends of ranges simple. */
export function asStride(facts: Facts, { assumptions, purpose }: Context): Facts {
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
  const isDerived = operands.every(comesFromIntegers) && inexactKind(...operands) !== "no";
  const facts: Facts = { ...FLOAT, quotient: isDerived ? "derived" : "no" };
  return isExact ? { ...facts, exactIf, range: result.range, loose, single: integers(result.range).single } : facts;
}
