/** Loads, stores, lengths and allocation, for whole arrays, rows and views. */

import { ts } from "ts-morph";
import { constant, lengthOf, reference, truth } from "../../ir/build.ts";
import { and, apply, applyMath, choose, isCount, isIndexInto, minus, not, plus } from "../../ir/fold.ts";
import type { Access, ElementType, Expr } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import type { Span } from "../../source/span.ts";
import type { Context } from "../core/context.ts";
import { distributeEffect, giveUp, leaveToOriginal } from "../core/control.ts";
import { type ArrayValue, isList, type Rows, type Scalar, scalar, type Value } from "../core/values.ts";
import { toNumber } from "./coerce.ts";

export interface ArrayKind {
  readonly element: ElementType;
  readonly plain: boolean;
}

export const NUMBER_ARRAY: ArrayKind = { element: "f64", plain: true };

export function kindOf({ storage }: ArrayValue | Rows): ArrayKind {
  return storage.plain ? NUMBER_ARRAY : { element: storage.array.element, plain: false };
}

export function countOf(value: ArrayValue | Rows, span: Span): Expr {
  const { array, list } = value.storage;
  if (value.kind === "rows") return list ? reference(list.size, span) : (value.grid?.count ?? lengthOf(array, span));
  const { row, offset, limit } = value;
  if (list?.rows && row) return { kind: "load", array: list.array, index: row, outside: "bail", type: "f64", span };
  if (row && !array.rowLengths && limit) return limit;
  const whole: Expr =
    row && array.rowLengths
      ? { kind: "load", array: array.rowLengths, index: row, outside: "bail", type: "f64", span }
      : list && !list.rows
        ? reference(list.size, span)
        : lengthOf(array, span);
  if (!offset && !limit) return whole;
  const rest = minus(whole, offset);
  return applyMath("max", limit ? applyMath("min", limit, rest) : rest, 0);
}

export function rowOf(cx: Context, rows: Rows, row: Expr, isWithin = false): ArrayValue {
  const { storage, grid } = rows;
  const room = storage.list?.rows?.width;
  const width = room ? reference(room, row.span) : grid?.width;
  if (!width) return { kind: "array", storage, row };
  if (!isWithin) cx.code.bailUnless(isIndexInto(row, countOf(rows, row.span)), "a row is missing");
  return { kind: "array", storage, row, offset: apply("mul", row, width), limit: grid?.width };
}

export function isMissingRow({ storage: { array }, row }: ArrayValue, span: Span): Expr {
  return row && array.rowLengths ? not(isIndexInto(row, lengthOf(array, span))) : truth(false, span);
}

/** The span for a load that reads the view's elements or length. If its row is missing, the original throws. */
export function spanOfRead(cx: Context, view: ArrayValue, node: ts.Node): Span {
  const span = spanOf(node);
  if (!view.row || !view.storage.array.rowLengths) return span;
  if (cx.hindsight.knows(node, "unused")) cx.code.bailUnless(not(isMissingRow(view, span)), "a row is missing");
  else cx.rowReads.set(span, node);
  return span;
}

function accessOf(view: ArrayValue, index: Expr, outside: Access["outside"]): Access {
  const { array } = view.storage;
  const row = array.rowLengths && view.row;
  // Only narrowing can tell that a row is there, so an access to one is never certain.
  const certain = outside === "impossible" && row ? "bail" : outside;
  return { array, ...(row && { row }), index: plus(view.offset ?? constant(0, index.span), index), outside: certain };
}

/** What a view checks beyond the bounds of its storage. */
function isInView(view: ArrayValue, index: Expr): Expr {
  const { offset, storage } = view;
  const limit = storage.list ? countOf(view, index.span) : view.limit;
  const always = truth(true, index.span);
  // Adding the offset could round a small fraction away.
  return and(offset ? isCount(index) : always, limit ? apply("lt", index, limit) : always);
}

export function load(cx: Context, view: ArrayValue, index: Expr, span: Span): Scalar {
  const { storage } = view;
  if (storage.code) cx.inputs.read.add(storage.code);
  const element: Expr = { kind: "load", ...accessOf(view, index, "ignore"), type: "f64", span };
  const inView = isInView(view, index);
  const expr =
    inView.kind === "const" && inView.value ? element : choose(inView, element, cx.undefineds.outside(element));
  const outsideIf = cx.undefineds.hasHoles(storage.array) ? undefined : not(isIndexInto(index, countOf(view, span)));
  return { kind: "scalar", expr, outsideIf, guessedFrom: storage.guessed ? storage.code : undefined };
}

/** For an index that is known to lie within the view. */
export function loadWithin(cx: Context, view: ArrayValue, index: Expr, span: Span): Scalar {
  const { storage } = view;
  if (storage.code) cx.inputs.read.add(storage.code);
  const expr: Expr = { kind: "load", ...accessOf(view, index, "impossible"), type: "f64", span };
  // Built-ins treat holes in several ways, none of them as NaN.
  if (cx.undefineds.hasHoles(storage.array)) cx.undefineds.mustBeDefined(expr);
  return { ...scalar(expr), guessedFrom: storage.guessed ? storage.code : undefined };
}

export function store(cx: Context, view: ArrayValue, index: Expr, value: Value, node: ts.Node): void {
  const inView = isInView(view, index);
  if (!view.storage.plain) {
    cx.code.branch(inView, () => emitStore(cx, view, accessOf(view, index, "ignore"), value, node));
    return;
  }
  cx.code.bailUnless(inView, "an array grows");
  emitStore(cx, view, accessOf(view, index, "bail"), value, node);
}

/** For an index that is known to lie within the view. */
export function storeWithin(cx: Context, view: ArrayValue, index: Expr, value: Value, node: ts.Node): void {
  emitStore(cx, view, accessOf(view, index, "impossible"), value, node);
}

function emitStore(cx: Context, { storage }: ArrayValue, access: Access, value: Value, node: ts.Node): void {
  const emit = (number: Expr): void => cx.code.emit({ kind: "store", ...access, value: number, span: spanOf(node) });
  if (!storage.plain) {
    emit(toNumber(cx, value, node));
    return;
  }
  if (storage.code) cx.inputs.written.add(storage.code);
  if (storage.code && storage.array.element !== "f64") cx.hindsight.learn(storage.code, "mutable");
  if (storage.origin) cx.hindsight.learn(storage.origin, "mutable");
  distributeEffect(cx, node, value, (one) => {
    const isNumber = one.kind === "scalar" ? one.expr.type !== "bool" : one.kind !== "literal";
    if (one.kind === "array" || isList(one)) return void leaveToOriginal(cx, node, "puts a row into an array");
    if (one.kind === "scalar" && !isNumber) return void leaveToOriginal(cx, node, "puts a boolean into an array");
    if (!isNumber) return void giveUp(cx, node, "an array of numbers is given something else");
    const number = toNumber(cx, one, node);
    cx.undefineds.mustBeDefined(number);
    emit(number);
  });
}

/** A zeroed array whose length is known to be a count. */
export function allocate(cx: Context, { element, plain }: ArrayKind, length: Expr, node: ts.Node): ArrayValue {
  const owner = ts.findAncestor(node.parent, (other) => !ts.isExpression(other));
  const name = owner && ts.isVariableDeclaration(owner) && ts.isIdentifier(owner.name) ? owner.name.text : "array";
  const array = { name, element };
  cx.code.emit({ kind: "allocate", array, length: cx.code.keep(length, "length"), span: spanOf(node) });
  // A local `number[]` stands for so many local variables. It is data, and so doubles, only if it is returned.
  if (element === "f64" && !plain) cx.doubles.add(array);
  return { kind: "array", storage: { array, plain, home: cx.code.frame.iteration } };
}

/** The value as an array's length. Anything but a count is left to the original, which may throw or round it. */
export function toLength(cx: Context, value: Value, node: ts.Node): Expr {
  const length = cx.code.keep(toNumber(cx, value, node), "length");
  cx.code.bailUnless(isCount(length), "an array's length is not a whole number");
  return length;
}
