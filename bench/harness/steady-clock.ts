/**
 * A virtual machine's core may halve its speed from one second to the next. This clock counts time in turns of a fixed
 * loop, which it times again at every tick, so that two processes can be compared to within a few percent.
 */
import { ownMs } from "./own-clock.ts";

const WARM_UP_MS = 20;
const cells = new Float32Array(2000).fill(1);

function turn(weight: number, values: Float32Array): void {
  for (let i = 0; i < values.length; i++) values[i] = weight * values[i] + (1 - weight) * values[i];
}

/** The median of five, since any one may be interrupted. */
function turnMs(): number {
  const times = Array.from({ length: 5 }, () => {
    const startMs = performance.now();
    turn(0.25, cells);
    return performance.now() - startMs;
  });
  return times.sort((first, second) => first - second)[2];
}

export class SteadyClock {
  /** Up to the last tick. Ticks themselves take no time. */
  turns = 0;
  elapsedMs = 0;
  #turnMs: number;
  #sinceMs: number;

  constructor() {
    for (const endMs = ownMs() + WARM_UP_MS; ownMs() < endMs; ) turnMs();
    this.#turnMs = turnMs();
    this.#sinceMs = ownMs();
  }

  tick(): void {
    const [passedMs, earlierTurnMs] = [ownMs() - this.#sinceMs, this.#turnMs];
    this.#turnMs = turnMs();
    this.elapsedMs += passedMs;
    this.turns += (2 * passedMs) / (earlierTurnMs + this.#turnMs);
    this.#sinceMs = ownMs();
  }
}
