/**
 * Turns a checksum that wraps at each step, as in `h = (h + x) | 0`, into sums that wrap once. The low and the high
 * 16 bits of the terms are summed apart, so that both sums stay exact in any order.
 */
import { assign, binary, branch, constant, declare, math, reference, unary } from "../../../ir/build.ts";
import type { Block, Expr, ExprOf, Stmt, Variable } from "../../../ir/nodes.ts";
import { mapBlocks, operandsOf } from "../../../ir/walk.ts";
import { assignmentsTo, countReads } from "../analysis/reductions.ts";
import { isWhole } from "../analysis/wholeness.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { constantOf, isReferenceTo, numberVariable, outerAssigned, plus } from "../syntax.ts";

const HALF_BITS = 16;
/** With a term up to this size, the original's own addition is exact. */
const LARGEST_TERM = 2 ** 52;

/** Whether it keeps some low bits of its left operand. */
function isWrap(expr: Expr): expr is ExprOf<"binary"> {
  const right = expr.kind === "binary" ? constantOf(expr.right) : undefined;
  if (expr.kind !== "binary" || right === undefined) return false;
  if (expr.op === "bitAnd") return (right & (right + 1)) === 0 && Number.isInteger(right) && right < 2 ** 32;
  return right === 0 && (expr.op === "bitOr" || expr.op === "ushr");
}

function deferFor(checksum: Variable, nest: Nest): Rewrite | undefined {
  const { loop } = nest;
  const [update, ...others] = assignmentsTo(checksum, loop.body);
  const { value: wrap, span } = update;
  if (others.length > 0 || countReads(checksum, loop.body) !== 1 || !isWrap(wrap)) return undefined;
  const addends = wrap.left.kind === "binary" && wrap.left.op === "add" ? operandsOf(wrap.left) : [];
  const [added, ...more] = addends.filter((addend) => !isReferenceTo(addend, checksum));
  if (!added || more.length > 0 || !isWhole(added, nest.arithmetic.whole)) return undefined;

  const variables = ["term", "low", "high"].map(numberVariable);
  const [term, low, high] = variables.map((variable) => reference(variable, span));
  const [termVariable, lowVariable, highVariable] = variables;
  const halfBits = constant(HALF_BITS, span);
  const isSmall = binary("le", math("abs", term), constant(LARGEST_TERM, span));
  const adding: Stmt[] = [
    declare(termVariable, added),
    branch(unary("not", isSmall), [{ kind: "bail", reason: "a checksum's term is huge or NaN", span }]),
    assign(lowVariable, plus(low, binary("bitAnd", term, constant(2 ** HALF_BITS - 1, span)))),
    assign(highVariable, plus(high, binary("ushr", term, halfBits))),
  ];
  const replace = (block: Block): Block =>
    block.flatMap((stmt) => (stmt === update ? adding : mapBlocks(stmt, replace)));
  const start = reference(checksum, span);
  return {
    block: [
      ...[lowVariable, highVariable].map((half) => declare(half, constant(0, span))),
      ...replace([loop]),
      assign(checksum, { ...wrap, left: plus(plus(start, low), binary("shl", high, halfBits)) }),
    ],
    conditions: [binary("eq", start, { ...wrap, left: start })],
  };
}

export function deferWrapping(nest: Nest): Rewrite | undefined {
  for (const variable of outerAssigned(nest.loop.body)) {
    const rewrite = deferFor(variable, nest);
    if (rewrite) return rewrite;
  }
  return undefined;
}
