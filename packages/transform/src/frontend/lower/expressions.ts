/** Lowers an expression: emits its side effects, in JavaScript's order, and returns what it stands for. */

import { ts } from "ts-morph";
import { constant, truth } from "../../ir/build.ts";
import { spanOf } from "../../source/project.ts";
import { isMemberAccess, type MemberAccess } from "../../source/syntax.ts";
import { unwrap } from "../../source/wrappers.ts";
import type { Context } from "../core/context.ts";
import { conditional, holding, narrowed } from "../core/control.ts";
import { refuse } from "../core/refusals.ts";
import { hasBody } from "../core/syntax.ts";
import { literal, NONE, scalar, UNDEFINED, type Value } from "../core/values.ts";
import { readOuterName, readThis, staticMemberOf } from "../host/outer-names.ts";
import { readName } from "./bindings.ts";
import { closureOf, lowerCall, lowerNew } from "./calls.ts";
import { isNullish, whenPresent } from "./coerce.ts";
import { lowerArrayLiteral, lowerObjectLiteral } from "./literals.ts";
import { getMember } from "./members.ts";
import { lowerBinary, lowerCondition, lowerEffect, lowerTypeof, lowerUnary } from "./operators.ts";

const SYNTAX_NAMES: Partial<Record<ts.SyntaxKind, string>> = {
  [ts.SyntaxKind.BigIntLiteral]: "a BigInt",
  [ts.SyntaxKind.TemplateExpression]: "building a string",
  [ts.SyntaxKind.TaggedTemplateExpression]: "a tagged template",
  [ts.SyntaxKind.RegularExpressionLiteral]: "a regular expression",
  [ts.SyntaxKind.ClassExpression]: "a class",
  [ts.SyntaxKind.DeleteExpression]: "deleting a property",
  [ts.SyntaxKind.SuperKeyword]: "the base class's member",
};

export function lowerExpression(cx: Context, wrapped: ts.Expression): Value {
  const node = unwrap(wrapped);
  if (!cx.code.isReachable) return NONE;
  cx.code.countStep();
  if (ts.isIdentifier(node)) return narrowed(cx, readName(cx, node));
  if (ts.isNumericLiteral(node)) return scalar(constant(Number(node.text), spanOf(node)));
  if (ts.isStringLiteralLike(node)) return literal(node.text);
  if (ts.isBinaryExpression(node)) return lowerBinary(cx, node);
  if (ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node)) return lowerUnary(cx, node);
  if (isMemberAccess(node) || ts.isCallExpression(node)) return lowerChain(cx, node, (value) => value);
  if (ts.isNewExpression(node)) return lowerNew(cx, node);
  if (ts.isArrayLiteralExpression(node)) return lowerArrayLiteral(cx, node);
  if (ts.isObjectLiteralExpression(node)) return lowerObjectLiteral(cx, node);
  if (ts.isTypeOfExpression(node)) return lowerTypeof(cx, node);
  if (hasBody(node)) return closureOf(cx, node);
  if (ts.isConditionalExpression(node)) {
    const [whenTrue, whenFalse] = [node.whenTrue, node.whenFalse].map((arm) => () => lowerExpression(cx, arm));
    return conditional(cx, node, lowerCondition(cx, node.condition), whenTrue, whenFalse);
  }
  if (ts.isVoidExpression(node)) {
    lowerEffect(cx, node.expression);
    return UNDEFINED;
  }
  switch (node.kind) {
    case ts.SyntaxKind.TrueKeyword:
    case ts.SyntaxKind.FalseKeyword:
      return scalar(truth(node.kind === ts.SyntaxKind.TrueKeyword, spanOf(node)));
    case ts.SyntaxKind.NullKeyword:
      return literal(null);
    case ts.SyntaxKind.ThisKeyword:
      return readThis(cx, node);
    case ts.SyntaxKind.AwaitExpression:
      return refuse(cx, "suspends-codelet", node, "an `await`");
    case ts.SyntaxKind.YieldExpression:
      return refuse(cx, "suspends-codelet", node, "a `yield`");
    default:
      return refuse(cx, "unsupported-syntax", node, SYNTAX_NAMES[node.kind] ?? "this kind of expression");
  }
}

/** Lowers a link of a chain such as `a?.b[c](d)`, then `rest`, which a `?.` that finds nothing skips. */
function lowerChain(cx: Context, node: ts.Expression, rest: (value: Value) => Value): Value {
  if (ts.isCallExpression(node)) return lowerCall(cx, node, rest);
  if (ts.isNonNullExpression(node)) return lowerChain(cx, node.expression, rest);
  if (!isMemberAccess(node)) return rest(lowerExpression(cx, node));
  const member = staticMemberOf(cx, node);
  if (member) return rest(readOuterName(cx, node, member));
  return lowerAccess(cx, node, (object, key) => rest(narrowed(cx, getMember(cx, object, key, node))));
}

/** Evaluates the object and the key of an access. */
export function lowerAccess(cx: Context, node: MemberAccess, rest: (object: Value, key: Value) => Value): Value {
  return lowerOperand(cx, node, (value) => {
    if (ts.isPropertyAccessExpression(node)) return rest(value, literal(node.name.text));
    const [[object], key] = holding(cx, [value], () => lowerExpression(cx, node.argumentExpression));
    return rest(object, key);
  });
}

/** Evaluates what stands before the `.`, `[` or `(` of a link. */
export function lowerOperand(
  cx: Context,
  link: MemberAccess | ts.CallExpression,
  rest: (value: Value) => Value,
): Value {
  return lowerChain(cx, link.expression, (value) => unlessSkipped(cx, link, value, rest));
}

/** Goes on with a chain, unless the link's `?.` finds nothing. */
export function unlessSkipped(
  cx: Context,
  link: MemberAccess | ts.CallExpression,
  value: Value,
  rest: (value: Value) => Value,
): Value {
  if (!link.questionDotToken) return rest(value);
  const kept = cx.code.keepValue(value, "optional");
  const present = (): Value => rest(whenPresent(cx, kept));
  return conditional(cx, link, isNullish(cx, kept, link), () => UNDEFINED, present);
}
