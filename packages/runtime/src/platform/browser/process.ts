/** What the runtime needs of a page or a worker. Clock, timers and console are those that it had at the start. */

/** A global, or a bundler's `define`. */
declare const HOMP_SETTINGS: Readonly<Record<string, unknown>> | undefined;
declare const navigator: { readonly hardwareConcurrency?: number };

export const IN_BROWSER: boolean = true;

export const CAN_BLOCK: boolean = "DedicatedWorkerGlobalScope" in globalThis;

export const CAN_SHARE_MEMORY: boolean = Reflect.get(globalThis, "crossOriginIsolated") && "Worker" in globalThis;

/** They start with the page, whether or not it will have work for them. */
const MOST_THREADS_BY_DEFAULT = 16;

const { setTimeout } = globalThis;
const { warn } = console;

export const now: () => number = performance.now.bind(performance);

export const givenSettings: Readonly<Record<string, unknown>> = {
  // From the config file, by way of the plugin.
  ...Reflect.get(globalThis, "HOMP_DEFAULTS"),
  ...(typeof HOMP_SETTINGS === "object" ? HOMP_SETTINGS : undefined),
};

/** `deviceMemory` and `device-memory` both stand for HOMP_DEVICE_MEMORY. */
export function variableOf(setting: string): string {
  return `HOMP_${setting.replace(/-|(?<=[a-z])(?=[A-Z])/g, "_").toUpperCase()}`;
}

export const environment: Readonly<Record<string, string | undefined>> = Object.fromEntries(
  Object.entries(givenSettings)
    .filter(([key, value]) => (key === "trace" ? value : value !== undefined && value !== null))
    .map(([key, value]) => [variableOf(key), String(value)]),
);

export function coreCount(): number {
  return CAN_SHARE_MEMORY ? Math.min(navigator.hardwareConcurrency || 1, MOST_THREADS_BY_DEFAULT) : 1;
}

export function later(action: () => void, delayMs: number): void {
  setTimeout(action, delayMs);
}

export function writeError(text: string): void {
  warn(text.trimEnd());
}

export function isTerminal(): boolean {
  return false;
}

/** A page can't be ended. The message is printed too, since the program might catch the error. */
export function abort(message: string): never {
  writeError(message);
  throw new Error(message);
}
