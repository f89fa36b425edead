/** Events in the format of Chrome's trace viewer. Times are those of the program's thread. */

import { settings } from "../current-settings.ts";
import { now } from "../platform/process.ts";
import { observer, type RunObserver, setObserver } from "./observer.ts";

/** Viewers can't open much more. */
const MAX_EVENTS = 500_000;

export let isTracing = settings.tracePath !== undefined;

export function observeRun(listener: RunObserver): void {
  setObserver(listener);
  isTracing = true;
}

const events: object[] = [];
let droppedEvents = 0;

export function trace(
  category: "call" | "plan" | "launch" | "upload" | "download",
  name: string,
  startMs: number,
  args: object,
): void {
  observer?.traced(category, name, startMs, args);
  if (settings.tracePath === undefined) return;
  if (events.length >= MAX_EVENTS) droppedEvents++;
  else
    events.push({
      name,
      cat: category,
      ph: "X",
      ts: 1000 * startMs,
      dur: 1000 * (now() - startMs),
      pid: 1,
      tid: 1,
      args,
    });
}

export function traceReport(): object {
  return { version: 1, traceEvents: events, displayTimeUnit: "ms", otherData: { droppedEvents } };
}
