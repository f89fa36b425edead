/** Lowers classes, and the methods and accessors of object literals. */

import { ts } from "ts-morph";
import { isStatic } from "../../../source/is-static.ts";
import { constructorOf } from "../../../source/syntax.ts";
import { type Key, NOTHING, type Operand, OUTSIDE, type Slot, THIS } from "../instructions.ts";
import {
  ELEMENTS,
  GETTERS,
  getterKey,
  isIndex,
  isPrivate,
  PROTOTYPE,
  privateKey,
  SETTERS,
  setterKey,
} from "../keys.ts";
import { callSuper } from "./lower-calls.ts";
import { lowerExpression, lowerName, lowerOperand } from "./lower-expressions.ts";
import { lowerFunction, lowerSignatureAndBody, openRoutine } from "./lower-functions.ts";
import { claim, residentField } from "./lower-resident.ts";
import { lowerBody } from "./lower-statements.ts";
import { HOME_OBJECT, OWN_CLASS, type Scope } from "./scope.ts";

function withHome(outer: Scope, home: Slot): Scope {
  const scope = outer.block();
  scope.declare(HOME_OBJECT, home);
  return scope;
}

export function defineMethod(scope: Scope, node: ts.MethodDeclaration | ts.AccessorDeclaration, object: Slot): void {
  if (!node.body) return;
  const name = lowerName(scope, node.name);
  const value = lowerFunction(withHome(scope, object), node, "method");
  const define = (key: Key): void => scope.emit(node, { op: "define", object, key, value });
  if (ts.isMethodDeclaration(node)) {
    define(name);
  } else if (typeof name === "string" && !isIndex(name)) {
    scope.lowering.program.accessorNames.add(name);
    define(ts.isGetAccessor(node) ? getterKey(name) : setterKey(name));
    if (!isPrivate(name)) define(ts.isGetAccessor(node) ? GETTERS : SETTERS);
  } else {
    define(name);
    scope.emit(node, { op: "escape", value: { slot: object }, reason: "is in an object with a computed accessor" });
  }
}

function decoratorsOf(node: ts.Node): readonly ts.Decorator[] {
  const own = (ts.canHaveDecorators(node) && ts.getDecorators(node)) || [];
  if (ts.isClassLike(node)) return [...own, ...node.members.flatMap(decoratorsOf)];
  return ts.isFunctionLike(node) ? [...own, ...node.parameters.flatMap(decoratorsOf)] : own;
}

export function lowerClass(outer: Scope, node: ts.ClassLikeDeclaration): Slot {
  const scope = outer.block();
  const self = scope.declare(OWN_CLASS).slot;
  if (node.name) scope.declare(node.name.text, self);
  // A decorator can replace or reach any member, private ones too, so a decorated class is handed to outside code.
  const decorators = decoratorsOf(node);
  const classId = scope.lowering.program.instructionCount++;
  for (const { name } of node.members) {
    if (!name || !ts.isPrivateIdentifier(name)) continue;
    scope.declare(name.text).key = decorators.length > 0 ? name.text : privateKey(name.text, classId);
  }

  for (const field of node.members.filter(ts.isPropertyDeclaration)) {
    if (!scope.lowering.resident.has(field) || ts.isComputedPropertyName(field.name)) continue;
    scope.declare(residentField(lowerName(scope, field.name))).residentName = field.name;
  }

  const prototype = scope.load(node, { slot: self }, "prototype");
  const base = node.heritageClauses?.find(({ token }) => token === ts.SyntaxKind.ExtendsKeyword)?.types[0];
  if (base) {
    const parent = lowerExpression(scope, base.expression);
    scope.emit(node, { op: "define", object: self, key: PROTOTYPE, value: parent });
    const value = scope.load(node, { slot: parent }, "prototype");
    scope.emit(node, { op: "define", object: prototype, key: PROTOTYPE, value });
  }

  const instance = openRoutine(withHome(scope, prototype), node, "class");
  lowerConstructor(instance, node, base !== undefined);
  scope.emit(node, { op: "closure", to: self, routine: instance.builder.routine });

  const statics = withHome(scope, self);
  statics.declare("this", self);
  for (const member of node.members) {
    if (ts.isMethodDeclaration(member) || ts.isAccessor(member)) {
      defineMethod(scope, member, isStatic(member) ? self : prototype);
    } else if (ts.isClassStaticBlockDeclaration(member)) {
      lowerBody(statics.block(), member.body.statements);
    } else if (ts.isPropertyDeclaration(member)) {
      if (isStatic(member)) lowerField(statics, member, self);
      else lowerField(instance, member, THIS);
    }
  }

  if (decorators.length > 0) {
    const fixed = decorators.map((decorator) => lowerOperand(scope, decorator.expression));
    scope.emit(node, { op: "call", to: self, callee: OUTSIDE, args: { fixed } });
    scope.emit(node, { op: "escape", value: { slot: self }, reason: undefined });
    instance.emit(node, { op: "escape", value: { slot: THIS }, reason: undefined });
    instance.produce(node, { op: "call", callee: OUTSIDE, args: { fixed: [] } });
  }
  return self;
}

function lowerConstructor(instance: Scope, node: ts.ClassLikeDeclaration, isDerived: boolean): void {
  const { routine } = instance.builder;
  const written = constructorOf(node);
  if (written) {
    instance.lowering.program.routines.set(written, routine);
    const scope = instance.block();
    lowerSignatureAndBody(scope, written);
    for (const parameter of written.parameters) {
      if (!ts.isParameterPropertyDeclaration(parameter, written)) continue;
      const { text } = parameter.name;
      scope.store(parameter, THIS, text, { slot: scope.variable(text) ?? NOTHING });
    }
  } else if (isDerived) {
    // Passing the first arguments on one by one keeps them apart.
    const fixed = Array.from({ length: FORWARDED_ARGUMENTS }, (): Operand => ({ slot: instance.temporary() }));
    routine.parameters.push(...fixed.map(({ slot }) => slot));
    const rest = instance.temporary();
    routine.lists.push({ slot: rest, from: fixed.length });
    callSuper(instance, node, { fixed, spread: instance.load(node, { slot: rest }, ELEMENTS) });
  }
}

const FORWARDED_ARGUMENTS = 8;

function lowerField(scope: Scope, field: ts.PropertyDeclaration, object: Slot): void {
  if (!isStatic(field)) scope.lowering.program.routines.set(field, scope.builder.routine);
  const key = lowerName(scope, field.name);
  const initial = field.initializer && lowerOperand(scope, field.initializer);
  if (initial) scope.store(field, object, key, claim(scope, scope.find(residentField(key)), initial));
  // Even as `undefined`, it may hide an inherited getter.
  else if (typeof key === "string" && field.parent.heritageClauses) scope.store(field, object, key, { slot: NOTHING });
}
