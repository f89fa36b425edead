/** The files that every generated program imports: its codelets, small helpers, and a package outside the build. */

const KERNELS = `
// #pragma homp codelet
export function bump(a: Int32Array, by: number): void {
  for (let i = 0; i < a.length; i++) a[i] = (Math.imul(a[i], 3) + i + by) & 0xffff;
}

// #pragma homp codelet
export function blend(a: Int32Array, b: Int32Array): void {
  const n = Math.min(a.length, b.length);
  for (let i = 0; i < n; i++) a[i] = (Math.imul(a[i], 5) + b[i]) & 0xffff;
}

// #pragma homp codelet
export function ramp(a: Int32Array, by: number): void {
  for (let i = 0; i < a.length; i++) a[i] = (i * 7 + by) & 0xffff;
}

// #pragma homp codelet
export function bumpPart(a: Int32Array, from: number, to: number): void {
  for (let i = from; i < to; i++) a[i] = (a[i] + i + 1) & 0xffff;
}

// #pragma homp codelet
export function total(a: Int32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] & 0xff;
  return sum;
}

// #pragma homp codelet
export function doubled(a: Int32Array): Int32Array {
  const b = new Int32Array(a.length);
  for (let i = 0; i < a.length; i++) b[i] = (2 * a[i] + 1) & 0xffff;
  return b;
}

// #pragma homp codelet
export function bumpField(holder: { a: Int32Array }): void {
  const { a } = holder;
  for (let i = 0; i < a.length; i++) a[i] = (a[i] + 9) & 0xffff;
}
`;

const SUPPORT = `
const mode = Number(process.argv[2]);

/** The opposite in the other mode, so that a profile of one misleads about the other. */
export function flag(bit: number): boolean {
  return ((bit + mode) & 1) === 0;
}

export function hashText(text: string): number {
  let sum = 0;
  for (let i = 0; i < text.length; i++) sum = (Math.imul(sum, 31) + text.charCodeAt(i)) | 0;
  return sum;
}
`;

/** It keeps all that it is given, and whenever it gets control it reads and writes every array that it can reach. */
const FOREIGN = `
let kept = [];
let seen = 0;

function arraysIn(root) {
  const found = new Set([root]);
  const arrays = [];
  for (const value of found) {
    if (value instanceof ArrayBuffer) arrays.push(new Int32Array(value));
    else if (ArrayBuffer.isView(value)) arrays.push(new Int32Array(value.buffer));
    else if (value instanceof Map || value instanceof Set) for (const item of value.values()) found.add(item);
    else if (typeof value === "object" && value !== null) {
      for (const { value: item } of Object.values(Object.getOwnPropertyDescriptors(value))) found.add(item);
    }
  }
  return arrays;
}

export function poke() {
  for (const array of arraysIn(kept)) {
    seen = (Math.imul(seen, 31) + array[1] + array[array.length - 1]) | 0;
    array[2] = (array[2] + 1) & 0xffff;
  }
  return seen & 7;
}

export function reset() {
  const result = seen;
  [kept, seen] = [[], 0];
  return result;
}

export const keep = (...values) => (kept.push(...values), poke(), values[0]);
export const make = (length) => keep(new Int32Array(length).fill(4));
export const call = (callback, ...args) => (poke(), keep(callback(...args)));
export const callMethod = (object, name) => keep(keep(object)[name]());
export const construct = (Class, ...args) => keep(new Class(...args));
export const drain = (iterable) => { for (const item of iterable) keep(item); };
export const later = (callback) => new Promise((resolve) => setImmediate(() => resolve(call(callback))));
export const awaited = async (promise) => keep(await promise);
export const rescue = (callback) => { try { callback(); } catch (error) { keep(error); } };
export const numberThat = (callback) => ({ valueOf: () => (callback(), 2) });
export const patch = (object, name) => { object[name] = function (value) { keep(this, value); }; };
export const proxy = (array) => new Proxy(keep(array), { get: (target, key) => (poke(), Reflect.get(target, key)) });

export const lurking = {
  get value() { return poke(); },
  set value(value) { keep(value); },
  valueOf: poke,
  *[Symbol.iterator]() { yield poke(); yield poke(); },
};

export class Base {
  constructor() { kept.push(this); }
  poke() { return poke(); }
}
`;

export const LIBRARY = {
  "package.json": '{ "type": "module" }',
  "kernels.ts": KERNELS,
  "support.ts": SUPPORT,
  "node_modules/foreign/package.json": '{ "name": "foreign", "type": "module", "main": "index.js" }',
  "node_modules/foreign/index.js": FOREIGN,
};

/** Each program has its own `hash`, so that what is known of one program's arrays does not blur another's. */
export const PREAMBLE = `import assert from "node:assert";
import { createHash } from "node:crypto";
import { EventEmitter } from "node:events";
import { format, inspect } from "node:util";
import { deflateSync } from "node:zlib";
import * as foreign from "foreign";
import { blend, bump, bumpField, bumpPart, doubled, ramp, total } from "./kernels.ts";
import { flag, hashText } from "./support.ts";

function hash(values: ArrayLike<number>): number {
  let sum = values.length;
  for (let i = 0; i < values.length; i++) sum = (Math.imul(sum, 31) + values[i]) | 0;
  return sum;
}`;
