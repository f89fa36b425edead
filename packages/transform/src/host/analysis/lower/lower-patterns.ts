/** Lowers what stands on the left: names, members, and destructuring in declarations and assignments alike. */

import { ts } from "ts-morph";
import { boundNames } from "../../../source/bound-names.ts";
import { isMemberAccess, type MemberAccess } from "../../../source/syntax.ts";
import { unwrap } from "../../../source/wrappers.ts";
import type { Operand, Slot } from "../instructions.ts";
import { ELEMENTS } from "../keys.ts";
import { lowerExpression, lowerMember, lowerName, lowerOperand } from "./lower-expressions.ts";
import { claim, residentField } from "./lower-resident.ts";
import type { Scope } from "./scope.ts";

type Target = ts.Expression | ts.BindingName;

/** One entry of a pattern, in either syntax. */
interface Entry {
  readonly target: Target;
  readonly name?: ts.PropertyName | undefined;
  readonly fallback?: ts.Expression | undefined;
  readonly isRest?: boolean;
}

export function declareResident(scope: Scope, pattern: ts.BindingName): void {
  for (const name of boundNames(pattern)) {
    const binding = scope.find(name.text);
    if (binding) binding.residentName = name;
  }
}

/** `node` is the assignment or declaration. */
export function assign(scope: Scope, wrapped: Target, value: Operand, node: ts.Node): void {
  const target = ts.isExpression(wrapped) ? unwrap(wrapped) : wrapped;
  scope.enter(target);
  if (ts.isIdentifier(target)) assignName(scope, target, value, node);
  else if (isMemberAccess(target)) assignMember(scope, target, value);
  else if (ts.isArrayBindingPattern(target) || ts.isArrayLiteralExpression(target)) assignItems(scope, target, value);
  else if (ts.isObjectBindingPattern(target) || ts.isObjectLiteralExpression(target))
    assignFields(scope, target, value);
  else lowerExpression(scope, target);
  scope.leave();
}

function assignMember(scope: Scope, target: MemberAccess, value: Operand): void {
  const member = lowerMember(scope, target);
  const field =
    target.expression.kind === ts.SyntaxKind.ThisKeyword ? scope.find(residentField(member.key)) : undefined;
  scope.emit(target, { op: "store", member, value: claim(scope, field, value) });
}

function assignName(scope: Scope, name: ts.Identifier, value: Operand, node: ts.Node): void {
  const slot = scope.variable(name.text);
  if (slot === undefined) {
    scope.store(node, scope.produce(node, { op: "global" }), name.text, value);
    return;
  }
  scope.copy(node, slot, claim(scope, scope.find(name.text), value).slot);
  scope.record(name, slot);
}

/** Reads the target, and writes back what `change` makes of it. */
export function update(scope: Scope, wrapped: ts.Expression, node: ts.Node, change: (old: Operand) => Operand): Slot {
  const target = unwrap(wrapped);
  if (!isMemberAccess(target)) {
    const value = change({ slot: lowerExpression(scope, target) });
    if (ts.isIdentifier(target)) assignName(scope, target, value, node);
    return value.slot;
  }
  const member = lowerMember(scope, target);
  const value = change({ slot: scope.produce(target, { op: "load", member }) });
  scope.emit(target, { op: "store", member, value });
  return value.slot;
}

function entryOf(node: ts.Expression | ts.BindingElement | ts.ObjectLiteralElementLike): Entry | undefined {
  if (ts.isBindingElement(node)) {
    const name = node.propertyName ?? (ts.isIdentifier(node.name) ? node.name : undefined);
    return { target: node.name, name, fallback: node.initializer, isRest: node.dotDotDotToken !== undefined };
  }
  if (ts.isSpreadElement(node) || ts.isSpreadAssignment(node)) return { target: node.expression, isRest: true };
  if (ts.isShorthandPropertyAssignment(node)) {
    return { target: node.name, name: node.name, fallback: node.objectAssignmentInitializer };
  }
  if (ts.isPropertyAssignment(node)) {
    const entry = entryOf(node.initializer);
    return entry && { ...entry, name: node.name };
  }
  if (!ts.isExpression(node) || ts.isOmittedExpression(node)) return undefined;
  const hasDefault = ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.EqualsToken;
  return hasDefault ? { target: node.left, fallback: node.right } : { target: node };
}

export function withFallback(scope: Scope, slot: Slot, fallback: ts.Expression | undefined): Operand {
  return { slot: fallback ? scope.union(fallback, slot, lowerOperand(scope, fallback).slot) : slot };
}

function assignItems(scope: Scope, pattern: ts.ArrayBindingPattern | ts.ArrayLiteralExpression, source: Operand): void {
  const entries = pattern.elements.map(entryOf);
  // A default, or a target that is more than a name, runs code between one item and the next.
  const lasting = entries.some((entry) => entry && (entry.fallback !== undefined || !ts.isIdentifier(entry.target)));
  if (entries.every((entry) => entry === undefined)) scope.produce(pattern, { op: "iterate", source, lasting });
  entries.forEach((entry, position) => {
    if (!entry) return;
    if (entry.isRest) {
      const value = scope.produce(pattern, { op: "iterate", source, lasting });
      const object = scope.produce(pattern, { op: "allocate", shape: "array" });
      scope.emit(pattern, { op: "define", object, key: ELEMENTS, value });
      assign(scope, entry.target, { slot: object }, pattern);
    } else {
      const item = scope.produce(pattern, { op: "iterate", source, lasting, position });
      assign(scope, entry.target, withFallback(scope, item, entry.fallback), pattern);
    }
  });
}

function assignFields(
  scope: Scope,
  pattern: ts.ObjectBindingPattern | ts.ObjectLiteralExpression,
  from: Operand,
): void {
  for (const element of ts.isObjectBindingPattern(pattern) ? pattern.elements : pattern.properties) {
    const entry = entryOf(element);
    if (entry?.isRest) {
      const object = scope.produce(pattern, { op: "allocate", shape: "object" });
      scope.emit(pattern, { op: "spread", object, from });
      assign(scope, entry.target, { slot: object }, pattern);
    } else if (entry?.name) {
      const field = scope.load(pattern, from, lowerName(scope, entry.name));
      assign(scope, entry.target, withFallback(scope, field, entry.fallback), pattern);
    }
  }
}
