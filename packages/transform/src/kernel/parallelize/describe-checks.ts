/** What is checked at the call, as the user would write it. */
import { fold, isConstant } from "../../ir/fold.ts";
import type { Expr } from "../../ir/nodes.ts";
import { printExpr } from "../../ir/print.ts";
import { printJavaScript } from "../../ir/print-javascript.ts";
import { rewriteExpr, subexpressions } from "../../ir/walk.ts";

export function describeChecks(checks: readonly Expr[]): string {
  const descriptions = checks
    .filter((check) => !isConstant(rewriteExpr(check, fold), 1))
    .map((check) =>
      subexpressions(check).some((part) => part.kind === "distance")
        ? "its arrays don't overlap"
        : `\`${printJavaScript(check, printExpr)}\``,
    );
  return descriptions.length === 0 ? "" : `checked at the call: ${[...new Set(descriptions)].join(", ")}`;
}
