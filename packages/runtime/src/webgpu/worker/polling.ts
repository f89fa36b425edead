import { coreCount, now } from "../../platform/process.ts";

/**
 * Past this, the thread naps between polls, for a share of the time waited. Even the shortest nap may take a
 * millisecond, which would show in a short wait, so those nap only where cores are scarce.
 */
const BUSY_WAIT_MS = coreCount() >= 4 ? 25 : 2;
const NAP_SHARE = 1 / 50;
const MAX_NAP_MS = 2;
/** Beside a longer wait, the turns of the event loop don't count. */
const HURRY_MS = 1;

/** Dawn polls through the global `setImmediate` while a promise is pending. This takes its place, to set the pace. */
export class Polling {
  /** Since when the thread has waited for the GPU. */
  waitStartMs = Infinity;
  readonly #schedule = globalThis.setImmediate;
  readonly #nap: (ms: number) => void;
  #polls: (() => void)[] = [];
  #isScheduled = false;

  constructor(nap: (ms: number) => void) {
    this.#nap = nap;
    Object.assign(globalThis, { setImmediate: (poll: () => void) => this.#add(poll) });
  }

  /** Polls for a moment with no turn of the event loop, and says whether the buffer is then mapped. */
  hurry(buffer: GPUBuffer): boolean {
    const endMs = now() + HURRY_MS;
    while (buffer.mapState === "pending") {
      if (now() > endMs) return false;
      this.#poll();
    }
    return buffer.mapState === "mapped";
  }

  #add(poll: () => void): void {
    this.#polls.push(poll);
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    this.#schedule.call(undefined, this.#turn);
  }

  readonly #turn = (): void => {
    this.#isScheduled = false;
    const waitedMs = now() - this.waitStartMs;
    if (waitedMs >= BUSY_WAIT_MS) this.#nap(Math.min(MAX_NAP_MS, waitedMs * NAP_SHARE));
    this.#poll();
  };

  #poll(): void {
    const polls = this.#polls;
    this.#polls = [];
    for (let at = 0; at < polls.length; at++) polls[at]();
  }
}
