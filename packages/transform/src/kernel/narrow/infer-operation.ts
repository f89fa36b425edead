/** The facts of an operation's result, from those of its operands. */
import { sameExpr } from "../../ir/fold.ts";
import type { Expr, MathFunction } from "../../ir/nodes.ts";
import { isRounding, type Rounding } from "../../ir/value-facts.ts";
import { operandsOf } from "../../ir/walk.ts";
import { type Facts, type FactsOf, FLOAT, integers } from "./facts.ts";
import {
  type Context,
  inferExtreme,
  inferNegation,
  inferPower,
  inferProduct,
  inferQuotient,
  inferRemainder,
  inferRoundedQuotient,
  inferRounding,
  inferSum,
} from "./infer-arithmetic.ts";
import { inferBitNot, inferBitOperation, inferWrappingProduct } from "./infer-bits.ts";
import { absoluteRange, between, UNBOUNDED } from "./ranges.ts";

/** `expr` is a `unary`, `binary` or `math` node that gives a number. */
export function inferOperation(expr: Expr, factsOf: FactsOf, context: Context): Facts {
  const [first] = operandsOf(expr);
  const rounded = (name: Rounding): Facts | undefined =>
    first.kind === "binary" && first.op === "div"
      ? inferRoundedQuotient(name, factsOf(first.left), factsOf(first.right), context)
      : undefined;
  if (expr.kind === "math") {
    if (isRounding(expr.name)) return rounded(expr.name) ?? inferRounding(factsOf(first));
    return inferMath(expr.name, expr.args.map(factsOf), context);
  }
  if (expr.kind !== "binary") {
    const isNegation = expr.kind === "unary" && expr.op === "neg";
    return isNegation ? inferNegation(factsOf(first)) : inferBitNot(rounded("trunc") ?? factsOf(first), context);
  }
  const [a, b] = [factsOf(expr.left), factsOf(expr.right)];
  switch (expr.op) {
    case "add":
      return inferSum(a, b, context);
    case "sub":
      return inferSum(a, inferNegation(b), context);
    case "mul":
      return inferProduct(a, b, sameExpr(expr.left, expr.right), context);
    case "div":
      return inferQuotient(a, b);
    case "rem":
      return inferRemainder(a, b, context);
    case "bitAnd":
    case "bitOr":
    case "bitXor":
    case "shl":
    case "shr":
    case "ushr":
      return inferBitOperation(expr.op, rounded("trunc") ?? a, b, context);
    default:
      throw new Error(`homp has a bug: \`${expr.op}\` gives no number`);
  }
}

function inferMath(name: MathFunction, [a, b]: readonly Facts[], context: Context): Facts {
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
      return inferWrappingProduct(a, b, context);
    case "clz32":
      return integers(between(0, 32));
    case "pow":
      return inferPower(a, b, context);
    // These are often whole, and a float could round the wrong way beside a whole number.
    case "sqrt":
    case "cbrt":
    case "log2":
    case "log10":
      return a.whole && a.exactIf ? { ...FLOAT, quotient: "derived" } : FLOAT;
    default:
      return FLOAT;
  }
}
