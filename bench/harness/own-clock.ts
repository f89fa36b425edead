import fs from "node:fs";

const SCHEDULER_STATS = "/proc/thread-self/schedstat";
const hasStats = fs.existsSync(SCHEDULER_STATS);

function queuedMs(): number {
  return hasStats ? Number(fs.readFileSync(SCHEDULER_STATS, "utf8").split(" ")[1]) / 1e6 : 0;
}

/** The wall clock, less the time that this thread has queued for a core, where Linux tells it. Other waits count. */
export function ownMs(): number {
  for (;;) {
    const queued = queuedMs();
    const ms = performance.now();
    if (queuedMs() === queued) return ms - queued;
  }
}
