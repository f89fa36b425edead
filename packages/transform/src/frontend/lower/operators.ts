/** Unary, binary and assignment operators, with JavaScript's order of evaluation. */

import { ts } from "ts-morph";
import { truth } from "../../ir/build.ts";
import { apply, applyMath, applyUnary, not } from "../../ir/fold.ts";
import type { BinaryOp, Expr } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import { unwrap } from "../../source/wrappers.ts";
import type { Context } from "../core/context.ts";
import { conditional, distribute, holding, inOrder } from "../core/control.ts";
import { refuse } from "../core/refusals.ts";
import { isAssignmentOperator, isUpdate } from "../core/syntax.ts";
import { choice, isList, literal, NONE, overAlternatives, scalar, UNDEFINED, type Value } from "../core/values.ts";
import { testHost } from "../host/host-values.ts";
import { classNameOf } from "../host/types.ts";
import { holdingPlace, lowerPlace, readPlace, writePlace } from "./bindings.ts";
import { areEqual, isNullish, isUndefined, toBoolean, toNumber, whenPresent } from "./coerce.ts";
import { lowerExpression } from "./expressions.ts";

const NUMERIC: Readonly<Record<string, BinaryOp | "pow" | undefined>> = {
  "+": "add",
  "-": "sub",
  "*": "mul",
  "/": "div",
  "%": "rem",
  "**": "pow",
  "&": "bitAnd",
  "|": "bitOr",
  "^": "bitXor",
  "<<": "shl",
  ">>": "shr",
  ">>>": "ushr",
  "<": "lt",
  "<=": "le",
  ">": "gt",
  ">=": "ge",
};

const SHORT_CIRCUITS = new Set(["&&", "||", "??"]);

function operatorOf(node: ts.BinaryExpression): string {
  return ts.tokenToString(node.operatorToken.kind) ?? "";
}

export function lowerBinary(cx: Context, node: ts.BinaryExpression): Value {
  const operator = operatorOf(node);
  if (isAssignmentOperator(node.operatorToken.kind)) return lowerAssignment(cx, node, true);
  if (operator === ",") {
    lowerEffect(cx, node.left);
    return lowerExpression(cx, node.right);
  }
  if (SHORT_CIRCUITS.has(operator)) {
    return shortCircuit(cx, node, operator, lowerExpression(cx, node.left), () => lowerExpression(cx, node.right));
  }
  const [left, right] = inOrder(cx, [() => lowerExpression(cx, node.left), () => lowerExpression(cx, node.right)]);
  return combine(cx, node, operator, left, right);
}

function combine(cx: Context, node: ts.BinaryExpression, operator: string, left: Value, right: Value): Value {
  const span = spanOf(node);
  const op = NUMERIC[operator];
  if (op) {
    const [x, y] = [toNumber(cx, left, node.left), toNumber(cx, right, node.right)];
    return scalar({ ...(op === "pow" ? applyMath(op, x, y) : apply(op, x, y)), span });
  }
  if (operator === "instanceof") return scalar(isInstance(cx, node, left, right));
  if (operator === "in") return refuse(cx, "unsupported-syntax", node, "the `in` operator");
  const equal = areEqual(cx, left, right, operator.length === 3, node);
  return scalar(operator.startsWith("!") ? not(equal) : equal);
}

function isInstance(cx: Context, node: ts.BinaryExpression, left: Value, right: Value): Expr {
  if (right.kind !== "builtin") {
    const refused = right.kind === "none" ? NONE : refuse(cx, "unsupported-syntax", node, "a test for this class");
    return toBoolean(cx, refused, node);
  }
  return overAlternatives(left, (one) => {
    if (one.kind === "host") return testHost(cx, one, (subject) => `${subject} instanceof ${right.name}`);

    if (one.kind !== "array")
      return truth((one.kind === "rows" || isList(one)) && right.name === "Array", spanOf(node));
    const matches = classNameOf(one.storage.array.element, one.storage.plain) === right.name;
    return matches ? not(isUndefined(cx, one, node)) : truth(false, spanOf(node));
  });
}

function shortCircuit(cx: Context, node: ts.Node, operator: string, value: Value, right: () => Value): Value {
  const isTest = value.kind === "scalar" && value.expr.type === "bool";
  const left = isTest ? value : cx.code.keepValue(value, "left");
  if (operator === "??") return conditional(cx, node, isNullish(cx, left, node), right, () => whenPresent(cx, left));
  const condition = toBoolean(cx, left, node);
  const decided = scalar(truth(operator === "||", spanOf(node)));
  if (operator === "&&") return conditional(cx, node, condition, right, () => (isTest ? decided : left));
  return conditional(cx, node, condition, () => (isTest ? decided : whenPresent(cx, left)), right);
}

function lowerAssignment(cx: Context, node: ts.BinaryExpression, isUsed: boolean): Value {
  const operator = operatorOf(node).slice(0, -1);
  const right = (): Value => lowerExpression(cx, node.right);
  const evaluated = lowerPlace(cx, node.left);
  const assign = (compute: () => Value): Value => {
    const [place, value] = holdingPlace(cx, evaluated, compute);
    const kept = isUsed ? cx.code.keepValue(value, "assigned") : value;
    writePlace(cx, place, kept);
    return isUsed ? kept : UNDEFINED;
  };
  if (operator === "") return assign(right);
  if (SHORT_CIRCUITS.has(operator))
    return shortCircuit(cx, node, operator, readPlace(cx, evaluated), () => assign(right));
  return assign(() => {
    const [[old], operand] = holding(cx, [readPlace(cx, evaluated)], right);
    return combine(cx, node, operator, old, operand);
  });
}

function lowerUpdate(cx: Context, node: ts.PrefixUnaryExpression | ts.PostfixUnaryExpression, isUsed: boolean): Value {
  const place = lowerPlace(cx, node.operand);
  const keepIf = (wanted: boolean, expr: Expr): Expr => (isUsed && wanted ? cx.code.keep(expr, "updated") : expr);
  const isPrefix = ts.isPrefixUnaryExpression(node);
  const old = keepIf(!isPrefix, toNumber(cx, readPlace(cx, place), node.operand));
  const updated = keepIf(isPrefix, apply(node.operator === ts.SyntaxKind.PlusPlusToken ? "add" : "sub", old, 1));
  writePlace(cx, place, scalar(updated));
  return scalar(isPrefix ? updated : old);
}

export function lowerUnary(cx: Context, node: ts.PrefixUnaryExpression | ts.PostfixUnaryExpression): Value {
  const { operator, operand } = node;
  if (operator === ts.SyntaxKind.PlusPlusToken || operator === ts.SyntaxKind.MinusMinusToken) {
    return lowerUpdate(cx, node, true);
  }
  if (operator === ts.SyntaxKind.ExclamationToken) return scalar(not(lowerCondition(cx, operand)));
  const number = toNumber(cx, lowerExpression(cx, operand), operand);
  if (operator === ts.SyntaxKind.PlusToken) return scalar(cx.undefineds.knownDefined(number));
  return scalar(applyUnary(operator === ts.SyntaxKind.MinusToken ? "neg" : "bitNot", number));
}

export function lowerTypeof(cx: Context, node: ts.TypeOfExpression): Value {
  return distribute(cx, node, lowerExpression(cx, node.expression), (one) => {
    if (one.kind === "host")
      return { ...one, name: `typeof ${one.name}`, code: `typeof ${one.code}`, target: undefined };
    if (one.kind === "literal") return literal(typeof one.value);
    if (one.kind === "builtin") return literal(one.name === "Math" ? "object" : "function");
    if (one.kind === "function" || one.kind === "message")
      return literal(one.kind === "function" ? "function" : "string");
    const name = one.kind !== "scalar" ? "object" : one.expr.type === "bool" ? "boolean" : "number";
    return choice(isUndefined(cx, one, node), literal("undefined"), literal(name));
  });
}

/** An expression of which only the truth matters. */
export function lowerCondition(cx: Context, wrapped: ts.Expression): Expr {
  const node = unwrap(wrapped);
  const operator = ts.isBinaryExpression(node) ? operatorOf(node) : "";
  if (!ts.isBinaryExpression(node) || (operator !== "&&" && operator !== "||")) {
    return toBoolean(cx, lowerExpression(cx, node), node);
  }
  const right = (): Value => scalar(lowerCondition(cx, node.right));
  return toBoolean(cx, shortCircuit(cx, node, operator, scalar(lowerCondition(cx, node.left)), right), node);
}

/** An expression of which only the side effects matter. */
export function lowerEffect(cx: Context, wrapped: ts.Expression): void {
  const node = unwrap(wrapped);
  const effectOf = (operand: ts.Expression) => () => lowerEffect(cx, operand);
  if (isUpdate(node)) {
    lowerUpdate(cx, node, false);
  } else if (ts.isConditionalExpression(node)) {
    cx.code.branch(lowerCondition(cx, node.condition), effectOf(node.whenTrue), effectOf(node.whenFalse));
  } else if (!ts.isBinaryExpression(node)) {
    lowerExpression(cx, node);
  } else if (isAssignmentOperator(node.operatorToken.kind)) {
    lowerAssignment(cx, node, false);
  } else if (operatorOf(node) === "&&" || operatorOf(node) === "||") {
    const left = lowerCondition(cx, node.left);
    cx.code.branch(operatorOf(node) === "&&" ? left : not(left), effectOf(node.right));
  } else if (operatorOf(node) === ",") {
    lowerEffect(cx, node.left);
    lowerEffect(cx, node.right);
  } else {
    lowerBinary(cx, node);
  }
}
