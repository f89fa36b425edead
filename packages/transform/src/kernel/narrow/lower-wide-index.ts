/**
 * An index like `labels[i] * width + j` could pass 32 bits, and software doubles are slow. Its low bits are computed
 * with wrapping, and an `f32` estimate says whether there are any others.
 */
import { binary, constant, math, select } from "../../ir/build.ts";
import type { Expr, ExprOf } from "../../ir/nodes.ts";
import { operandsOf, subexpressions } from "../../ir/walk.ts";
import type { Types } from "./choose-types.ts";
import { integers } from "./facts.ts";
import type { ExpressionLowering } from "./lower-expressions.ts";
import { absoluteRange, addRanges, between, I32, isBounded, multiplyRanges, type Range } from "./ranges.ts";
import { anyNaN, type StageBuilder, type Value } from "./stage-builder.ts";

/** So few `f32` operations on numbers so small are off by less than 2^30 in all. */
const MOST_NODES = 40;
const ESTIMABLE = between(0, 2 ** 47);

/** An `i32` that is the index if that is from 0 to 2^31, and else negative. */
export function lowerWideIndex(index: Expr, builder: StageBuilder, numbers: ExpressionLowering): Value | undefined {
  const { types } = numbers;
  const { assumptions, floatType } = builder.setting;
  if (floatType === "f64" || !isWide(index, types) || subexpressions(index).length > MOST_NODES) return undefined;
  if (!isBounded(types.factsOf(index).range) || !assumptions.within(sizeOfParts(index, types), ESTIMABLE, "data"))
    return undefined;

  function compute(expr: Expr): { low: Expr; estimate: Expr; nan?: Expr } {
    if (isWide(expr, types)) {
      const [a, b] = [compute(expr.left), compute(expr.right)];
      return {
        low: binary(expr.op, a.low, b.low),
        estimate: binary(expr.op, a.estimate, b.estimate),
        nan: anyNaN(a, b),
      };
    }
    const value = numbers.number(expr);
    const shared = { ...value, expr: builder.share(value.expr, "part") };
    const { expr: low, nan } = builder.toInteger(shared, "i32");
    return { low, estimate: builder.toFloat({ ...shared, nan: undefined }, "f32"), nan };
  }
  const { low, estimate, nan } = compute(index);
  const distance = math("abs", binary("sub", estimate, constant(2 ** 30, index.span, "f32")));
  const isNear = binary("lt", distance, constant(2 ** 31, index.span, "f32"));
  return { expr: select(isNear, low, constant(-1, index.span, "i32")), nan, facts: integers(I32) };
}

function isWide(expr: Expr, types: Types): expr is ExprOf<"binary"> {
  const isArithmetic = expr.kind === "binary" && (expr.op === "add" || expr.op === "sub" || expr.op === "mul");
  const isKnown = (part: Expr): boolean => types.factsOf(part).whole && isBounded(types.factsOf(part).range);
  return isArithmetic && operandsOf(expr).every(isKnown) && !types.wrappingTypeOf(expr);
}

/** What the expression would come to if nothing in it cancelled. Rounding errors grow with this. */
function sizeOfParts(expr: Expr, types: Types): Range {
  if (!isWide(expr, types)) return absoluteRange(types.factsOf(expr).range);
  const combine = expr.op === "mul" ? multiplyRanges : addRanges;
  return combine(sizeOfParts(expr.left, types), sizeOfParts(expr.right, types));
}
