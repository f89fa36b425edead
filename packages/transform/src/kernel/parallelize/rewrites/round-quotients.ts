/** `const at = a / b; Math.floor(at)` rounds the quotient itself, which for integers is an integer's division. */

import type { Block, Expr, Variable } from "../../../ir/nodes.ts";
import { loadsIn, mentions } from "../../../ir/queries.ts";
import { isRounding } from "../../../ir/value-facts.ts";
import { allExpressions, allStatements, assignedIn, rewriteExpressions } from "../../../ir/walk.ts";
import { countReads } from "../analysis/reductions.ts";
import { isWhole } from "../analysis/wholeness.ts";

function variableRoundedBy(expr: Expr): Variable | undefined {
  const [operand] = expr.kind === "math" && isRounding(expr.name) ? expr.args : [];
  return operand?.kind === "variable" ? operand.variable : undefined;
}

export function roundQuotients(body: Block, whole: ReadonlySet<Variable>): Block {
  const assigned = assignedIn(body);
  const quotients = new Map<Variable, Expr>();
  for (const stmt of allStatements(body)) {
    if (stmt.kind !== "declare" || assigned.has(stmt.variable)) continue;
    const { value } = stmt;
    const isOfIntegers =
      value.kind === "binary" && value.op === "div" && isWhole(value.left, whole) && isWhole(value.right, whole);
    if (isOfIntegers && loadsIn(value).length === 0 && !mentions(value, assigned)) quotients.set(stmt.variable, value);
  }
  if (quotients.size === 0) return body;
  // One that is also used as it is must stay as exact as its rounding makes it.
  const rounded = allExpressions(body).flatMap((expr) => variableRoundedBy(expr) ?? []);
  for (const variable of quotients.keys()) {
    if (rounded.filter((other) => other === variable).length < countReads(variable, body)) quotients.delete(variable);
  }
  return rewriteExpressions(body, (expr) => {
    const variable = variableRoundedBy(expr);
    const quotient = variable && quotients.get(variable);
    return quotient && expr.kind === "math" ? { ...expr, args: [quotient] } : expr;
  });
}
