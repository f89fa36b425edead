/**
 * What `auto` may still lose before the program's calls have taken a sixteenth more than in plain JavaScript. A move is
 * a bet that more calls will come, and is made only out of this, so it holds wherever the program ends.
 */

/** The rest of the tenth that is promised goes to dispatch, and to moves that cost more than was thought. */
const SHARE = 1 / 16;

export class Allowance {
  #ms = 0;
  #setUpMs = 0;

  /** For calls that took `spentMs`, where plain JavaScript would have taken `plainMs`. */
  earn(plainMs: number, spentMs: number): void {
    this.#ms += (1 + SHARE) * plainMs - spentMs;
  }

  /** For the time before the first call. Much of it went to filling the arrays, and it pays only for making room for them. */
  earnForSetUp(elapsedMs: number): void {
    this.#setUpMs = SHARE * elapsedMs;
  }

  /** Says whether there was enough. */
  spendOnMemory(ms: number, foreseenMs: number): boolean {
    const fromSetUp = Math.min(ms, this.#setUpMs);
    if (ms - fromSetUp > this.leftMs(foreseenMs)) return false;
    this.#setUpMs -= fromSetUp;
    this.spend(ms - fromSetUp);
    return true;
  }

  spend(ms: number): void {
    this.#ms -= ms;
  }

  /** Calls that are sure to come, and would take `foreseenMs` in JavaScript, lend their share in advance. */
  leftMs(foreseenMs: number): number {
    return Math.max(0, this.#ms + SHARE * foreseenMs);
  }
}
