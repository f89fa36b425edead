import { widen } from "../extremes.ts";
import type { MemorySets } from "./memory-sets.ts";
import type { BlockId, RecordedRange } from "./recording.ts";

const NO_INDEX = 2 ** 31 - 1;

export function elementBytesOf(value: unknown): number {
  return ArrayBuffer.isView(value) && "BYTES_PER_ELEMENT" in value ? Number(value.BYTES_PER_ELEMENT) : 1;
}

/** The blocks that one access expression has reached, with the least and greatest offset in each. */
export class AbstractReference {
  private readonly ranges = new Map<BlockId, RecordedRange>();
  // Accesses to the latest array gather here, until another array comes.
  private array: unknown = undefined;
  private min = NO_INDEX;
  private max = -1;
  private count = 0;

  constructor(private readonly sets: MemorySets) {}

  on<Subject>(array: Subject): Subject {
    if (array !== this.array) {
      this.flush();
      this.array = array;
    }
    return array;
  }

  at<Index>(index: Index): Index {
    if (typeof index === "number") {
      this.count++;
      if (index < this.min) this.min = index;
      if (index > this.max) this.max = index;
    }
    return index;
  }

  span(array: unknown, min: number, max: number, count: number): void {
    if (count === 0) return;
    this.on(array);
    this.count += count;
    this.min = Math.min(this.min, min);
    this.max = Math.max(this.max, max);
  }

  whole<Subject>(array: Subject): Subject {
    const length = ArrayBuffer.isView(array) ? array.byteLength / elementBytesOf(array) : 0;
    this.span(array, 0, length - 1, length);
    return array;
  }

  record(): RecordedRange[] {
    this.flush();
    return [...this.ranges.values()];
  }

  private flush(): void {
    const { array, count } = this;
    const id = count > 0 ? this.sets.blockOf(array) : undefined;
    if (id) {
      const [start, size] = [ArrayBuffer.isView(array) ? array.byteOffset : 0, elementBytesOf(array)];
      const [min, max] = [this.min, this.max].map(
        (index) => start + size * Math.floor(Math.min(Math.max(index, 0), 2 ** 40)),
      );
      const known = this.ranges.get(id);
      this.ranges.set(id, { ...id, count: count + (known?.count ?? 0), offset: widen(known?.offset, min, max) });
    }
    this.min = NO_INDEX;
    this.max = -1;
    this.count = 0;
  }
}
