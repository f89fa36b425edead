/**
 * Turns `i << 2`, `i | 0` and, for an even `i`, `i >> 1` and `i / 2` in indices into whole-number arithmetic, which they
 * are while the values fit 31 bits.
 */
import { binary, constant, math } from "../../../ir/build.ts";
import type { For } from "../../../ir/loops.ts";
import type { Expr } from "../../../ir/nodes.ts";
import { constantOf } from "../../../ir/queries.ts";
import { mapExpressions, mapOperands, operandsOf, rewriteBlock } from "../../../ir/walk.ts";
import { nonNegative } from "../analysis/dependence.ts";
import { Bounds, HostArithmetic } from "../analysis/intervals.ts";
import { Polynomial } from "../analysis/polynomial.ts";
import { indicesIn, sourcesOf } from "../analysis/wholeness.ts";
import type { Nest } from "../nests/nest.ts";
import { times } from "../syntax/build.ts";

const INT32_END = 2 ** 31;

interface Scale {
  readonly factor: number;
  readonly divisor: number;
}

/** What the operation multiplies or divides its left operand by. */
function scaleOf(expr: Expr): Scale | undefined {
  const right = expr.kind === "binary" ? constantOf(expr.right) : undefined;
  if (expr.kind !== "binary" || right === undefined) return undefined;
  if (expr.op === "shl") return { factor: 2 ** (right & 31), divisor: 1 };
  if (expr.op === "shr") return { factor: 1, divisor: 2 ** (right & 31) };
  if (expr.op === "div") return Number.isInteger(right) && right > 0 ? { factor: 1, divisor: right } : undefined;
  return expr.op === "bitOr" && right === 0 ? { factor: 1, divisor: 1 } : undefined;
}

/** The conditions under which the operation neither wraps nor rounds, wherever it stands in the nest. */
function fitConditions(expr: Expr, { factor, divisor }: Scale, nest: Nest): Expr[] | undefined {
  const conditions: Expr[] = [];
  for (const { node, operand, facts } of nest.trace.scalings) {
    if (node !== expr) continue;
    const isExact = operand.whole && operand.finite && operand.divide(Polynomial.of(divisor)).remainder.constant === 0;
    const { low, high } = new Bounds(facts, new HostArithmetic(expr.span)).of(operand.times(factor));
    if (!low || !high || !isExact || operand.onHost) return undefined;
    const margins = [low.plus(INT32_END), Polynomial.of(INT32_END - 1).minus(high)];
    if (margins.some(({ constant = 0 }) => constant < 0)) return undefined;
    conditions.push(
      ...margins.flatMap((margin) => (margin.constant === undefined ? nonNegative(margin, expr.span) : [])),
    );
  }
  return conditions;
}

function scaled(value: Expr, { factor, divisor }: Scale): Expr {
  return divisor === 1 ? times(value, factor) : math("floor", binary("div", value, constant(divisor, value.span)));
}

export function unwrapIndices(nest: Nest): { nest: Nest; conditions: Expr[] } {
  const scales = new Map<Expr, Scale>();
  const conditions: Expr[] = [];
  const enters = (): boolean => true;
  const candidates = new Set(sourcesOf(indicesIn([nest.loop]), [nest.loop], enters));
  for (const expr of candidates) {
    const scale = scaleOf(expr);
    if (!scale) continue;
    for (const inner of sourcesOf(operandsOf(expr), [nest.loop], enters)) candidates.add(inner);
    const needed = fitConditions(expr, scale, nest);
    if (needed) scales.set(expr, scale);
    conditions.push(...(needed ?? []));
  }
  if (scales.size === 0) return { nest, conditions };

  const unwrap = (expr: Expr): Expr => {
    const scale = scales.get(expr);
    return scale ? scaled(unwrap(operandsOf(expr)[0]), scale) : mapOperands(expr, unwrap);
  };
  const rest = unwrapIndices(nest.with(rewriteBlock([nest.loop], (stmt) => mapExpressions(stmt, unwrap))[0] as For));
  return { nest: rest.nest, conditions: [...conditions, ...rest.conditions] };
}
