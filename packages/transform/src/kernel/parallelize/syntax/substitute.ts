/** Copies of an expression with some of its parts replaced. */
import type { Block, Expr, Variable } from "../../../ir/nodes.ts";
import { arraysWritten, loadsIn, mentions } from "../../../ir/queries.ts";
import { allStatements, assignedIn, rewriteExpr } from "../../../ir/walk.ts";

/** Inlining can double an expression at each level. */
const MOST_INLINED = 64;

/** The expression with the block's constants replaced by their values, but for those computed from what changes. */
export function inlineConstants(expr: Expr, block: Block): Expr {
  const [assigned, written] = [assignedIn(block), arraysWritten(block)];
  const values = new Map<Variable, Expr>();
  for (const stmt of allStatements(block)) {
    if (stmt.kind !== "declare" || assigned.has(stmt.variable) || mentions(stmt.value, assigned)) continue;
    if (loadsIn(stmt.value).every((load) => !written.has(load.array))) values.set(stmt.variable, stmt.value);
  }
  let budget = MOST_INLINED;
  const inline = (part: Expr): Expr => {
    const value = part.kind === "variable" && values.get(part.variable);
    return value && budget-- > 0 ? rewriteExpr(value, inline) : part;
  };
  return rewriteExpr(expr, inline);
}

/** The expression as it may be evaluated where the code that kept its loads in bounds doesn't apply. */
export function speculated(expr: Expr): Expr {
  return rewriteExpr(expr, (part) =>
    part.kind === "load" && part.outside === "impossible" ? { ...part, outside: "ignore" } : part,
  );
}

/** The expression as one that bails, rather than give NaN, when it loads from outside an array. */
export function strict(expr: Expr): Expr {
  return rewriteExpr(expr, (part) =>
    part.kind === "load" && part.outside === "ignore" ? { ...part, outside: "bail" } : part,
  );
}
