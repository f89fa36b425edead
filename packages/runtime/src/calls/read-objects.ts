/** Reads the program's objects for a call's inputs. These throw rather than run a getter or a Proxy's trap. */
import { type Column, GATHER } from "../abi/column.ts";
import { read } from "../coherence/barriers.ts";
import { extentOf } from "../coherence/views.ts";
import { IN_BROWSER } from "../platform/process.ts";
import { isProxy } from "../platform/values.ts";

const PICTURE_CLASSES = ["ImageData", "HTMLCanvasElement", "OffscreenCanvas"];
const PICTURE_FIELDS: readonly unknown[] = ["data", "width", "height"];

export function field(object: unknown, key: string | number): unknown {
  if (object === undefined || object === null) throw new TypeError(`there is no object with \`${key}\``);
  if (ArrayBuffer.isView(object) && key === "length") return extentOf(object).elements;
  if (typeof key === "number") read(object, key, key + 1);
  const value = storedValue(object, key);
  // A browser can't tell an object from a Proxy, except by what it does.
  if (IN_BROWSER && !Object.is(Object(object)[key], value)) throw new TypeError(`\`${key}\` belongs to a Proxy`);
  return value;
}

function storedValue(object: unknown, key: string | number): unknown {
  for (let holder = Object(object); holder !== null; holder = Object.getPrototypeOf(holder)) {
    if (!IN_BROWSER && isProxy(holder)) throw new TypeError(`\`${key}\` belongs to a Proxy`);
    const property = Object.getOwnPropertyDescriptor(holder, key);
    if (IN_BROWSER && property?.get && isOfPicture(holder, key)) return property.get.call(object);
    if (property && !("value" in property)) throw new TypeError(`\`${key}\` is a getter`);
    if (property) return property.value;
  }
  return undefined;
}

/** These getters are the browser's own, and only read a field. */
function isOfPicture(holder: object, key: string | number): boolean {
  const isKnown = (name: string): boolean => Reflect.get(globalThis, name)?.prototype === holder;
  return PICTURE_FIELDS.includes(key) && PICTURE_CLASSES.some(isKnown);
}

export function gather(objects: unknown, pick: (item: unknown) => unknown): unknown[] {
  const list = asList(objects);
  const picked = new Array<unknown>(list.length);
  for (let at = 0; at < picked.length; at++) {
    if (!(at in list)) throw new TypeError("the array has a hole");
    picked[at] = pick(IN_BROWSER ? field(list, at) : list[at]);
  }
  return picked;
}

export function column(objects: unknown, pick: (item: unknown) => unknown, numbered = false): Column {
  const { length } = asList(objects);
  return { length, [GATHER]: () => (numbered ? numberAlike(gather(objects, pick)) : gather(objects, pick)) };
}

function asList(value: unknown): readonly unknown[] {
  // In a browser the test for a Proxy would clone the objects, so `field` stands in for it.
  const isPlain = (IN_BROWSER || !isProxy(value)) && Object.getPrototypeOf(value) === Array.prototype;
  if (!isPlain || !Array.isArray(value)) throw new TypeError("it is not a plain array");
  return value;
}

/** Gives the same number to values that are `===`. */
function numberAlike(values: readonly unknown[]): number[] {
  const numbers = new Map<unknown, number>();
  return values.map((value, at) => {
    if (Number.isNaN(value)) throw new TypeError("NaN equals nothing");
    if (!numbers.has(value)) numbers.set(value, at);
    return numbers.get(value) ?? at;
  });
}
