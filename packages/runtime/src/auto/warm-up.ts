/** V8 has optimized a codelet after this much of either. Until then, its times may be fifty times too high. */
const WORK = 2.5e7;
const MS = 25;
/** A busy machine may stall any call, so one that is slower than the call before counts for only this share. */
const LONE_SHARE = 1 / 25;

/** How far JavaScript has come with one codelet. */
export class WarmUp {
  #work = 0;
  #ms = 0;
  #lastMs = 0;

  get isOver(): boolean {
    return this.#work >= WORK || this.#ms >= MS;
  }

  /** For so many calls, of which the last was timed. */
  record(calls: number, work: number, elapsedMs: number): void {
    this.#work += calls * work;
    this.#ms += Math.max(calls * Math.min(elapsedMs, this.#lastMs), LONE_SHARE * elapsedMs);
    this.#lastMs = elapsedMs;
  }
}
