/** Declaring, reading and assigning variables, and taking values apart by patterns. */

import { ts } from "ts-morph";
import { constant } from "../../ir/build.ts";
import { boundNames } from "../../source/bound-names.ts";
import { spanOf } from "../../source/project.ts";
import { isConst } from "../../source/syntax.ts";
import { unwrap } from "../../source/wrappers.ts";
import { cellHolding } from "../core/cells.ts";
import { type Context, withScope } from "../core/context.ts";
import { conditional, distribute, distributeEffect, giveUp, holding, inOrder, readCell } from "../core/control.ts";
import { refuse } from "../core/refusals.ts";
import { findAll, isReassigned, isVar, symbolOf } from "../core/syntax.ts";
import { hasFields, isList, literal, scalar, UNDEFINED, type Value } from "../core/values.ts";
import { requireArray } from "../host/host-members.ts";
import { assignHost } from "../host/host-values.ts";
import { outerVariable, readOuterName } from "../host/outer-names.ts";
import { viewOf } from "./array-methods.ts";
import { NUMBER_ARRAY } from "./arrays.ts";
import { isUndefined, whenPresent } from "./coerce.ts";
import { lowerExpression } from "./expressions.ts";
import { makeList, makeObject } from "./literals.ts";
import { getMember, lowerPropertyName, setMember } from "./members.ts";
import { copyOf } from "./new-arrays.ts";
import { asSequence, fieldOf, itemsOf, keysOf } from "./sequences.ts";

export function readName(cx: Context, name: ts.Identifier): Value {
  const symbol = symbolOf(cx.project, name);
  const binding = symbol && cx.scope.find(symbol);
  if (!binding) return readOuterName(cx, name, symbol);
  if (binding.kind === "cell") return readCell(cx, binding, name);
  if (binding.kind === "lazy") return binding.read();
  return binding.kind === "scalar" ? { ...binding, expr: cx.undefineds.at(binding.expr, spanOf(name)) } : binding;
}

export function assignName(cx: Context, name: ts.Identifier, value: Value): void {
  const symbol = symbolOf(cx.project, name);
  const binding = symbol && cx.scope.find(symbol);
  const declaration = symbol?.valueDeclaration;
  if (declaration && isConst(declaration)) cx.code.bail("a constant is assigned", spanOf(name));
  else if (binding?.kind === "cell") binding.write(value, spanOf(name));
  else if (binding || !symbol || cx.codelet.kind === "function") refuse(cx, "impure-assignment", name);
  else {
    const host = outerVariable(cx, name, symbol);
    if (host.kind === "host") assignHost(cx, host, value, name);
  }
}

export function declareName(cx: Context, name: ts.Identifier, value: Value): void {
  const symbol = symbolOf(cx.project, name);
  if (!symbol) return;
  const isMutable = isVar(name) || isReassigned(cx.project, name);
  const { code } = cx;
  cx.scope.bind(
    symbol,
    isMutable ? cellHolding(code, name.text, value, spanOf(name)) : code.keepValue(value, name.text),
  );
}

/** Declares a function's `var`s. Each starts as `undefined`, or as a copy of the parameter of its name. */
export function hoistVars(outer: Context, body: ts.Node, parameters: readonly ts.ParameterDeclaration[]): Context {
  const cx = withScope(outer);
  const given = parameters.flatMap(({ name }) => boundNames(name));
  const declared = new Set<string>();
  for (const declaration of findAll(body, ts.isVariableDeclaration).filter(isVar)) {
    for (const name of boundNames(declaration.name)) {
      if (declared.has(name.text)) continue;
      declared.add(name.text);
      const parameter = given.find(({ text }) => text === name.text);
      declareName(cx, name, parameter ? readName(outer, parameter) : UNDEFINED);
    }
  }
  return cx;
}

export function withDefault(cx: Context, value: Value, initializer: ts.Expression | undefined): Value {
  if (!initializer) return value;
  const kept = cx.code.keepValue(value, "given");
  const isMissing = isUndefined(cx, kept, initializer);
  const given = (): Value => whenPresent(cx, kept, true);
  return conditional(cx, initializer, isMissing, () => lowerExpression(cx, initializer), given);
}

/** Gives the names of a declaration, or of its pattern, their values. */
export function bindPattern(cx: Context, pattern: ts.BindingName, value: Value): void {
  if (ts.isIdentifier(pattern)) {
    if (isVar(pattern)) assignName(cx, pattern, value);
    else declareName(cx, pattern, value);
    return;
  }
  const whole = keepWhole(cx, value, pattern);
  for (const [index, element] of pattern.elements.entries()) {
    if (ts.isOmittedExpression(element)) continue;
    if (element.dotDotDotToken) {
      bindPattern(cx, element.name, restOf(cx, whole, pattern, element));
      continue;
    }
    const name = element.propertyName ?? (ts.isIdentifier(element.name) ? element.name : undefined);
    const key = ts.isObjectBindingPattern(pattern) && name ? lowerPropertyName(cx, name) : indexKey(index, element);
    const part = getMember(cx, whole, key, element.name, element.initializer !== undefined);
    bindPattern(cx, element.name, withDefault(cx, part, element.initializer));
  }
}

/** The value that a pattern takes apart. */
function keepWhole(cx: Context, value: Value, pattern: ts.Node): Value {
  const whole = cx.code.keepValue(value, "whole");
  if (ts.isArrayBindingPattern(pattern) || ts.isArrayLiteralExpression(pattern)) {
    distributeEffect(cx, pattern, whole, (one) => {
      if (one.kind === "host") requireArray(cx, one);
      else if (hasFields(one)) giveUp(cx, pattern, "an object is taken apart as an array");
    });
  }
  return whole;
}

/** What `...rest` takes: the fields that a pattern has not named, or the elements after its last. */
function restOf(cx: Context, whole: Value, pattern: ts.BindingPattern, rest: ts.BindingElement): Value {
  const taken = pattern.elements.slice(0, -1);
  return distribute(cx, rest, whole, (one) => {
    if (ts.isArrayBindingPattern(pattern)) {
      const sequence = asSequence(cx, one, rest);
      if (sequence && isList(sequence)) return makeList(cx, itemsOf(cx, sequence, rest).slice(taken.length), rest);
      if (sequence?.kind === "array")
        return copyOf(cx, viewOf(cx, sequence, [indexKey(taken.length, rest)], rest), NUMBER_ARRAY, rest);
    }
    const names = taken.map((element) =>
      ts.isBindingElement(element) ? (element.propertyName ?? element.name) : element,
    );
    if (!hasFields(one) || one.owner || !names.every(ts.isIdentifier))
      return refuse(cx, "unsupported-syntax", rest, "this rest element");
    const others = keysOf(one).filter((key) => !names.some((name) => name.text === key));
    return makeObject(cx, new Map(others.map((key) => [key, fieldOf(cx, one, key, rest)])), false, rest);
  });
}

function indexKey(index: number, node: ts.Node): Value {
  return scalar(constant(index, spanOf(node)));
}

/** Something that can be assigned, with the object and key that it needs already evaluated. */
export interface Place {
  readonly node: ts.Expression;
  readonly operands: readonly Value[];
}

export function lowerPlace(cx: Context, target: ts.Expression): Place {
  const node = unwrap(target);
  if (ts.isPropertyAccessExpression(node)) {
    return { node, operands: [lowerExpression(cx, node.expression), literal(node.name.text)] };
  }
  if (!ts.isElementAccessExpression(node)) return { node, operands: [] };
  const operands = [node.expression, node.argumentExpression].map((operand) => () => lowerExpression(cx, operand));
  return { node, operands: inOrder(cx, operands) };
}

export function readPlace(cx: Context, { node, operands: [object, key] }: Place): Value {
  return object ? getMember(cx, object, key, node) : lowerExpression(cx, node);
}

export function writePlace(cx: Context, { node, operands: [object, key] }: Place, value: Value): void {
  if (object) setMember(cx, object, key, value, node);
  else if (ts.isIdentifier(node)) assignName(cx, node, value);
  else if (ts.isArrayLiteralExpression(node) || ts.isObjectLiteralExpression(node)) assignPattern(cx, node, value);
  else refuse(cx, "unsupported-syntax", node, "this target of an assignment");
}

/** Runs `action` between evaluating a place's operands and assigning it. */
export function holdingPlace<Result>(cx: Context, place: Place, action: () => Result): [Place, Result] {
  const [operands, result] = holding(cx, place.operands, action);
  return [{ node: place.node, operands }, result];
}

function assignPattern(
  cx: Context,
  pattern: ts.ArrayLiteralExpression | ts.ObjectLiteralExpression,
  value: Value,
): void {
  const whole = keepWhole(cx, value, pattern);
  const assignPart = (key: Value, element: ts.Expression, shorthandDefault?: ts.Expression): void => {
    const hasDefault = ts.isBinaryExpression(element) && element.operatorToken.kind === ts.SyntaxKind.EqualsToken;
    const [target, initializer] = hasDefault ? [element.left, element.right] : [element, shorthandDefault];
    const [place, part] = holdingPlace(cx, lowerPlace(cx, target), () =>
      withDefault(cx, getMember(cx, whole, key, target, initializer !== undefined), initializer),
    );
    writePlace(cx, place, part);
  };
  if (ts.isArrayLiteralExpression(pattern)) {
    for (const [index, element] of pattern.elements.entries()) {
      if (!ts.isOmittedExpression(element)) assignPart(indexKey(index, element), element);
    }
    return;
  }
  for (const property of pattern.properties) {
    if (ts.isPropertyAssignment(property)) assignPart(lowerPropertyName(cx, property.name), property.initializer);
    else if (!ts.isShorthandPropertyAssignment(property)) refuse(cx, "unsupported-syntax", property, "a rest element");
    else assignPart(literal(property.name.text), property.name, property.objectAssignmentInitializer);
  }
}
