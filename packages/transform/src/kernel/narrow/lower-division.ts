/** Rounded quotients of 32-bit integers, by integer division. They are exact, as the doubles' are at this size. */
import { binary, constant, convert, select } from "../../ir/build.ts";
import type { Expr } from "../../ir/nodes.ts";
import type { Rounding } from "../../ir/value-facts.ts";
import type { StageBuilder } from "./stage-builder.ts";

/** The divisor is at least 1. `halfEven` is for dividends of at least 0. */
export function divideRounded(
  builder: StageBuilder,
  rounding: Rounding | "halfEven",
  operands: readonly [dividend: Expr, divisor: Expr],
  mayBeNegative: boolean,
): Expr {
  if (rounding === "trunc" || (rounding === "floor" && !mayBeNegative)) return binary("div", ...operands);
  const { type, span } = operands[0];
  const [zero, one] = [constant(0, span, type), constant(1, span, type)];
  const dividend = builder.share(operands[0], "dividend");
  const divisor = builder.share(operands[1], "divisor");
  const truncated = builder.share(binary("div", dividend, divisor), "quotient");
  const left = builder.share(binary("sub", dividend, binary("mul", truncated, divisor)), "remainder");
  const count = (condition: Expr): Expr => convert(condition, type);
  if (rounding === "ceil") return binary("add", truncated, count(binary("gt", left, zero)));

  const isBelow = binary("lt", left, zero);
  const floor = mayBeNegative ? binary("sub", truncated, count(isBelow)) : truncated;
  if (rounding === "floor") return floor;
  const remainder = mayBeNegative
    ? builder.share(select(isBelow, binary("add", left, divisor), left), "remainder")
    : left;
  const rest = binary("sub", divisor, remainder);
  const tieBreak = rounding === "round" ? one : binary("bitAnd", truncated, one);
  return binary("add", floor, count(binary("gt", binary("add", remainder, tieBreak), rest)));
}
