/** Decides which replicas a device keeps. The least recently used go first, after their results are written back. */
import { alignDown, clamp } from "../arithmetic.ts";
import { type Allocation, type Device, DeviceFault } from "../device.ts";
import { replayLog } from "../recovery/replay-log.ts";
import { stats } from "../report/stats.ts";
import { findDeadBuffers } from "./dead-buffers.ts";
import { bringHome, cancelPrefetch } from "./movement.ts";
import { claimNotedWrites } from "./noted-writes.ts";
import { intersect, NO_RANGES, type Ranges, range, sizeOf, subtract, union } from "./ranges.ts";
import { type Replica, setReplicas, setStale, staleCount, type TrackedBuffer } from "./tracked-buffer.ts";

/**
 * A loop that never yields can't tell us which arrays are dead, so there is a budget even with no cap. It grows with
 * the largest launch, and whenever an array that it crowded out comes back.
 */
const BASE_BUDGET_BYTES = 256 << 20;
const BASE_BUDGET_REPLICAS = 1024;
const BUDGET_IN_LAUNCHES = 4;
/** A buffer is copied whole if it is this small, or the view is this share of it, or it has had this many windows. */
const SMALL_BUFFER_BYTES = 1 << 20;
const LARGE_VIEW_SHARE = 1 / 8;
const MANY_WINDOWS = 4;
const MAX_WINDOWS = 16;
const MARGIN_SHARE = 1 / 32;
/** An operation whose views would fill this share of the device gets windows of only what it touches. */
const TIGHT_SHARE = 0.75;
/** Windows start at multiples of this, so that elements and vectors keep their alignment. */
const WINDOW_ALIGNMENT = 16;

/** What a launch needs of a buffer. `view` and `touched` are single ranges, or empty. */
export interface Need {
  readonly tracked: TrackedBuffer;
  readonly view: Ranges;
  readonly touched: Ranges;
}

export class DeviceMemory {
  /** Least recently used first. */
  readonly replicas = new Set<Replica>();
  #usedBytes = 0;
  #operation = 0;
  #operationBytes = 0;
  #isTight = false;
  #baseBudgetBytes = BASE_BUDGET_BYTES;
  #regainedBytes = 0;
  #budgetReplicas = BASE_BUDGET_REPLICAS;

  constructor(readonly device: Device) {}

  /** How much of this total the device can hold, if all else is evicted. */
  capacityFor(totalBytes: number): number {
    return this.device.probe?.(totalBytes) ?? Math.min(totalBytes, this.device.maxAllocationBytes);
  }

  /** Several operations in a row are about to use this much, all of which should stay. */
  expect(totalBytes: number): void {
    this.#baseBudgetBytes = Math.max(this.#baseBudgetBytes, BUDGET_IN_LAUNCHES * totalBytes);
  }

  /** Throws at once if these can't be on the device together, so that nothing is evicted in vain. */
  requireRoomFor(needs: readonly Need[]): void {
    if (!this.#isTight) return;
    const largest = new Map<TrackedBuffer, number>();
    for (const { tracked, touched } of needs)
      largest.set(tracked, Math.max(largest.get(tracked) ?? 0, sizeOf(touched)));
    const totalBytes = [...largest.values()].reduce((sum, bytes) => sum + bytes, 0);
    if (totalBytes > this.#roomBytes) throw new DeviceFault("memory", `it needs ${totalBytes} bytes at once`);
  }

  get #roomBytes(): number {
    return this.device.roomBytes ?? this.device.maxAllocationBytes;
  }

  /** The replicas that are acquired from now until the next operation can't be evicted. */
  beginOperation(viewBytes: number): void {
    this.#isTight = viewBytes > TIGHT_SHARE * this.#roomBytes;
    this.#operation++;
    this.#operationBytes = 0;
  }

  /** Finds or makes a replica, other than those `taken`, whose window holds what is needed. */
  acquire(need: Need, taken: readonly Replica[] = []): Replica {
    const { tracked, view, touched } = need;
    claimNotedWrites(tracked);
    tracked.noted = undefined;
    const wanted = this.#isTight || sizeOf(view) + WINDOW_ALIGNMENT > this.device.maxAllocationBytes ? touched : view;
    let best: Replica | undefined;
    for (const replica of tracked.replicas) {
      if (replica.memory !== this || taken.includes(replica)) continue;
      if (wanted.length > 0 && (replica.from > wanted[0] || replica.to < wanted[1])) continue;
      if (!best || isBetter(replica, best, touched)) best = replica;
    }
    const replica = best ?? this.#create(tracked, this.#withMargin(wanted, view), taken.length > 0);
    this.use(replica);
    return replica;
  }

  use(replica: Replica): void {
    if (replica.usedAt === this.#operation) return;
    replica.usedAt = this.#operation;
    this.#operationBytes += replica.allocation.byteLength;
    this.replicas.delete(replica);
    this.replicas.add(replica);
  }

  /** Tries the action again after each eviction, for as long as it fails for want of memory. */
  makingRoom<T>(action: () => T): T {
    for (;;) {
      try {
        return action();
      } catch (error) {
        const victim = error instanceof DeviceFault && error.kind === "memory" && this.#leastRecentlyUsed();
        if (!victim) throw error;
        this.#evict(victim);
      }
    }
  }

  /** Frees a replica without saving anything. */
  remove(replica: Replica): void {
    const tracked = replica.owner;
    if (tracked.prefetch?.replica === replica) cancelPrefetch(tracked);
    this.replicas.delete(replica);
    this.#usedBytes -= replica.allocation.byteLength;
    this.device.free(replica.allocation);
    replayLog.freed(replica);
    setReplicas(tracked, tracked.replicas.toSpliced(tracked.replicas.indexOf(replica), 1));
  }

  #create(tracked: TrackedBuffer, wanted: Ranges, isSecond: boolean): Replica {
    const windows = tracked.replicas.filter(({ memory }) => memory === this);
    const oldest = windows.length >= MAX_WINDOWS && windows.find(({ usedAt }) => usedAt !== this.#operation);
    if (oldest) this.#evict(oldest);
    const isWorthWhole =
      windows.length >= MANY_WINDOWS ||
      (!isSecond &&
        (tracked.byteLength <= SMALL_BUFFER_BYTES || sizeOf(wanted) >= LARGE_VIEW_SHARE * tracked.byteLength));
    // With little room, one buffer's unused bytes must not push out another's used ones.
    const whole = isWorthWhole && !this.#isTight && 4 * tracked.byteLength <= this.device.maxAllocationBytes;
    const [start = 0, to = 0] = whole ? range(0, tracked.byteLength) : wanted;
    const from = alignDown(start, WINDOW_ALIGNMENT);

    const allocation = this.#allocate(tracked, Math.max(to - from, WINDOW_ALIGNMENT));
    const replica: Replica = {
      owner: tracked,
      memory: this,
      allocation,
      from,
      to,
      valid: NO_RANGES,
      validAtLaunch: NO_RANGES,
      usedAt: -1,
    };
    setReplicas(tracked, [...tracked.replicas, replica]);
    return replica;
  }

  /** Lets the window of a part that is written also serve when the part is read with its halo. */
  #withMargin(wanted: Ranges, view: Ranges): Ranges {
    if (wanted.length === 0) return wanted;
    const spare = this.device.maxAllocationBytes - WINDOW_ALIGNMENT - sizeOf(wanted);
    const margin = Math.floor(clamp(spare / 2, 0, MARGIN_SHARE * sizeOf(wanted)));
    return intersect([wanted[0] - margin, wanted[1] + margin], view);
  }

  #allocate(tracked: TrackedBuffer, byteLength: number): Allocation {
    if (byteLength > this.device.maxAllocationBytes) {
      throw new DeviceFault(
        "memory",
        `an array needs ${byteLength} bytes, and the most in one piece is ${this.device.maxAllocationBytes}`,
      );
    }
    if (tracked.crowdedOut) {
      tracked.crowdedOut = false;
      this.#regainedBytes += byteLength;
      this.#budgetReplicas++;
    }
    this.#baseBudgetBytes = Math.max(this.#baseBudgetBytes, BUDGET_IN_LAUNCHES * (this.#operationBytes + byteLength));
    const budgetBytes = this.#baseBudgetBytes + this.#regainedBytes;
    while (this.#usedBytes + byteLength > budgetBytes || this.replicas.size >= this.#budgetReplicas) {
      const victim = this.#leastRecentlyUsed();
      if (!victim) break;
      this.#evict(victim);
      victim.owner.crowdedOut = true;
    }
    const allocation = this.makingRoom(() => this.device.allocate(byteLength));
    this.#usedBytes += allocation.byteLength;
    return allocation;
  }

  #leastRecentlyUsed(): Replica | undefined {
    const [oldest] = this.replicas;
    return oldest?.usedAt === this.#operation ? undefined : oldest;
  }

  #evict(replica: Replica): void {
    const tracked = replica.owner;
    stats.evictions++;
    const isInUse = ({ replicas }: TrackedBuffer): boolean =>
      replicas.some(({ memory, usedAt }) => usedAt === memory.#operation);
    const dead = tracked.stale.length > 0 ? findDeadBuffers(isInUse) : [];
    for (const other of dead) if (other !== tracked) forget(other);
    if (tracked.isGone) {
      forget(tracked);
      return;
    }
    const heldElsewhere = tracked.replicas.filter((other) => other !== replica).map(({ valid }) => valid);
    bringHome(tracked, subtract(replica.valid, heldElsewhere.reduce(union, NO_RANGES)));
    replayLog.release(tracked);
    this.remove(replica);
  }
}

/** The one that lacks less; or else the wider, which more launches can use, so that the other falls out of use. */
function isBetter(replica: Replica, other: Replica, touched: Ranges): boolean {
  const gain = sizeOf(intersect(replica.valid, touched)) - sizeOf(intersect(other.valid, touched));
  return gain > 0 || (gain === 0 && replica.to - replica.from > other.to - other.from);
}

/** Frees all of a buffer's device memory. Whatever the host lacks is given up. */
export function forget(tracked: TrackedBuffer): void {
  for (const replica of tracked.replicas) replica.memory.remove(replica);
  setStale(tracked, NO_RANGES);
  if (staleCount === 0) replayLog.restart();
}

/** Like `forget`, for a buffer that nothing will change again. */
export function forgetDead(tracked: TrackedBuffer): void {
  forget(tracked);
  replayLog.adopt(tracked);
}
