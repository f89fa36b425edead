/** The operands that a worker has fetched, by content. All its devices, and all clients' calls, share them. */
import type { Blob, BlobStore } from "../engine/blob-store.ts";
import { hashOf } from "../engine/hash.ts";
import { RecentlyUsed } from "../recently-used.ts";
import { Line } from "../waiting.ts";

export class OperandCache {
  fetchedBytes = 0;
  readonly #operands = new RecentlyUsed<Uint8Array>();
  /** One tile fetches at a time, so that the first can start soon, and the next finds what they share. */
  readonly #line = new Line();

  constructor(
    private readonly store: BlobStore,
    private readonly capacityBytes: number,
  ) {}

  get cachedBytes(): number {
    return this.#operands.totalBytes;
  }

  /** `wanted` has the length of each by its hash. Nothing if the store lacks one. */
  fetch(
    wanted: ReadonlyMap<string, number>,
  ): Promise<{ operands: Map<string, Uint8Array>; fetchedBytes: number } | undefined> {
    return this.#line.join(async () => {
      const before = this.fetchedBytes;
      const operands = new Map<string, Uint8Array>();
      for (const [name, byteLength] of wanted) {
        const bytes = this.#operands.get(name) ?? (await this.#download({ kind: "operand", name, byteLength }));
        if (!bytes) return undefined;
        operands.set(name, bytes);
        this.#operands.use(name, bytes);
        this.#operands.shrinkTo(this.capacityBytes);
      }
      return { operands, fetchedBytes: this.fetchedBytes - before };
    });
  }

  async #download(blob: Blob): Promise<Uint8Array | undefined> {
    const bytes = await this.store.get(blob);
    if (!bytes) return undefined;
    this.fetchedBytes += bytes.length;
    if (hashOf(bytes) === blob.name) return bytes;
    // Or else its client would find it there, and not send it again.
    await this.store.remove(blob);
    return undefined;
  }
}
