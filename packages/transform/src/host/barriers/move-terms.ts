/** Restates terms so that they can be evaluated earlier, with the same value and without throwing. */
import { ts } from "ts-morph";
import { declarationAt, isLexical } from "../symbols.ts";
import { isFunction, isWithin, ownerOf, someEvaluated, thisOwnerOf } from "../syntax.ts";
import type { HostCode } from "./host-code.ts";
import { keyOfField, keyOfVariable } from "./offer-names.ts";
import { readDefinition } from "./read-terms.ts";
import { mapOperands, partsOf, type Term } from "./terms.ts";

type Counters = Pick<ReadonlySet<ts.Declaration>, "has">;

const NO_COUNTERS: Counters = new Set();
/** Bounds the size of a term, and ends circular definitions. */
const MAX_EXPANSIONS = 64;

/**
 * The term's value anywhere in the stretch, as a term that is valid just before it. The counters of a loop are left
 * in, for the caller to resolve. Those of its body don't count in a definition, which saw them elsewhere.
 */
export function valueThroughout(
  code: HostCode,
  whole: Term,
  stretch: ts.Node,
  wholeCounters: Counters = NO_COUNTERS,
  bodyCounters: Counters = NO_COUNTERS,
): Term | undefined {
  const { mutations } = code;
  let expansions = 0;
  const restate = (term: Term, counters: Counters): Term | undefined => {
    if (term.kind === "member" && mutations.changesMember(stretch, term.source, term.name)) return undefined;
    if (term.kind === "element" && mutations.changesElements(stretch, term.source)) return undefined;
    if (term.kind !== "variable") return mapOperands(term, (operand) => restate(operand, counters));
    const { declaration } = term;
    if (counters.has(declaration)) return term;
    if (!isWithin(declaration, stretch)) return mutations.changesVariable(stretch, declaration) ? undefined : term;
    const definition = ++expansions <= MAX_EXPANSIONS ? readDefinition(code, declaration) : undefined;
    const isSetOnce = ts.isForStatement(stretch) && !isWithin(declaration, stretch.statement);
    return definition && restate(definition, isSetOnce || counters === NO_COUNTERS ? NO_COUNTERS : wholeCounters);
  };
  return restate(whole, { has: (variable) => wholeCounters.has(variable) || bodyCounters.has(variable) });
}

/** There the class has a name of its own, which is set before any static initializer runs. */
function isInBodyOf({ members }: ts.ClassLikeDeclaration, location: ts.Node): boolean {
  return members.some((member) => isWithin(location, member) && location.pos >= (member.name?.end ?? member.pos));
}

/** Whether a `let`, `const` or class has surely been initialized whenever control reaches the location. */
export function isInitializedAt(code: HostCode, declaration: ts.Node, location: ts.Node): boolean {
  if (ts.isClassLike(declaration) && isInBodyOf(declaration, location)) return true;
  return hasRunBefore(code, declaration, location, new Set());
}

function hasRunBefore(code: HostCode, declaration: ts.Node, location: ts.Node, seen: Set<ts.Node>): boolean {
  const file = location.getSourceFile();
  if (declaration.getSourceFile() !== file) return !code.filesInCycles.has(file.fileName);
  const home = ownerOf(declaration);
  // The outermost function around the location that the declaration is not in.
  const closure = ts.findAncestor(location.parent, (node) => isFunction(node) && ownerOf(node) === home);
  const follows = declaration.end <= location.pos;
  if (!closure || !isFunction(closure))
    return follows && !ts.isCaseOrDefaultClause(declaration.parent.parent?.parent ?? location);
  if (follows && !ts.isFunctionDeclaration(closure)) return true;
  if (seen.has(closure)) return true;
  seen.add(closure);
  const { nodes, unknown } = code.facts.callersOf(closure);
  return (follows || !unknown) && nodes.every((caller) => hasRunBefore(code, declaration, caller, seen));
}

function isVisibleAt(code: HostCode, name: string, declaration: ts.Declaration, location: ts.Node): boolean {
  if (declarationAt(code.checker, name, location) !== declaration) return false;
  const hasDeadZone = isLexical(declaration) || ts.isClassDeclaration(declaration);
  return !hasDeadZone || isInitializedAt(code, declaration, location);
}

/** The value of a constant that is defined by numbers alone. */
function literalValueOf(code: HostCode, term: Term, depth = 0): Term | undefined {
  if (term.kind === "number") return term;
  if (term.kind === "operator") return mapOperands(term, (operand) => literalValueOf(code, operand, depth));
  const definition = term.kind === "variable" && depth < 4 ? readDefinition(code, term.declaration) : undefined;
  return definition && literalValueOf(code, definition, depth + 1);
}

/** There `this` may not exist yet. */
function precedesSuper(owner: ts.Node, location: ts.Node): boolean {
  const endsLater = (node: ts.Node): boolean =>
    ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.SuperKeyword && node.end > location.pos;
  return ts.isConstructorDeclaration(owner) && someEvaluated(owner, endsLater);
}

/** In a cycle of imports, reading a member of `import * as other` may throw. */
function mayBeUnloaded(code: HostCode, { object, source }: Extract<Term, { kind: "member" }>): boolean {
  const isModule = object.kind === "variable" && ts.isSourceFile(object.declaration);
  return isModule && code.filesInCycles.has(source.getSourceFile().fileName);
}

/** The term in words that mean the same just before the location. */
export function wordedAt(code: HostCode, term: Term, location: ts.Node): Term | undefined {
  if (term.kind === "this")
    return term.owner === thisOwnerOf(location) && !precedesSuper(term.owner, location) ? term : undefined;
  if (term.kind === "variable") {
    if (isVisibleAt(code, term.name, term.declaration, location)) return { ...term, key: undefined };
    const key = keyOfVariable(code, term.declaration);
    return literalValueOf(code, term) ?? (key === undefined ? undefined : { ...term, key });
  }
  if (term.kind === "member" && mayBeUnloaded(code, term)) return undefined;
  if (term.kind === "member" && term.name.startsWith("#")) {
    const object = wordedAt(code, term.object, location);
    const [declaring, present] = [term.source, location].map((node) => ts.findAncestor(node, ts.isClassLike));
    if (object?.kind === "this" && declaring === present) return { ...term, object, key: undefined, mayBeAbsent: true };
    const key = keyOfField(code, term.name, term.source);
    return object && key !== undefined ? { ...term, object, key } : undefined;
  }
  if (term.kind === "call" && term.callee.startsWith("Math.")) {
    if (!declarationAt(code.checker, "Math", location)?.getSourceFile().isDeclarationFile) return undefined;
  }
  return mapOperands(term, (operand) => wordedAt(code, operand, location));
}

/** A term that gives, just before the stretch, what this one gives anywhere in it. */
export function moveBefore(code: HostCode, term: Term | undefined, stretch: ts.Node): Term | undefined {
  const value = term && valueThroughout(code, term, stretch);
  return value && wordedAt(code, value, stretch);
}

/** Whether outside code, if it gets to run, may change what the term gives. */
export function mayChangeFromOutside({ mutations }: HostCode, whole: Term): boolean {
  return partsOf(whole).some((term) => {
    if (term.kind === "variable") return mutations.outsideChangesVariable(term.declaration);
    return term.kind === "member" ? mutations.outsideChangesMember(term.source, term.name) : term.kind === "element";
  });
}
