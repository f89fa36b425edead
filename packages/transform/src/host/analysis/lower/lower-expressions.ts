/** Lowers expressions. Types play no part: a cast is its operand. */

import { ts } from "ts-morph";
import { isMemberAccess, type MemberAccess } from "../../../source/syntax.ts";
import { unwrap } from "../../../source/wrappers.ts";
import {
  isPrimitiveSlot,
  type Key,
  LABEL,
  type Member,
  NOTHING,
  NUMBER,
  type Operand,
  type Slot,
  TEXT,
} from "../instructions.ts";
import { ELEMENTS, PROTOTYPE, positionKey, symbolKey } from "../keys.ts";
import { CannotAnalyze } from "../limits.ts";
import { lowerCall, lowerJsx, lowerNew, lowerTaggedTemplate } from "./lower-calls.ts";
import { defineMethod, lowerClass } from "./lower-classes.ts";
import { lowerFunctionExpression } from "./lower-functions.ts";
import { lowerFreeName } from "./lower-modules.ts";
import { assign, update } from "./lower-patterns.ts";
import { HOME_OBJECT, type Scope } from "./scope.ts";

const Kind = ts.SyntaxKind;

export function lowerOperand(scope: Scope, node: ts.Expression): Operand {
  return { slot: lowerExpression(scope, node), node };
}

export function lowerExpression(scope: Scope, expression: ts.Expression): Slot {
  const node = unwrap(expression);
  scope.enter(node);
  const slot = lowerUnwrapped(scope, node);
  scope.leave();
  for (let outer: ts.Node = node; outer !== expression.parent; outer = outer.parent) scope.record(outer, slot);
  return slot;
}

function lowerUnwrapped(scope: Scope, node: ts.Expression): Slot {
  if (ts.isIdentifier(node)) return scope.variable(node.text) ?? lowerFreeName(scope, node);
  if (isMemberAccess(node)) return scope.produce(node, { op: "load", member: lowerMember(scope, node) });
  if (ts.isBinaryExpression(node)) return lowerBinary(scope, node);
  if (ts.isCallExpression(node)) return lowerCall(scope, node);
  if (ts.isNewExpression(node)) return lowerNew(scope, node);
  if (ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node)) return lowerUnary(scope, node);
  if (ts.isArrowFunction(node) || ts.isFunctionExpression(node)) return lowerFunctionExpression(scope, node);
  if (ts.isClassExpression(node)) return lowerClass(scope, node);
  if (ts.isArrayLiteralExpression(node)) return lowerArray(scope, node);
  if (ts.isObjectLiteralExpression(node)) return lowerObject(scope, node);
  if (ts.isTemplateExpression(node)) return lowerTemplate(scope, node);
  if (ts.isTaggedTemplateExpression(node)) return lowerTaggedTemplate(scope, node);
  if (ts.isYieldExpression(node)) return lowerYield(scope, node);
  if (ts.isDeleteExpression(node)) return lowerDelete(scope, node);
  if (ts.isJsxElement(node) || ts.isJsxSelfClosingElement(node) || ts.isJsxFragment(node)) return lowerJsx(scope, node);
  if (ts.isAwaitExpression(node)) {
    return scope.produce(node, { op: "await", value: lowerOperand(scope, node.expression) });
  }
  if (ts.isConditionalExpression(node)) {
    lowerExpression(scope, node.condition);
    return scope.union(node, lowerExpression(scope, node.whenTrue), lowerExpression(scope, node.whenFalse));
  }
  if (ts.isTypeOfExpression(node) || ts.isVoidExpression(node)) {
    lowerExpression(scope, node.expression);
    return ts.isVoidExpression(node) ? NOTHING : TEXT;
  }
  if (ts.isMetaProperty(node)) {
    if (node.keywordToken === Kind.NewKeyword) return scope.variable("new.target") ?? NOTHING;
    return scope.load(node, { slot: scope.produce(node, { op: "global" }) }, "import.meta");
  }
  return lowerLeaf(scope, node);
}

function lowerLeaf(scope: Scope, node: ts.Expression): Slot {
  switch (node.kind) {
    case Kind.NumericLiteral:
    case Kind.BigIntLiteral:
    case Kind.TrueKeyword:
    case Kind.FalseKeyword:
      return NUMBER;
    case Kind.StringLiteral:
    case Kind.NoSubstitutionTemplateLiteral:
      return TEXT;
    case Kind.NullKeyword:
    case Kind.OmittedExpression:
    case Kind.PrivateIdentifier:
      return NOTHING;
    case Kind.ThisKeyword:
      return scope.variable("this") ?? NOTHING;
    case Kind.RegularExpressionLiteral:
      return scope.produce(node, { op: "allocate", shape: "regexp" });
    default:
      throw new CannotAnalyze(node, "homp doesn't know this kind of expression", "write it another way");
  }
}

export function lowerMember(scope: Scope, node: MemberAccess): Member {
  const key = ts.isPropertyAccessExpression(node)
    ? lowerName(scope, node.name)
    : lowerKey(scope, node.argumentExpression);
  if (node.expression.kind !== Kind.SuperKeyword) return { object: lowerOperand(scope, node.expression), key };
  const parent = scope.load(node, { slot: scope.variable(HOME_OBJECT) ?? NOTHING }, PROTOTYPE);
  return { object: { slot: parent }, key, receiver: scope.variable("this") ?? NOTHING };
}

export function lowerName(scope: Scope, name: ts.PropertyName): Key {
  if (ts.isComputedPropertyName(name)) return lowerKey(scope, name.expression);
  return ts.isPrivateIdentifier(name) ? (scope.find(name.text)?.key ?? name.text) : name.text;
}

function lowerKey(scope: Scope, expression: ts.Expression): Key {
  const node = unwrap(expression);
  if (ts.isStringLiteralLike(node) || ts.isNumericLiteral(node)) return node.text;
  if (ts.isPropertyAccessExpression(node) && isGlobalName(scope, node.expression, "Symbol")) {
    return symbolKey(node.name.text);
  }
  const key = lowerOperand(scope, expression);
  scope.convert(expression.parent, key);
  return key.slot === NUMBER ? ELEMENTS : key;
}

export function isGlobalName(scope: Scope, node: ts.Expression, name: string): boolean {
  return ts.isIdentifier(node) && node.text === name && !scope.find(name);
}

function lowerUnary(scope: Scope, node: ts.PrefixUnaryExpression | ts.PostfixUnaryExpression): Slot {
  if (node.operator === Kind.PlusPlusToken || node.operator === Kind.MinusMinusToken) {
    return update(scope, node.operand, node, (old) => {
      scope.convert(node, old);
      return { slot: NUMBER };
    });
  }
  const operand = lowerOperand(scope, node.operand);
  if (node.operator !== Kind.ExclamationToken) scope.convert(node, operand);
  return NUMBER;
}

function lowerDelete(scope: Scope, node: ts.DeleteExpression): Slot {
  const target = unwrap(node.expression);
  if (isMemberAccess(target)) {
    const member = lowerMember(scope, target);
    probe(scope, node, member.object);
    scope.emit(node, { op: "delete", member });
  } else lowerExpression(scope, target);
  return NUMBER;
}

/** For `in`, `delete` and `for...in`, which move no reference but run a Proxy's traps, as any access does. */
export function probe(scope: Scope, node: ts.Node, object: Operand): void {
  scope.load(node, object, "length");
}

function lowerBinary(scope: Scope, node: ts.BinaryExpression): Slot {
  const operator = node.operatorToken.kind;
  if (operator === Kind.EqualsToken) {
    const value = lowerOperand(scope, node.right);
    assign(scope, node.left, value, node);
    return value.slot;
  }
  if (operator >= Kind.FirstCompoundAssignment && operator <= Kind.LastCompoundAssignment) {
    return lowerCompoundAssignment(scope, node);
  }
  const left = lowerOperand(scope, node.left);
  const right = lowerOperand(scope, node.right);
  switch (operator) {
    case Kind.CommaToken:
      return right.slot;
    case Kind.AmpersandAmpersandToken:
      // The left side is the result only if it is falsy, which no object is.
      return right.slot;
    case Kind.BarBarToken:
    case Kind.QuestionQuestionToken:
      return scope.union(node, left.slot, right.slot);
    case Kind.EqualsEqualsEqualsToken:
    case Kind.ExclamationEqualsEqualsToken:
      return NUMBER;
    case Kind.EqualsEqualsToken:
    case Kind.ExclamationEqualsToken:
      return left.slot === NOTHING || right.slot === NOTHING ? NUMBER : arithmetic(scope, node, left, right);
    case Kind.InKeyword:
      scope.convert(node, left);
      probe(scope, node, right);
      return NUMBER;
    case Kind.InstanceOfKeyword: {
      const callee = { object: right, key: symbolKey("hasInstance") };
      scope.produce(node, { op: "call", callee, args: { fixed: [left] } });
      return NUMBER;
    }
    default:
      return arithmetic(scope, node, left, right);
  }
}

function lowerCompoundAssignment(scope: Scope, node: ts.BinaryExpression): Slot {
  const right = lowerOperand(scope, node.right);
  switch (node.operatorToken.kind) {
    case Kind.AmpersandAmpersandEqualsToken:
    case Kind.BarBarEqualsToken:
    case Kind.QuestionQuestionEqualsToken: {
      const result = scope.produce(node, { op: "copy", from: right.slot });
      update(scope, node.left, node, (old) => {
        scope.copy(node, result, old.slot);
        return right;
      });
      return result;
    }
    default:
      return update(scope, node.left, node, (old) => ({ slot: arithmetic(scope, node, old, right) }));
  }
}

function arithmetic(scope: Scope, node: ts.BinaryExpression, left: Operand, right: Operand): Slot {
  const into = left.slot === TEXT || right.slot === TEXT ? "text" : "number";
  scope.convert(node, left, into);
  scope.convert(node, right, into);
  const operator = node.operatorToken.kind;
  if (operator !== Kind.PlusToken && operator !== Kind.PlusEqualsToken) return NUMBER;
  if (isPrimitiveSlot(left.slot) && left.slot === right.slot) return left.slot;
  return scope.produce(node, { op: "add", left: left.slot, right: right.slot });
}

function lowerTemplate(scope: Scope, node: ts.TemplateExpression): Slot {
  let result = TEXT;
  for (const span of node.templateSpans) {
    const part = lowerOperand(scope, span.expression);
    scope.convert(node, part, "text");
    if (part.slot === NUMBER) result = LABEL;
  }
  return result;
}

function lowerYield(scope: Scope, node: ts.YieldExpression): Slot {
  const value = node.expression ? lowerOperand(scope, node.expression) : { slot: NOTHING };
  if (!node.asteriskToken) return scope.produce(node, { op: "yield", value });
  const awaits = scope.builder.routine.isAsync;
  const items = scope.produce(node, { op: "iterate", source: value, lasting: true, awaits });
  const sent = scope.produce(node, { op: "yield", value: { slot: items } });
  // What the consumer sends is passed on to the inner iterator.
  scope.produce(node, { op: "call", callee: { object: value, key: "next" }, args: { fixed: [{ slot: sent }] } });
  return items;
}

export function lowerSpread(scope: Scope, node: ts.SpreadElement): Slot {
  return scope.produce(node, { op: "iterate", source: lowerOperand(scope, node.expression), lasting: false });
}

function lowerArray(scope: Scope, node: ts.ArrayLiteralExpression): Slot {
  const object = scope.produce(node, { op: "allocate", shape: "array" });
  const defined = new Set<Slot>();
  let hasSpread = false;
  node.elements.forEach((element, position) => {
    hasSpread ||= ts.isSpreadElement(element);
    const value = ts.isSpreadElement(element) ? lowerSpread(scope, element) : lowerExpression(scope, element);
    const key = hasSpread ? ELEMENTS : positionKey(position);
    if (key === ELEMENTS && defined.has(value)) return;
    if (key === ELEMENTS) defined.add(value);
    scope.emit(node, { op: "define", object, key, value });
  });
  return object;
}

function lowerObject(scope: Scope, node: ts.ObjectLiteralExpression): Slot {
  const object = scope.produce(node, { op: "allocate", shape: "object" });
  for (const property of node.properties) {
    if (ts.isSpreadAssignment(property)) {
      scope.emit(property, { op: "spread", object, from: lowerOperand(scope, property.expression) });
    } else if (ts.isPropertyAssignment(property) || ts.isShorthandPropertyAssignment(property)) {
      const value = lowerExpression(scope, ts.isPropertyAssignment(property) ? property.initializer : property.name);
      scope.emit(property, { op: "define", object, key: lowerName(scope, property.name), value });
    } else {
      defineMethod(scope, property, object);
    }
  }
  return object;
}
