/** Keeps the meaning of an optional chain that a barrier has cut in two: `rejoin(barrier(link(a)?.b))?.c` is `a?.b.c`. */

/** Nothing of the program's runs between a link that skips and its `rejoin`, so one flag serves all chains. */
let hasSkipped = false;
const receivers: unknown[] = [];

export function link<T>(value: T): T {
  hasSkipped = value === undefined || value === null;
  return value;
}

export function receiver<T>(value: T): T {
  receivers.push(value);
  return value;
}

export function linkMethod(method: unknown): unknown {
  const object = receivers.pop();
  return link(typeof method === "function" ? (...args: unknown[]) => Reflect.apply(method, object, args) : method);
}

export function rejoin<T>(value: T, isCutAgain = false): T {
  const goesOn = !hasSkipped;
  hasSkipped &&= isCutAgain;
  if (!goesOn || (value !== undefined && value !== null)) return value;
  // It gets past the `?.` that follows, and then fails with the engine's own error.
  const missing = value as unknown as Record<PropertyKey, unknown>;
  return new Proxy({}, { get: (_, key) => missing[key], deleteProperty: (_, key) => delete missing[key] }) as T;
}
