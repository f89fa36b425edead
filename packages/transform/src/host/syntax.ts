/** Questions about syntax alone. */
import { ts } from "ts-morph";
import { isWrapper, unwrap } from "../source/wrappers.ts";
import { append, remembered } from "./maps.ts";

/** The node with the parentheses and type syntax around it. */
export function withWrapping(node: ts.Node): ts.Node {
  return isWrapper(node.parent) ? withWrapping(node.parent) : node;
}

export function withLabels(statement: ts.Node): ts.Node {
  return ts.isLabeledStatement(statement.parent) ? withLabels(statement.parent) : statement;
}

export function isWithin(node: ts.Node, ancestor: ts.Node): boolean {
  return ancestor.pos <= node.pos && node.end <= ancestor.end && node.getSourceFile() === ancestor.getSourceFile();
}

export function isFunction(node: ts.Node): node is ts.FunctionLikeDeclaration {
  return ts.isFunctionLike(node) && "body" in node && node.body !== undefined;
}

/** The function, field or file whose code the node is part of. */
export function ownerOf(node: ts.Node): ts.Node {
  const isOwner = (ancestor: ts.Node): boolean => isFunction(ancestor) || ts.isPropertyDeclaration(ancestor);
  return ts.findAncestor(node.parent, isOwner) ?? node.getSourceFile();
}

/** What decides the meaning of `this` at the node. */
export function thisOwnerOf(node: ts.Node): ts.Node {
  const bindsThis = (ancestor: ts.Node): boolean =>
    ts.isClassElement(ancestor) || (isFunction(ancestor) && !ts.isArrowFunction(ancestor));
  return ts.findAncestor(node.parent, bindsThis) ?? node.getSourceFile();
}

/** Whether the declaration is outside all functions and loops, so that there is only ever one of it. */
export function isSingleton(declaration: ts.Node): boolean {
  const isScope = (node: ts.Node): boolean => isFunction(node) || ts.isIterationStatement(node, false);
  return ts.findAncestor(declaration.parent, isScope) === undefined;
}

export function isResumable(owner: ts.FunctionLikeDeclaration): boolean {
  return owner.asteriskToken !== undefined || (ts.getCombinedModifierFlags(owner) & ts.ModifierFlags.Async) !== 0;
}

export function forEachNode(root: ts.Node, visit: (node: ts.Node) => void): void {
  visit(root);
  ts.forEachChild(root, (child) => forEachNode(child, visit));
}

const identifiersByFile = new WeakMap<ts.SourceFile, Map<string, ts.Identifier[]>>();

export function identifiersNamed(file: ts.SourceFile, name: string): readonly ts.Identifier[] {
  const byName = remembered(identifiersByFile, file, () => {
    const found = new Map<string, ts.Identifier[]>();
    forEachNode(file, (node) => {
      if (ts.isIdentifier(node)) append(found, node.text, node);
    });
    return found;
  });
  return byName.get(name) ?? [];
}

/** Whether the test holds for the root or a node under it, leaving out types and nested functions. */
export function someEvaluated(root: ts.Node, test: (node: ts.Node) => boolean): boolean {
  const search = (node: ts.Node): boolean =>
    !isFunction(node) && !ts.isTypeNode(node) && (test(node) || ts.forEachChild(node, search) === true);
  return test(root) || ts.forEachChild(root, search) === true;
}

export function isAssignment(node: ts.Node): node is ts.BinaryExpression {
  if (!ts.isBinaryExpression(node)) return false;
  const { kind } = node.operatorToken;
  return kind >= ts.SyntaxKind.FirstAssignment && kind <= ts.SyntaxKind.LastAssignment;
}

export function isOperation(node: ts.Node, operator: ts.BinaryOperator): node is ts.BinaryExpression {
  return ts.isBinaryExpression(node) && node.operatorToken.kind === operator;
}

export function isIncrement(node: ts.Node): node is ts.PrefixUnaryExpression | ts.PostfixUnaryExpression {
  if (!ts.isPrefixUnaryExpression(node) && !ts.isPostfixUnaryExpression(node)) return false;
  return node.operator === ts.SyntaxKind.PlusPlusToken || node.operator === ts.SyntaxKind.MinusMinusToken;
}

/** The assignment, increment, `delete` or loop that stores to the expression, directly or through a pattern. */
export function storeTo(target: ts.Node): ts.Node | undefined {
  const whole = withWrapping(target);
  const { parent } = whole;
  if (isIncrement(parent) || ts.isDeleteExpression(parent)) return parent;
  if (isAssignment(parent)) return parent.left === whole ? (storeTo(parent) ?? parent) : undefined;
  if (ts.isForOfStatement(parent) || ts.isForInStatement(parent)) {
    return parent.initializer === whole ? parent : undefined;
  }
  if (ts.isArrayLiteralExpression(parent)) return storeTo(parent);
  if (ts.isSpreadElement(parent))
    return ts.isArrayLiteralExpression(parent.parent) ? storeTo(parent.parent) : undefined;
  const isPropertyValue =
    ts.isSpreadAssignment(parent) ||
    (ts.isPropertyAssignment(parent) && parent.initializer === whole) ||
    (ts.isShorthandPropertyAssignment(parent) && parent.name === whole);
  return isPropertyValue ? storeTo(parent.parent) : undefined;
}

/** Whether a `?.` in the node also skips what follows the node, which text put around it would prevent. */
export function continuesOptionalChain(node: ts.Node): boolean {
  const { parent } = node;
  if (ts.isNonNullExpression(parent)) return continuesOptionalChain(parent);
  if (!ts.isOptionalChain(parent) || ts.isNonNullChain(parent)) return false;
  return parent.expression === node && parent.questionDotToken === undefined;
}

/** For `receiver.name(...)`. */
export function methodCalled(node: ts.Node): { readonly receiver: ts.Expression; readonly name: string } | undefined {
  if (!ts.isCallExpression(node)) return undefined;
  const callee = unwrap(node.expression);
  return ts.isPropertyAccessExpression(callee) ? { receiver: callee.expression, name: callee.name.text } : undefined;
}

export function isNamed(node: ts.Expression, name: string): boolean {
  const inner = unwrap(node);
  return ts.isIdentifier(inner) && inner.text === name;
}

/** What a node evaluates, in order, before it touches anything. */
export function operandsOf(node: ts.Node): readonly ts.Expression[] {
  if (ts.isCallExpression(node) || ts.isNewExpression(node)) {
    const receiver = methodCalled(node)?.receiver;
    const hasReceiver = receiver !== undefined && receiver.kind !== ts.SyntaxKind.SuperKeyword;
    return [...(hasReceiver ? [receiver] : []), ...(node.arguments ?? [])];
  }
  if (ts.isTaggedTemplateExpression(node)) return operandsOf(node.template);
  if (ts.isTemplateExpression(node)) return node.templateSpans.map(({ expression }) => expression);
  if (ts.isBinaryExpression(node)) return [node.right];
  if (ts.isElementAccessExpression(node)) return [node.argumentExpression];
  if (ts.isPrefixUnaryExpression(node)) return storeTo(node.operand) ? [] : [node.operand];
  const hasOperand = ts.isSpreadElement(node) || ts.isSpreadAssignment(node) || ts.isTemplateSpan(node);
  return hasOperand || ts.isComputedPropertyName(node) ? [node.expression] : [];
}
