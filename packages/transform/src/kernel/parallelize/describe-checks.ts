/** What is checked at the call, as the user would write it. */
import type { BinaryOp, Expr, UnaryOp } from "../../ir/nodes.ts";
import { printExpr } from "../../ir/print.ts";
import { subexpressions } from "../../ir/walk.ts";

/** From the loosest to the tightest. */
const OPERATORS: readonly Partial<Record<BinaryOp, string>>[] = [
  { or: "||" },
  { and: "&&" },
  { bitOr: "|" },
  { bitXor: "^" },
  { bitAnd: "&" },
  { eq: "===", ne: "!==" },
  { lt: "<", le: "<=", gt: ">", ge: ">=" },
  { shl: "<<", shr: ">>", ushr: ">>>" },
  { add: "+", sub: "-" },
  { mul: "*", div: "/", rem: "%" },
];
const PREFIXES: Partial<Record<UnaryOp, string>> = { neg: "-", not: "!", bitNot: "~", truthy: "!!" };

export function describeChecks(checks: readonly Expr[]): string {
  const descriptions = checks.map((check) =>
    subexpressions(check).some((part) => part.kind === "distance") ? "its arrays don't overlap" : `\`${spell(check)}\``,
  );
  return checks.length === 0 ? "" : `checked at the call: ${[...new Set(descriptions)].join(", ")}`;
}

/** In parentheses if it binds less tightly than `around`. */
function spell(expr: Expr, around = -1): string {
  const enclosed = (level: number, text: string): string => (level < around ? `(${text})` : text);
  switch (expr.kind) {
    case "binary": {
      const level = OPERATORS.findIndex((operators) => expr.op in operators);
      return enclosed(level, `${spell(expr.left, level)} ${OPERATORS[level][expr.op]} ${spell(expr.right, level + 1)}`);
    }
    case "unary": {
      const prefix = PREFIXES[expr.op];
      return prefix ? prefix + spell(expr.operand, OPERATORS.length) : `Number.${expr.op}(${spell(expr.operand)})`;
    }
    case "math":
      return `Math.${expr.name}(${expr.args.map((arg) => spell(arg)).join(", ")})`;
    case "select":
      return enclosed(-1, `${spell(expr.condition, 0)} ? ${spell(expr.whenTrue)} : ${spell(expr.whenFalse)}`);
    default:
      return printExpr(expr);
  }
}
