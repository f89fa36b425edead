/**
 * Follows a plain run's accesses to typed arrays, byte by byte, and counts what any runtime would have to move: a word
 * crosses when one side reads it and only the other has its value. A buffer that is all zeros when first seen is free.
 */
import fs from "node:fs";

const [HOST, DEVICE, BOTH] = [1, 2, 3];

/** WebGPU copies nothing smaller. */
const WORD_BYTES = 4;

const holdersByBuffer = new WeakMap<ArrayBufferLike, Uint8Array>();
const least = { uploadedBytes: 0, downloadedBytes: 0 };
let side = HOST;
let depth = 0;

type View = Uint8Array;

const typedArray: Record<string | symbol, (...args: unknown[]) => unknown> = Object.getPrototypeOf(
  Uint8Array.prototype,
);
const { some, fill } = typedArray;

function holdersOf(buffer: ArrayBufferLike): Uint8Array {
  let holders = holdersByBuffer.get(buffer);
  if (!holders) {
    holders = new Uint8Array(buffer.byteLength);
    fill.call(holders, some.call(new Uint8Array(buffer), Boolean) ? HOST : BOTH);
    holdersByBuffer.set(buffer, holders);
  }
  return holders;
}

function transferWord(holders: Uint8Array, within: number): void {
  const start = within - (within % WORD_BYTES);
  for (let at = start; at < Math.min(start + WORD_BYTES, holders.length); at++) {
    if (holders[at] & side) continue;
    holders[at] = BOTH;
    least[side === HOST ? "downloadedBytes" : "uploadedBytes"]++;
  }
}

let recent: { view: unknown; holders: Uint8Array; offset: number; size: number; length: number } | undefined;

function access(action: "read" | "write", view: unknown, from = 0, to = Infinity): void {
  if (!ArrayBuffer.isView(view)) return;
  if (recent?.view !== view) {
    const size = (view as View).BYTES_PER_ELEMENT ?? 1;
    recent = { view, holders: holdersOf(view.buffer), offset: view.byteOffset, size, length: view.byteLength / size };
  }
  const { holders, offset, size, length } = recent;
  const end = offset + size * Math.min(to, length);
  for (let at = offset + size * Math.max(0, from); at < end; at++) {
    if (action === "write") holders[at] = side;
    else if ((holders[at] & side) === 0) transferWord(holders, at);
  }
}

/** An array that a built-in has just filled. */
export function made<T>(value: T): T {
  if (ArrayBuffer.isView(value) && !holdersByBuffer.has(value.buffer) && side === DEVICE) access("write", value);
  return value;
}

function resolve(view: View, index: unknown, orElse: number): number {
  if (typeof index !== "number") return orElse;
  return index < 0 ? view.length + index : index;
}

const RANGED: Record<string, (view: View, args: unknown[]) => void> = {
  subarray: () => {},
  at: (view, [index]) => access("read", view, resolve(view, index, 0), resolve(view, index, 0) + 1),
  slice: (view, [from, to]) => access("read", view, resolve(view, from, 0), resolve(view, to, Infinity)),
  fill: (view, [, from, to]) => access("write", view, resolve(view, from, 0), resolve(view, to, Infinity)),
  set(view, [source, offset]) {
    access("read", source);
    access("write", view, resolve(view, offset, 0), resolve(view, offset, 0) + (source as View).length);
  },
};

for (const key of Reflect.ownKeys(typedArray)) {
  const original = Object.getOwnPropertyDescriptor(typedArray, key)?.value;
  if (typeof original !== "function" || key === "constructor") continue;
  typedArray[key] = function (this: View, ...args: unknown[]): unknown {
    if (Object.hasOwn(RANGED, key)) RANGED[key as string](this, args);
    else access("read", this);
    if (key === "sort" || key === "reverse" || key === "copyWithin") access("write", this);
    return made(original.apply(this, args));
  };
}

export function load(object: Record<number, unknown>, key: number): unknown {
  access("read", object, key, key + 1);
  return object[key];
}

class Cell {
  constructor(
    private readonly object: Record<number, unknown>,
    private readonly key: number,
  ) {}

  get value(): unknown {
    return load(this.object, this.key);
  }

  set value(value: unknown) {
    access("write", this.object, this.key, this.key + 1);
    this.object[this.key] = value;
  }
}

export function cell(object: Record<number, unknown>, key: number): Cell {
  return new Cell(object, key);
}

/** A value on its way to a built-in or a package, which is taken to read it. */
export function handOver<T>(value: T): T {
  access("read", value);
  return value;
}

export function enter(...args: unknown[]): unknown[] {
  depth++;
  side = DEVICE;
  return args;
}

export function leave<T>(value: T): T {
  if (--depth === 0) side = HOST;
  return value;
}

process.on("exit", () => fs.writeSync(1, `\n${JSON.stringify(least)}\n`));
