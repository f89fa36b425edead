/** Holds a directive's `args[a].io` clauses against what the code does. */

import type { Diagnostic } from "../diagnostics.ts";
import type { Codelet, IoClaim } from "../directives/annotations.ts";
import { sameExpr } from "../ir/fold.ts";
import type { ArrayVariable, Block, Expr, Stmt } from "../ir/nodes.ts";
import { allStatements, expressionsOf, subexpressions } from "../ir/walk.ts";
import { REFUSALS } from "./core/refusals.ts";
import type { Variant } from "./lower-variant.ts";

export function checkClaims(codelet: Codelet, { inputs, body }: Variant): Diagnostic[] {
  return codelet.claims.flatMap((claim) => {
    const arrays = [...inputs.all.values()].flatMap(({ source: { name }, input }) => {
      const isNamed = name === claim.parameter || name.startsWith(`${claim.parameter}.`);
      return isNamed && input.kind === "array" ? [input.array] : [];
    });
    const [access] = arrays.flatMap((array) => contradiction(claim, array, body) ?? []);
    if (!access) return [];
    const [claimed, found] = claim.io === "in" ? ["read", "writes it"] : ["written", "reads it before any write"];
    const { cause, fix } = REFUSALS["io-claim"];
    return {
      severity: "error",
      code: "io-claim",
      span: claim.span,
      cause: cause(`\`${claim.parameter}\``, `is only ${claimed} (\`io=${claim.io}\`), but the code ${found}`),
      fix,
      notes: [{ span: access.span, text: `the code ${found} here` }],
    };
  });
}

/** A store to an `in` array, or a load from an `out` array of an element that the code can't have written yet. */
function contradiction({ io }: IoClaim, array: ArrayVariable, body: Block): Stmt | Expr | undefined {
  const statements = allStatements(body);
  const position = statements.findIndex((stmt) => stmt.kind === "store" && stmt.array === array);
  const store = statements[position];
  if (io !== "out") return io === "in" ? store : undefined;
  // A load of another element, as of `a[i - 1]`, may see what an earlier iteration stored.
  return statements
    .slice(0, store ? position + 1 : undefined)
    .flatMap(expressionsOf)
    .flatMap((expr) => subexpressions(expr))
    .find(
      (expr) =>
        expr.kind === "load" && expr.array === array && (store?.kind !== "store" || sameExpr(store.index, expr.index)),
    );
}
