/** Abstract memory sets: the blocks that each creation point has made. A block is a buffer, a list or an object. */
import { widen } from "../extremes.ts";
import type { MemorySet } from "../format.ts";
import type { BlockId, RecordedSet } from "./recording.ts";

/** A set's later blocks all count as its last, so that a long run records no more than a short one. */
const BLOCKS_PER_SET = 32;
const SAMPLED_ELEMENTS = 4;
const OUTSIDE = -1;

class AbstractSet {
  readonly ids: BlockId[] = [];
  readonly blocks: MemorySet["blocks"] = [];
  readonly freedAt = new Set<number>();
  live = 0;
  holdsValues = false;
  holdsAddresses = false;

  constructor(readonly id: number) {}

  add(size: number): BlockId {
    const block = Math.min(this.blocks.length, BLOCKS_PER_SET - 1);
    this.ids[block] ??= { set: this.id, block };
    this.blocks[block] = { count: (this.blocks[block]?.count ?? 0) + 1, size: widen(this.blocks[block]?.size, size) };
    this.live++;
    return this.ids[block];
  }

  /** Reads no getter. */
  sample(holder: object): void {
    const keys = Array.isArray(holder)
      ? Array.from({ length: Math.min(holder.length, SAMPLED_ELEMENTS) }, (_, at) => at)
      : Object.keys(holder);
    for (const key of keys) {
      const value: unknown = Object.getOwnPropertyDescriptor(holder, key)?.value;
      if (value === undefined || value === null) continue;
      if (typeof value === "object" || typeof value === "function") this.holdsAddresses = true;
      else this.holdsValues = true;
    }
  }
}

/** Tells what a value is without running any of its code, as far as the platform can. */
export interface Kinds {
  isProxy(value: unknown): boolean;
  isAnyArrayBuffer(value: unknown): value is ArrayBufferLike;
}

export class MemorySets {
  private readonly sets = new Map<number, AbstractSet>();
  private readonly owners = new WeakMap<object, BlockId>();

  constructor(private readonly kinds: Kinds) {}

  /** The block that a value is or is a view of, which joins the set if it is new. Sizes are bytes, or a list's length. */
  blockOf(value: unknown, set: number = OUTSIDE): BlockId | undefined {
    if (typeof value !== "object" || value === null || this.kinds.isProxy(value)) return undefined;
    const holder = ArrayBuffer.isView(value) ? value.buffer : value;
    const isBuffer = this.kinds.isAnyArrayBuffer(holder);
    let id = this.owners.get(holder);
    if (!id) {
      if (!isBuffer && !Array.isArray(holder) && set === OUTSIDE) return undefined;
      id = this.set(set).add(isBuffer ? holder.byteLength : Array.isArray(holder) ? holder.length : 0);
      this.owners.set(holder, id);
    }
    if (!isBuffer) this.set(id.set).sample(holder);
    return id;
  }

  free(value: unknown, point: number): void {
    const id = ArrayBuffer.isView(value) ? this.owners.get(value.buffer) : undefined;
    if (!id) return;
    const set = this.set(id.set);
    set.live--;
    set.freedAt.add(point);
  }

  /** The sets that have a block which is not yet freed. */
  workingSet(): number[] {
    return [...this.sets.values()].filter(({ live }) => live > 0).map(({ id }) => id);
  }

  record(): RecordedSet[] {
    return [...this.sets.values()].map(({ id, blocks, freedAt, live, holdsValues, holdsAddresses }) => ({
      set: id,
      content: holdsAddresses ? (holdsValues ? "both" : "address") : "value",
      blocks,
      freedAt: [...freedAt],
      live,
    }));
  }

  private set(id: number): AbstractSet {
    const set = this.sets.get(id) ?? new AbstractSet(id);
    this.sets.set(id, set);
    return set;
  }
}
