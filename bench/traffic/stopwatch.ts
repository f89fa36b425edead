/** Adds up the time that a plain run spends in its callsites and regions, for `time-host.ts`. */

const spent = { insideMs: 0 };
Object.assign(globalThis, { spent });
let depth = 0;

export function enter(...args: unknown[]): unknown[] {
  if (depth++ === 0) spent.insideMs -= performance.now();
  return args;
}

export function leave<T>(value: T): T {
  if (--depth === 0) spent.insideMs += performance.now();
  return value;
}
