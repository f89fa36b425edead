import { alignDown, alignUp, clamp, powerOfTwoBelow } from "../arithmetic.ts";
import { type Allocation, DeviceFault } from "../device.ts";
import type { FaultInjector } from "../fault-injector.ts";
import { now } from "../platform/process.ts";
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
/** What another program took may come free, so a shortfall is tested again after this time, which then grows. */
const FIRST_RETRY_MS = 1000;
const RETRY_GROWTH = 2;
/** A smaller gain is not worth new plans. */
const LEAST_REGAIN = 1.25;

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
  readonly #capBytes: number;
  #roomBytes: number;
  #retryAtMs = Infinity;
  #retryAfterMs = FIRST_RETRY_MS;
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
    this.#capBytes = Math.max(0, capBytes - link.staging.totalBytes);
    this.#roomBytes = this.#capBytes;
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

  /** How much of the total the device can hold. A shortfall becomes the cap for a while. */
  probe(totalBytes: number): number {
    const isRetry = totalBytes > this.#roomBytes && now() >= this.#retryAtMs;
    const wanted = Math.min(totalBytes, isRetry ? this.#capBytes : this.#roomBytes);
    if (wanted <= this.#provenBytes) return wanted;
    const reached = this.#tryAllocating(wanted);
    if (reached < wanted) {
      // The driver and the staging buffers need some of what there is.
      const room = Math.max(this.#usedBytes, alignDown(PROBE_HEADROOM * reached, 16));
      if (room < this.#roomBytes || room > LEAST_REGAIN * this.#roomBytes) this.#roomBytes = room;
      this.#retryAtMs = now() + this.#retryAfterMs;
      this.#retryAfterMs *= RETRY_GROWTH;
    } else if (isRetry) {
      this.#roomBytes = this.#capBytes;
      this.#retryAtMs = Infinity;
    }
    this.#provenBytes = Math.min(reached, this.#roomBytes);
    return Math.min(wanted, this.#provenBytes);
  }

  /** Allocates up to the total, in smaller pieces after each refusal, gives it back, and says how far it got. */
  #tryAllocating(wanted: number): number {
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
    return reached;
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
