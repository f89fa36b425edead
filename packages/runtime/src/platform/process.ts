/** What the runtime needs of the process. Clock and timers are the real ones, even if the program installs fakes. */
import fs from "node:fs";
import os from "node:os";
import { performance } from "node:perf_hooks";
import { setImmediate, setTimeout } from "node:timers";
import { isMainThread } from "node:worker_threads";

/** There, devices start only while the event loop runs, and a read from the GPU is slow unless it is awaited. */
export const IN_BROWSER: boolean = false;

/** Whether this thread may call `Atomics.wait`. */
export const CAN_BLOCK: boolean = true;

/** Milliseconds since the process started. */
export const now: () => number = performance.now.bind(performance);

export const environment: Readonly<Record<string, string | undefined>> = process.env;

/** A container may see every core of its host and be allowed the time of only a few, which Node 20 overlooks. */
export function coreCount(): number {
  let allowed = Infinity;
  try {
    const [quota, period] = fs.readFileSync("/sys/fs/cgroup/cpu.max", "utf8").split(" ").map(Number);
    allowed = Math.ceil(quota / period) || Infinity;
  } catch {
    // There is no such limit here.
  }
  return Math.min(os.availableParallelism(), allowed);
}

/** Runs the action once the event loop has turned, unless the program ends first. */
export function later(action: () => void, delayMs: number): void {
  setTimeout(action, delayMs).unref();
}

export function pause(delayMs: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, delayMs));
}

export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

/** Writes at once, whatever the program has done to `console`. */
export function writeError(text: string): void {
  try {
    fs.writeSync(2, text);
  } catch {
    // A closed or full stderr is no reason to stop the program.
  }
}

export function isTerminal(): boolean {
  return fs.fstatSync(2).isCharacterDevice() && environment.TERM !== "dumb";
}

/** Ends the process, since the program might catch an exception and go on as if all were well. */
export function abort(message: string, code: number): never {
  writeError(`${message}\n`);
  return process.exit(code);
}

const finalActions: (() => void)[] = [];

/** Runs the action after the program's own exit handlers, which may still use a device. The last added runs first. */
export function atVeryEnd(action: () => void): void {
  if (finalActions.length === 0) hookExit();
  finalActions.push(action);
}

function runFinalActions(): void {
  for (let action = finalActions.pop(); action; action = finalActions.pop()) action();
}

function hookExit(): void {
  const internals = process as unknown as Record<"emit" | "reallyExit", (...args: unknown[]) => unknown>;
  const { emit, reallyExit } = internals;
  const handleEmit = function (this: unknown, ...args: unknown[]): unknown {
    try {
      return emit.apply(this, args);
    } finally {
      if (args[0] === "exit") runFinalActions();
    }
  };
  internals.emit = handleEmit;
  if (!isMainThread) return;
  // An exit handler that itself calls `process.exit` never returns to `emit`.
  internals.reallyExit = function (this: unknown, ...args: unknown[]): unknown {
    runFinalActions();
    return reallyExit.apply(this, args);
  };
}
