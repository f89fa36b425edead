/** What is checked at the call, as the user would write it. */
import { fold, isConstant } from "../../ir/fold.ts";
import type { Expr } from "../../ir/nodes.ts";
import { printExpr } from "../../ir/print.ts";
import { printJavaScript } from "../../ir/print-javascript.ts";
import { rewriteExpr, subexpressions } from "../../ir/walk.ts";
import { LABELS_FIT } from "./rewrites/check-labels.ts";

function describeCheck(check: Expr): string {
  if (check.kind === "variable" && check.variable.name === LABELS_FIT) return "each column from data lies in its row";
  if (subexpressions(check).some((part) => part.kind === "distance")) return "its arrays don't overlap";
  return `\`${printJavaScript(check, printExpr)}\``;
}

export function describeChecks(checks: readonly Expr[]): string {
  const descriptions = checks.filter((check) => !isConstant(rewriteExpr(check, fold), 1)).map(describeCheck);
  return descriptions.length === 0 ? "" : `checked at the call: ${[...new Set(descriptions)].join(", ")}`;
}
