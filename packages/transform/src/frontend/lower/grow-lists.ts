/** `push`, `pop` and stores past the end, for the lists that a codelet's own literals make. */

import { ts } from "ts-morph";
import { assign, constant, reference } from "../../ir/build.ts";
import { and, apply, applyMath, isCount } from "../../ir/fold.ts";
import type { Expr } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import { unwrap } from "../../source/wrappers.ts";
import type { Context } from "../core/context.ts";
import { conditional, distributeEffect, leaveToOriginal } from "../core/control.ts";
import { type GrowingList, UNCHOSEN_ROOM } from "../core/growing-lists.ts";
import { symbolOf } from "../core/syntax.ts";
import { type ArrayValue, type Definite, isList, type Rows, scalar, UNDEFINED, type Value } from "../core/values.ts";
import { shapeOfHost } from "../host/host-values.ts";
import { classNameOf, TYPED_ARRAYS } from "../host/types.ts";
import { type ArrayKind, allocate, countOf, kindOf, loadWithin, NUMBER_ARRAY, rowOf, store } from "./arrays.ts";
import { toNumber } from "./coerce.ts";
import { copyElements } from "./new-arrays.ts";
import { itemsOf, requestTable, type Sequence } from "./sequences.ts";

const ROW_KINDS: readonly ArrayKind[] = [
  NUMBER_ARRAY,
  ...[...TYPED_ARRAYS.values()].map((element) => ({ element, plain: false })),
];

type Way = "pushed" | "indexed";

function rowsOfKind({ element, plain }: ArrayKind): `rows of ${string}` {
  return `rows of ${classNameOf(element, plain)}`;
}

/** The empty list that the origin makes, if an earlier lowering saw it grow. */
export function startGrowing(cx: Context, origin: ts.Node): ArrayValue | Rows | undefined {
  const { code, hindsight } = cx;
  const isPushed = hindsight.knows(origin, "pushed");
  if (hindsight.knows(origin, "fixed") || !(isPushed || hindsight.knows(origin, "indexed"))) return undefined;
  const span = spanOf(origin);
  const room = constant(UNCHOSEN_ROOM, span);
  const rowKind = ROW_KINDS.find((kind) => hindsight.knows(origin, rowsOfKind(kind)));
  const { storage } = allocate(cx, rowKind ?? NUMBER_ARRAY, room, origin);
  const cells = storage.array;
  const size = code.variable(`${cells.name}.length`, constant(0, span), code.frame.iteration.preamble);
  const list: GrowingList = {
    origin,
    size,
    array: rowKind ? allocate(cx, { element: "i32", plain: false }, room, origin).storage.array : cells,
    isIndexed: !isPushed,
    appends: new Set(),
    rows: rowKind && { cells, width: { name: "width", type: "f64" }, adopted: [] },
  };
  cx.lists.all.push(list);
  if (hindsight.knows(origin, "holes")) cx.undefineds.addHoles(cells);
  return { kind: rowKind ? "rows" : "array", storage: { ...storage, list, isPacked: rowKind !== undefined } };
}

/** Runs an action that walks the value, and so counts on its length. */
export function whileWalking<Result>(cx: Context, value: Sequence, action: () => Result): Result {
  const storage = value.kind === "array" || value.kind === "rows" ? value.storage : undefined;
  return cx.lists.walking(value.kind === "rows" ? storage?.list?.array : storage?.array, action);
}

function listOf(value: Definite): GrowingList | undefined {
  if (value.kind !== "array" && value.kind !== "rows") return undefined;
  return value.kind === "array" && value.offset ? undefined : value.storage.list;
}

function originsOf(value: Definite): ts.Node[] {
  if (isList(value)) return [...value.origins];
  const origin = value.kind === "array" && !value.offset ? value.storage.origin : undefined;
  return origin ? [origin] : [];
}

function isNumber(cx: Context, value: Value): boolean {
  if (value.kind === "choice") return isNumber(cx, value.whenTrue) && isNumber(cx, value.whenFalse);
  if (value.kind === "host") return shapeOfHost(cx, value) === "unknown";
  return value.kind === "scalar" ? value.expr.type !== "bool" : value.kind === "none" || value.kind === "literal";
}

function kindAsRow(cx: Context, value: Value, node: ts.Node): ArrayKind | undefined {
  if (value.kind === "array") return kindOf(value);
  return isList(value) && itemsOf(cx, value, node).every((item) => isNumber(cx, item)) ? NUMBER_ARRAY : undefined;
}

/** Has the origins make lists that grow by such items. Says whether that will happen. */
export function requestGrowth(cx: Context, origins: readonly ts.Node[], way: Way, item: Value, node: ts.Node): boolean {
  const { hindsight } = cx;
  const rowKind = kindAsRow(cx, item, node);
  if (!rowKind && !isNumber(cx, item)) return false;
  const pending = origins.filter((origin) => !hindsight.knows(origin, "fixed"));
  for (const origin of pending) {
    hindsight.learn(origin, way);
    if (rowKind) for (const fact of ["rows", rowsOfKind(rowKind)] as const) hindsight.learn(origin, fact);
  }
  return pending.length > 0 && hindsight.isNew;
}

/** The list is used in a way that needs a real array, so its origin will make one of fixed length after all. */
function stopGrowing(cx: Context, list: GrowingList): void {
  // What has just been learnt may yet make the use fit.
  if (!cx.hindsight.isNew) cx.hindsight.learn(list.origin, "fixed");
}

function cannotResize(cx: Context, node: ts.Node): Value {
  return leaveToOriginal(cx, node, "changes the length of an array in a way that homp can't follow");
}

export function push(cx: Context, receiver: Definite, items: readonly Value[], node: ts.Node): Value {
  const list = listOf(receiver);
  const span = spanOf(node);
  if (receiver.kind === "array" && receiver.row && receiver.storage.list && receiver.storage.plain) {
    const length = (): Expr => countOf(receiver, span);
    if (items.every((item) => storeInRow(cx, receiver, length, item, node))) return scalar(length());
    stopGrowing(cx, receiver.storage.list);
    return UNDEFINED;
  }
  if (!list || (receiver.kind !== "array" && receiver.kind !== "rows")) {
    const willGrow = requestGrowth(cx, originsOf(receiver), "pushed", items[0] ?? UNDEFINED, node);
    return willGrow ? scalar(constant(0, span)) : cannotResize(cx, node);
  }
  cx.hindsight.learn(list.origin, "pushed");
  append(cx, receiver, items, node);
  return scalar(reference(list.size, span));
}

/** Adds items to a list that grows, whichever way it does. */
export function append(cx: Context, into: ArrayValue | Rows, items: readonly Value[], node: ts.Node): void {
  const { list } = into.storage;
  if (!list) return;
  const end = reference(list.size, spanOf(node));
  for (const item of items) {
    putAt(cx, into, list, end, item, node);
    cx.code.emit(assign(list.size, apply("add", end, 1)));
  }
}

export function pop(cx: Context, receiver: Definite, node: ts.Node): Value {
  const list = listOf(receiver);
  if (!list || receiver.kind !== "array" || cx.lists.isWalked(list.array)) {
    // The `push` may come later in the loop.
    if (list) stopGrowing(cx, list);
    else if (requestGrowth(cx, originsOf(receiver), "pushed", UNDEFINED, node)) return UNDEFINED;
    return cannotResize(cx, node);
  }
  const span = spanOf(node);
  const size = reference(list.size, span);
  const takeLast = (): Value => {
    cx.code.emit(assign(list.size, apply("sub", size, 1)));
    return cx.code.keepValue(loadWithin(cx, receiver, size, span), "last");
  };
  return conditional(cx, node, apply("gt", size, 0), takeLast, () => UNDEFINED);
}

/** `object[position] = item`, where that may add an element. Says whether it has dealt with the store. */
export function storeGrowing(cx: Context, object: Definite, position: () => Expr, item: Value, node: ts.Node): boolean {
  if (object.kind === "array" && object.row && object.storage.list) return storeInRow(cx, object, position, item, node);
  const list = listOf(object);
  if (!list || (object.kind !== "array" && object.kind !== "rows")) {
    const growing = originsOf(object).filter((origin) => isEmptyLiteral(origin) || startsPastEnd(cx, origin, node));
    return requestGrowth(cx, growing, "indexed", item, node);
  }
  if (!list.isIndexed || cx.lists.isWalked(list.array)) return false;
  const { code } = cx;
  const index = code.keep(position(), "index");
  const size = reference(list.size, index.span);
  if (list.rows) code.bailUnless(apply("eq", index, size), "a row is replaced, or left out");
  else code.bailUnless(and(isCount(index), apply("le", index, size)), "an array has a hole");
  putAt(cx, object, list, index, item, node);
  code.emit(assign(list.size, list.rows ? apply("add", size, 1) : applyMath("max", size, apply("add", index, 1))));
  return true;
}

function isEmptyLiteral(origin: ts.Node): boolean {
  if (ts.isArrayLiteralExpression(origin)) return origin.elements.length === 0;
  return ts.isNewExpression(origin) && !origin.arguments?.length;
}

/** The first value of an index such as `i + 1`, where a `for` starts `i` at a number. */
function firstValueOf(cx: Context, wrapped: ts.Expression): number | undefined {
  const index = unwrap(wrapped);
  if (ts.isNumericLiteral(index)) return Number(index.text);
  if (ts.isBinaryExpression(index) && index.operatorToken.kind === ts.SyntaxKind.PlusToken) {
    const [left, right] = [firstValueOf(cx, index.left), firstValueOf(cx, index.right)];
    return left === undefined || right === undefined ? undefined : left + right;
  }
  const counter = ts.isIdentifier(index) ? symbolOf(cx.project, index)?.valueDeclaration : undefined;
  const start =
    counter && ts.isVariableDeclaration(counter) && ts.isForStatement(counter.parent.parent) && counter.initializer;
  return start && ts.isNumericLiteral(start) ? Number(start.text) : undefined;
}

/** As in `const d = [1, 1]; for (let j = 2; ...) d[j] = ...`. Other stores are taken to replace an element. */
function startsPastEnd(cx: Context, origin: ts.Node, store: ts.Node): boolean {
  const target = ts.isBinaryExpression(store) ? unwrap(store.left) : store;
  if (!ts.isArrayLiteralExpression(origin) || !ts.isElementAccessExpression(target)) return false;
  return (
    !origin.elements.some(ts.isSpreadElement) && firstValueOf(cx, target.argumentExpression) === origin.elements.length
  );
}

/** A row that was added empty, as by `rows[i] = []` or `rows.push([])`, is filled where it lies. */
function storeInRow(cx: Context, row: ArrayValue, position: () => Expr, item: Value, node: ts.Node): boolean {
  const { list, array } = row.storage;
  if (!list?.rows || !row.row || !cx.hindsight.knows(list.origin, "empty rows") || cx.lists.isWalked(array))
    return false;
  if (!isNumber(cx, item)) return false;
  const { code } = cx;
  const index = code.keep(position(), "index");
  const { span } = index;
  const length = code.keep(countOf(row, span), "length");
  code.bailUnless(and(isCount(index), apply("le", index, length)), "an array has a hole");
  code.bailUnless(apply("lt", index, reference(list.rows.width, span)), "a row is longer than was foreseen");
  store(cx, withoutEnd(row), index, item, node);
  const value = applyMath("max", length, apply("add", index, 1));
  code.emit({ kind: "store", array: list.array, index: row.row, value, outside: "bail", span });
  return true;
}

/** The memory of a list or of one of its rows, whatever the length is for now. */
function withoutEnd(view: ArrayValue): ArrayValue {
  return { ...view, storage: { ...view.storage, list: undefined } };
}

function putAt(cx: Context, into: ArrayValue | Rows, list: GrowingList, index: Expr, item: Value, node: ts.Node): void {
  const put = (value: Expr): void => {
    const span = { ...spanOf(node) };
    list.appends.add(span);
    cx.code.emit({ kind: "store", array: list.array, index, value, outside: "bail", span });
  };
  if (cx.lists.isWalked(list.array)) stopGrowing(cx, list);
  else if (into.kind === "rows") adoptRow(cx, into, list, index, item, node, put);
  else if (!isNumber(cx, item)) stopGrowing(cx, list);
  else {
    distributeEffect(cx, node, item, (one) => {
      if (one.kind === "literal") return cx.code.bail("an array of numbers is given something else", spanOf(node));
      const number = toNumber(cx, one, node);
      cx.undefineds.mustBeDefined(number);
      put(number);
    });
  }
}

/** Copies the row, which must be new, and never be named again. */
function adoptRow(
  cx: Context,
  into: Rows,
  list: GrowingList,
  index: Expr,
  row: Value,
  node: ts.Node,
  put: (length: Expr) => void,
): void {
  const { code, hindsight } = cx;
  const { rows } = list;
  if (row.kind === "none" || (isList(row) && requestTable(cx, row, node))) return;
  const isFit = row.kind === "array" && row.storage.home === code.frame.iteration && !row.offset;
  if (!rows || !isFit || rowsOfKind(kindOf(row)) !== rowsOfKind(kindOf(into))) {
    stopGrowing(cx, list);
    return;
  }
  const { storage } = row;
  if (storage.origin && isEmptyLiteral(storage.origin)) hindsight.learn(list.origin, "empty rows");
  if (cx.undefineds.hasHoles(storage.array)) hindsight.learn(list.origin, "holes");

  const length = code.keep(countOf(row, index.span), "length");
  code.bailUnless(apply("le", length, reference(rows.width, index.span)), "a row is longer than was foreseen");
  put(length);
  copyElements(cx, row, withoutEnd(rowOf(cx, into, code.keep(index, "row"), true)), node, (copy) =>
    rows.adopted.push({ row: storage.array, size: storage.list?.size, copy }),
  );
}
