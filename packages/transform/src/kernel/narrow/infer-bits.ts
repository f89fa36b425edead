/** The facts of the results of operations on 32 bits. */
import type { BitOp } from "../../ir/nodes.ts";
import { type Facts, integers } from "./facts.ts";
import { asStride, type Context, inferProduct } from "./infer-arithmetic.ts";
import {
  addRanges,
  between,
  floorDivideRanges,
  hull,
  I32,
  isWithin,
  multiplyRanges,
  negateRange,
  point,
  type Range,
  range,
  U32,
} from "./ranges.ts";
import { least, literal, sum, ZERO } from "./terms.ts";

export function inferWrappingProduct(a: Facts, b: Facts, context: Context): Facts {
  return wrapped(inferProduct(asInt32(a, I32, context), asInt32(b, I32, context), false, context), I32, context);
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

/** What `x | 0` or `x >>> 0` leaves of the values. */
function asInt32(facts: Facts, type: Range, context: Context): Facts {
  if (!facts.whole) return integers(type, true);
  if (facts.nan) return wrapped(integers(hull(facts.range, point(ZERO)), facts.loose), type, context);
  return wrapped({ ...integers(facts.range, facts.loose), form: facts.form }, type, context);
}

/** Only an address is expected not to wrap: a hash is meant to. */
function wrapped(facts: Facts, type: Range, { assumptions, purpose }: Context): Facts {
  const fits = purpose === "address" ? assumptions.within(facts.range, type, purpose) : isWithin(facts.range, type);
  return fits ? { ...facts, nan: false, negativeZero: false } : integers(type, true);
}
