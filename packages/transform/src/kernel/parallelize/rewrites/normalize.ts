/** Rewrites a kernel's many ways of saying one thing into the one that the analysis looks for. Results don't change. */

import { declare, reference } from "../../../ir/build.ts";
import type { Kernel } from "../../../ir/kernel.ts";
import type { ArrayVariable, Block, Expr, Stmt, Variable } from "../../../ir/nodes.ts";
import { arraysAllocated, loadsIn, mentions } from "../../../ir/queries.ts";
import { assignedIn, rewriteBlock, rewriteExpressions, variablesIn } from "../../../ir/walk.ts";
import { removeDeadCode } from "../analysis/liveness.ts";
import { wholeVariables } from "../analysis/wholeness.ts";
import { numberVariable } from "../syntax/build.ts";
import { exposeAccumulations } from "./expose-accumulations.ts";
import { exposeUpdates } from "./expose-updates.ts";
import { isolateBitFolds } from "./isolate-bit-folds.ts";
import { limitConvergence } from "./limit-convergence.ts";
import { mergeDeclarations, privatizeScalars } from "./privatize-scalars.ts";
import { roundQuotients } from "./round-quotients.ts";
import { solveInductions } from "./solve-inductions.ts";
import { floorWholeQuotients } from "./whole-quotients.ts";
import { wrapSums } from "./wrap-sums.ts";

/** `sizes` are the inputs that are known to be whole. */
export function normalize(kernel: Kernel, sizes: ReadonlySet<Variable>): Block {
  const results = new Set(
    kernel.outputs.flatMap((output) => (output.kind === "scalar" ? [...variablesIn(output.value)] : [])),
  );
  const tidy = (block: Block): Block => mergeDeclarations(removeDeadCode(block, results));
  let body = exposeUpdates(rewriteBlock(nameLengths(kernel.body), nameStart));
  body = isolateBitFolds(exposeAccumulations(tidy(privatizeScalars(tidy(body))), results));
  const whole = wholeVariables(body, sizes);
  if (kernel.precision === "f32" || kernel.precision === "df64") body = limitConvergence(body, whole);
  body = wrapSums(roundQuotients(floorWholeQuotients(body, whole), whole), whole);
  return tidy(solveInductions(body, wholeVariables(body, sizes)));
}

/** Afterwards nothing in the body asks an array that it allocates for its length, so such an array may be moved. */
function nameLengths(body: Block): Block {
  const lengths = new Map<ArrayVariable, Variable>(
    [...arraysAllocated(body)].map((array) => [array, numberVariable(`${array.name}Length`)]),
  );
  const named = (array: ArrayVariable, { span }: Expr): Expr | undefined => {
    const variable = lengths.get(array);
    return variable && reference(variable, span);
  };
  const declared = rewriteBlock(body, (stmt) => {
    const variable = stmt.kind === "allocate" && lengths.get(stmt.array);
    return variable ? [declare(variable, stmt.length), stmt] : stmt;
  });
  return rewriteExpressions(declared, (expr) => (expr.kind === "extent" && named(expr.array, expr)) || expr);
}

/** Afterwards a loop's start may be evaluated again in any iteration. */
function nameStart(stmt: Stmt): Stmt | Block {
  if (stmt.kind !== "for" || (loadsIn(stmt.start).length === 0 && !mentions(stmt.start, assignedIn(stmt.body))))
    return stmt;
  const first = numberVariable(`${stmt.counter.name}First`);
  return [declare(first, stmt.start), { ...stmt, start: reference(first, stmt.span) }];
}
