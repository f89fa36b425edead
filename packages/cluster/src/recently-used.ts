/** Things with a size, of which the least recently used go first. */
export class RecentlyUsed<Item extends { readonly byteLength: number }> {
  totalBytes = 0;
  readonly #items = new Map<string, Item>();

  get(name: string): Item | undefined {
    return this.#items.get(name);
  }

  use(name: string, item: Item): void {
    this.#remove(name);
    this.#items.set(name, item);
    this.totalBytes += item.byteLength;
  }

  touch(name: string): void {
    const item = this.get(name);
    if (item) this.use(name, item);
  }

  /** Returns what had to go. */
  shrinkTo(totalBytes: number): Map<string, Item> {
    const removed = new Map<string, Item>();
    for (const [name, item] of this.#items) {
      if (this.totalBytes <= totalBytes) break;
      this.#remove(name);
      removed.set(name, item);
    }
    return removed;
  }

  #remove(name: string): void {
    this.totalBytes -= this.#items.get(name)?.byteLength ?? 0;
    this.#items.delete(name);
  }
}
