/** Questions about the source that need no lowering. */
import { ts } from "ts-morph";
import type { SourceProject } from "../../source/project.ts";
import { isWrapper, unwrap } from "../../source/wrappers.ts";
import type { FunctionNode } from "./values.ts";

export function hasBody(node: ts.Node): node is FunctionNode {
  return ts.isFunctionLike(node) && "body" in node && node.body !== undefined;
}

export function contains(outer: ts.Node, inner: ts.Node): boolean {
  return ts.findAncestor(inner, (node) => node === outer) !== undefined;
}

/** The descendants that pass the test, without those in nested functions unless `deep`. */
export function findAll<Found extends ts.Node>(
  root: ts.Node,
  test: (node: ts.Node) => node is Found,
  deep = false,
): Found[] {
  const found: Found[] = [];
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (test(node)) found.push(node);
    if (deep || node === root || !ts.isFunctionLike(node)) ts.forEachChild(node, (child) => void pending.push(child));
  }
  return found.sort((a, b) => a.pos - b.pos);
}

export function isVar(declaration: ts.Node): boolean {
  const list = ts.findAncestor(declaration, (node) => ts.isVariableDeclarationList(node) || ts.isParameter(node));
  return list !== undefined && ts.isVariableDeclarationList(list) && (list.flags & ts.NodeFlags.BlockScoped) === 0;
}

/** The variable that a name stands for, also in `{ name }` and `export { name }`. */
export function symbolOf(project: SourceProject, name: ts.Identifier): ts.Symbol | undefined {
  const { checker } = project;
  const { parent } = name;
  if (ts.isShorthandPropertyAssignment(parent) && parent.name === name) {
    return checker.getShorthandAssignmentValueSymbol(parent);
  }
  if (ts.isParameterPropertyDeclaration(parent, parent.parent) && parent.name === name) {
    return checker.getSymbolsOfParameterPropertyDeclaration(parent, name.text)[0];
  }
  if (ts.isExportSpecifier(parent)) return checker.getExportSpecifierLocalTargetSymbol(parent);
  const symbol = checker.getSymbolAtLocation(name);
  return symbol && checker.getExportSymbolOfSymbol(symbol);
}

export function isAssignmentOperator(kind: ts.SyntaxKind): boolean {
  return kind >= ts.SyntaxKind.FirstAssignment && kind <= ts.SyntaxKind.LastAssignment;
}

export function isUpdate(node: ts.Node): node is ts.PrefixUnaryExpression | ts.PostfixUnaryExpression {
  if (!ts.isPrefixUnaryExpression(node) && !ts.isPostfixUnaryExpression(node)) return false;
  return node.operator === ts.SyntaxKind.PlusPlusToken || node.operator === ts.SyntaxKind.MinusMinusToken;
}

function isAssignmentTarget(node: ts.Node): boolean {
  const { parent } = node;
  if (ts.isBinaryExpression(parent)) return parent.left === node && isAssignmentOperator(parent.operatorToken.kind);
  if (ts.isForOfStatement(parent) || ts.isForInStatement(parent)) return parent.initializer === node;
  if (ts.isShorthandPropertyAssignment(parent)) return parent.name === node && isAssignmentTarget(parent.parent);
  if (ts.isPropertyAssignment(parent)) return parent.initializer === node && isAssignmentTarget(parent.parent);
  if (ts.isSpreadElement(parent) || ts.isSpreadAssignment(parent)) return isAssignmentTarget(parent.parent);
  if (ts.isArrayLiteralExpression(parent) || isWrapper(parent)) return isAssignmentTarget(parent);
  return isUpdate(parent);
}

const identifierIndex = new WeakMap<ts.SourceFile, Map<string, ts.Identifier[]>>();

export function identifiersNamed(file: ts.SourceFile, text: string): readonly ts.Identifier[] {
  let index = identifierIndex.get(file);
  if (!index) {
    index = new Map();
    for (const identifier of findAll(file, ts.isIdentifier, true)) {
      const namesakes = index.get(identifier.text);
      if (namesakes) namesakes.push(identifier);
      else index.set(identifier.text, [identifier]);
    }
    identifierIndex.set(file, index);
  }
  return index.get(text) ?? [];
}

/** Every mention of a declared name in its file, the declaration's own included. */
export function mentionsOf(project: SourceProject, name: ts.Identifier): ts.Identifier[] {
  const symbol = symbolOf(project, name);
  const owner = ts.findAncestor(name.parent.parent, ts.isFunctionLike) ?? name.getSourceFile();
  return identifiersNamed(name.getSourceFile(), name.text).filter(
    (other) => other.pos >= owner.pos && other.end <= owner.end && symbolOf(project, other) === symbol,
  );
}

const reassigned = new WeakMap<ts.Identifier, boolean>();

/** Whether anything but its one declaration gives the variable or function a value. */
export function isReassigned(project: SourceProject, name: ts.Identifier): boolean {
  const redeclares = (other: ts.Identifier): boolean =>
    other !== name && ts.isVariableDeclaration(other.parent) && other.parent.name === other;
  const answer =
    reassigned.get(name) ?? mentionsOf(project, name).some((other) => isAssignmentTarget(other) || redeclares(other));
  reassigned.set(name, answer);
  return answer;
}

/** The objects, as written, whose property of this name some statement of the project assigns. */
export function ownersAssigning(project: SourceProject, key: string): ts.Expression[] {
  return project.files
    .flatMap((file) => identifiersNamed(file, key))
    .flatMap((name) => {
      const { parent } = name;
      const assigns = ts.isPropertyAccessExpression(parent) && parent.name === name && isAssignmentTarget(parent);
      return assigns ? [unwrap(parent.expression)] : [];
    });
}
