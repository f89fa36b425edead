/**
 * Arrays of objects. An element is a host value whose code starts from `ITEM`, and whatever the codelet asks of it
 * becomes a column: an input array with that answer for every element.
 */

import type { ts } from "ts-morph";
import { lengthOf } from "../../ir/build.ts";
import { apply } from "../../ir/fold.ts";
import type { Expr } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import type { Context } from "../core/context.ts";
import type { ArrayValue, Host, Item, ObjectList, Storage } from "../core/values.ts";
import { type ArrayClass, objectElementOf } from "./types.ts";

const ITEM = "$hompItem";
const NUMBERS: ArrayClass = { layout: "plain", element: "f64" };
const INTEGERS: ArrayClass = { layout: "plain", element: "i32" };

export function isItem(host: Host): host is Item {
  return host.within !== undefined;
}

export function isObjectList(cx: Context, host: Host): boolean {
  return elementTypeOf(cx, host) !== undefined;
}

function elementTypeOf(cx: Context, { declared, observed }: Host): ts.Type | undefined {
  return [declared, ...observed].map((type) => type && objectElementOf(cx.project.checker, type)).find(Boolean);
}

export function asObjectList(cx: Context, list: Host): ObjectList {
  cx.hindsight.learn(list.code, "objects");
  // Gathering this column finds any hole, and its length is one that the passes know to be a count.
  const { array } = inputFor(cx, list, `${list.name}[i]`, `$homp.column(${list.code}, () => 0)`, [INTEGERS]);
  return { ...list, count: lengthOf(array, spanOf(list.node)) };
}

/** The element at an index within the list, not yet read. */
export function itemOf(cx: Context, list: ObjectList, index: Expr, node: ts.Node): Item {
  return {
    kind: "host",
    name: `${list.name}[i]`,
    code: ITEM,
    absences: [],
    declared: elementTypeOf(cx, list) ?? cx.project.checker.getAnyType(),
    observed: [],
    declaration: undefined,
    node,
    parameter: list.parameter,
    within: { list, index },
  };
}

export function loadNumber(cx: Context, item: Item): Expr {
  const storage = columnFor(cx, item, item.name, pickerOf(item, item.code, "0"), NUMBERS);
  cx.doubles.add(storage.array);
  return loadAt(cx, item, storage);
}

/** Only a boolean gives a number, so that anything else leaves the call to the original. */
export function loadBoolean(cx: Context, item: Item): Expr {
  const code = `typeof ${item.code} === "boolean" ? +${item.code} : null`;
  return apply("ne", loadAt(cx, item, columnFor(cx, item, item.name, pickerOf(item, code, "0"), INTEGERS)), 0);
}

export function loadTest(cx: Context, item: Item, phrase: (subject: string) => string): Expr {
  const picker = pickerOf(item, `+(${phrase(item.code)})`, "0");
  return apply("ne", loadAt(cx, item, columnFor(cx, item, item.name, picker, INTEGERS)), 0);
}

/** A number that the same field of another element shares if, and only if, the two are `===`. */
export function loadIdentity(cx: Context, item: Item): Expr {
  return loadAt(cx, item, columnFor(cx, item, item.name, `${pickerOf(item, item.code, "undefined")}, true`, INTEGERS));
}

/** A field that holds an array is a row among those of all elements. `empty` stands in for one that is absent. */
export function loadRow(cx: Context, item: Item, classes: readonly ArrayClass[], empty: string): ArrayValue {
  const { list, index } = item.within;
  const storage = inputFor(
    cx,
    list,
    item.name,
    `$homp.gather(${list.code}, ${pickerOf(item, item.code, empty)})`,
    classes,
  );
  if (storage.array.element === "f64") cx.doubles.add(storage.array);
  return { kind: "array", storage, row: index };
}

/** Code that tests, before the call, whether the other value is this one in any element. */
export function isAmongCode(item: Item, other: string, list: string): string {
  return `$homp.gather(${list}, ${pickerOf(item, item.code, "undefined")}).includes(${other})`;
}

/** Code that reads the item again, given code for its element. */
export function codeOf(item: Item, element: string): string {
  return `(${pickerOf(item, item.code, "undefined")})(${element})`;
}

function pickerOf({ absences }: Item, code: string, standIn: string): string {
  return `(${ITEM}) => ${absences.length === 0 ? code : `${absences.join(" || ")} ? ${standIn} : ${code}`}`;
}

function columnFor(cx: Context, { within: { list } }: Item, name: string, picker: string, one: ArrayClass): Storage {
  return inputFor(cx, list, name, `$homp.column(${list.code}, ${picker})`, [one]);
}

function inputFor(cx: Context, list: Host, name: string, code: string, classes: readonly ArrayClass[]): Storage {
  return cx.inputs.array({ ...list, name, code }, [classes], false, false);
}

function loadAt(cx: Context, { within, node }: Item, { array }: Storage): Expr {
  // The index lies within the array only on this path, and a choice between values may be computed on any.
  const load: Expr = { kind: "load", array, index: within.index, outside: "ignore", type: "f64", span: spanOf(node) };
  return cx.undefineds.knownDefined(load);
}
