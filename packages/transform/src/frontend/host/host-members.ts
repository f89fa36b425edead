/** Properties, getters and methods of host objects. */

import { ts } from "ts-morph";
import { isStatic } from "../../source/is-static.ts";
import { unwrap } from "../../source/wrappers.ts";
import type { Context } from "../core/context.ts";
import { quote, refuse } from "../core/refusals.ts";
import { contains, hasBody, isReassigned, ownersAssigning, symbolOf } from "../core/syntax.ts";
import { type FunctionNode, type Host, list, NONE, type Value } from "../core/values.ts";
import { inlineCall } from "../lower/calls.ts";
import {
  declarationOfField,
  fieldCode,
  hostField,
  readHost,
  requireAtCall,
  shapeOfHost,
  testHost,
  useHostAs,
} from "./host-values.ts";
import { asObjectList, isObjectList } from "./object-lists.ts";
import { isInProject, outerVariable } from "./outer-names.ts";
import { elementTypesOf, hasRows, presentMembersOf, propertyOf, propertyTypeOf, shapeOf } from "./types.ts";

/** Longer tuples of numbers are passed as arrays, rather than as a scalar for each element. */
const LONGEST_TUPLE = 16;

export function getHostField(cx: Context, host: Host, key: string, node: ts.Node, defaulted: boolean): Value {
  const declaration = declarationOfField(cx, host, key);
  if (
    declaration &&
    ts.isGetAccessorDeclaration(declaration) &&
    hasBody(declaration) &&
    ts.isClassDeclaration(declaration.parent)
  ) {
    const isChecked = checkClassMember(cx, host, key, declaration, node);
    return isChecked ? inlineCall(cx, { kind: "function", node: declaration }, host, [], node) : NONE;
  }
  if (key.startsWith("#") && host.within) {
    return refuse(cx, "unreachable-variable", node, "it is private to an element of an array");
  }
  if (key.startsWith("#") && !(declaration && contains(declaration.parent, cx.codelet.node))) {
    return refuse(cx, "unreachable-variable", node, "it is private to another class");
  }
  if (key.startsWith("#") && declaration && ts.isAccessor(declaration)) return refuse(cx, "impure-call", node);
  if (shapeOfHost(cx, host) === "tuple") cx.inputs.tuples.set(host.code, host);
  return readHost(cx, hostField(cx, host, key, node), defaulted || isLackedBySome(cx, host, key));
}

/** As `radius` is, in an array of circles and squares. */
function isLackedBySome(cx: Context, { within, declared }: Host, key: string): boolean {
  const { checker } = cx.project;
  const has = presentMembersOf(checker, declared).map((member) => propertyOf(checker, member, key) !== undefined);
  return within !== undefined && has.includes(true) && has.includes(false);
}

/** The host value as an array, rows or a list, for code that indexes it or walks it. */
export function hostSequence(cx: Context, host: Host, node: ts.Node): Value {
  const { checker } = cx.project;
  const shape = shapeOfHost(cx, host);
  if (shape === "unknown") return useHostAs(cx, host, "array");
  if (isObjectList(cx, host)) {
    if (!host.within) return asObjectList(cx, host);
    return refuse(cx, "unsupported-value", node, "is an array of objects inside another", `\`${host.name}\``);
  }
  if (shape !== "tuple") {
    const detail = `is \`${checker.typeToString(host.declared)}\`, not an array of numbers, of rows or of objects`;
    return refuse(cx, "unsupported-value", node, detail, `\`${host.name}\``);
  }
  const types = [host.declared, ...host.observed].map((type) => (type ? elementTypesOf(checker, type) : []));
  const elements = types.find((found) => found.length > 0) ?? [];
  if (elements.length > LONGEST_TUPLE && elements.every((type) => shapeOf(checker, type) === "number")) {
    return useHostAs(cx, host, "array");
  }
  cx.inputs.tuples.set(host.code, host);
  const hasLength = (subject: string): string => `${fieldCode(subject, "length")} === ${elements.length}`;
  requireOf(cx, host, hasLength, `\`${host.name}\` is not as long as its type says`);
  return list(
    elements.map((_, index) => readHost(cx, hostField(cx, host, String(index), node))),
    node,
  );
}

/** A pattern such as `[x, y]` iterates, which is the same as indexing only for an array. */
export function requireArray(cx: Context, host: Host): void {
  if (shapeOfHost(cx, host) === "unknown") return;
  const isArray = (subject: string): string => `Array.isArray(${subject}) || ArrayBuffer.isView(${subject})`;
  requireOf(cx, host, isArray, `\`${host.name}\` is not an array`);
}

/** A tuple's elements are read before any store, so it must not be one of the arrays or rows that are stored to. */
export function keepTuplesApart(cx: Context): void {
  const { tuples, written, all } = cx.inputs;
  for (const { source, input } of [...written].flatMap((code) => all.get(code) ?? [])) {
    const isRows = input.kind === "array" && hasRows(input.layout);
    for (const tuple of tuples.values()) {
      const differs = (subject: string): string =>
        isRows ? `![].includes.call(${source.code}, ${subject})` : `${subject} !== ${source.code}`;
      const isApart = cx.inputs.test(tuple, differs, false, true);
      requireAtCall(cx, isApart, `\`${tuple.name}\` changes with \`${source.name}\``, tuple.node);
    }
  }
}

/** The function that a call of the host object's method runs. */
export function hostMethod(cx: Context, host: Host, key: string, node: ts.Node): Value {
  const declaration = declarationOfField(cx, host, key);
  if (!declaration || !isInProject(cx, declaration)) return refuse(cx, "impure-call", node);
  const initializer = ts.isPropertyAssignment(declaration) ? unwrap(declaration.initializer) : declaration;
  if (!hasBody(initializer) || ts.isAccessor(initializer)) {
    return refuse(cx, "unknown-callee", node, "it is a field, which may hold any function");
  }
  const isChecked = ts.isClassLike(declaration.parent)
    ? checkClassMember(cx, host, key, initializer, node)
    : checkLiteralMember(cx, host, key, declaration, node);
  return isChecked ? { kind: "function", node: initializer } : NONE;
}

/** A test of an element, or of a value that may be missing, can fail only where the code uses the value. */
function requireOf(cx: Context, host: Host, phrase: (subject: string) => string, reason: string): void {
  if (host.absences.length === 0 && !host.within) requireAtCall(cx, cx.inputs.test(host, phrase), reason, host.node);
  else cx.code.bailUnless(testHost(cx, host, phrase), reason);
}

/** Whether the program may replace the method. A namesake that holds data, as in `best.at = i`, replaces nothing. */
function isPatched(cx: Context, key: string, node: ts.Node): boolean {
  const { checker } = cx.project;
  const owner = ownersAssigning(cx.project, key).find((object) => {
    const type = propertyTypeOf(checker, checker.getTypeAtLocation(object), key);
    return !type || ["unknown", "other"].includes(shapeOf(checker, type));
  });
  if (owner) refuse(cx, "unknown-callee", node, `the program assigns ${quote(owner.parent)}`);
  return owner !== undefined;
}

/**
 * Has the call check that the object's member is the one that its class declares, neither overridden nor replaced.
 * Without an object, it checks what a new instance would have.
 */
export function checkClassMember(
  cx: Context,
  host: Host | undefined,
  key: string,
  member: FunctionNode,
  node: ts.Node,
): boolean {
  const owner = member.parent;
  const doubt = doubtAbout(cx, member);
  if (doubt) refuse(cx, "unknown-callee", node, doubt);
  if (doubt || key.startsWith("#")) return !doubt;
  const symbol = ts.isClassDeclaration(owner) && owner.name ? symbolOf(cx.project, owner.name) : undefined;
  if (!symbol || !ts.isClassDeclaration(owner)) {
    refuse(cx, "unknown-callee", node, "it doesn't belong to a class declared with a name");
    return false;
  }
  const ownClass = outerVariable(cx, node, symbol);
  if (ownClass.kind !== "host") return false;
  const holder = isStatic(member) ? ownClass.code : `${ownClass.code}.prototype`;
  const isGetter = ts.isGetAccessorDeclaration(member);
  if (!isGetter && isPatched(cx, key, node)) return false;
  cx.inputs.methodOwners.add(owner);
  requireDeclared(cx, host ?? { ...ownClass, code: holder }, holder, key, isGetter);
  return true;
}

/** Why the class may have another function under this member's name from the start. */
function doubtAbout(cx: Context, member: FunctionNode): string | undefined {
  if (member.modifiers?.some(ts.isDecorator)) return "its decorator may replace it";
  // A legacy decorator runs after the class has noted its members, so the call's check sees what it changed.
  const { experimentalDecorators } = cx.project.optionsOf(member.getSourceFile());
  const isDecorated = ts.isClassLike(member.parent) && member.parent.modifiers?.some(ts.isDecorator);
  if (isDecorated && !experimentalDecorators) return "its class's decorator may replace it";
  const isNamesake = (other: ts.ClassElement): boolean =>
    other.kind === member.kind &&
    hasBody(other) &&
    other.name?.getText() === member.name?.getText() &&
    isStatic(other) === isStatic(member);
  const members = ts.isClassLike(member.parent) ? member.parent.members : [];
  return members.filter(isNamesake).length > 1 ? "its class declares it twice" : undefined;
}

function requireDeclared(cx: Context, host: Host, holder: string, key: string, isGetter: boolean): void {
  const name = JSON.stringify(key);
  const memberOf = (object: string): string =>
    isGetter ? `Object.prototype.__lookupGetter__.call(${object}, ${name})` : fieldCode(object, key);
  const isDeclared = (subject: string): string => `${memberOf(subject)} === $homp.declaredMember(${holder}, ${name})`;
  requireOf(cx, host, isDeclared, `\`${host.name}.${key}\` is overridden`);
}

/** A method of `const helpers = { ... }`, called through that name. */
function checkLiteralMember(cx: Context, host: Host, key: string, member: ts.Declaration, node: ts.Node): boolean {
  const variable = host.declaration;
  const isItsOwn =
    variable &&
    ts.isVariableDeclaration(variable) &&
    ts.isIdentifier(variable.name) &&
    variable.initializer &&
    unwrap(variable.initializer) === member.parent &&
    !isReassigned(cx.project, variable.name);
  if (!isItsOwn) refuse(cx, "unknown-callee", node, `\`${host.name}\` may be any object of its type`);
  if (!isItsOwn || !ts.isObjectLiteralExpression(member.parent) || isPatched(cx, key, node)) return false;
  cx.inputs.methodOwners.add(member.parent);
  requireDeclared(cx, host, host.code, key, false);
  return true;
}
