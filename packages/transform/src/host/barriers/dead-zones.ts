/** Tells whether naming a variable, or `this`, can't throw for want of its initialization. */
import { ts } from "ts-morph";
import { isLexical, rootOf, scopeOf } from "../symbols.ts";
import { isFunction, isWithin, ownerOf, someEvaluated } from "../syntax.ts";
import type { HostCode } from "./host-code.ts";
import { mentionsOf } from "./mentions.ts";

function hasDeadZone(declaration: ts.Node): boolean {
  const root = rootOf(declaration);
  // An enum becomes a `var` at the top of a file, and a `let` elsewhere.
  if (ts.isEnumDeclaration(root)) return !ts.isSourceFile(root.parent);
  const isCaught = ts.isVariableDeclaration(root) && ts.isCatchClause(root.parent);
  return isCaught || isLexical(root) || ts.isClassLike(root) || ts.isParameter(root);
}

/** What is only declared may not exist at all. */
export function isAmbient(declaration: ts.Declaration): boolean {
  const enclosing = ts.findAncestor(declaration, ts.isModuleDeclaration) ?? declaration;
  return (
    ((ts.getCombinedModifierFlags(declaration) | ts.getCombinedModifierFlags(enclosing)) & ts.ModifierFlags.Ambient) !==
    0
  );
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

/** Whether code may run while a class has its own name, but the scope around it can't name it yet. */
export function isNamedEarly(declaration: ts.Declaration): boolean {
  const runsEarly = (member: ts.ClassElement): boolean =>
    ts.isClassStaticBlockDeclaration(member) ||
    (ts.isPropertyDeclaration(member) && (ts.getCombinedModifierFlags(member) & ts.ModifierFlags.Static) !== 0);
  return ts.isClassLike(declaration) && declaration.members.some(runsEarly);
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
