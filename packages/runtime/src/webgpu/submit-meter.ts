import { IN_BROWSER } from "../platform/process.ts";

/**
 * A submit ends once its launches hold this share of the safe work. A GPU pauses between submits, but in a browser nothing
 * else would start one while the program goes on.
 */
const SUBMIT_SHARE = IN_BROWSER ? 1 / 64 : 1 / 2;

export class SubmitMeter {
  #unsubmittedShare = 0;

  /** Counts a launch, and says whether its submit ends with it. */
  endsWith(shareOfSafeWork: number): boolean {
    this.#unsubmittedShare += shareOfSafeWork;
    if (this.#unsubmittedShare < SUBMIT_SHARE) return false;
    this.#unsubmittedShare = 0;
    return true;
  }
}
