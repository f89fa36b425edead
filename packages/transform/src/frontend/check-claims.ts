/** Holds a directive's `args[a].io` clauses against what the code does. */
import type { Diagnostic } from "../diagnostics.ts";
import type { Codelet, IoClaim } from "../directives/annotations.ts";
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

/** A store to an `in` array, or a load from an `out` array that no store to it comes before. */
function contradiction({ io }: IoClaim, array: ArrayVariable, body: Block): Stmt | Expr | undefined {
  for (const stmt of allStatements(body)) {
    const loads = expressionsOf(stmt).flatMap((expr) => subexpressions(expr));
    const load = loads.find((expr) => expr.kind === "load" && expr.array === array);
    if (io === "out" && load) return load;
    if (stmt.kind === "store" && stmt.array === array) return io === "in" ? stmt : undefined;
  }
  return undefined;
}
