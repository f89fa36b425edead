/** Exponentials, by e^x = 2^k e^r with |r| at most ln(2) / 2, and the functions built on them. */
import { factorial } from "../../factorial.ts";
import { convert } from "../conversions.ts";
import type { Value } from "../value.ts";
import { atLeast, atMost, exactSum, formatOf, leadingBits, powerOfTwo, series, unless, withSignOf } from "./floats.ts";
import { extendedLog, logWith, splitLn2 } from "./logarithms.ts";

/** Past this on either side, e^x is 0 or infinite. */
function saturation(x: Value): number {
  return x.type === "f32" ? 105 : 750;
}

/** `x` is `k ln 2 + high + low`, where `high` is exact. */
function reduce(x: Value, least: number, most: number): { k: Value; high: Value; low: Value } {
  const [ln2High, ln2Low] = splitLn2(x);
  const clamped = atMost(atLeast(x, least), most).keep();
  const k = clamped.mul(Math.LOG2E).unary("nearest").keep("k");
  return { k, high: clamped.sub(k.mul(ln2High)), low: k.mul(-ln2Low) };
}

/** e^r - 1 - r. */
function curvature(r: Value, terms: number = r.type === "f32" ? 6 : 12): Value {
  return r.mul(r).mul(series(r, terms, (n) => 1 / factorial(n + 2)));
}

/** x 2^k, in two steps because 2^k itself may be out of range. */
function scale(x: Value, k: Value): Value {
  const half = k.mul(0.5).unary("floor").keep();
  return x.mul(powerOfTwo(half)).mul(powerOfTwo(k.sub(half)));
}

function expWith(x: Value, terms?: number): Value {
  const { k, high, low } = reduce(x, -saturation(x), saturation(x));
  const r = high.add(low).keep("r");
  return scale(r.add(curvature(r, terms)).add(1), k);
}

export function exp(x: Value): Value {
  return expWith(x);
}

export function expm1(x: Value): Value {
  const { k, high, low } = reduce(x, -40, (formatOf(x).bias + 1.25) * Math.LN2);
  const r = high.add(low).keep("r");
  const small = r.add(curvature(r)).keep();
  const halfScale = powerOfTwo(k.sub(1)).keep();
  const result = halfScale.mul(small).add(halfScale.sub(0.5)).mul(2);
  return x
    .abs()
    .is("lt", 2 ** -60)
    .select(x, result);
}

/** Past this, e^-x is lost beside e^x. */
const ONE_SIDED = 20;

export function sinh(x: Value): Value {
  const a = x.abs().keep();
  const isLarge = a.is("gt", ONE_SIDED).keep();
  // A large argument is halved, since e^x overflows before its half does.
  const excess = expm1(isLarge.select(a.mul(0.5), a).keep()).keep();
  const whole = excess.add(1).keep();
  return withSignOf(x, isLarge.select(whole.mul(0.5).mul(whole), excess.add(excess.div(whole)).mul(0.5)));
}

export function cosh(x: Value): Value {
  const a = x.abs().keep();
  const isLarge = a.is("gt", ONE_SIDED).keep();
  const whole = exp(isLarge.select(a.mul(0.5), a).keep()).keep();
  const half = whole.mul(0.5).keep();
  return isLarge.select(half.mul(whole), half.add(x.like(0.5).div(whole)));
}

export function tanh(x: Value): Value {
  const excess = expm1(atMost(x.abs(), ONE_SIDED).mul(2).keep()).keep();
  return withSignOf(x, excess.div(excess.add(2)));
}

/** e^(x + tail) for `f64`s, so near to correctly rounded that a result that a double can hold is exact. */
function extendedExp(x: Value, tail: Value): Value {
  const { k, high, low } = reduce(x, -saturation(x), saturation(x));
  const [r, rest] = exactSum(high, low.add(x.abs().is("lt", saturation(x)).select(tail, 0)));
  const [linear, lost] = exactSum(r.like(1), r);
  return scale(linear.add(lost.add(rest.mul(linear)).add(curvature(r))), k);
}

/** x^y, given |x|^y. */
function withPowerRules(x: Value, y: Value, magnitude: Value): Value {
  const special = (): Value => {
    const half = y.mul(0.5).keep();
    const isWhole = y.unary("trunc").is("eq", y).keep();
    const isOdd = isWhole.and(half.unary("trunc").is("ne", half));
    const hasNoRoot = x.is("lt", 0).and(x.is("gt", -Infinity)).and(isWhole.not());
    const signed = isOdd.select(withSignOf(x, magnitude), hasNoRoot.select(x.like(NaN), magnitude));
    return y.is("eq", 0).select(x.like(1), signed);
  };
  return unless(x.is("le", 0).or(y.is("eq", 0)), special, magnitude);
}

export function pow(x: Value, y: Value): Value {
  if (x.type === "f32") {
    const exponent = logWith(convert(x.abs(), "f64").keep(), 6).mul(convert(y, "f64"));
    return withPowerRules(x, y, convert(expWith(exponent.keep(), 8), "f32").keep());
  }
  const [high, low] = extendedLog(x.abs().keep());
  const [logLeading, yLeading] = [leadingBits(high, 26), leadingBits(y, 26)];
  const product = high.mul(y).keep("product");
  const cross = logLeading.mul(y.sub(yLeading)).add(high.sub(logLeading).add(low).mul(y));
  const tail = logLeading.mul(yLeading).sub(product).add(cross);
  return withPowerRules(x, y, extendedExp(product, tail).keep());
}

/** For an `f64`. */
export function cbrt(x: Value): Value {
  const [high, low] = extendedLog(x.abs().keep());
  const third = leadingBits(high.div(3), 26);
  return withSignOf(x, extendedExp(third, high.sub(third.mul(3)).add(low).div(3)));
}

/** For `f64`s. */
export function hypot(x: Value, y: Value): Value {
  const [a, b] = [x.abs().keep(), y.abs().keep()];
  const size = a.add(b).keep();
  const forSmall = size.is("lt", 2 ** -400).select(x.like(2 ** 600), 1);
  const factor = size
    .is("gt", 2 ** 400)
    .select(x.like(2 ** -600), forSmall)
    .keep("factor");
  const [first, second] = [a.mul(factor).keep(), b.mul(factor).keep()];
  const length = first.mul(first).add(second.mul(second)).unary("sqrt").div(factor);
  return a.is("eq", Infinity).or(b.is("eq", Infinity)).select(x.like(Infinity), length);
}
