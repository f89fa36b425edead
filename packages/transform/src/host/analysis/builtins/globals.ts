/** The global object. A name that has no entry is outside code. */
import { ARRAY } from "./arrays.ts";
import { ARRAY_BUFFER, ATOMICS, DATA_VIEW, NODE_BUFFER, SHARED_ARRAY_BUFFER, TYPED_ARRAY } from "./buffers.ts";
import { MAP, SET, WEAK_REF } from "./collections.ts";
import { EVENT, EVENT_TARGET } from "./event-targets.ts";
import { CONSOLE, ENCODERS, PERFORMANCE, PROCESS, requires, TIMERS, WEB_CRYPTO } from "./node-modules.ts";
import { ERROR, JSON_OBJECT, OBJECT, REFLECT, structuredClone } from "./objects.ts";
import { PRIMITIVE_GLOBALS } from "./primitives.ts";
import { PROMISE } from "./promises.ts";
import { type Builtin, type Entry, each } from "./summary.ts";

const members: Record<string, Entry> = {
  ...PRIMITIVE_GLOBALS,
  ...TIMERS,
  ...ENCODERS,
  ...each(
    `Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array Float16Array Float32Array
     Float64Array BigInt64Array BigUint64Array`,
    TYPED_ARRAY,
  ),
  ...each("Error TypeError RangeError SyntaxError ReferenceError EvalError URIError", ERROR),
  ...each("Event CustomEvent", EVENT),
  ...each("Map WeakMap", MAP),
  ...each("Set WeakSet", SET),
  ...each("__dirname __filename", "text"),
  Array: ARRAY,
  ArrayBuffer: ARRAY_BUFFER,
  Atomics: ATOMICS,
  Buffer: NODE_BUFFER,
  DataView: DATA_VIEW,
  EventTarget: EVENT_TARGET,
  JSON: JSON_OBJECT,
  Object: OBJECT,
  Promise: PROMISE,
  Reflect: REFLECT,
  SharedArrayBuffer: SHARED_ARRAY_BUFFER,
  WeakRef: WEAK_REF,
  console: CONSOLE,
  crypto: WEB_CRYPTO,
  "import.meta": { members: each("url dirname filename", "text") },
  performance: PERFORMANCE,
  process: PROCESS,
  require: requires,
  structuredClone,
};

export const GLOBALS: Builtin = { members, isGlobal: true };

Object.assign(members, each("globalThis global", GLOBALS));
