/** What happens to private buffers when outside code gets hold of them, or of an object that they are in. */
import { isProxy } from "../platform/values.ts";
import { expose, read, touchOrigins } from "./barriers.ts";
import { exposeForGood, isExposedForGood, trackedView } from "./registry.ts";
import type { TrackedBuffer } from "./tracked-buffer.ts";
import { bufferOf } from "./views.ts";

/** In properties. A larger object takes along all the buffers that it may hold. */
const MAX_SEARCH = 4096;

const HOLDING_NOTHING = new Set<unknown>([
  ...[Object, Function, Array, Map, Set, Date, RegExp, Error, TypeError, RangeError].map(({ prototype }) => prototype),
  Object.getPrototypeOf(async () => {}),
]);
/** By a list of origins: objects whose buffers of those are exposed. Each later store into one has a barrier of its own. */
const searchedFor = new Map<string, WeakSet<object>>();
/** The origins that `exposeLater` has passed over. Absent once an object has escaped. */
let deferred: Set<number> | undefined = new Set();

/** A built-in method is the mark of a promise, an iterator or the like, which hides what it holds. */
function isBuiltInMethod(value: object): boolean {
  if (typeof value !== "function" || !/\[native code]\s*}\s*$/.test(Function.prototype.toString.call(value)))
    return false;
  return !String(Object.getOwnPropertyDescriptor(value, "name")?.value).startsWith("bound ");
}

/** Runs none of the program's code. Absent if the object may hold more than can be seen. */
function contentsOf(object: object): unknown[] | undefined {
  if (isProxy(object) || isBuiltInMethod(object) || (Array.isArray(object) && object.length > MAX_SEARCH))
    return undefined;
  const contents: unknown[] = [Object.getPrototypeOf(object)];
  if (object instanceof Map) Map.prototype.forEach.call(object, (value, key) => contents.push(value, key));
  if (object instanceof Set) Set.prototype.forEach.call(object, (value) => contents.push(value));
  for (const key of Reflect.ownKeys(object)) {
    const property = Object.getOwnPropertyDescriptor(object, key);
    // So the platform shows its internal state, and a bundler a module's exports. A class's getters aren't enumerable.
    if (property?.get && property.enumerable) return undefined;
    contents.push(property?.value);
  }
  return contents;
}

function buffersIn(root: unknown, searched: WeakSet<object>): unknown[] | undefined {
  const [objects, buffers] = [new Set<object>(), [] as unknown[]];
  const note = (value: unknown): void => {
    if (Object(value) !== value || HOLDING_NOTHING.has(value) || searched.has(value as object)) return;
    if (bufferOf(value)) buffers.push(value);
    else objects.add(value as object);
  };
  note(root);
  let effort = 0;
  for (const object of objects) {
    const contents = contentsOf(object);
    effort += contents?.length ?? Infinity;
    if (effort > MAX_SEARCH) return undefined;
    contents?.forEach(note);
  }
  for (const object of objects) searched.add(object);
  return buffers;
}

function exposeFound(value: unknown, origins: readonly number[]): void {
  const searched = searchedFor.get(origins.join()) ?? new WeakSet();
  searchedFor.set(origins.join(), searched);
  let buffers: unknown[] | undefined;
  try {
    buffers = buffersIn(value, searched);
  } catch {
    // A module's export throws until it is initialized.
  }
  if (!buffers) touchOrigins("expose", origins);
  for (const buffer of buffers ?? []) {
    if (trackedView(buffer)?.tracked.origins?.some((origin) => origins.includes(origin))) expose(buffer);
  }
}

export function exposeWithin<T>(value: T, origins: readonly number[], forGood: readonly number[] = []): T {
  const due = [...(deferred ?? []), ...forGood.filter((origin) => !isExposedForGood(origin))];
  deferred = undefined;
  if (due.length > 0) touchOrigins("expose", due);
  exposeForGood(forGood);
  exposeFound(value, origins);
  return value;
}

export function exposeLater<T>(value: T, origins: readonly number[]): T {
  if (!deferred) exposeFound(value, origins);
  else for (const origin of origins) deferred.add(origin);
  return value;
}

const loans: TrackedBuffer[] = [];

export function lend<T>(value: T): T {
  const tracked = trackedView(value)?.tracked;
  if (!tracked) return value;
  read(value);
  tracked.loans++;
  loans.push(tracked);
  return value;
}

export function lentUntil<T>(done: Promise<T>): Promise<T> {
  const lent = loans.splice(0);
  const giveBack = (): void => {
    for (const tracked of lent) tracked.loans--;
  };
  done.then(giveBack, giveBack);
  return done;
}
