/** Array and object literals, which stay separate values unless the code needs them in memory. */

import { ts } from "ts-morph";
import { constant } from "../../ir/build.ts";
import { isConstant } from "../../ir/fold.ts";
import { spanOf } from "../../source/project.ts";
import { unwrap } from "../../source/wrappers.ts";
import { cellHolding } from "../core/cells.ts";
import type { Context } from "../core/context.ts";
import { holding, inOrder } from "../core/control.ts";
import { refuse } from "../core/refusals.ts";
import { hasBody } from "../core/syntax.ts";
import { type ArrayValue, list, NONE, record, UNDEFINED, type Value } from "../core/values.ts";
import { type ArrayKind, allocate, NUMBER_ARRAY, storeWithin } from "./arrays.ts";
import { closureOf } from "./calls.ts";
import { lowerExpression } from "./expressions.ts";
import { append, startGrowing } from "./grow-lists.ts";
import { lowerPropertyName, nameOfKey } from "./members.ts";
import { copyOf } from "./new-arrays.ts";
import { asSequence, elementOf, fieldOf, keysOf, sizeOf } from "./sequences.ts";

/** The most elements that `...` takes out of an array. */
const LONGEST_SPREAD = 64;

export function lowerArrayLiteral(cx: Context, node: ts.ArrayLiteralExpression): Value {
  const [first] = node.elements;
  if (node.elements.length === 1 && ts.isSpreadElement(first)) {
    return copyOf(cx, lowerExpression(cx, first.expression), NUMBER_ARRAY, node);
  }
  return makeList(cx, lowerElements(cx, node.elements), node);
}

/** The values of an array literal's elements or a call's arguments, with spreads of known length opened. */
export function lowerElements(cx: Context, nodes: readonly ts.Expression[]): Value[] {
  const operands = nodes.map((node) => (): Value => {
    if (ts.isOmittedExpression(node)) return refuse(cx, "unsupported-syntax", node.parent, "an array with holes");
    if (ts.isSpreadElement(node)) return spreadOf(cx, node);
    return ts.isCallExpression(node.parent) && buildsString(node) ? lowerMessage(cx, node) : lowerExpression(cx, node);
  });
  return inOrder(cx, operands).flatMap((value, index) =>
    ts.isSpreadElement(nodes[index]) && value.kind === "record" ? [...value.fields.values()] : [value],
  );
}

/** The operands of a sum of any number of terms. */
function termsOf(wrapped: ts.Expression): ts.Expression[] {
  const node = unwrap(wrapped);
  const isSum = ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.PlusToken;
  return isSum ? [node.left, node.right].flatMap(termsOf) : [node];
}

function buildsString(node: ts.Expression): boolean {
  const terms = termsOf(node);
  return terms.some(ts.isTemplateExpression) || (terms.length > 1 && terms.some(ts.isStringLiteralLike));
}

function lowerMessage(cx: Context, node: ts.Expression): Value {
  for (const term of termsOf(node)) {
    const pieces = ts.isTemplateExpression(term) ? term.templateSpans.map(({ expression }) => expression) : [term];
    for (const piece of pieces) lowerExpression(cx, piece);
  }
  return { kind: "message" };
}

function spreadOf(cx: Context, node: ts.SpreadElement): Value {
  const value = lowerExpression(cx, node.expression);
  const sequence = value.kind === "choice" ? undefined : asSequence(cx, value, node.expression);
  const size = sequence && sizeOf(sequence, node);
  if (!sequence && value.kind !== "choice") return NONE;
  if (!sequence || size?.kind !== "const" || size.value > LONGEST_SPREAD) {
    return refuse(cx, "unsupported-syntax", node, "spreading an array whose length is not fixed");
  }
  const indices = Array.from({ length: size.value }, (_, index) => constant(index, size.span));
  return list(
    indices.map((index) => elementOf(cx, sequence, index, node)),
    node,
  );
}

/** The list that a literal, or a built-in in its place, makes. */
export function makeList(cx: Context, items: readonly Value[], origin: ts.Node): Value {
  const growing = startGrowing(cx, origin);
  if (growing) {
    append(cx, growing, items, origin);
    return growing;
  }
  const isNumbers =
    !cx.hindsight.knows(origin, "rows") && items.every((item) => item.kind === "scalar" && item.expr.type !== "bool");
  if (!isNumbers || !cx.hindsight.knows(origin, "table")) {
    return makeObject(cx, new Map(items.map((item, index) => [String(index), item])), true, origin);
  }
  const isIntegers =
    !cx.hindsight.knows(origin, "mutable") &&
    items.every(
      (item) => item.kind === "scalar" && item.expr.kind === "const" && Object.is(item.expr.value | 0, item.expr.value),
    );
  const table = arrayOf(cx, { element: isIntegers ? "i32" : "f64", plain: true }, items, origin);
  return { ...table, storage: { ...table.storage, origin } };
}

export function arrayOf(cx: Context, kind: ArrayKind, items: readonly Value[], node: ts.Node): ArrayValue {
  const span = spanOf(node);
  const array = allocate(cx, kind, constant(items.length, span), node);
  for (const [index, item] of items.entries()) {
    const isZero = item.kind === "scalar" && item.expr.type !== "bool" && isConstant(item.expr, 0);
    if (!isZero) storeWithin(cx, array, constant(index, span), item, node);
  }
  return array;
}

export function makeObject(cx: Context, fields: ReadonlyMap<string, Value>, isList: boolean, origin: ts.Node): Value {
  if (!cx.hindsight.knows(origin, "mutable")) return record(fields, isList, origin);
  const cells = new Map([...fields].map(([key, value]) => [key, cellHolding(cx.code, key, value, spanOf(origin))]));
  return { kind: "object", isList, cells, origins: new Set([origin]), home: cx.code.frame };
}

export function lowerObjectLiteral(cx: Context, node: ts.ObjectLiteralExpression): Value {
  let fields = new Map<string, Value>();
  for (const property of node.properties) {
    const keys = [...fields.keys()];
    const [earlier, added] = holding(cx, [...fields.values()], () => lowerProperty(cx, property));
    fields = new Map([...keys.map((key, index) => [key, earlier[index]] as const), ...added]);
  }
  return makeObject(cx, fields, false, node);
}

function lowerProperty(cx: Context, property: ts.ObjectLiteralElementLike): [string, Value][] {
  if (ts.isSpreadAssignment(property)) {
    const source = lowerExpression(cx, property.expression);
    if ((source.kind === "record" || source.kind === "object") && !source.owner) {
      return keysOf(source).map((key) => [key, fieldOf(cx, source, key, property)]);
    }
    if (source.kind !== "none") refuse(cx, "unsupported-syntax", property, "spreading an object made elsewhere");
    return [];
  }
  const key = nameOfKey(lowerPropertyName(cx, property.name));
  if (key === undefined || key === "__proto__" || ts.isAccessor(property)) {
    refuse(cx, "unsupported-syntax", property, "an accessor or a key that is not fixed");
    return [];
  }
  if (ts.isMethodDeclaration(property)) return [[key, hasBody(property) ? closureOf(cx, property) : UNDEFINED]];
  return [[key, lowerExpression(cx, ts.isPropertyAssignment(property) ? property.initializer : property.name)]];
}
