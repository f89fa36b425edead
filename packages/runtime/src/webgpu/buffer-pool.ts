import { alignDown, alignUp, clamp, powerOfTwoBelow } from "../arithmetic.ts";
import { type Allocation, DeviceFault } from "../device.ts";
import type { FaultInjector } from "../fault-injector.ts";
import { type GpuLink, IMPOSSIBLE_LENGTH } from "./link.ts";

export interface GpuAllocation extends Allocation {
  readonly id: number;
}

export function bufferId(allocation: Allocation): number {
  return (allocation as GpuAllocation).id;
}

/** Spare buffers are kept while the total stays within this, or a quarter above the most that was ever in use. */
const MIN_POOL_BYTES = 16 << 20;

/** A probe stops when it is this close, in parts of its first piece. */
const PROBE_STEPS = 4096;
const PROBE_HEADROOM = 0.9;

/** Rounds up by at most a sixteenth, so that buffers of nearly one size can replace each other. */
function sizeClass(byteLength: number): number {
  const size = Math.max(byteLength, 16);
  return alignUp(size, clamp(powerOfTwoBelow(size) / 16, 16, 64 << 10));
}

/** A GPU's storage buffers, in use or spare, kept under the cap. Only making a new one takes a round trip. */
export class BufferPool {
  readonly maxAllocationBytes: number;
  readonly #link: GpuLink;
  readonly #faults: FaultInjector;
  #roomBytes: number;
  /** By size. The last freed is reused first, since its bind groups are likely still cached. */
  readonly #spare = new Map<number, GpuAllocation[]>();
  #nextId = 1;
  #totalBytes = 0;
  #usedBytes = 0;
  #peakUsedBytes = 0;
  #peakTotalBytes = 0;
  /** The device is known to hold this much. */
  #provenBytes = 0;

  constructor(link: GpuLink, capBytes: number, maxBindingBytes: number, faults: FaultInjector) {
    this.#link = link;
    this.#faults = faults;
    this.#roomBytes = Math.max(0, capBytes - link.staging.totalBytes);
    this.maxAllocationBytes = alignDown(Math.min(this.#roomBytes, maxBindingBytes), 16);
  }

  get roomBytes(): number {
    return this.#roomBytes;
  }

  get peakBytes(): number {
    return this.#peakTotalBytes + this.#link.stagingBytes;
  }

  allocate(byteLength: number): GpuAllocation {
    if (byteLength > this.maxAllocationBytes) {
      throw new DeviceFault("memory", `${byteLength} bytes are more than the GPU takes in one buffer`);
    }
    const size = Math.min(sizeClass(byteLength), Math.max(16, this.maxAllocationBytes));
    const allocation = this.#spare.get(size)?.pop() ?? this.#create(size);
    this.#usedBytes += size;
    this.#peakUsedBytes = Math.max(this.#peakUsedBytes, this.#usedBytes);
    return allocation;
  }

  free(allocation: GpuAllocation): void {
    this.#usedBytes -= allocation.byteLength;
    const spare = this.#spare.get(allocation.byteLength);
    if (spare) spare.push(allocation);
    else this.#spare.set(allocation.byteLength, [allocation]);
  }

  /** Allocates up to the total, in smaller pieces after each refusal, and gives it back. A shortfall becomes the cap. */
  probe(totalBytes: number): number {
    const wanted = Math.min(totalBytes, this.#roomBytes);
    if (wanted <= this.#provenBytes) return wanted;
    const trials: number[] = [];
    const leastPiece = Math.max(16, Math.min(wanted, this.maxAllocationBytes) / PROBE_STEPS);
    let reached = this.#totalBytes;
    for (let piece = this.maxAllocationBytes; reached < wanted && piece >= leastPiece; ) {
      const size = Math.min(piece, alignUp(wanted - reached, 4));
      const id = this.#nextId++;
      if (this.#request(id, size)) {
        piece = alignDown(size / 2, 16);
      } else {
        trials.push(id);
        reached += size;
      }
    }
    for (const id of trials) this.#link.free(id);
    this.#peakTotalBytes = Math.max(this.#peakTotalBytes, reached);
    // The driver and the staging buffers need some of what there is.
    if (reached < wanted) this.#roomBytes = Math.max(this.#usedBytes, alignDown(PROBE_HEADROOM * reached, 16));
    this.#provenBytes = Math.min(reached, this.#roomBytes);
    return Math.min(wanted, this.#provenBytes);
  }

  #create(size: number): GpuAllocation {
    if (this.#usedBytes + size > this.#roomBytes)
      throw new DeviceFault("memory", "the cap on device memory is reached");
    const comfortable = Math.max(MIN_POOL_BYTES, 1.25 * this.#peakUsedBytes);
    this.#shrinkTo(Math.min(this.#roomBytes, comfortable) - size);

    const id = this.#nextId++;
    let refusal = this.#request(id, size);
    if (refusal && this.#totalBytes > this.#usedBytes) {
      this.#shrinkTo(0);
      refusal = this.#request(id, size);
    }
    if (refusal) {
      // Another program may have taken what was there before.
      this.#provenBytes = this.#totalBytes;
      throw new DeviceFault("memory", refusal);
    }
    this.#totalBytes += size;
    this.#peakTotalBytes = Math.max(this.#peakTotalBytes, this.#totalBytes);
    this.#provenBytes = Math.max(this.#provenBytes, this.#totalBytes);
    return { id, byteLength: size };
  }

  #request(id: number, size: number): string {
    return this.#link.allocate(id, this.#faults.strikes("memory") ? IMPOSSIBLE_LENGTH : size);
  }

  #shrinkTo(totalBytes: number): void {
    for (const [size, spare] of this.#spare) {
      while (this.#totalBytes > totalBytes && spare.length > 0) {
        this.#link.free(bufferId(spare.shift() as GpuAllocation));
        this.#totalBytes -= size;
      }
      if (spare.length === 0) this.#spare.delete(size);
    }
  }
}
