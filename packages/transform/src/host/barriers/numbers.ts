/** Arithmetic throws on a BigInt beside a number, on a symbol and on some objects. This rules those out without types. */
import { ts } from "ts-morph";
import { unwrap } from "../../source/wrappers.ts";
import { declarationOf, hasType, mathFunctionCalled } from "../symbols.ts";
import { isAssignment, isIncrement, isOperation, storeTo } from "../syntax.ts";
import type { HostCode } from "./host-code.ts";

const UNUSUAL_TYPES = ts.TypeFlags.BigIntLike | ts.TypeFlags.ESSymbolLike;
/** How deep definitions are followed. */
const MAX_VARIABLES = 4;
const ARITHMETIC = new Set("+ - * / % ** & | ^ << >> >>>".split(" "));

/** Going by how the value is computed. An operation with a number on one side gives no BigInt. */
function isComputedNumber(code: HostCode, value: ts.Expression, assumed: Set<ts.Node>): boolean {
  const node = unwrap(value);
  const isNumber = (part: ts.Expression): boolean => isComputedNumber(code, part, assumed);
  if (ts.isNumericLiteral(node) || mathFunctionCalled(code.checker, node)) return true;
  if (ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node)) return isNumber(node.operand);
  if (ts.isBinaryExpression(node)) {
    const isArithmetic = ARITHMETIC.has(ts.tokenToString(node.operatorToken.kind) ?? "");
    return isArithmetic && (isNumber(node.right) || isNumber(node.left));
  }
  const declaration = ts.isIdentifier(node) ? declarationOf(code.checker, node) : undefined;
  if (!declaration || !ts.isVariableDeclaration(declaration) || !declaration.initializer) return false;
  if (assumed.has(declaration)) return true;
  const keepsNumber = (name: ts.Identifier): boolean => {
    const store = storeTo(name);
    if (!store || !isAssignment(store) || unwrap(store.left) !== name) return store !== undefined && isIncrement(store);
    const operator = ts.tokenToString(store.operatorToken.kind)?.slice(0, -1) ?? "";
    return ARITHMETIC.has(operator) || (isOperation(store, ts.SyntaxKind.EqualsToken) && isNumber(store.right));
  };
  assumed.add(declaration);
  const holds =
    assumed.size <= MAX_VARIABLES &&
    isNumber(declaration.initializer) &&
    code.mutations.assignmentsTo(declaration).every(keepsNumber);
  assumed.delete(declaration);
  return holds;
}

/** Whether turning the value into a number runs no code and can't throw. */
export function isSurelyConvertible(code: HostCode, value: ts.Expression): boolean {
  const isUsual =
    !code.hasUnusualPrimitives &&
    code.facts.isPrimitive(value) &&
    hasType(code.checker, value, ({ flags }) => !(flags & UNUSUAL_TYPES));
  return isUsual || isComputedNumber(code, value, new Set());
}
