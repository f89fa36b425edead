/** Turns a shader's `(shape) => ...` into data, from its text, which a minifier may have rewritten. */
import type { LaunchShape } from "@homp/runtime/abi/kernel";
import { type AnyNode, parseExpressionAt } from "acorn";
import { FIELDS, type Formula, OPERATIONS, type Operation } from "../protocol/formula.ts";

class NotArithmetic extends Error {}

/** Nothing if the function is more than a formula can say. */
export function readFormula(source: (shape: LaunchShape) => number | boolean): Formula | undefined {
  try {
    return formulaOf(parseExpressionAt(String(source), 0, { ecmaVersion: "latest" }));
  } catch (error) {
    if (error instanceof NotArithmetic || error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function formulaOf(node: AnyNode | null | undefined): Formula {
  switch (node?.type) {
    case "ArrowFunctionExpression":
    case "FunctionExpression":
      return formulaOf(node.body);
    case "BlockStatement":
      return formulaOf(node.body[0]);
    case "ReturnStatement":
      return formulaOf(node.argument);
    case "Literal":
      if (Number.isFinite(Number(node.value))) return Number(node.value);
      break;
    case "UnaryExpression":
      if (node.operator === "-") return applied("-", 0, node.argument);
      if (node.operator === "!") return applied("?", node.argument, 0, 1);
      break;
    case "BinaryExpression":
    case "LogicalExpression":
      return applied(node.operator === "==" ? "===" : node.operator, node.left, node.right);
    case "ConditionalExpression":
      return applied("?", node.test, node.consequent, node.alternate);
    case "CallExpression":
      return applied(memberName(node.callee), ...node.arguments);
    case "MemberExpression": {
      const field = FIELDS.find((name) => name === memberName(node.object));
      if (field && node.property.type === "Literal") return { field, index: Number(node.property.value) };
    }
  }
  throw new NotArithmetic();
}

function applied(operation: string, ...operands: (AnyNode | number)[]): Formula {
  if (!Object.hasOwn(OPERATIONS, operation)) throw new NotArithmetic();
  return {
    operation: operation as Operation,
    operands: operands.map((operand) => (typeof operand === "number" ? operand : formulaOf(operand))),
  };
}

function memberName(node: AnyNode): string {
  return node.type === "MemberExpression" && node.property.type === "Identifier" ? node.property.name : "";
}
