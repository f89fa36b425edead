/** Instances of the project's own classes. Like literals they are only their fields; their methods are inlined. */

import { ts } from "ts-morph";
import { isStatic } from "../../source/is-static.ts";
import { spanOf } from "../../source/project.ts";
import { constructorOf } from "../../source/syntax.ts";
import { cellHolding } from "../core/cells.ts";
import { type Context, Scope } from "../core/context.ts";
import { refuse } from "../core/refusals.ts";
import { contains, findAll, hasBody, isReassigned } from "../core/syntax.ts";
import {
  type Host,
  literal,
  NONE,
  type ObjectValue,
  type RecordValue,
  record,
  UNDEFINED,
  type Value,
} from "../core/values.ts";
import { checkClassMember } from "../host/host-members.ts";
import { fieldCode, requireAtCall } from "../host/host-values.ts";
import { isInProject } from "../host/outer-names.ts";
import { readName } from "./bindings.ts";
import { inlineCall } from "./calls.ts";
import { lowerExpression } from "./expressions.ts";
import { setMember } from "./members.ts";
import { fieldOf, keysOf } from "./sequences.ts";

export function construct(cx: Context, named: Host, args: () => readonly Value[], node: ts.NewExpression): Value {
  const { declaration: owner } = named;
  if (!owner || !isInProject(cx, owner)) return refuse(cx, "impure-call", node);
  if (!ts.isClassDeclaration(owner) || !owner.name || isReassigned(cx.project, owner.name)) {
    return refuse(cx, "unsupported-syntax", node, "an instance of anything but a class that is declared with a name");
  }
  const obstacle = obstacleIn(owner);
  if (obstacle) return refuse(cx, "unsupported-syntax", node, `an instance of a class ${obstacle}`);
  const given = args().map((value) => cx.code.keepValue(value, "argument"));
  if (cx.inlining.some((outer) => outer.parent === owner && ts.isConstructorDeclaration(outer))) {
    return refuse(cx, "recursion", node);
  }

  const keys = fieldNamesOf(owner);
  const inherits = (subject: string): string[] =>
    keys.flatMap((key) => (key.startsWith("#") ? [] : `${JSON.stringify(key)} in ${fieldCode(subject, "prototype")}`));
  const isAsDeclared = cx.inputs.test(named, (subject) => `!(${[`!${subject}`, ...inherits(subject)].join(" || ")})`);
  requireAtCall(cx, isAsDeclared, `the prototype of \`${named.name}\` has a member with a field's name`, node);

  const cells = new Map(keys.map((key) => [key, cellHolding(cx.code, key, UNDEFINED, spanOf(node))]));
  const origins = new Set<ts.Node>([node]);
  const instance: ObjectValue = { kind: "object", isList: false, cells, origins, home: cx.code.frame, owner };
  initialize(cx, instance, owner, given, node);
  if (cx.hindsight.knows(node, "mutable")) return instance;
  instance.isCopied = true;
  const fields = new Map(keysOf(instance).map((key) => [key, fieldOf(cx, instance, key, node)]));
  return cx.code.keepValue({ ...record(fields, false, node), owner }, "field");
}

function initialize(
  cx: Context,
  instance: ObjectValue,
  owner: ts.ClassDeclaration,
  args: Value[],
  node: ts.Node,
): void {
  const inside: Context = { ...cx, scope: new Scope(), receiver: instance, calls: [...cx.calls, node] };
  for (const { name, initializer } of instanceMembersOf(owner).filter(ts.isPropertyDeclaration)) {
    if (initializer) setMember(cx, instance, literal(textOf(name)), lowerExpression(inside, initializer), name);
  }
  const body = constructorOf(owner);
  if (!body || !hasBody(body)) return;
  inlineCall(cx, { kind: "function", node: body }, instance, args, node, (bound) => {
    for (const name of parameterFieldsOf(owner))
      setMember(cx, instance, literal(name.text), readName(bound, name), name);
  });
}

/** A field, a method, or what a getter gives. */
export function memberOfInstance(
  cx: Context,
  instance: RecordValue | ObjectValue,
  owner: ts.ClassDeclaration,
  key: string,
  node: ts.Node,
): Value {
  if (isForeign(owner, key, node)) return refuse(cx, "unreachable-variable", node, "its class doesn't declare it");
  if (keysOf(instance).includes(key)) return fieldOf(cx, instance, key, node);
  const member = methodsOf(owner).find((one) => textOf(one.name) === key && !ts.isSetAccessor(one) && one.body);
  if (!member || !hasBody(member)) return refuse(cx, "unreachable-variable", node, "its class doesn't declare it");
  const method = { kind: "function", node: member } as const;
  if (!checkClassMember(cx, undefined, key, member, node)) return NONE;
  return ts.isGetAccessor(member) ? inlineCall(cx, method, instance, [], node) : method;
}

/** Two classes' private names are different names, however they are spelled. */
export function isForeign(owner: ts.ClassDeclaration, key: string, node: ts.Node): boolean {
  return key.startsWith("#") && !contains(owner, node);
}

function obstacleIn(owner: ts.ClassDeclaration): string | undefined {
  const members = instanceMembersOf(owner);
  if (owner.heritageClauses?.some(({ token }) => token === ts.SyntaxKind.ExtendsKeyword)) return "that extends another";
  if (findAll(owner, ts.isDecorator, true).length > 0) return "with decorators";
  if (members.some(({ name }) => name && ts.isComputedPropertyName(name))) return "with a computed member name";
  const body = constructorOf(owner)?.body;
  if (body && findAll(body, ts.isReturnStatement).some(({ expression }) => expression)) {
    return "whose constructor returns a value";
  }
  const initializers = members.filter(ts.isPropertyDeclaration).flatMap(({ initializer }) => initializer ?? []);
  const usesThis = (initializer: ts.Node): boolean => findAll(initializer, isThis, true).length > 0;
  if (
    initializers.some((one) =>
      findAll(one, ts.isNewExpression).some((made) => made.expression.getText() === owner.name?.text),
    )
  ) {
    return "whose fields make more of it";
  }
  // Which of the two kinds of field is set first depends on the project's `useDefineForClassFields`.
  const isAmbiguous = parameterFieldsOf(owner).length > 0 && initializers.some((one) => !hasBody(one) && usesThis(one));
  return isAmbiguous ? "that has parameter properties and a field that starts from `this`" : undefined;
}

/** Those that are declared, and those that the constructor assigns, as in JavaScript. */
function fieldNamesOf(owner: ts.ClassDeclaration): string[] {
  const body = constructorOf(owner)?.body;
  const assigned = (body ? findAll(body, ts.isBinaryExpression) : []).flatMap(({ left, operatorToken }) =>
    operatorToken.kind === ts.SyntaxKind.EqualsToken && ts.isPropertyAccessExpression(left) && isThis(left.expression)
      ? left.name
      : [],
  );
  const declared = instanceMembersOf(owner).flatMap((member) => (ts.isPropertyDeclaration(member) ? member.name : []));
  const methods = methodsOf(owner).map(({ name }) => textOf(name));
  const names = [...parameterFieldsOf(owner), ...declared, ...assigned].map(textOf);
  return [...new Set(names)].filter((name) => !methods.includes(name));
}

function instanceMembersOf(owner: ts.ClassDeclaration): ts.ClassElement[] {
  return owner.members.filter((member) => !isStatic(member));
}

function methodsOf(owner: ts.ClassDeclaration): (ts.MethodDeclaration | ts.AccessorDeclaration)[] {
  return instanceMembersOf(owner).filter((member) => ts.isMethodDeclaration(member) || ts.isAccessor(member));
}

function parameterFieldsOf(owner: ts.ClassDeclaration): ts.Identifier[] {
  return (constructorOf(owner)?.parameters ?? []).flatMap((parameter) =>
    ts.isParameterPropertyDeclaration(parameter, parameter.parent) ? parameter.name : [],
  );
}

function isThis(node: ts.Node): node is ts.ThisExpression {
  return node.kind === ts.SyntaxKind.ThisKeyword;
}

function textOf(name: ts.PropertyName): string {
  return ts.isComputedPropertyName(name) ? name.getText() : name.text;
}
