/** Turns what lies outside the codelet into inputs, by its type or, where that says nothing, by its use. */

import { ts } from "ts-morph";
import { reference } from "../../ir/build.ts";
import type { Expr, Variable } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import { unwrap } from "../../source/wrappers.ts";
import { type Cell, cellHolding } from "../core/cells.ts";
import type { Context } from "../core/context.ts";
import { readCell } from "../core/control.ts";
import { refuse } from "../core/refusals.ts";
import { contains } from "../core/syntax.ts";
import { choice, type Host, type Item, literal, scalar, type Value } from "../core/values.ts";
import { namesPixels, usesPixels } from "./canvas-pixels.ts";
import type { ClassOptions } from "./inputs.ts";
import { isAmongCode, isItem, loadBoolean, loadNumber, loadRow, loadTest } from "./object-lists.ts";
import {
  type ArrayClass,
  asRows,
  classesOf,
  classNameOf,
  hasRows,
  mayBe,
  presentMembersOf,
  propertyOf,
  propertyTypeOf,
  type Shape,
  shapeOf,
} from "./types.ts";

/** Tried for an array of which nothing is known. */
const COMMON_CLASSES: readonly ArrayClass[] = [
  { layout: "typed", element: "f32" },
  { layout: "typed", element: "f64" },
  { layout: "typed", element: "i32" },
  { layout: "typed", element: "u8" },
  { layout: "plain", element: "f64" },
];

const PIXELS: ArrayClass = { layout: "typed", element: "u8c" };

function likelyClasses({ project }: Context, host: Host): readonly ArrayClass[] {
  if ([host.node, host.declaration].some((node) => node && namesPixels(project, node))) return [PIXELS];
  return usesPixels(project) ? [PIXELS, ...COMMON_CLASSES] : COMMON_CLASSES;
}

export function shapeOfHost(cx: Context, host: Host): Shape {
  const { checker } = cx.project;
  // In an element of an array of objects, a tuple is a row like any other.
  const depth = host.within && shapeOf(checker, host.declared) === "tuple" ? 1 : 0;
  const shapes = [host.declared, ...host.observed].flatMap((type) => (type ? [shapeOf(checker, type, depth)] : []));
  const learned = (["rows", "array", "number"] as const).find((fact) => cx.hindsight.knows(host.code, fact));
  return learned ?? shapes.find((shape) => shape !== "unknown") ?? "unknown";
}

/** The value of a host variable, parameter or field. `defaulted` says that a default stands in for `undefined`. */
export function readHost(cx: Context, host: Host, defaulted = false): Value {
  if (defaulted) cx.hindsight.learn(host.code, "defaulted");
  if (!host.target || !cx.hindsight.knows(host.code, "assigned")) return settle(cx, host, false);
  return readCell(cx, assignedCell(cx, host, host.target), host.node);
}

export function assignHost(cx: Context, host: Host, value: Value, node: ts.Node): void {
  if (cx.codelet.kind === "function" || !host.target) {
    refuse(cx, host.within ? "read-only-objects" : "impure-assignment", node);
    return;
  }
  cx.hindsight.learn(host.code, "assigned");
  assignedCell(cx, host, host.target).write(value, spanOf(node));
}

function assignedCell(cx: Context, host: Host, target: string): Cell {
  const known = cx.inputs.assigned.get(target);
  if (known) return known.cell;
  const { code } = cx;
  const start = () => cellHolding(code, host.name, settle(cx, host, true), spanOf(host.node));
  const { result: cell, flow } = code.within(code.prologue, { slots: new Map(), truths: new Map() }, start);
  cell.initial = flow?.slots.get(cell) ?? cell.initial;
  cx.inputs.assigned.set(target, { host, cell });
  return cell;
}

function settle(cx: Context, host: Host, droppable: boolean): Value {
  const { checker } = cx.project;
  const tested = cx.hindsight.knows(host.code, "optional");
  const defaulted = cx.hindsight.knows(host.code, "defaulted");
  const missing: (null | undefined)[] = [];
  if (defaulted || tested || startsUndefined(cx, host) || mayBe(checker, host.declared, ts.TypeFlags.Undefined)) {
    missing.push(undefined);
  }
  if (tested || mayBe(checker, host.declared, ts.TypeFlags.Null)) missing.push(null);
  const present = { ...host, absences: [...host.absences, ...missing.map((value) => `${host.code} === ${value}`)] };
  return missing.reduce<Value>(
    (otherwise, value) => {
      const isMissing = testHost(cx, host, (subject) => `${subject} === ${value}`, droppable);
      return choice(isMissing, literal(value), otherwise);
    },
    numberOrArray(cx, present) ?? presentValue(cx, present, droppable),
  );
}

/** Declarations that allow `undefined` even where the project's types don't say so. */
function startsUndefined(cx: Context, { declaration, code }: Host): boolean {
  if (!declaration) return false;
  if (!ts.isVariableDeclaration(declaration)) return "questionToken" in declaration && !!declaration.questionToken;
  if (contains(cx.codelet.node, declaration)) return true;
  const isLoopElement = ts.isForOfStatement(declaration.parent.parent);
  return !declaration.initializer && !isLoopElement && cx.hindsight.knows(code, "assigned");
}

/** For a type such as `number | Float32Array`: both inputs, of which the call uses one. */
function numberOrArray(cx: Context, host: Host): Value | undefined {
  const { checker } = cx.project;
  const shapes = presentMembersOf(checker, host.declared).map((member) => shapeOf(checker, member));
  if (!shapes.includes("number") || !shapes.includes("array")) return undefined;
  const unless = (operator: string): Host => ({
    ...host,
    absences: [...host.absences, `typeof ${host.code} ${operator} "number"`],
  });
  const isNumber = testHost(cx, host, (subject) => `typeof ${subject} === "number"`);
  return choice(isNumber, hostScalar(cx, unless("!=="), "number", false), hostArray(cx, unless("==="), "array"));
}

function presentValue(cx: Context, host: Host, droppable: boolean): Value {
  const shape = shapeOfHost(cx, host);
  if (shape === "array" || shape === "rows") return hostArray(cx, host, shape, droppable);
  return shape === "number" || shape === "boolean" ? hostScalar(cx, host, shape, droppable) : host;
}

function hostScalar(cx: Context, host: Host, shape: "number" | "boolean", droppable: boolean): Value {
  if (isItem(host)) return scalar(shape === "number" ? loadNumber(cx, host) : loadBoolean(cx, host));
  return scalar(reference(cx.inputs.scalar(host, shape === "number" ? "f64" : "bool", droppable), spanOf(host.node)));
}

function itemArray(cx: Context, item: Item, shape: "array" | "rows"): Value {
  if (shape === "rows")
    return refuse(cx, "unsupported-value", item.node, "is an array of rows inside an array of objects");
  const declared = classesOf(cx.project.checker, item.declared);
  const [usual, ...others] = declared.length > 0 ? declared : COMMON_CLASSES;
  const empty = usual.layout === "typed" ? `new ${classNameOf(usual.element, false)}(0)` : "[]";
  return loadRow(cx, item, [usual, ...others].map(asRows), empty);
}

function hostArray(cx: Context, host: Host, shape: "array" | "rows", droppable = false): Value {
  if (isItem(host)) return itemArray(cx, host, shape);
  const { checker } = cx.project;
  const fitting = (type: ts.Type | undefined): readonly ArrayClass[] | undefined => {
    const classes = type ? classesOf(checker, type).filter(({ layout }) => hasRows(layout) === (shape === "rows")) : [];
    return classes.length > 0 ? classes : undefined;
  };
  const declared = fitting(host.declared) ?? (shape === "rows" ? COMMON_CLASSES.map(asRows) : likelyClasses(cx, host));
  let options: ClassOptions = host.observed.map((type) => fitting(type) ?? declared);
  if (options.length === 0) options = [declared];
  const isTable = isIntegerTable(host.declaration) && !cx.hindsight.knows(host.code, "mutable");
  const layout = shape === "rows" ? "plainRows" : "plain";
  if (isTable) options = [[{ layout, element: "i32" }]];
  const storage = cx.inputs.array(host, options, shapeOf(checker, host.declared) === "unknown", droppable);
  if (storage.array.element === "f64" && shapeOf(checker, host.declared) !== "tuple") cx.doubles.add(storage.array);
  return { kind: shape, storage };
}

/** A constant such as `[1, 2, 1]` or `[[0, 1], [1, 0]]`. The runtime checks that it still holds only integers. */
function isIntegerTable(declaration: ts.Declaration | undefined): boolean {
  const holdsIntegers = (wrapped: ts.Expression): boolean => {
    const node = unwrap(wrapped);
    if (ts.isArrayLiteralExpression(node)) return node.elements.length > 0 && node.elements.every(holdsIntegers);
    if (ts.isCallExpression(node))
      return node.expression.getText() === "Object.freeze" && node.arguments.every(holdsIntegers);
    if (ts.isPrefixUnaryExpression(node)) return holdsIntegers(node.operand);
    return (
      ts.isNumericLiteral(node) && /^\d+$/.test(node.text) && Number(node.text) < 2 ** 31 && !/\./.test(node.getText())
    );
  };
  const initializer =
    declaration &&
    !ts.isParameter(declaration) &&
    ts.hasOnlyExpressionInitializer(declaration) &&
    declaration.initializer;
  return initializer ? holdsIntegers(initializer) : false;
}

/** Takes a host value of unknown type, or a tuple, for what the code uses it as. */
export function useHostAs(cx: Context, host: Host, shape: "number" | "array" | "rows"): Value {
  cx.hindsight.learn(host.code, shape);
  return presentValue(cx, host, false);
}

export function testHost(cx: Context, host: Host, phrase: (subject: string) => string, droppable = false): Expr {
  if (isItem(host)) return loadTest(cx, host, phrase);
  return reference(cx.inputs.test(host, phrase, droppable), spanOf(host.node));
}

/** Runs the original unless the boolean input is true. */
export function requireAtCall(cx: Context, condition: Variable, reason: string, node: ts.Node): void {
  const { code, inputs } = cx;
  if (inputs.guards.has(condition)) return;
  inputs.guards.add(condition);
  code.within(code.prologue, { slots: new Map(), truths: new Map() }, () =>
    code.bailUnless(reference(condition, spanOf(node)), reason),
  );
}

export function fieldCode(object: string, key: string): string {
  return key.startsWith("#") ? `${object}.${key}` : `$homp.field(${object}, ${JSON.stringify(key)})`;
}

/** A property of a host object, not yet read. */
export function hostField(cx: Context, host: Host, key: string, node: ts.Node): Host {
  const { checker } = cx.project;
  const suffix = /^#?[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  const field: Host = {
    kind: "host",
    name: /^\d+$/.test(key) ? `${host.name}[${key}]` : host.name + suffix,
    code: fieldCode(host.code, key),
    absences: host.absences,
    target: host.target && host.absences.length === 0 ? host.target + suffix : undefined,
    declared: propertyTypeOf(checker, host.declared, key) ?? checker.getAnyType(),
    observed: host.observed.map((type) => type && propertyTypeOf(checker, type, key)),
    declaration: declarationOfField(cx, host, key),
    node,
    parameter: host.parameter,
    within: host.within,
  };
  keepOwnersApart(cx, host, key, node);
  return field;
}

export function declarationOfField(cx: Context, host: Host, key: string): ts.Declaration | undefined {
  const declarations = [...host.observed, host.declared].flatMap(
    (type) => (type && propertyOf(cx.project.checker, type, key)?.declarations) ?? [],
  );
  return declarations.find((declaration) => "body" in declaration && declaration.body) ?? declarations.at(-1);
}

/** If a region assigns `a.total` and reads `b.total`, it must know that `a` is not `b`. */
function keepOwnersApart(cx: Context, owner: Host, key: string, node: ts.Node): void {
  const owners = cx.inputs.owners.get(key) ?? new Map<string, Host>();
  cx.inputs.owners.set(key, owners.set(`${owner.within?.list.code} ${owner.code}`, owner));
  for (const other of owners.values()) {
    const isAssigned = [owner, other].some(({ code }) => cx.hindsight.knows(fieldCode(code, key), "assigned"));
    if (other.code === owner.code || !isAssigned) continue;
    const distinct = isItem(other) ? testDistinct(cx, other, owner) : testDistinct(cx, owner, other);
    requireAtCall(cx, distinct, `\`${owner.name}\` and \`${other.name}\` are one object`, node);
  }
}

function testDistinct(cx: Context, one: Host, { code }: Host): Variable {
  if (!isItem(one)) return cx.inputs.test(one, (subject) => `${subject} !== ${code}`);
  return cx.inputs.test(one.within.list, (list) => `!${isAmongCode(one, code, list)}`, false, true);
}
