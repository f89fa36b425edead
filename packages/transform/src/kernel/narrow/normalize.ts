/**
 * Rewrites a stage's body into fewer shapes, with the same meaning. Afterwards the end and the step of a `for` load
 * nothing, squares are products, nothing follows a jump in its block, and no expression node is shared.
 */

import { assign, binary, branch, declare, reference, unary } from "../../ir/build.ts";
import type { ArrayVariable, Block, Expr, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { writesIn } from "../../ir/queries.ts";
import { mapBlocks, rewriteBlock, rewriteExpressions, subexpressions } from "../../ir/walk.ts";

/** Squares of squares double in size at each level. */
const LARGEST_REPEATED = 40;

/** `mayAlias` says whether a store to one array can change another. */
export function normalize(body: Block, mayAlias: boolean): Block {
  const settled = rewriteBlock(body, (stmt) => (stmt.kind === "for" ? settleHead(stmt, mayAlias) : stmt));
  const simplified = rewriteExpressions(dropUnreachable(settled), simplify);
  return rewriteExpressions(simplified, (expr) => ({ ...expr }));
}

function simplify(expr: Expr): Expr {
  if (expr.kind === "math" && expr.name === "pow") {
    const [base, exponent] = expr.args;
    const isRepeatable = subexpressions(base).length <= LARGEST_REPEATED;
    if (exponent.kind === "const" && exponent.value === 2 && isRepeatable) return binary("mul", base, base);
  }
  if (expr.kind === "binary" && expr.right.kind === "const") {
    const { op, left, right } = expr;
    if ((op === "mul" || op === "div") && right.value === 1) return left;
    if (op === "sub" && Object.is(right.value, 0)) return left;
  }
  return expr;
}

function dropUnreachable(block: Block): Block {
  const jump = block.findIndex((stmt) => stmt.kind === "break" || stmt.kind === "bail");
  return block.slice(0, jump < 0 ? undefined : jump + 1).map((stmt) => mapBlocks(stmt, dropUnreachable));
}

function loadedBy(expr: Expr): ArrayVariable[] {
  return subexpressions(expr).flatMap((part) => (part.kind === "load" ? [part.array] : []));
}

function settleHead(loop: StmtOf<"for">, mayAlias: boolean): Stmt | Block {
  const loaded = [...loadedBy(loop.end), ...loadedBy(loop.step)];
  if (loaded.length === 0) return loop;
  const writes = writesIn(loop.body);
  if (!loop.parallel && writes.some(({ array }) => mayAlias || loaded.includes(array))) return asPlainLoop(loop);

  const before: Stmt[] = [];
  const settle = (expr: Expr, role: string): Expr => {
    if (loadedBy(expr).length === 0) return expr;
    const variable: Variable = { name: `${loop.counter.name}_${role}`, type: "f64" };
    before.push(declare(variable, expr));
    return reference(variable, expr.span);
  };
  const settled = { ...loop, end: settle(loop.end, "end"), step: settle(loop.step, "step") };
  return [...before, settled];
}

function asPlainLoop({ label, counter, start, test, end, step, body, span }: StmtOf<"for">): Block {
  const current = reference(counter, span);
  const leave = branch(unary("not", binary(test, current, end)), [{ kind: "break", label, span }]);
  const advance = assign(counter, binary("add", current, step));
  return [declare(counter, start), { kind: "loop", label, body: [leave, ...body, advance], span }];
}
