/** Restates terms so that they can be evaluated earlier, with the same value and without throwing. */
import { ts } from "ts-morph";
import { declarationAt } from "../symbols.ts";
import { isFunction, isWithin, ownerOf, thisOwnerOf } from "../syntax.ts";
import { isAmbient, isInitializedAt, isNamedEarly, precedesSuper } from "./dead-zones.ts";
import type { HostCode } from "./host-code.ts";
import { keyOfField, keyOfVariable } from "./offer-names.ts";
import { readDefinition } from "./read-terms.ts";
import { mapOperands, partsOf, type Term, type Variable } from "./terms.ts";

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

/** The value of a constant that is defined by numbers alone. */
function literalValueOf(code: HostCode, term: Term, depth = 0): Term | undefined {
  if (term.kind === "number") return term;
  if (term.kind === "operator") return mapOperands(term, (operand) => literalValueOf(code, operand, depth));
  const definition = term.kind === "variable" && depth < 4 ? readDefinition(code, term.declaration) : undefined;
  return definition && literalValueOf(code, definition, depth + 1);
}

/** In a closure, which has captured the variable anyway. A generator could initialize it in the middle of a stretch. */
function mayBePeekedAt(declaration: ts.Declaration, location: ts.Node): boolean {
  const home = ownerOf(declaration);
  return home !== ownerOf(location) && !(isFunction(home) && home.asteriskToken);
}

function variableAt(code: HostCode, term: Variable, location: ts.Node): Term | undefined {
  const { name, declaration } = term;
  const isInScope = declarationAt(code.checker, name, location) === declaration;
  const bare = { ...term, key: undefined, mayBeAbsent: false };
  if (isInScope && isInitializedAt(code, declaration, location)) return bare;
  const literal = literalValueOf(code, term);
  if (literal) return literal;
  const key = keyOfVariable(code, declaration);
  // An offer is the last resort: it ends all residency if its module is loaded twice.
  const peeks = isInScope && (key === undefined ? mayBePeekedAt(declaration, location) : !isNamedEarly(declaration));
  if (peeks) return { ...bare, mayBeAbsent: true };
  return key === undefined ? undefined : { ...bare, key };
}

/** The variable itself, whatever its value, in words that tell just before the location whether it is initialized. */
export function bindingAt(code: HostCode, term: Variable, location: ts.Node): Variable | undefined {
  const { name, declaration } = term;
  const isEarly = isNamedEarly(declaration);
  if (isAmbient(declaration) || (isEarly && isWithin(location, declaration))) return undefined;
  if (declarationAt(code.checker, name, location) !== declaration) {
    const key = isEarly ? undefined : keyOfVariable(code, declaration);
    return key === undefined ? undefined : { ...term, key };
  }
  if (isInitializedAt(code, declaration, location)) return term;
  return ownerOf(declaration) === ownerOf(location) ? undefined : { ...term, mayBeAbsent: true };
}

function isStandardAt(code: HostCode, name: string, location: ts.Node): boolean {
  return declarationAt(code.checker, name, location)?.getSourceFile().isDeclarationFile === true;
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
  if (term.kind === "variable") return variableAt(code, term, location);
  if (term.kind === "member" && mayBeUnloaded(code, term)) return undefined;
  if (term.kind === "member" && term.name.startsWith("#")) {
    const object = wordedAt(code, term.object, location);
    const [declaring, present] = [term.source, location].map((node) => ts.findAncestor(node, ts.isClassLike));
    if (object?.kind === "this" && declaring === present && isStandardAt(code, "Object", location))
      return { ...term, object, key: undefined, mayBeAbsent: true };
    const key = keyOfField(code, term.name, term.source);
    return object && key !== undefined ? { ...term, object, key } : undefined;
  }
  if (term.kind === "call" && term.callee.startsWith("Math.") && !isStandardAt(code, "Math", location))
    return undefined;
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
