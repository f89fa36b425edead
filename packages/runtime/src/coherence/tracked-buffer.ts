/**
 * Who holds which bytes of a buffer. A byte is current on the host unless it is `stale`, and on each replica where it
 * is `valid`. A stale byte that no replica holds was lost with a device.
 */
import type { Allocation, PendingDownload } from "../device.ts";
import { clearUnreachable } from "../platform/garbage.ts";
import type { Account } from "../report/stats.ts";
import type { DeviceMemory } from "./device-memory.ts";
import type { NotedWrites } from "./noted-writes.ts";
import { NO_RANGES, type Ranges } from "./ranges.ts";

/** A copy of a window of a buffer on a device. A buffer may have several on one device, and they may overlap. */
export interface Replica {
  readonly owner: TrackedBuffer;
  readonly memory: DeviceMemory;
  readonly allocation: Allocation;
  /** Like all ranges here, these count the buffer's bytes. */
  readonly from: number;
  readonly to: number;
  valid: Ranges;
  /** What was valid after its last launch, and so is worth sending again when the host changes it. */
  validAtLaunch: Ranges;
  /** The last operation that used it. */
  usedAt: number;
}

export interface Prefetch {
  readonly replica: Replica;
  readonly ranges: Ranges;
  readonly download: PendingDownload;
}

const COLLECTED = new ArrayBuffer(0);
const NO_REPLICAS: readonly Replica[] = [];

export class TrackedBuffer {
  stale: Ranges = NO_RANGES;
  replicas = NO_REPLICAS;
  prefetch: Prefetch | undefined = undefined;
  /** Host writes that the replicas' `valid` ranges don't show yet. */
  noted: NotedWrites | undefined = undefined;
  /** Where `fresh` saw it made, and when. With no origins, outside code may reach it. */
  origins: readonly number[] | undefined = undefined;
  madeAt = 0;
  /** How many reads of it outside code has under way. Meanwhile it counts as exposed. */
  loans = 0;
  /** Where its transfers are counted. */
  account: Account | undefined = undefined;
  /** Since its last launch: host reads that had to wait, host writes that were marked, and early uploads. */
  misses = 0;
  marks = 0;
  earlyUploads = 0;
  /** Rises with each early download that was needed, and falls with each that wasn't. At zero, hints are ignored. */
  prefetchCredit = 1;
  /** A replica of it was evicted only to keep to the default budget. */
  crowdedOut = false;
  #buffer: ArrayBuffer | undefined;
  #weakBuffer: WeakRef<ArrayBuffer> | undefined;

  /** With no buffer, it is all zeros, and gets one only when the host needs it. */
  constructor(
    public byteLength: number,
    buffer?: ArrayBuffer,
  ) {
    this.#buffer = buffer;
  }

  get hasBuffer(): boolean {
    return this.#buffer !== undefined || this.#weakBuffer !== undefined;
  }

  get buffer(): ArrayBuffer {
    this.#buffer ??= this.#weakBuffer ? (this.#weakBuffer.deref() ?? COLLECTED) : new ArrayBuffer(this.byteLength);
    return this.#buffer;
  }

  /** The buffer was collected, or transferred, so nothing can read it again. */
  get isGone(): boolean {
    return this.hasBuffer && this.buffer.byteLength < this.byteLength;
  }

  hostBytes(from: number, to: number): Uint8Array {
    return new Uint8Array(this.buffer, from, to - from);
  }

  /** Collects garbage now. Afterwards those that the program can't reach are gone. */
  static dropUnreachable(all: readonly TrackedBuffer[]): void {
    const references = all
      .filter((tracked) => tracked.#buffer)
      .map((tracked) => ({
        get target(): ArrayBuffer | undefined {
          return tracked.#buffer;
        },
        set target(buffer: ArrayBuffer | undefined) {
          tracked.#buffer = buffer ?? COLLECTED;
        },
      }));
    clearUnreachable(references);
  }

  /** Lets the buffer be collected, until it is next used. */
  loosen(): void {
    if (this.#buffer) this.#weakBuffer ??= new WeakRef(this.#buffer);
    this.#buffer = undefined;
  }
}

/** Totals over all buffers, which let a barrier return without looking at its value. */
export const residents = {
  /** The buffers that have a replica, or have lost bytes. */
  all: new Set<TrackedBuffer>(),
  count: 0,
};
/** Of those with stale bytes. Small helpers test it at every call, and a variable is quicker to reach than a field. */
export let staleCount = 0;

export function setStale(tracked: TrackedBuffer, stale: Ranges): void {
  staleCount += Number(stale.length > 0) - Number(tracked.stale.length > 0);
  tracked.stale = stale;
  if (tracked.replicas.length === 0) updateResidence(tracked);
}

export function setReplicas(tracked: TrackedBuffer, replicas: readonly Replica[]): void {
  tracked.replicas = replicas;
  updateResidence(tracked);
}

function updateResidence(tracked: TrackedBuffer): void {
  if (tracked.replicas.length > 0 || tracked.stale.length > 0) residents.all.add(tracked);
  else residents.all.delete(tracked);
  residents.count = residents.all.size;
}
