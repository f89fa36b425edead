/** Finds the f32 sums that would lose accuracy if their terms were simply added one after another. */
import { binary, constant, select, unary } from "../../ir/build.ts";
import type { Block, Expr, ForLoop, Stmt, Variable } from "../../ir/nodes.ts";
import { isReferenceTo } from "../../ir/queries.ts";
import { allStatements, variablesIn } from "../../ir/walk.ts";

/** So many terms may be added plainly: even if all round the same way, the error is under 1e-6 of their sum. */
export const PLAIN_TERMS = 32;

/** What `sum = value` adds to the sum, if that is all it does. */
export function addedTerm(sum: Variable, value: Expr): Expr | undefined {
  const isSum = (expr: Expr): boolean => isReferenceTo(expr, sum);
  const isFree = (expr: Expr): boolean => !variablesIn(expr).has(sum);
  if (value.kind === "select" && isFree(value.condition)) {
    const arms = [value.whenTrue, value.whenFalse];
    const [first, second] = arms.map((arm) => (isSum(arm) ? constant(0, arm.span, "f32") : addedTerm(sum, arm)));
    return first && second && select(value.condition, first, second);
  }
  if (value.kind !== "binary" || (value.op !== "add" && value.op !== "sub")) return undefined;
  const [inner, term] =
    value.op === "add" && isFree(value.left) ? [value.right, value.left] : [value.left, value.right];
  if (!isFree(term)) return undefined;
  if (isSum(inner)) return value.op === "add" ? term : unary("neg", term);
  const earlier = addedTerm(sum, inner);
  return earlier && binary(value.op, earlier, term);
}

export function isShortLoop({ start, end, step }: ForLoop): boolean {
  if (start.kind !== "const" || end.kind !== "const" || step.kind !== "const") return false;
  return (end.value - start.value) / step.value <= PLAIN_TERMS;
}

/** Whether the block adds to the variable in a loop that may be long. */
export function isLongSum(variable: Variable, block: Block): boolean {
  const adds = (stmt: Stmt): boolean =>
    stmt.kind === "assign" && stmt.variable === variable && addedTerm(variable, stmt.value) !== undefined;
  const addsOften = (stmt: Stmt): boolean =>
    (stmt.kind === "loop" || (stmt.kind === "for" && !isShortLoop(stmt))) && allStatements(stmt.body).some(adds);
  return variable.type === "f32" && allStatements(block).some(addsOften);
}

/** The f32 accumulators that the loop may regroup. */
export function regroupedSums(loop: ForLoop): Variable[] {
  return (loop.parallel?.reductions ?? []).flatMap((reduction) =>
    reduction.kind === "fold" && reduction.op === "add" && reduction.accumulator.type === "f32"
      ? [reduction.accumulator]
      : [],
  );
}
