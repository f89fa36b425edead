/** Respells an update of an element that goes by way of constants, as in `const old = a[k]; a[k] = old + 1`. */

import { isConstant, isIndexInto, not, sameExpr } from "../../../ir/fold.ts";
import type { Block, Expr, Stmt, StmtOf, Variable } from "../../../ir/nodes.ts";
import { loadsIn, mayBail, mentions, variablesRead } from "../../../ir/queries.ts";
import { substituteEach } from "../../../ir/substitute.ts";
import { assignedIn, mapBlocks, mapExpressions, rewriteExpr } from "../../../ir/walk.ts";
import { foldOf } from "../analysis/reductions.ts";
import { holdsIntegers } from "../analysis/wholeness.ts";
import { extentOf } from "../syntax/build.ts";
import { isSameElement } from "./accumulations.ts";
import { asExtreme } from "./make-scatters.ts";

type Store = StmtOf<"store">;

/** `results` are read after the block. */
export function exposeAccumulations(block: Block, results: ReadonlySet<Variable>): Block {
  let statements = block.map((stmt) => mapBlocks(stmt, (inner) => exposeAccumulations(inner, results)));
  for (let position = statements.length - 1; position > 0; position--) {
    const direct = withoutConstants(statements, position, results);
    if (!direct) continue;
    position -= statements.length - direct.length;
    statements = direct;
  }
  return statements;
}

function storeIn(stmt: Stmt): Store | undefined {
  const [only, ...others] = stmt.kind === "if" ? [...stmt.whenTrue, ...stmt.whenFalse] : [stmt];
  return only?.kind === "store" && others.length === 0 ? only : undefined;
}

function isOld(expr: Expr, store: Store): boolean {
  return expr.kind === "load" && isSameElement(expr, store);
}

/** The test that `a[k] ?? 0` comes to. */
function isOutsideTest(test: Expr, { array, row, index, span }: Store): boolean {
  return !row && sameExpr(test, not(isIndexInto(index, extentOf(array, "length", span))));
}

/** A store outside the array has no effect, so a default for the old value matters only where it replaces NaN. */
function withoutDefault(expr: Expr, store: Store): Expr {
  if (expr.kind !== "select") return expr;
  const { condition, whenTrue, whenFalse } = expr;
  if (isOld(whenFalse, store) && isOutsideTest(condition, store)) return whenFalse;
  const testsOld = condition.kind === "unary" && condition.op === "truthy" && isOld(condition.operand, store);
  return testsOld && isOld(whenTrue, store) && isConstant(whenFalse, 0) && holdsIntegers(store.array) ? whenTrue : expr;
}

/** The block with the constants just before a store put into it, if that makes it an accumulation. */
function withoutConstants(block: Block, position: number, results: ReadonlySet<Variable>): Stmt[] | undefined {
  const [update, after] = [block[position], block.slice(position + 1)];
  const store = storeIn(update);
  if (!store) return undefined;
  const first = block.slice(0, position).findLastIndex(({ kind }) => kind !== "declare") + 1;
  const values = new Map<Variable, Expr>();
  const kept = block.slice(first, position).filter((stmt) => {
    if (stmt.kind !== "declare") return true;
    const { variable, value } = stmt;
    const isOfOld = mentions(value, values) || loadsIn(value).some((load) => isOld(load, store));
    if (!isOfOld && !isOutsideTest(value, store)) return true;
    values.set(
      variable,
      rewriteExpr(substituteEach(value, values), (part) => withoutDefault(part, store)),
    );
    return false;
  });
  if (values.size === 0 || mentions(store.index, values) || (store.row && mentions(store.row, values)))
    return undefined;
  if ([...results, ...variablesRead(after), ...assignedIn(after)].some((variable) => values.has(variable)))
    return undefined;
  // Any other load might no longer be reached, and its bail would be lost.
  if ([...values.values()].flatMap(loadsIn).some((load) => !isOld(load, store) && mayBail(load))) return undefined;

  const inline = (expr: Expr): Expr => substituteEach(expr, values);
  const value = rewriteExpr(inline(store.value), (part) => withoutDefault(part, store));
  const direct = mapBlocks(update === store ? { ...store, value } : mapExpressions(update, inline), (inner) =>
    inner.map(() => ({ ...store, value })),
  );
  const accumulates = update === store ? foldOf(value, (part) => isOld(part, store)) : asExtreme(direct) !== direct;
  return accumulates ? [...block.slice(0, first), ...kept, direct, ...after] : undefined;
}
