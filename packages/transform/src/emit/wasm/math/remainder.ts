import type { Value } from "../value.ts";
import { atLeast, bitsOf, leadingBits, patternOf, withSignOf } from "./floats.ts";
import { decompose } from "./logarithms.ts";

const QUOTIENT_BITS = 23;

/** JavaScript's `%` on `f64`s, exactly: long division, by steps whose quotients are short enough to multiply back. */
export function remainder(x: Value, y: Value): Value {
  const { writer } = x;
  const divisor = y.abs().keep("divisor");
  const isDefined = x.abs().is("lt", Infinity).and(divisor.is("gt", 0));
  const rest = isDefined.select(x.abs(), NaN).copy("rest");
  const { mantissa } = decompose(divisor);
  const done = writer.name("done");
  writer.loop(done, 1, () => {
    const isLarge = rest.is("ge", divisor).keep();
    writer.line(`(br_if ${done} ${isLarge.any().not().code})`);
    const magnitude = bitsOf(rest).and(patternOf(x, Infinity)).as("f64");
    const multiple = atLeast(magnitude.mul(2 ** -QUOTIENT_BITS).mul(mantissa), divisor).keep("multiple");
    const high = leadingBits(multiple, 26);
    const quotient = rest.div(multiple).unary("trunc").keep("quotient");
    const left = rest
      .sub(quotient.mul(high))
      .sub(quotient.mul(multiple.sub(high)))
      .keep("left");
    // The division may have rounded up to a whole number.
    rest.set(isLarge.select(left.is("lt", 0).select(left.add(multiple), left), rest));
  });
  return withSignOf(x, rest);
}
