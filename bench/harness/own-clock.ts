import fs from "node:fs";
import { cpuMs } from "./cpu-clock.ts";

const SCHEDULER_STATS = "/proc/thread-self/schedstat";
const hasStats = fs.existsSync(SCHEDULER_STATS);

function schedulerMs(field: number): number {
  return Number(fs.readFileSync(SCHEDULER_STATS, "utf8").split(" ")[field]) / 1e6;
}

function queuedMs(): number {
  return hasStats ? schedulerMs(1) : 0;
}

/** This thread's CPU time where Linux tells it, and otherwise the process's. Asking for that brings the thread's up to date. */
export function threadCpuMs(): number {
  const processMs = cpuMs();
  return hasStats ? schedulerMs(0) : processMs;
}

/** The wall clock, less the time that this thread has queued for a core, where Linux tells it. Other waits count. */
export function ownMs(): number {
  for (;;) {
    const queued = queuedMs();
    const ms = performance.now();
    if (queuedMs() === queued) return ms - queued;
  }
}
