/** Reading and assigning `object.key` and `object[key]`. */

import { ts } from "ts-morph";
import { constant } from "../../ir/build.ts";
import { apply, isIndexInto } from "../../ir/fold.ts";
import type { Expr } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import type { Context } from "../core/context.ts";
import { conditional, distribute, distributeEffect, giveUp, leaveToOriginal } from "../core/control.ts";
import { refuse } from "../core/refusals.ts";
import type { Definite, Host, ObjectList, ObjectValue, RecordValue, Value } from "../core/values.ts";
import { choice, hasFields, literal, NONE, overAlternatives, scalar, UNDEFINED } from "../core/values.ts";
import { getHostField } from "../host/host-members.ts";
import {
  assignHost,
  declarationOfField,
  fieldCode,
  hostField,
  requireAtCall,
  shapeOfHost,
  useHostAs,
} from "../host/host-values.ts";
import { isObjectList } from "../host/object-lists.ts";
import { classNameOf } from "../host/types.ts";
import { countOf, load, rowOf, spanOfRead, store } from "./arrays.ts";
import { builtinMember } from "./builtins.ts";
import { toNumber } from "./coerce.ts";
import { lowerExpression } from "./expressions.ts";
import { storeGrowing } from "./grow-lists.ts";
import { isForeign, memberOfInstance } from "./instances.ts";
import { requireNoBuffer } from "./node-buffers.ts";
import { asSequence, elementOf, fieldOf, keysOf, requestTable, type Sequence, sizeOf } from "./sequences.ts";

export function lowerPropertyName(cx: Context, name: ts.PropertyName): Value {
  return ts.isComputedPropertyName(name) ? lowerExpression(cx, name.expression) : literal(name.text);
}

/** The property's name, if the key is fixed. */
export function nameOfKey(key: Value): string | undefined {
  if (key.kind === "literal") return String(key.value);
  return key.kind === "scalar" && key.expr.kind === "const" && key.expr.type !== "bool"
    ? String(key.expr.value)
    : undefined;
}

/** The key as an index. What isn't a number names no element, and neither does NaN. */
function toIndex(cx: Context, key: Value, node: ts.Node): Expr {
  return overAlternatives(key, (one) => {
    const isNumber =
      one.kind === "scalar" ? one.expr.type !== "bool" : one.kind !== "literal" || typeof one.value === "string";
    return isNumber ? toNumber(cx, one, node) : constant(Number.NaN, spanOf(node));
  });
}

function isIndexLike(key: Value): boolean {
  return key.kind !== "literal" || typeof key.value !== "string";
}

/** Whether `host[key]` is a field of an object or tuple, as against an element or the length of an array. */
function isField(cx: Context, host: Host, key: Value): boolean {
  if (nameOfKey(key) === undefined) return false;
  const shape = shapeOfHost(cx, host);
  if (shape === "unknown") return !isIndexLike(key) && nameOfKey(key) !== "length";
  return (shape !== "tuple" && !cx.hindsight.knows(host.code, "objects")) || nameOfKey(key) !== "length";
}

/** `defaulted` says that a default will stand in for `undefined`. */
export function getMember(cx: Context, object: Value, key: Value, node: ts.Node, defaulted = false): Value {
  const name = nameOfKey(key);
  return distribute(cx, node, object, (one) => {
    if (one.kind === "literal" && typeof one.value !== "string") return giveUp(cx, node, "an object is missing");
    if (name !== undefined) {
      if (one.kind === "builtin") return builtinMember(cx, one.name, name, node);
      if (one.kind === "host" && isField(cx, one, key)) return getHostField(cx, one, name, node, defaulted);
      if (hasFields(one)) {
        if (one.owner) return memberOfInstance(cx, one, one.owner, name, node);
        const isInherited = name in Object.prototype && !keysOf(one).includes(name);
        return isInherited ? refuse(cx, "unsupported-method", node) : fieldOf(cx, one, name, node);
      }
    }
    const sequence = asSequence(cx, one, ownerOf(node));
    if (!sequence) return NONE;
    if (name !== undefined && !isIndexLike(key)) return propertyOf(cx, sequence, name, node);
    const index = toIndex(cx, key, node);
    if (sequence.kind === "array") return load(cx, sequence, index, spanOfRead(cx, sequence, node));
    if (sequence.kind === "host") return objectAt(cx, sequence, index, node);
    return sequence.kind === "rows" ? rowOf(cx, sequence, index) : listElement(cx, sequence, index, node);
  });
}

function ownerOf(node: ts.Node): ts.Node {
  return ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node) ? node.expression : node;
}

function propertyOf(cx: Context, sequence: Sequence, name: string, node: ts.Node): Value {
  if (sequence.kind === "array") {
    const { array, plain } = sequence.storage;
    if (name === "length") return scalar(countOf(sequence, spanOfRead(cx, sequence, node)));
    if (name === "constructor") {
      requireNoBuffer(cx, sequence, name, node);
      return { kind: "builtin", name: classNameOf(array.element, plain) };
    }
  } else if (name === "length") {
    return scalar(sizeOf(sequence, node));
  }
  return refuse(cx, "unsupported-method", node);
}

function objectAt(cx: Context, objects: ObjectList, position: Expr, node: ts.Node): Value {
  const index = cx.code.keep(position, "index");
  const isThere = isIndexInto(index, sizeOf(objects, node));
  return conditional(
    cx,
    node,
    isThere,
    () => elementOf(cx, objects, index, node),
    () => UNDEFINED,
  );
}

function listElement(cx: Context, items: RecordValue | ObjectValue, position: Expr, node: ts.Node): Value {
  if (position.kind === "const") return fieldOf(cx, items, String(position.value), node);
  if (requestTable(cx, items, node)) return scalar(position);
  const index = cx.code.keep(position, "index");
  cx.code.bailUnless(isIndexInto(index, sizeOf(items, node)), "an index lies outside a list");
  return keysOf(items).reduceRight<Value>(
    (others, key) => choice(apply("eq", index, Number(key)), fieldOf(cx, items, key, node), others),
    NONE,
  );
}

export function setMember(cx: Context, object: Value, key: Value, value: Value, node: ts.Node): void {
  const name = nameOfKey(key);
  distributeEffect(cx, node, object, (one) => {
    if (isIndexLike(key) && storeGrowing(cx, one, () => toIndex(cx, key, node), value, node)) return;
    if (one.kind === "literal" && typeof one.value !== "string") giveUp(cx, node, "an object is missing");
    else if (one.kind === "builtin" || one.kind === "function") refuse(cx, "impure-assignment", node);
    else if (one.kind === "record" || (one.kind === "object" && one.isCopied)) requestMutable(cx, one, node);
    else if (one.kind === "host" && isObjectList(cx, one)) refuse(cx, "read-only-objects", node);
    else if (one.kind === "object") setField(cx, one, key, value, node);
    else if (one.kind === "host" && name !== undefined && isField(cx, one, key) && !isIndexLike(key)) {
      const declaration = declarationOfField(cx, one, name);
      if (declaration && ts.isAccessor(declaration)) refuse(cx, "impure-assignment", node);
      else assignField(cx, one, name, value, node);
    } else setElement(cx, one, key, value, node);
  });
}

/** Under a wider type, the object may be an array that the code also walks, and reads only at the call. */
function assignField(cx: Context, host: Host, key: string, value: Value, node: ts.Node): void {
  if (!host.within && (key === "length" || /^\d+$/.test(key))) {
    const isNoArray = (subject: string): string => `!Array.isArray(${subject}) && !ArrayBuffer.isView(${subject})`;
    requireAtCall(cx, cx.inputs.test(host, isNoArray, false, true), `\`${host.name}\` is an array`, node);
  }
  if (!host.within && !key.startsWith("#")) {
    // The assignment is made once the call is over, too late to throw. Reading the field first rules out a Proxy.
    const isWritable = (subject: string): string =>
      `(${fieldCode(subject, key)}, Object.getOwnPropertyDescriptor(${subject}, ${JSON.stringify(key)})?.writable ?? Object.isExtensible(${subject}))`;
    requireAtCall(cx, cx.inputs.test(host, isWritable, false, true), `\`${host.name}.${key}\` is read-only`, node);
  }
  assignHost(cx, hostField(cx, host, key, node), value, node);
}

function setElement(cx: Context, object: Definite, key: Value, value: Value, node: ts.Node): void {
  const isTuple = object.kind === "host" && shapeOfHost(cx, object) === "tuple";
  const sequence = isTuple ? useHostAs(cx, object, "array") : asSequence(cx, object, ownerOf(node));
  if (!sequence) return;
  if (nameOfKey(key) === "length") leaveToOriginal(cx, node, "changes the length of an array");
  else if (!isIndexLike(key)) refuse(cx, "unsupported-syntax", node, "assigning a property of an array");
  else if (sequence.kind === "array") store(cx, sequence, toIndex(cx, key, node), value, node);
  else leaveToOriginal(cx, node, "replaces a whole row");
}

function requestMutable(cx: Context, record: RecordValue | ObjectValue, node: ts.Node): void {
  const pending = [...record.origins].filter((origin) => !cx.hindsight.knows(origin, "mutable"));
  for (const origin of pending) cx.hindsight.learn(origin, "mutable");
  if (pending.length === 0) refuse(cx, "impure-assignment", node);
}

function setField(cx: Context, object: ObjectValue, key: Value, value: Value, node: ts.Node): void {
  const span = spanOf(node);
  const name = nameOfKey(key);
  const isOwn = name !== undefined && !(object.owner && isForeign(object.owner, name, node));
  const cell = isOwn ? object.cells.get(name) : undefined;
  if (cell) {
    cell.write(value, span);
  } else if (!object.isList) {
    refuse(
      cx,
      "unsupported-syntax",
      node,
      object.owner ? "assigning what is not a field" : "adding a property to an object",
    );
  } else if (name !== undefined || object.cells.size === 0) {
    leaveToOriginal(cx, node, "changes the length of an array");
  } else if (!requestTable(cx, object, node)) {
    const index = cx.code.keep(toIndex(cx, key, node), "index");
    const kept = cx.code.keepValue(value, "element");
    cx.code.bailUnless(isIndexInto(index, sizeOf(object, node)), "an array grows");
    for (const [position, item] of object.cells) {
      cx.code.branch(apply("eq", index, Number(position)), () => item.write(kept, span));
    }
  }
}
