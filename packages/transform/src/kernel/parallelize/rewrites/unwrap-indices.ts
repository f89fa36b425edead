/** Turns `i << 2` and `i | 0` in indices into plain arithmetic, which they are while the result fits 31 bits. */
import type { Expr } from "../../../ir/nodes.ts";
import { mapExpressions, mapOperands, operandsOf, rewriteBlock } from "../../../ir/walk.ts";
import { nonNegative } from "../analysis/dependence.ts";
import { Bounds, HostArithmetic } from "../analysis/intervals.ts";
import { Polynomial } from "../analysis/polynomial.ts";
import { indicesIn, sourcesOf } from "../analysis/wholeness.ts";
import type { Nest } from "../nests/nest.ts";
import { constantOf, type For, times } from "../syntax.ts";

const INT32_END = 2 ** 31;

function factorOf(expr: Expr): number | undefined {
  const right = expr.kind === "binary" ? constantOf(expr.right) : undefined;
  if (expr.kind !== "binary" || right === undefined) return undefined;
  if (expr.op === "shl") return 2 ** (right & 31);
  return expr.op === "bitOr" && right === 0 ? 1 : undefined;
}

/** The conditions under which the operation never wraps, wherever it stands in the nest. */
function fitConditions(expr: Expr, factor: number, nest: Nest): Expr[] | undefined {
  const conditions: Expr[] = [];
  for (const { node, operand, facts } of nest.trace.bitOperations) {
    if (node !== expr) continue;
    const { low, high } = new Bounds(facts, new HostArithmetic(expr.span)).of(operand.times(factor));
    if (!low || !high || !operand.whole || !operand.finite || operand.onHost) return undefined;
    const margins = [low.plus(INT32_END), Polynomial.of(INT32_END - 1).minus(high)];
    if (margins.some(({ constant = 0 }) => constant < 0)) return undefined;
    conditions.push(
      ...margins.flatMap((margin) => (margin.constant === undefined ? nonNegative(margin, expr.span) : [])),
    );
  }
  return conditions;
}

export function unwrapIndices(nest: Nest): { nest: Nest; conditions: Expr[] } {
  const factors = new Map<Expr, number>();
  const conditions: Expr[] = [];
  const enters = (): boolean => true;
  const candidates = new Set(sourcesOf(indicesIn([nest.loop]), [nest.loop], enters));
  for (const expr of candidates) {
    const factor = factorOf(expr);
    if (!factor) continue;
    for (const inner of sourcesOf(operandsOf(expr), [nest.loop], enters)) candidates.add(inner);
    const needed = fitConditions(expr, factor, nest);
    if (needed) factors.set(expr, factor);
    conditions.push(...(needed ?? []));
  }
  if (factors.size === 0) return { nest, conditions };

  const unwrap = (expr: Expr): Expr => {
    const factor = factors.get(expr);
    return factor ? times(unwrap(operandsOf(expr)[0]), factor) : mapOperands(expr, unwrap);
  };
  const rest = unwrapIndices(nest.with(rewriteBlock([nest.loop], (stmt) => mapExpressions(stmt, unwrap))[0] as For));
  return { nest: rest.nest, conditions: [...conditions, ...rest.conditions] };
}
