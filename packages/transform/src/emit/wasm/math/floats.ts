/** What the Math functions are built from. Each works on `f32` or `f64`, in any number of lanes. */
import type { FloatType, Value } from "../value.ts";

export interface Format {
  readonly integer: "i32" | "i64";
  readonly fractionBits: number;
  readonly bias: number;
}

const FORMATS: Record<FloatType, Format> = {
  f32: { integer: "i32", fractionBits: 23, bias: 127 },
  f64: { integer: "i64", fractionBits: 52, bias: 1023 },
};

export function formatOf(x: Value): Format {
  return FORMATS[x.type as FloatType];
}

export function bitsOf(x: Value): Value {
  return x.as(formatOf(x).integer);
}

/** The bits of a constant of the same type as `x`. */
export function patternOf(x: Value, constant: number): bigint {
  if (x.type === "f32") return BigInt(new Int32Array(Float32Array.of(constant).buffer)[0]);
  return new BigInt64Array(Float64Array.of(constant).buffer)[0];
}

/** `x` cut to its first significant bits, so that products of such numbers are exact. */
export function leadingBits(x: Value, bits: number): Value {
  const kept = -1n << BigInt(formatOf(x).fractionBits + 1 - bits);
  return bitsOf(x).and(kept).as(x.type).keep("high");
}

/** 2^k, for a whole `k` within the exponent's range. */
export function powerOfTwo(k: Value): Value {
  const { fractionBits, bias } = formatOf(k);
  const biased = bitsOf(k.add(2 ** fractionBits + bias));
  return biased.shift("shl", fractionBits).as(k.type);
}

/** `x` with its sign changed wherever `sign` has its sign bit set. */
export function flipSign(x: Value, sign: Value): Value {
  const signBit = sign.and(patternOf(x, -0));
  return bitsOf(x).xor(signBit).as(x.type);
}

/** A non-negative `magnitude` with the sign of `x`. */
export function withSignOf(x: Value, magnitude: Value): Value {
  return flipSign(magnitude, bitsOf(x));
}

/** These two keep a NaN in `x`, and are faster than `min` and `max` as they don't order the zeros. */
export function atMost(x: Value, limit: Value | number): Value {
  return x.binary(x.lanes === 1 ? "min" : "pmin", limit);
}

export function atLeast(x: Value, limit: Value | number): Value {
  return x.binary(x.lanes === 1 ? "max" : "pmax", limit);
}

/** The sum of `coefficient(n) * x^n` over the first terms. Even and odd terms go apart, which halves the latency. */
export function series(x: Value, terms: number, coefficient: (n: number) => number): Value {
  const square = x.mul(x).keep("square");
  const everySecond = (n: number): Value =>
    n + 2 < terms
      ? everySecond(n + 2)
          .mul(square)
          .add(coefficient(n))
      : x.like(coefficient(n));
  return everySecond(1).mul(x).add(everySecond(0));
}

/** The rounded sum, and what the rounding lost. */
export function exactSum(left: Value, right: Value): [Value, Value] {
  const [a, b] = [left.keep(), right.keep()];
  const sum = a.add(b).keep("sum");
  const fromB = sum.sub(a).keep();
  return [sum, a.sub(sum.sub(fromB)).add(b.sub(fromB)).keep("lost")];
}

/** `usual`, but for lanes where a condition holds that seldom does. `special` is computed only if one does. */
export function unless(condition: Value, special: () => Value, usual: Value): Value {
  const { writer } = usual;
  const result = usual.copy("result");
  const rare = condition.keep("rare");
  writer.when(rare.any().code, () => writer.weigh(0, () => result.set(rare.select(special(), result))));
  return result;
}
