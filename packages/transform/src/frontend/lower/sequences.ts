/** One way to walk arrays, rows, arrays of objects and the lists that literals make. */

import type { ts } from "ts-morph";
import { constant } from "../../ir/build.ts";
import type { Expr, Label } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import type { Context } from "../core/context.ts";
import { giveUp, readCell } from "../core/control.ts";
import { refuse } from "../core/refusals.ts";
import type { ArrayValue, Definite, ObjectList, ObjectValue, RecordValue, Rows, Value } from "../core/values.ts";
import { describe, isList, UNDEFINED } from "../core/values.ts";
import { hostSequence } from "../host/host-members.ts";
import { readHost } from "../host/host-values.ts";
import { itemOf } from "../host/object-lists.ts";
import { countOf, loadWithin, rowOf } from "./arrays.ts";

export type Sequence = ArrayValue | Rows | ObjectList | RecordValue | ObjectValue;

/** Longer lists of numbers are walked by a loop instead of being unrolled. */
const LONGEST_UNROLLED = 16;

/** Refuses what is no sequence. */
export function asSequence(cx: Context, value: Definite, node: ts.Node): Sequence | undefined {
  const found = value.kind === "host" ? hostSequence(cx, value, node) : value;
  if (found.kind === "array" || found.kind === "rows") return found;
  if (isList(found) || isCounted(found)) return found;
  if (found.kind === "literal" && typeof found.value !== "string") giveUp(cx, node, "an array is missing");
  else if (found.kind === "scalar" && found.guessedFrom) cx.hindsight.learn(found.guessedFrom, "rows");
  else if (found.kind !== "none") refuse(cx, "unsupported-value", node, `is ${describe(value)}, not an array`);
  return undefined;
}

function isCounted(value: Value): value is ObjectList {
  return value.kind === "host" && "count" in value;
}

export function keysOf(value: RecordValue | ObjectValue): string[] {
  return [...(value.kind === "record" ? value.fields : value.cells).keys()];
}

export function fieldOf(cx: Context, value: RecordValue | ObjectValue, key: string, node: ts.Node): Value {
  if (value.kind === "record") return value.fields.get(key) ?? UNDEFINED;
  const cell = value.cells.get(key);
  return cell ? readCell(cx, cell, node) : UNDEFINED;
}

export function sizeOf(sequence: Sequence, node: ts.Node): Expr {
  const span = spanOf(node);
  if (sequence.kind === "array" || sequence.kind === "rows") return countOf(sequence, span);
  return sequence.kind === "host" ? { ...sequence.count, span } : constant(keysOf(sequence).length, span);
}

/** The element at an index within the sequence, which for a list must be a constant. */
export function elementOf(cx: Context, sequence: Sequence, index: Expr, node: ts.Node): Value {
  if (sequence.kind === "array") return loadWithin(cx, sequence, index, spanOf(node));
  if (sequence.kind === "rows") return rowOf(cx, sequence, index, true);
  if (sequence.kind === "host") return readHost(cx, itemOf(cx, sequence, index, node));
  return fieldOf(cx, sequence, index.kind === "const" ? String(index.value) : "", node);
}

/** Has the literals behind a list of numbers make an array in memory. Says whether that will happen. */
export function requestTable(cx: Context, value: RecordValue | ObjectValue, node: ts.Node): boolean {
  const isNumbers = itemsOf(cx, value, node).every((item) => item.kind === "scalar" && item.expr.type !== "bool");
  const pending = [...value.origins].filter((origin) => !cx.hindsight.knows(origin, "table"));
  if (!value.isList || !isNumbers || pending.length === 0) return false;
  for (const origin of pending) cx.hindsight.learn(origin, "table");
  return true;
}

/** Visits each index in order. A jump to `exit` ends the walk. */
export function eachIndex(
  cx: Context,
  sequence: Sequence,
  node: ts.Node,
  visit: (index: Expr, exit: Label) => void,
): void {
  const span = spanOf(node);
  if (sequence.kind === "array" || sequence.kind === "rows" || sequence.kind === "host") {
    repeat(cx, sizeOf(sequence, node), node, visit);
    return;
  }
  const keys = keysOf(sequence);
  if (keys.length > LONGEST_UNROLLED && requestTable(cx, sequence, node)) return;
  cx.code.labelled("list", span, (exit) => {
    for (const key of keys) if (cx.code.isReachable) visit(constant(Number(key), span), exit);
  });
}

/** A loop from 0 to `count` that stands for the node. */
export function repeat(cx: Context, count: Expr, node: ts.Node, visit: (index: Expr, exit: Label) => void): void {
  const label = { name: "each" };
  const promised = cx.annotations.independent.has(node);
  cx.code.counted(label, { ...count, span: spanOf(node) }, promised, (index) => visit(index, label));
}

export function itemsOf(cx: Context, items: RecordValue | ObjectValue, node: ts.Node): Value[] {
  return keysOf(items).map((key) => fieldOf(cx, items, key, node));
}
