/** How far apart the elements are that neighbouring iterations touch. It guides speed, and proves nothing. */
import type { Access, Block, Expr, Variable } from "../../ir/nodes.ts";
import { allExpressions, allStatements, operandsOf, variablesIn } from "../../ir/walk.ts";
import type { Definitions } from "./definitions.ts";

/** Elements this close mostly share a line of cache. */
const NEAR = 4;

/** How much the index usually grows when the variable grows by 1; NaN if that isn't a constant. Clamps don't count. */
export function strideOf(index: Expr, variable: Variable): number {
  if (!variablesIn(index).has(variable)) return 0;
  if (index.kind === "variable") return 1;
  const [first, second] = operandsOf(index).map((operand) => strideOf(operand, variable));
  if (index.kind === "convert") return first;
  if (index.kind === "unary" && index.op === "neg") return -first;
  if (index.kind === "math" && (index.name === "min" || index.name === "max")) return first === 0 ? second : first;
  if (index.kind === "select") return strideOf(index.whenTrue, variable) || strideOf(index.whenFalse, variable);
  if (index.kind !== "binary") return NaN;
  if (index.op === "add") return first + second;
  if (index.op === "sub") return first - second;
  if (index.op === "rem" && second === 0) return first;
  if (index.op === "mul" && index.left.kind === "const") return index.left.value * second;
  if (index.op === "mul" && index.right.kind === "const") return first * index.right.value;
  return NaN;
}

export function accessesIn(block: Block): Access[] {
  return [
    ...allExpressions(block).filter((expr) => expr.kind === "load"),
    ...allStatements(block).filter((stmt) => stmt.kind === "store" || stmt.kind === "scatter"),
  ];
}

/** How many of the accesses jump far through memory as the variable steps. */
export function countJumps(accesses: readonly Access[], variable: Variable, definitions: Definitions): number {
  const strides = accesses.map((access) => strideOf(definitions.inline(access.index), variable));
  return strides.filter((stride) => !(Math.abs(stride) <= NEAR)).length;
}
