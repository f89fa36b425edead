/** One core can't fill the memory bus, so helper threads share the GPU worker's large copies. */
import { coreCount } from "../../platform/process.ts";
import { startWorker } from "../../platform/threads.ts";
import { changesSoon } from "./spin.ts";

/** Counters of shares, a cache line apart. They run on from job to job, so a late helper can't claim a wrong one. */
const [OFFERED, CLAIMED, DONE] = [0, 16, 32];
/** How many helpers are loading the C library, and whether any more may. */
const [LOADING, DISMISSED] = [40, 41];
const MOST_LOADING_MS = 2000;
const CONTROL_BYTES = 192;
/** What a thread takes at a time. */
const SHARE_BYTES = 128 << 10;
const MAX_SHARES = 256;
const MAX_RUNS = 4096;
const HELPERS = Math.min(7, Math.floor(coreCount() / 2));
/** Starting the helpers costs about as much as copying this alone. */
const BYTES_BEFORE_HELPERS = 128 << 20;

type Memcpy = (to: number, from: number, byteLength: number) => void;

export interface HelperSetup {
  readonly memory: SharedArrayBuffer;
  /** How many more this one must start, since each start costs its parent a few milliseconds. */
  readonly others: number;
}

export function startHelpers(memory: SharedArrayBuffer, count: number): void {
  try {
    if (count > 0) startWorker("copy-worker", { memory, others: count - 1 } satisfies HelperSetup);
  } catch {
    // Its shares fall to the others.
  }
}

/** Node aborts if it ends a thread that is loading an addon, so a helper loads its own only by way of this. */
export function loadUnlessDismissed<T>(memory: SharedArrayBuffer, load: () => T): T | undefined {
  const words = new Int32Array(memory, 0, CONTROL_BYTES / 4);
  Atomics.add(words, LOADING, 1);
  try {
    return Atomics.load(words, DISMISSED) ? undefined : load();
  } finally {
    Atomics.sub(words, LOADING, 1);
    Atomics.notify(words, LOADING);
  }
}

/** The owner calls `add` and `finish`, and each helper `serve`. The owner never waits for one that hasn't begun. */
export class CopyCrew {
  readonly #memcpy: Memcpy;
  readonly #counters: Int32Array;
  /** For each share, modulo their most: its first run, and the one after its last. */
  readonly #shares: Int32Array;
  /** Target, source and length. */
  readonly #runs: Float64Array;
  #runCount = 0;
  #shareCount = 0;
  #shareStart = 0;
  #shareBytes = 0;
  #bytesBeforeHelpers = BYTES_BEFORE_HELPERS;

  constructor(
    memcpy: Memcpy,
    readonly memory = new SharedArrayBuffer(CONTROL_BYTES + 8 * MAX_SHARES + 24 * MAX_RUNS),
  ) {
    this.#memcpy = memcpy;
    this.#counters = new Int32Array(memory, 0, CONTROL_BYTES / 4);
    this.#shares = new Int32Array(memory, CONTROL_BYTES, 2 * MAX_SHARES);
    this.#runs = new Float64Array(memory, CONTROL_BYTES + 8 * MAX_SHARES);
  }

  /** The copy may start at once. */
  add(to: number, from: number, byteLength: number): void {
    for (let at = 0; at < byteLength; ) {
      const length = Math.min(byteLength - at, SHARE_BYTES - this.#shareBytes);
      const run = 3 * this.#runCount++;
      this.#runs[run] = to + at;
      this.#runs[run + 1] = from + at;
      this.#runs[run + 2] = length;
      this.#shareBytes += length;
      at += length;
      if (this.#shareBytes === SHARE_BYTES) this.#offer();
      if (this.#runCount === MAX_RUNS || this.#shareCount === MAX_SHARES) this.finish();
    }
  }

  /** Returns when all that was added has been copied. */
  finish(): void {
    const counters = this.#counters;
    if (this.#shareBytes > 0) this.#offer();
    this.#work();
    for (let done = Atomics.load(counters, DONE); done !== counters[OFFERED]; done = Atomics.load(counters, DONE)) {
      this.#waitForChange(DONE, done);
    }
    this.#runCount = this.#shareCount = this.#shareStart = 0;
  }

  /** The owner calls this before its thread ends, which ends the helpers too. */
  dismiss(): void {
    const counters = this.#counters;
    Atomics.store(counters, DISMISSED, 1);
    for (let loading = Atomics.load(counters, LOADING); loading > 0; loading = Atomics.load(counters, LOADING)) {
      if (Atomics.wait(counters, LOADING, loading, MOST_LOADING_MS) === "timed-out") return;
    }
  }

  serve(): never {
    for (;;) this.#waitForChange(OFFERED, this.#work());
  }

  #offer(): void {
    const share = 2 * (this.#counters[OFFERED] & (MAX_SHARES - 1));
    this.#shares[share] = this.#shareStart;
    this.#shares[share + 1] = this.#shareStart = this.#runCount;
    this.#count(OFFERED);
    this.#shareCount++;
    this.#bytesBeforeHelpers -= this.#shareBytes;
    this.#shareBytes = 0;
    if (this.#bytesBeforeHelpers > 0) return;
    this.#bytesBeforeHelpers = Infinity;
    startHelpers(this.memory, HELPERS);
  }

  /** Copies shares until none is left, and returns how many had been offered then. */
  #work(): number {
    const [counters, shares, runs] = [this.#counters, this.#shares, this.#runs];
    for (;;) {
      const next = Atomics.load(counters, CLAIMED);
      if (next === Atomics.load(counters, OFFERED)) return next;
      if (Atomics.compareExchange(counters, CLAIMED, next, next + 1) !== next) continue;
      const share = 2 * (next & (MAX_SHARES - 1));
      for (let run = 3 * shares[share]; run < 3 * shares[share + 1]; run += 3) {
        this.#memcpy(runs[run], runs[run + 1], runs[run + 2]);
      }
      this.#count(DONE);
    }
  }

  #count(counter: number): void {
    Atomics.add(this.#counters, counter, 1);
    Atomics.notify(this.#counters, counter);
  }

  #waitForChange(counter: number, seen: number): void {
    if (!changesSoon(this.#counters, counter, seen)) Atomics.wait(this.#counters, counter, seen);
  }
}
