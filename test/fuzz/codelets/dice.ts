import { seededRandom } from "../../support/random.ts";

export class Dice {
  readonly #next: () => number;

  constructor(seed: number) {
    this.#next = seededRandom(seed);
  }

  chance(probability: number): boolean {
    return this.#next() < probability;
  }

  /** From `low` to `high`, both included. */
  between(low: number, high: number): number {
    return low + Math.floor(this.#next() * (high - low + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }

  /** Calls one of the functions, each as often as its weight says. */
  weighted<T>(...choices: [weight: number, make: () => T][]): T {
    let rest = this.#next() * choices.reduce((total, [weight]) => total + weight, 0);
    for (const [weight, make] of choices) {
      rest -= weight;
      if (rest < 0) return make();
    }
    throw new Error("no choice has any weight");
  }
}
