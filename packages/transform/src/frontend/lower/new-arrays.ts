/** Arrays, and arrays of rows, that `map`, `from`, `slice` and copying constructors make. */

import type { ts } from "ts-morph";
import { constant, reference } from "../../ir/build.ts";
import { apply } from "../../ir/fold.ts";
import type { Expr, Label, Variable } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import { storesOutside } from "../core/builder.ts";
import type { Context } from "../core/context.ts";
import { distribute, leaveToOriginal } from "../core/control.ts";
import { type ArrayValue, isList, list, NONE, type Rows, scalar, type Value } from "../core/values.ts";
import { type ArrayKind, allocate, kindOf, NUMBER_ARRAY, rowOf, storeWithin } from "./arrays.ts";
import { push, requestGrowth, startGrowing, whileWalking } from "./grow-lists.ts";
import { arrayOf, makeList } from "./literals.ts";
import { asSequence, eachIndex, elementOf, itemsOf, keysOf, repeat, requestTable, sizeOf } from "./sequences.ts";

/** A new array whose elements `compute` gives, in order. */
export function generate(
  cx: Context,
  kind: ArrayKind,
  length: Expr,
  node: ts.Node,
  compute: (index: Expr) => Value,
): Value {
  const growing = kind.plain && startGrowing(cx, node);
  if (growing) {
    repeat(cx, length, node, (index) => push(cx, growing, [cx.code.keepValue(compute(index), "row")], node));
    return growing;
  }
  if (cx.hindsight.knows(node, "rows")) return generateRows(cx, length, node, compute);
  const array = allocate(cx, kind, length, node);
  repeat(cx, sizeOf(array, node), node, (index) => {
    const element = compute(index);
    if (kind.plain && (element.kind === "array" || isList(element))) cx.hindsight.learn(node, "rows");
    else storeWithin(cx, array, index, element, node);
  });
  return array;
}

/** The rows lie one after another in one array, so all must be new, and equally long. */
function generateRows(cx: Context, length: Expr, node: ts.Node, compute: (index: Expr) => Value): Value {
  const { code } = cx;
  const span = spanOf(node);
  const count = code.keep(length, "count");
  const home = code.frame.iteration;
  let result: Value = NONE;
  repeat(cx, count, node, (index, loop) => {
    const row = code.keepValue(compute(index), "row");
    if (row.kind === "array" && row.storage.list && requestGrowth(cx, [node], "pushed", row, node)) return;
    if (isList(row)) {
      // Only an array in memory tells where it was made. Copying the items first learns which of them are numbers.
      arrayOf(cx, NUMBER_ARRAY, itemsOf(cx, row, node), node);
      if (requestTable(cx, row, node)) return;
    }
    const isNew = row.kind === "array" && row.storage.home === code.frame.iteration && !row.offset;
    if (row.kind === "none") return;
    if (!isNew) return void leaveToOriginal(cx, node, "makes an array of rows that are not all new");

    const variable: Variable = { name: "width", type: "f64" };
    const { statements } = code.frame;
    // A list that grows has its length only at the end.
    const made = statements.findIndex(
      (stmt) => stmt.kind === "allocate" && stmt.array === row.storage.array && !row.storage.list,
    );
    // The width is checked before the row is filled, so that it may be filled in place.
    statements.splice(made < 0 ? statements.length : made + 1, 0, {
      kind: "declare",
      variable,
      value: sizeOf(row, node),
      span,
    });
    const width = reference(variable, span);
    const { storage } = allocate(cx, kindOf(row), apply("mul", count, width), node);
    const rows: Rows = { kind: "rows", storage: { ...storage, home, isPacked: true }, grid: { count, width } };
    cx.shared.set(variable, loop).set(storage.array, loop);
    if (cx.undefineds.hasHoles(row.storage.array)) cx.undefineds.addHoles(storage.array);
    copyElements(cx, row, rowOf(cx, rows, index, true), node, (copy) => {
      if (made >= 0) cx.rowCopies.push({ row: row.storage.array, grid: storage.array, index, width, copy });
    });
    result = rows;
  });
  return result;
}

/** Copies the elements as they are, holes included. */
export function copyElements(
  cx: Context,
  from: ArrayValue,
  to: ArrayValue,
  node: ts.Node,
  onLoop?: (loop: Label) => void,
): void {
  const span = spanOf(node);
  eachIndex(cx, from, node, (index, loop) => {
    const value: Expr = { kind: "load", array: from.storage.array, index, outside: "impossible", type: "f64", span };
    storeWithin(cx, to, index, scalar(cx.undefineds.knownDefined(value)), node);
    onLoop?.(loop);
  });
}

export function snapshotOf(cx: Context, source: ArrayValue, node: ts.Node): ArrayValue {
  const copy = allocate(cx, kindOf(source), sizeOf(source, node), node);
  eachIndex(cx, source, node, (index) => storeWithin(cx, copy, index, elementOf(cx, source, index, node), node));
  return copy;
}

/** A typed array's `from` reads all of its source before the first call of a callback that may change it. */
export function readingFirst(cx: Context, source: Value, node: ts.Node, copy: (from: Value) => Value): Value {
  return distribute(cx, node, cx.code.keepValue(source, "source"), (one) => {
    if (one.kind === "object" && one.isList) return copy(list(itemsOf(cx, one, node)));
    if (one.kind === "array" && cx.hindsight.knows(node, "stores")) return copy(snapshotOf(cx, one, node));
    const { statements } = cx.code.frame;
    const position = statements.length;
    const result = copy(one);
    if (storesOutside(statements.slice(position))) cx.hindsight.learn(node, "stores");
    return result;
  });
}

/** A new array with the elements of any sequence. */
export function copyOf(
  cx: Context,
  source: Value,
  kind: ArrayKind,
  node: ts.Node,
  transform: (element: Value, index: Expr) => Value = (element) => element,
): Value {
  return distribute(cx, node, cx.code.keepValue(source, "source"), (one) => {
    const sequence = asSequence(cx, one, node);
    if (!sequence) return NONE;
    const compute = (index: Expr): Value => transform(elementOf(cx, sequence, index, node), index);
    if (sequence.kind === "array" || sequence.kind === "rows" || sequence.kind === "host")
      return whileWalking(cx, sequence, () => generate(cx, kind, sizeOf(sequence, node), node, compute));
    const items = keysOf(sequence).map((key) =>
      cx.code.keepValue(compute(constant(Number(key), spanOf(node))), "element"),
    );
    return kind.plain ? makeList(cx, items, node) : arrayOf(cx, kind, items, node);
  });
}
