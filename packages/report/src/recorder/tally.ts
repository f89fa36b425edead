/** Running totals, each made when its key first comes up. */
export class Tally<Total> {
  readonly #totals = new Map<string, Total>();

  of(key: readonly (string | number)[], zero: () => Total): Total {
    const joined = key.join("\0");
    const total = this.#totals.get(joined) ?? zero();
    this.#totals.set(joined, total);
    return total;
  }

  all(): Total[] {
    return [...this.#totals.values()];
  }
}
