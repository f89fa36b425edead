/** Tells whether naming a variable, or `this`, can't throw for want of its initialization. */
import { ts } from "ts-morph";
import { isWrapper } from "../../source/wrappers.ts";
import { declarationOf, isLexical } from "../symbols.ts";
import { identifiersNamed, isFunction, isWithin, ownerOf, someEvaluated } from "../syntax.ts";
import type { HostCode } from "./host-code.ts";

/** The declaration or parameter whose pattern binds the name, if one does. */
function rootOf(declaration: ts.Node): ts.Node {
  return ts.isBindingElement(declaration) ? ts.walkUpBindingElementsAndPatterns(declaration) : declaration;
}

function hasDeadZone(declaration: ts.Node): boolean {
  const root = rootOf(declaration);
  // An enum becomes a `var` at the top of a file, and a `let` elsewhere.
  if (ts.isEnumDeclaration(root)) return !ts.isSourceFile(root.parent);
  const isCaught = ts.isVariableDeclaration(root) && ts.isCatchClause(root.parent);
  return isCaught || isLexical(root) || ts.isClassLike(root) || ts.isParameter(root);
}

/** What is only declared may not exist at all. */
function isAmbient(declaration: ts.Declaration): boolean {
  const enclosing = ts.findAncestor(declaration, ts.isModuleDeclaration) ?? declaration;
  return (
    ((ts.getCombinedModifierFlags(declaration) | ts.getCombinedModifierFlags(enclosing)) & ts.ModifierFlags.Ambient) !==
    0
  );
}

/** The block, case, loop or function that holds the declaration. */
function scopeOf(declaration: ts.Node): ts.Node {
  const { parent } = rootOf(declaration);
  if (!ts.isVariableDeclarationList(parent)) return parent;
  return ts.isVariableStatement(parent.parent) ? parent.parent.parent : parent.parent;
}

/** Whether control gets to the node only by way of the declaration. */
function follows(node: ts.Node, declaration: ts.Node): boolean {
  const scope = scopeOf(declaration);
  if (ts.isForOfStatement(scope) || ts.isForInStatement(scope)) return isWithin(node, scope.statement);
  return isWithin(node, scope) && rootOf(declaration).end <= node.pos;
}

/** Where the function comes to be: a declared one, at the start of its block. */
function birthOf(closure: ts.Node): ts.Node {
  if (!ts.isFunctionDeclaration(closure)) return closure;
  return ts.isCaseOrDefaultClause(closure.parent) ? closure.parent.parent : closure.parent;
}

/** The function, class or variable whose name is the only way to get at the closure. */
function holderOf(closure: ts.Node): ts.NamedDeclaration | undefined {
  if (ts.isFunctionDeclaration(closure) || ts.isClassDeclaration(closure) || isLexical(closure)) return closure;
  const { parent } = closure;
  const isPart = ts.isObjectLiteralExpression(parent) || ts.isPropertyAssignment(parent) || ts.isClassLike(parent);
  return isPart || isWrapper(parent) || ts.isVariableDeclaration(parent) ? holderOf(parent) : undefined;
}

/** The places that get hold of the closure. Absent if they can't be listed. */
function mentionsOf(code: HostCode, closure: ts.Node): ts.Node[] | undefined {
  const holder = holderOf(closure);
  const file = closure.getSourceFile();
  // Only in a cycle can an importer run before this file has.
  if (!holder || (ownerOf(holder) === file && code.filesInCycles.has(file.fileName))) return undefined;
  const { name } = holder;
  if (!name) return [];
  if (!ts.isIdentifier(name)) return undefined;
  const isValue = ({ parent }: ts.Node): boolean => !ts.isExportSpecifier(parent) && !ts.isTypeReferenceNode(parent);
  return identifiersNamed(file, name.text).filter(
    (use) => use !== name && isValue(use) && declarationOf(code.checker, use) === holder,
  );
}

function hasRunBefore(code: HostCode, declaration: ts.Node, location: ts.Node, seen: Set<ts.Node>): boolean {
  const home = ownerOf(declaration);
  // The outermost function around the location that the declaration is not in.
  const closure = ts.findAncestor(location.parent, (node) => isFunction(node) && ownerOf(node) === home);
  if (!closure || !isFunction(closure)) return follows(location, declaration);
  if (follows(birthOf(closure), declaration) || seen.has(closure)) return true;
  seen.add(closure);
  const { nodes, unknown } = code.facts.callersOf(closure);
  const near = nodes.filter((caller) => isWithin(caller, scopeOf(declaration)));
  // The place of a call from afar says nothing of its time, but it comes after the function was handed out.
  const mentions = unknown || near.length < nodes.length ? mentionsOf(code, closure) : [];
  return !!mentions && [...near, ...mentions].every((place) => hasRunBefore(code, declaration, place, seen));
}

/** There the class has a name of its own, which is set before any static initializer runs. */
function isInBodyOf({ members }: ts.ClassLikeDeclaration, location: ts.Node): boolean {
  return members.some((member) => isWithin(location, member) && location.pos >= (member.name?.end ?? member.pos));
}

/** Whether the variable, which is in scope at the location, can surely be read whenever control gets there. */
export function isInitializedAt(code: HostCode, declaration: ts.Declaration, location: ts.Node): boolean {
  if (isAmbient(declaration)) return false;
  if (!hasDeadZone(declaration) || (ts.isClassLike(declaration) && isInBodyOf(declaration, location))) return true;
  const file = location.getSourceFile();
  if (declaration.getSourceFile() !== file) return !code.filesInCycles.has(file.fileName);
  return hasRunBefore(code, declaration, location, new Set());
}

/** There the `this` of the owner may not exist yet. */
export function precedesSuper(owner: ts.Node, location: ts.Node): boolean {
  const endsLater = (node: ts.Node): boolean =>
    ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.SuperKeyword && node.end > location.pos;
  return ts.isConstructorDeclaration(owner) && someEvaluated(owner, endsLater);
}
