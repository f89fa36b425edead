/** `Math`, `Number`, and the constructors of arrays. */

import { ts } from "ts-morph";
import { assign, constant, reference, truth } from "../../ir/build.ts";
import { and, apply, applyMath, applyUnary, isConstant, not } from "../../ir/fold.ts";
import type { Expr, MathFunction, UnaryOp } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import type { Context } from "../core/context.ts";
import { distribute, distributeEffect, giveUp } from "../core/control.ts";
import { quote, refuse } from "../core/refusals.ts";
import { ownersAssigning } from "../core/syntax.ts";
import { isList, literal, overAlternatives, scalar, UNDEFINED, type Value } from "../core/values.ts";
import { shapeOfHost, testHost } from "../host/host-values.ts";
import { TYPED_ARRAYS } from "../host/types.ts";
import { type ArrayKind, allocate, NUMBER_ARRAY, storeWithin, toLength } from "./arrays.ts";
import { callValue } from "./calls.ts";
import { isUndefined, toBoolean, toNumber } from "./coerce.ts";
import { lowerExpression } from "./expressions.ts";
import { arrayOf, makeList } from "./literals.ts";
import { getMember } from "./members.ts";
import { copyOf, generate, readingFirst } from "./new-arrays.ts";
import { asSequence, eachIndex, elementOf, repeat } from "./sequences.ts";

/** How many arguments each takes. One that takes any number is given what it returns for none. */
const MATH: Record<MathFunction, 1 | 2 | { readonly empty: number }> = {
  abs: 1,
  sign: 1,
  floor: 1,
  ceil: 1,
  round: 1,
  trunc: 1,
  fround: 1,
  clz32: 1,
  sqrt: 1,
  cbrt: 1,
  exp: 1,
  expm1: 1,
  log: 1,
  log1p: 1,
  log2: 1,
  log10: 1,
  sin: 1,
  cos: 1,
  tan: 1,
  asin: 1,
  acos: 1,
  atan: 1,
  sinh: 1,
  cosh: 1,
  tanh: 1,
  asinh: 1,
  acosh: 1,
  atanh: 1,
  imul: 2,
  pow: 2,
  atan2: 2,
  min: { empty: Infinity },
  max: { empty: -Infinity },
  hypot: { empty: 0 },
};

function mathFunctionOf(name: string): MathFunction | undefined {
  const [owner, member] = name.split(".");
  return owner === "Math" && Object.hasOwn(MATH, member ?? "") ? (member as MathFunction) : undefined;
}

export function builtinMember(cx: Context, owner: string, key: string, node: ts.Node): Value {
  const name = `${owner}.${key}`;
  const patch = ownersAssigning(cx.project, key).find((object) => object.getText() === owner);
  if (patch) return refuse(cx, "unknown-callee", node, `the program assigns ${quote(patch.parent)}`);
  const value: unknown = Reflect.get(Reflect.get(globalThis, owner) ?? {}, key);
  if (typeof value !== "number" && typeof value !== "function")
    return refuse(cx, "unsupported-method", node, "", `\`${name}\``);
  return typeof value === "number" ? scalar(constant(value, spanOf(node))) : { kind: "builtin", name };
}

export function callBuiltin(cx: Context, name: string, receiver: Value, args: readonly Value[], node: ts.Node): Value {
  const [first = UNDEFINED] = args;
  const mathFunction = mathFunctionOf(name);
  if (mathFunction) return scalar({ ...callMath(cx, mathFunction, args, node), span: spanOf(node) });
  const [owner, member] = name.split(".");
  const kind = arrayKindOf(owner);
  const isOnItsClass = receiver.kind === "builtin" ? receiver.name === owner : kind?.plain;
  if (kind && member && !isOnItsClass) return giveUp(cx, node, `\`${name}\` is called without its class`);
  if (kind && member === "from") return arrayFrom(cx, kind, args, node);
  if (kind && member === "of") return kind.plain ? makeList(cx, args, node) : arrayOf(cx, kind, args, node);
  switch (name) {
    case "Array":
      return constructBuiltin(cx, name, args, node);
    case "Array.isArray":
      return scalar(isPlainArray(cx, first, node));
    case "Boolean":
      return scalar(toBoolean(cx, first, node));
    case "Number":
      return scalar(
        args.length === 0 ? constant(0, spanOf(node)) : cx.undefineds.knownDefined(toNumber(cx, first, node)),
      );
    case "isNaN":
    case "isFinite":
      return scalar(applyUnary(name, toNumber(cx, first, node)));
    case "Number.isNaN":
      return testNumber(cx, "isNaN", first, node);
    case "Number.isFinite":
      return testNumber(cx, "isFinite", first, node);
    case "Number.isInteger":
      return testNumber(cx, "isInteger", first, node);
    case "Number.isSafeInteger": {
      const number = cx.code.keepValue(first, "number");
      const isSmall = apply("le", applyMath("abs", toNumber(cx, number, node)), Number.MAX_SAFE_INTEGER);
      return scalar(and(toBoolean(cx, testNumber(cx, "isInteger", number, node), node), isSmall));
    }
    default:
      return refuse(cx, name === "Math.random" ? "impure-random" : "unsupported-method", node, "", `\`${name}\``);
  }
}

function callMath(cx: Context, name: MathFunction, args: readonly Value[], node: ts.Node): Expr {
  const arity = MATH[name];
  const operand = (index: number): Expr => {
    const source = (ts.isCallExpression(node) && node.arguments[index]) || node;
    return toNumber(cx, args[index] ?? UNDEFINED, source);
  };
  if (args.length > 2) requirePairwise(cx, name, node);
  if (arity === 1) return applyMath(name, operand(0));
  if (arity === 2) return applyMath(name, operand(0), operand(1));
  const operands = args.map((_, index) => operand(index));
  while (operands.length < 2) operands.push(constant(arity.empty, spanOf(node)));
  return operands.reduce((all, next) => applyMath(name, all, next));
}

/** Taken two at a time, `hypot` rounds more often than JavaScript's does. */
function requirePairwise(cx: Context, name: MathFunction, node: ts.Node): void {
  if (name !== "hypot" || cx.codelet.precision !== "exact") return;
  cx.code.bail("`Math.hypot` of more than two numbers would round differently", spanOf(node));
}

/** `Math.max(...values)` and its like, which walk the array. Returns nothing for any other call. */
export function spreadExtreme(cx: Context, builtin: string, node: ts.CallExpression): Value | undefined {
  const name = mathFunctionOf(builtin);
  const [spread] = node.arguments;
  const arity = name && MATH[name];
  if (!name || typeof arity !== "object" || node.arguments.length !== 1 || !ts.isSpreadElement(spread))
    return undefined;
  const span = spanOf(node);
  requirePairwise(cx, name, node);
  const values = cx.code.keepValue(lowerExpression(cx, spread.expression), "values");
  const result = cx.code.variable(name, constant(arity.empty, span));
  distributeEffect(cx, node, values, (one) => {
    const sequence = asSequence(cx, one, spread.expression);
    if (!sequence) return;
    eachIndex(cx, sequence, node, (index) => {
      const element = toNumber(cx, elementOf(cx, sequence, index, spread), spread);
      cx.code.emit(assign(result, applyMath(name, reference(result, span), element)));
    });
  });
  return scalar(reference(result, span));
}

/** `Number`'s predicates convert nothing, so they are false of `undefined`. */
function testNumber(cx: Context, op: UnaryOp, value: Value, node: ts.Node): Value {
  return scalar(
    overAlternatives(value, (one) => {
      const mayBeNumber = one.kind === "scalar" ? one.expr.type !== "bool" : one.kind === "host" || one.kind === "none";
      if (!mayBeNumber) return truth(false, spanOf(node));
      const number = toNumber(cx, one, node);
      if (op === "isNaN") cx.undefineds.mustBeDefined(number);
      return applyUnary(op, number);
    }),
  );
}

function isPlainArray(cx: Context, value: Value, node: ts.Node): Expr {
  return overAlternatives(value, (one) => {
    if (one.kind === "host") return testHost(cx, one, (subject) => `Array.isArray(${subject})`);
    if (one.kind === "array" && one.storage.plain) return not(isUndefined(cx, one, node));
    return truth(one.kind === "rows" || isList(one), spanOf(node));
  });
}

function arrayKindOf(className: string): ArrayKind | undefined {
  const element = TYPED_ARRAYS.get(className);
  return className === "Array" ? NUMBER_ARRAY : element && { element, plain: false };
}

export function constructBuiltin(cx: Context, name: string, args: readonly Value[], node: ts.Node): Value {
  const kind = arrayKindOf(name);
  if (!kind) return refuse(cx, "unsupported-method", node);
  if (kind.plain && args.length !== 1) return makeList(cx, args, node);
  if (args.length > 1) return refuse(cx, "unsupported-syntax", node, "a view of a buffer");
  return distribute(cx, node, args[0] ?? scalar(constant(0, spanOf(node))), (one) => {
    const isLength = one.kind === "scalar" || (one.kind === "host" && shapeOfHost(cx, one) === "unknown");
    if (one.kind === "literal") return giveUp(cx, node, "an array's length is missing");
    const isItem = kind.plain && one.kind === "scalar" && one.expr.type === "bool";
    if (!isLength || isItem) return kind.plain ? makeList(cx, args, node) : copyOf(cx, one, kind, node);
    const length = toLength(cx, one, node);
    const array = allocate(cx, kind, length, node);
    if (kind.plain && !isFilledAtOnce(node) && !isConstant(length, 0)) {
      const hole = scalar(constant(Number.NaN, length.span));
      repeat(cx, length, node, (index) => storeWithin(cx, array, index, hole, node));
      cx.undefineds.addHoles(array.storage.array);
    }
    return array;
  });
}

/** As in `new Array(n).fill(0)`, which leaves no holes. */
function isFilledAtOnce({ parent }: ts.Node): boolean {
  if (!ts.isPropertyAccessExpression(parent) || parent.name.text !== "fill") return false;
  return ts.isCallExpression(parent.parent) && parent.parent.arguments.length <= 1;
}

function arrayFrom(cx: Context, kind: ArrayKind, [source = UNDEFINED, map]: readonly Value[], node: ts.Node): Value {
  const transform = (element: Value, index: Expr): Value =>
    map ? callValue(cx, map, UNDEFINED, [element, scalar(index)], node) : element;
  if (source.kind !== "record" || source.isList || source.owner) {
    const copy = (from: Value): Value => copyOf(cx, from, kind, node, map && transform);
    return map && !kind.plain ? readingFirst(cx, source, node, copy) : copy(source);
  }
  if (source.fields.size !== 1) return refuse(cx, "unsupported-syntax", node, "an array-like with more than a length");
  const length = toLength(cx, getMember(cx, source, literal("length"), node), node);
  return generate(cx, kind, length, node, (index) => transform(UNDEFINED, index));
}
