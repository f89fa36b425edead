/** Objects that take the place of an element or a view for one operation, and run its barrier at the last moment. */
import type { AccessMode, Watch } from "../abi/footprints.ts";
import { isPending, read } from "../coherence/barriers.ts";
import { extentOf } from "../coherence/views.ts";
import { isProxy, PLATFORM_BYTES_PROTOTYPE } from "../platform/values.ts";
import { at, exposeIfConverted, touch } from "./walk.ts";

class Cell {
  constructor(
    private readonly object: Record<PropertyKey, unknown>,
    private readonly key: PropertyKey,
  ) {}

  get value(): unknown {
    return this.object[at("read", this.object, this.key)];
  }

  set value(value: unknown) {
    if (typeof value !== "number") exposeIfConverted(this.object, value);
    this.object[at(typeof value === "number" ? "overwrite" : "write", this.object, this.key)] = value;
  }
}

export function cell(object: unknown, key: PropertyKey): { value: unknown } {
  return new Cell(object as Record<PropertyKey, unknown>, key);
}

type Method = (...args: unknown[]) => unknown;
type Touched = readonly [mode: AccessMode, from: number, to: number];
/** What a built-in method touches, given the view's length and its arguments. Absent if they don't say. */
type Summary = (length: number, args: readonly unknown[]) => readonly Touched[] | undefined;

const typedArrayMethods: Record<string, Method> = Object.getPrototypeOf(Uint8Array.prototype);

/** An index that counts from the end if it is negative. NaN if converting it could run code. */
function resolve(index: unknown, length: number, orElse: number): number {
  if (index === undefined) return orElse;
  if (typeof index !== "number") return NaN;
  const whole = Math.trunc(index) || 0;
  return whole < 0 ? Math.max(0, length + whole) : Math.min(length, whole);
}

function isListOfNumbers(source: unknown): source is ArrayLike<number> {
  if (ArrayBuffer.isView(source)) return typeof (source as Uint8Array)[0] === "number";
  return Array.isArray(source) && !isProxy(source) && source.findIndex((element) => typeof element !== "number") < 0;
}

const TYPED_ARRAY_SUMMARIES: Readonly<Record<string, Summary>> = {
  at(length, [index]) {
    const from = resolve(index, length, 0);
    return [["read", from, from + 1]];
  },
  slice: (length, [start, end]) => [["read", resolve(start, length, 0), resolve(end, length, length)]],
  fill: (length, [value, start, end]) => [
    [typeof value === "number" ? "overwrite" : "write", resolve(start, length, 0), resolve(end, length, length)],
  ],
  set(length, [source, offset = 0]) {
    if (!isListOfNumbers(source) || typeof offset !== "number" || !Number.isInteger(offset)) return undefined;
    const end = offset + (ArrayBuffer.isView(source) ? extentOf(source).elements : source.length);
    return offset >= 0 && end <= length ? [["overwrite", offset, end]] : [];
  },
  copyWithin(length, [target, start, end]) {
    const [from, to] = [resolve(start, length, 0), resolve(target, length, 0)];
    const count = Math.min(resolve(end, length, length) - from, length - to);
    return [
      ["read", from, from + count],
      ["overwrite", to, to + count],
    ];
  },
};

/** The methods of a DataView or a Buffer that read or write one number. */
const BYTE_ACCESS = /^(get|set|read|write)(\D+\d+|Float|Double)([LB]E)?$/;

function isReading(name: string): boolean {
  return /^(at$|slice$|get|read)/.test(name);
}

function summarizeByteAccess(name: string): Summary {
  const width = Number(name.match(/\d+/) ?? (name.includes("Float") ? 32 : 64)) / 8;
  return (_, args) => {
    const offset = args[name.startsWith("write") ? 1 : 0];
    if (typeof offset !== "number" || !Number.isInteger(offset)) return undefined;
    return [[isReading(name) ? "read" : "write", offset, offset + width]];
  };
}

class Ranged {
  constructor(
    readonly view: ArrayBufferView & Record<string, Method>,
    readonly watch: Watch | undefined,
  ) {}
}

function defineRanged(name: string, builtin: Method, summarize: Summary): void {
  const isReadOnly = isReading(name);
  function method(this: Ranged, ...args: unknown[]): unknown {
    const { view, watch } = this;
    // A watch must see even the calls that need no barrier, to learn how dense its loop is.
    if (watch || isPending(isReadOnly ? "read" : "write", view)) {
      // A subclass's method may do anything.
      const touched = view[name] === builtin ? summarize(extentOf(view).elements, args) : undefined;
      if (!touched || touched.some(([, from, to]) => Number.isNaN(from + to)))
        touch(isReadOnly ? "read" : "write", view, undefined);
      else if (watch) for (const [mode, from, to] of touched) watch.walk(mode, from, [to - from, 1]);
      else
        for (const [mode, from, to] of touched) touch(mode, view, { from, length: Math.max(0, to - from), axes: [] });
    }
    return view[name](...args);
  }
  Object.defineProperty(Ranged.prototype, name, { value: method });
}

for (const [name, summary] of Object.entries(TYPED_ARRAY_SUMMARIES))
  defineRanged(name, typedArrayMethods[name], summary);
for (const prototype of [DataView.prototype, PLATFORM_BYTES_PROTOTYPE ?? {}]) {
  for (const name of Object.getOwnPropertyNames(prototype).filter((key) => BYTE_ACCESS.test(key)))
    defineRanged(name, Reflect.get(prototype, name), summarizeByteAccess(name));
}

export function ranged<T>(value: T, watch?: Watch): T {
  if (ArrayBuffer.isView(value)) return new Ranged(value as unknown as Ranged["view"], watch) as T;
  // The one such method of a bare buffer is `slice`.
  return read(value);
}
