/** What is checked at the call, as the user would write it. */
import type { Expr } from "../../ir/nodes.ts";
import { printExpr } from "../../ir/print.ts";
import { printJavaScript } from "../../ir/print-javascript.ts";
import { subexpressions } from "../../ir/walk.ts";

export function describeChecks(checks: readonly Expr[]): string {
  const descriptions = checks.map((check) =>
    subexpressions(check).some((part) => part.kind === "distance")
      ? "its arrays don't overlap"
      : `\`${printJavaScript(check, printExpr)}\``,
  );
  return checks.length === 0 ? "" : `checked at the call: ${[...new Set(descriptions)].join(", ")}`;
}
