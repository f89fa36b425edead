/** Tells which expressions are written alike. */
import type { ArrayVariable, Expr, Variable } from "../../../ir/nodes.ts";
import { chainOf } from "../../../ir/queries.ts";
import { subexpressions } from "../../../ir/walk.ts";
import { uniqueBy } from "../collections.ts";

const identities = new WeakMap<object, number>();
let identityCount = 0;

/** A number that tells apart variables or arrays of one name. It never reaches generated code. */
export function identityOf(thing: Variable | ArrayVariable): number {
  const known = identities.get(thing);
  if (known !== undefined) return known;
  identities.set(thing, ++identityCount);
  return identityCount;
}

/** Names the node's operation, without its operands. */
export function operationKey(expr: Expr): string {
  switch (expr.kind) {
    case "const":
      return Object.is(expr.value, -0) ? "-0" : String(expr.value);
    case "variable":
      return `v${identityOf(expr.variable)}`;
    case "load":
      return `load${identityOf(expr.array)}`;
    case "extent":
      return `${expr.of}${identityOf(expr.array)}`;
    case "distance":
      return `distance${identityOf(expr.from)}:${identityOf(expr.to)}`;
    case "unary":
    case "binary":
      return expr.op;
    case "math":
      return expr.name;
    default:
      return expr.kind;
  }
}

/** Equal for expressions that are written alike. */
export function expressionKey(expr: Expr): string {
  return subexpressions(expr).map(operationKey).join(" ");
}

/** Drops each condition that another implies because it lists the same alternatives or fewer. */
export function simplifyConditions(conditions: readonly Expr[]): Expr[] {
  const distinct = uniqueBy(conditions, expressionKey);
  const alternatives = distinct.map((condition) => chainOf("or", condition).map(expressionKey));
  return distinct.filter((_, own) =>
    alternatives.every(
      (other) => other.length >= alternatives[own].length || other.some((key) => !alternatives[own].includes(key)),
    ),
  );
}
