/** The methods of arrays, as loops. */

import { ts } from "ts-morph";
import { constant, reference, truth } from "../../ir/build.ts";
import {
  and,
  apply,
  applyMath,
  applyUnary,
  choose,
  isConstant,
  isCount,
  minus,
  not,
  or,
  plus,
  sameExpr,
} from "../../ir/fold.ts";
import type { BinaryOp, Expr } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import { unwrap } from "../../source/wrappers.ts";
import { cellHolding } from "../core/cells.ts";
import type { Context } from "../core/context.ts";
import { distributeEffect, giveUp, leaveToOriginal, readCell } from "../core/control.ts";
import { refuse } from "../core/refusals.ts";
import { mentionsOf } from "../core/syntax.ts";
import { type ArrayValue, isList, scalar, UNDEFINED, type Value } from "../core/values.ts";
import { requireAtCall } from "../host/host-values.ts";
import { countOf, kindOf, NUMBER_ARRAY, storeWithin } from "./arrays.ts";
import { callValue } from "./calls.ts";
import { areEqual, isUndefined, toBoolean, toNumber } from "./coerce.ts";
import { pop, push, startGrowing, whileWalking } from "./grow-lists.ts";
import { getMember } from "./members.ts";
import { copyOf, snapshotOf } from "./new-arrays.ts";
import { noteMapped, requireNoBuffer } from "./node-buffers.ts";
import { asSequence, eachIndex, elementOf, repeat, requestTable, type Sequence, sizeOf } from "./sequences.ts";

interface Call<Receiver = Sequence> {
  readonly cx: Context;
  readonly receiver: Receiver;
  readonly args: readonly Value[];
  readonly node: ts.CallExpression;
}

const METHODS: Readonly<Record<string, (call: Call) => Value>> = {
  forEach,
  map,
  reduce: (call) => reduce(call, (turn) => turn),
  reduceRight: (call) => reduce(call, fromEnd(call)),
  at,
  some: (call) => search(call, callbackTest(call), () => boolean(call, true), boolean(call, false)),
  every: (call) =>
    search(
      call,
      (index) => not(callbackTest(call)(index)),
      () => boolean(call, false),
      boolean(call, true),
    ),
  filter,
  find,
  findIndex: (call) => search(call, callbackTest(call), scalar, number(call, -1)),
  indexOf: (call) => search(call, equalityTest(call, false), scalar, number(call, -1)),
  includes: (call) => search(call, equalityTest(call, true), () => boolean(call, true), boolean(call, false)),
  fill: inMemory(fill),
  set: inMemory(set),
  subarray: inMemory(({ cx, receiver, args, node }) =>
    receiver.storage.plain ? giveUp(cx, node, "`subarray` is missing") : viewOf(cx, receiver, args, node),
  ),
  slice: inMemory(slice),
  reverse: inMemory(reverse),
  push: ({ cx, receiver, args, node }) => push(cx, receiver, args, node),
  pop: ({ cx, receiver, node }) => pop(cx, receiver, node),
  shift: resize,
  unshift: resize,
};

export function isArrayMethod(name: string): boolean {
  return Object.hasOwn(METHODS, name);
}

export function callArrayMethod(
  cx: Context,
  name: string,
  receiver: Sequence,
  given: readonly Value[],
  node: ts.CallExpression,
): Value {
  // A view is told its length best by the expressions as they were written.
  const args = name === "subarray" || name === "slice" ? given : given.map((arg) => cx.code.keepValue(arg, "argument"));
  const lower = (): Value => METHODS[name]({ cx, receiver, args, node });
  return name === "push" || name === "pop" ? lower() : whileWalking(cx, receiver, lower);
}

function resize({ cx, node }: Call): Value {
  return leaveToOriginal(cx, node, "changes the length of an array");
}

function boolean({ node }: Call, value: boolean): Value {
  return scalar(truth(value, spanOf(node)));
}

function number({ node }: Call, value: number): Value {
  return scalar(constant(value, spanOf(node)));
}

/** A method that needs its receiver to be an array of numbers in memory. */
function inMemory(method: (call: Call<ArrayValue>) => Value): (call: Call) => Value {
  return (call) => {
    const { cx, receiver, node } = call;
    if (receiver.kind === "array") return method({ ...call, receiver });
    if (isList(receiver) && requestTable(cx, receiver, node)) return receiver;
    return refuse(cx, "unsupported-value", node.expression, "needs an array of numbers");
  };
}

function runCallback({ cx, receiver, args, node }: Call, index: Expr): Value {
  const [callback = UNDEFINED, thisValue = UNDEFINED] = args;
  return callValue(cx, callback, thisValue, [elementOf(cx, receiver, index, node), scalar(index), receiver], node);
}

function forEach(call: Call): Value {
  eachIndex(call.cx, call.receiver, call.node, (index) => runCallback(call, index));
  return UNDEFINED;
}

function map({ cx, receiver, args: [callback = UNDEFINED, thisValue = UNDEFINED], node }: Call): Value {
  const kind = receiver.kind === "array" ? kindOf(receiver) : NUMBER_ARRAY;
  noteMapped(cx, receiver);
  return copyOf(cx, receiver, kind, node, (element, index) =>
    callValue(cx, callback, thisValue, [element, scalar(index), receiver], node),
  );
}

function fromEnd({ cx, receiver, node }: Call): (turn: Expr) => Expr {
  const last = cx.code.keep(apply("sub", sizeOf(receiver, node), 1), "last");
  return (turn) => minus(last, turn);
}

function reduce(
  { cx, receiver, args: [callback = UNDEFINED, initial], node }: Call,
  indexAt: (turn: Expr) => Expr,
): Value {
  const span = spanOf(node);
  const [zero, one] = [constant(0, span), constant(1, span)];
  if (!initial) cx.code.bailUnless(apply("gt", sizeOf(receiver, node), 0), "an empty array is reduced");
  const total = cellHolding(cx.code, "total", initial ?? elementOf(cx, receiver, indexAt(zero), node), span);
  const step = (turn: Expr): void => {
    const index = indexAt(turn);
    const operands = [readCell(cx, total, node), elementOf(cx, receiver, index, node), scalar(index), receiver];
    total.write(callValue(cx, callback, UNDEFINED, operands, node), span);
  };
  if (initial) eachIndex(cx, receiver, node, step);
  else if (isList(receiver)) eachIndex(cx, receiver, node, (index) => isConstant(index, 0) || step(index));
  else repeat(cx, minus(sizeOf(receiver, node), one), node, (index) => step(plus(index, one)));
  return readCell(cx, total, node);
}

function callbackTest(call: Call): (index: Expr) => Expr {
  return (index) => toBoolean(call.cx, runCallback(call, index), call.node);
}

function equalityTest({ cx, receiver, args, node }: Call, findsNaN: boolean): (index: Expr) => Expr {
  const [sought = UNDEFINED] = args;
  if (args.length > 1) refuse(cx, "unsupported-syntax", node, "a search from a given index");
  const isByte =
    sought.kind === "scalar" &&
    sought.expr.kind === "const" &&
    sought.expr.type !== "bool" &&
    (sought.expr.value & 255) === sought.expr.value;
  if (!isByte) requireNoBuffer(cx, receiver, findsNaN ? "includes" : "indexOf", node);
  return (index) => {
    const element = elementOf(cx, receiver, index, node);
    const equal = areEqual(cx, element, sought, true, node);
    if (!findsNaN) return equal;
    const differsFromItself = (value: Value): Expr => not(areEqual(cx, value, value, true, node));
    return or(equal, and(differsFromItself(element), differsFromItself(sought)));
  };
}

/** Stops at the first index that passes the test. */
function search(call: Call, test: (index: Expr) => Expr, found: (index: Expr) => Value, otherwise: Value): Value {
  const { cx, receiver, node } = call;
  const span = spanOf(node);
  const result = cellHolding(cx.code, "found", otherwise, span);
  eachIndex(cx, receiver, node, (index, exit) =>
    cx.code.branch(test(index), () => {
      result.write(found(index), span);
      cx.code.jump(exit, span);
    }),
  );
  return readCell(cx, result, node);
}

function find(call: Call): Value {
  const { cx, receiver, args, node } = call;
  const [callback = UNDEFINED, thisValue = UNDEFINED] = args;
  let element: Value = UNDEFINED;
  const test = (index: Expr): Expr => {
    // The callback may store to the array, but what is found is what it was given.
    element = cx.code.keepValue(elementOf(cx, receiver, index, node), "element");
    return toBoolean(cx, callValue(cx, callback, thisValue, [element, scalar(index), receiver], node), node);
  };
  return search(call, test, () => element, UNDEFINED);
}

function filter({ cx, receiver, args: [callback = UNDEFINED, thisValue = UNDEFINED], node }: Call): Value {
  const isNumbers = receiver.kind === "array" || (isList(receiver) && requestTable(cx, receiver, node));
  if (!isNumbers) return refuse(cx, "unsupported-value", node.expression, "needs an array of numbers");
  noteMapped(cx, receiver);
  cx.hindsight.learn(node, "pushed");
  const kept = startGrowing(cx, node);
  if (!kept) return leaveToOriginal(cx, node, "makes an array whose length homp can't foresee");
  eachIndex(cx, receiver, node, (index) => {
    const element = cx.code.keepValue(elementOf(cx, receiver, index, node), "element");
    const passes = callValue(cx, callback, thisValue, [element, scalar(index), receiver], node);
    cx.code.branch(toBoolean(cx, passes, node), () => push(cx, kept, [element], node));
  });
  return receiver.kind === "array" && !receiver.storage.plain ? copyOf(cx, kept, kindOf(receiver), node) : kept;
}

function reverse(call: Call<ArrayValue>): Value {
  const { cx, receiver, node } = call;
  const mirror = fromEnd(call);
  repeat(cx, applyMath("floor", apply("div", sizeOf(receiver, node), 2)), node, (index) => {
    const places = [index, mirror(index)];
    const [first, last] = places.map((place) => cx.code.keepValue(elementOf(cx, receiver, place, node), "element"));
    storeWithin(cx, receiver, places[0], last, node);
    storeWithin(cx, receiver, places[1], first, node);
  });
  return receiver;
}

function at({ cx, receiver, args: [position = UNDEFINED], node }: Call): Value {
  const index = toNumber(cx, position, node);
  cx.code.bailUnless(applyUnary("isInteger", index), "an index is not a whole number");
  const fromStart = choose(apply("lt", index, 0), plus(sizeOf(receiver, node), index), index);
  return getMember(cx, receiver, scalar(fromStart), node);
}

/** A position as `subarray` and `fill` take it. Counting from the end is done only for a constant. */
function toPosition(cx: Context, array: ArrayValue, value: Value | undefined, node: ts.Node): Expr | undefined {
  if (!value || (value.kind === "literal" && value.value === undefined)) return undefined;
  const position = toNumber(cx, value, node);
  if (position.kind === "const" && Number.isInteger(position.value) && position.value < 0) {
    return applyMath("max", apply("add", countOf(array, position.span), position), 0);
  }
  cx.code.bailUnless(isCount(position), "a position in an array is negative or not a whole number");
  return position;
}

/** `end - begin`, where the two are written as `at` and `at + n`, or as `i * n` and `(i + 1) * n`. */
function lengthBetween(begin: Expr, end: Expr): Expr | undefined {
  const orders = (expr: Expr, op: BinaryOp): [Expr, Expr][] =>
    expr.kind === "binary" && expr.op === op
      ? [
          [expr.left, expr.right],
          [expr.right, expr.left],
        ]
      : [];
  const addedTo = (base: Expr, sum: Expr): Expr | undefined =>
    orders(sum, "add").find(([term]) => sameExpr(term, base))?.[1];
  const follows = (index: Expr, next: Expr): boolean => isConstant(addedTo(index, next) ?? constant(0, next.span), 1);
  const stride = orders(begin, "mul").find(([index, size]) =>
    orders(end, "mul").some(([next, other]) => sameExpr(size, other) && follows(index, next)),
  );
  return addedTo(begin, end) ?? stride?.[1];
}

export function viewOf(cx: Context, array: ArrayValue, [from, to]: readonly Value[], node: ts.Node): ArrayValue {
  const { code } = cx;
  const begin = toPosition(cx, array, from, node) ?? constant(0, spanOf(node));
  // A position that counts from the end says nothing of where the other one lies.
  let length =
    to?.kind === "scalar" && from?.kind === "scalar" && from.expr === begin ? lengthBetween(begin, to.expr) : undefined;
  if (length) {
    // For `i * n` and `(i + 1) * n` to differ by exactly `n`, it must be whole.
    code.bailUnless(isCount(length), "a view's length is negative or not a whole number");
  } else {
    const end = toPosition(cx, array, to, node);
    length = end && minus(end, begin);
  }
  if (array.row) code.bailUnless(not(isUndefined(cx, array, node)), "a row is missing");
  const most = array.storage.list ? countOf(array, begin.span) : array.limit;
  const rest = most && minus(most, begin);
  const limit = length && rest ? applyMath("min", length, rest) : (length ?? rest);
  const row = array.storage.array.rowLengths && array.row;
  const offset = code.keep(plus(begin, array.offset), "offset");
  return { kind: "array", storage: array.storage, row, offset, limit: limit && code.keep(limit, "limit") };
}

function slice({ cx, receiver, args, node }: Call<ArrayValue>): Value {
  requireNoBuffer(cx, receiver, "slice", node);
  return copyOf(cx, viewOf(cx, receiver, args, node), kindOf(receiver), node);
}

function fill({ cx, receiver, args: [value = UNDEFINED, ...range], node }: Call<ArrayValue>): Value {
  if (range.length > 0 || value.kind !== "scalar") requireNoBuffer(cx, receiver, "fill", node);
  const last = cx.code.frame.statements.at(-1);
  const isNew = last?.kind === "allocate" && last.array === receiver.storage.array;
  const isZero = value.kind === "scalar" && value.expr.type !== "bool" && isConstant(value.expr, 0);
  if (isNew && (isZero || isOnlyMapped(cx, node))) return receiver;
  const view = range.length > 0 ? viewOf(cx, receiver, range, node) : receiver;
  eachIndex(cx, view, node, (index) => storeWithin(cx, view, index, value, node));
  return receiver;
}

/** As in `new Array(n).fill(null).map(() => ...)`, where nothing sees the elements. */
function isOnlyMapped(cx: Context, { parent, expression }: ts.CallExpression): boolean {
  if (!ts.isPropertyAccessExpression(parent) || parent.name.text !== "map" || !ts.isCallExpression(parent.parent))
    return false;
  const isUnnamed =
    ts.isPropertyAccessExpression(expression) && /^(new )?Array\b/.test(expression.expression.getText());
  const [callback] = parent.parent.arguments.map(unwrap);
  if (!isUnnamed || !callback || !ts.isArrowFunction(callback)) return false;
  if (callback.parameters.some(({ dotDotDotToken }, at) => dotDotDotToken || at >= 2)) return false;
  const [element] = callback.parameters;
  return !element || (ts.isIdentifier(element.name) && mentionsOf(cx.project, element.name).length === 1);
}

function set({ cx, receiver, args: [values = UNDEFINED, position], node }: Call<ArrayValue>): Value {
  if (receiver.storage.plain) return giveUp(cx, node, "`set` is missing");
  const offset = position ? toNumber(cx, position, node) : constant(0, spanOf(node));
  distributeEffect(cx, node, values, (one) => {
    const source = asSequence(cx, one, node.arguments[0] ?? node);
    if (!source) return;
    const fits = apply("le", plus(offset, sizeOf(source, node)), sizeOf(receiver, node));
    cx.code.bailUnless(and(isCount(offset), fits), "`set` is out of range");
    const copyFrom = (from: Sequence): void =>
      eachIndex(cx, from, node, (index) =>
        storeWithin(cx, receiver, plus(offset, index), elementOf(cx, from, index, node), node),
      );
    if (source.kind !== "array") return copyFrom(source);
    // `set` reads all of its source before it writes, which matters where the two overlap.
    cx.code.branch(
      liesApart(cx, source, receiver, node),
      () => copyFrom(source),
      () => copyFrom(snapshotOf(cx, source, node)),
    );
  });
  return UNDEFINED;
}

/** When the two surely share no byte. */
function liesApart(cx: Context, source: ArrayValue, target: ArrayValue, node: ts.Node): Expr {
  const span = spanOf(node);
  const [from, to] = [source.storage, target.storage];
  if (from.plain || !from.code || !to.code) return truth(from !== to, span);
  if (from === to || source.row || target.row) return truth(false, span);
  const endsBefore = (a: string, b: string): string => `${a}.byteOffset + ${a}.byteLength <= ${b}.byteOffset`;
  const apart = cx.inputs.relate(from.code, to.code, (a, b) =>
    [
      `!ArrayBuffer.isView(${a})`,
      `!ArrayBuffer.isView(${b})`,
      `${a}.buffer !== ${b}.buffer`,
      endsBefore(a, b),
      endsBefore(b, a),
    ].join(" || "),
  );
  if (cx.code.frame.iteration === cx.code.root) return reference(apart, span);
  // A snapshot in each iteration would weigh on the loop even where it is never taken.
  requireAtCall(cx, apart, "`set` copies between arguments that overlap", node);
  return truth(true, span);
}
