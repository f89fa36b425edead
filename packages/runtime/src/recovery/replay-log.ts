/**
 * Remembers what the GPU was told since the host last had everything, so that it can be done again after a loss.
 *
 * Uploads are not copied. The log borrows the host's bytes, and saves them only if they are about to change. Saving
 * and checkpoints draw on an allowance of time and of memory; past either, the log gives up until the next checkpoint.
 */
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { forEachRange, intersect, NO_RANGES, type Ranges, sizeOf, subtract } from "../coherence/ranges.ts";
import type { Replica, TrackedBuffer } from "../coherence/tracked-buffer.ts";
import { settings } from "../current-settings.ts";
import { type Allocation, type Device, DeviceFault, type DeviceLaunch } from "../device.ts";
import { now } from "../platform/process.ts";
import { stats } from "../report/stats.ts";
import { type LaunchPattern, LaunchPatterns } from "./launch-patterns.ts";

/** Of the run's time so far. Costs are estimated rather than measured, so that a busy machine decides the same. */
const TIME_SHARE = 0.015;
const BYTES_PER_MS = 3e6;
const SAVE_MS = 0.002;
const CHECKPOINT_MS = 0.1;
/** The GPU idles meanwhile, and the pages that it goes to may never have been touched. */
const CHECKPOINT_BYTES_PER_MS = 1e6;
/** Roughly what an entry keeps alive. */
const ENTRY_BYTES = 1024;
/** And a place in a list, with the room that lists keep to grow into. */
const SLOT_BYTES = 16;
/** A checkpoint is wanted once the log has used this share of its memory. */
const CHECKPOINT_SHARE = 1 / 32;
/** Until it has used half, checkpoints get only this share of the allowance. */
const EARLY_SHARE = 1 / 4;

interface Load {
  readonly kind: "load";
  readonly allocation: Allocation;
  /** The byte of the buffer at which the allocation starts. */
  readonly base: number;
  readonly zeros: Ranges;
  borrowed: Ranges;
  lender: TrackedBuffer | undefined;
  readonly saved: { readonly from: number; readonly bytes: Uint8Array }[];
}

type Entry =
  | Load
  | LaunchPattern
  | { readonly kind: "free"; readonly allocation: Allocation }
  | {
      readonly kind: "copy";
      readonly source: Allocation;
      readonly sourceOffset: number;
      readonly target: Allocation;
      readonly targetOffset: number;
      readonly byteLength: number;
    };

class ReplayLog {
  #entries: Entry[] = [];
  /** Of all its launches, in order. */
  #uniforms: number[] = [];
  readonly #patterns = new LaunchPatterns();
  /** The allocations whose contents the entries account for. */
  readonly #known = new Set<Allocation>();
  readonly #loans = new Map<TrackedBuffer, Load[]>();
  #bytes = 0;
  #spentMs = 0;
  #isComplete = true;

  get isComplete(): boolean {
    return this.#isComplete && ![...this.#loans.keys()].some(({ isGone }) => isGone);
  }

  get wantsCheckpoint(): boolean {
    return !this.#isComplete || this.#bytes > CHECKPOINT_SHARE * settings.recoveryMemoryBytes;
  }

  /** Takes the cost of a checkpoint from the allowance, if it is there. */
  affordCheckpoint(byteLength: number): boolean {
    const { recoveryMemoryBytes } = settings;
    const canWait = this.#isComplete && this.#bytes < recoveryMemoryBytes / 2;
    const costMs = CHECKPOINT_MS + byteLength / CHECKPOINT_BYTES_PER_MS;
    return recoveryMemoryBytes > 0 && this.#afford(costMs, canWait ? EARLY_SHARE : 1);
  }

  /** Call when nothing lives on the GPU alone. */
  restart(): void {
    this.#isComplete = true;
    if (this.#entries.length === 0) return;
    this.#entries = [];
    this.#uniforms = [];
    this.#patterns.clear();
    this.#known.clear();
    this.#loans.clear();
    this.#bytes = 0;
  }

  /** Call before a launch changes the replica. Until then, all that it holds is on the host too. */
  enlist(replica: Replica): void {
    if (!this.#records(replica) || this.#known.has(replica.allocation)) return;
    this.#known.add(replica.allocation);
    const { valid, owner } = replica;
    if (valid.length > 0)
      this.loaded(replica, owner.hasBuffer ? valid : NO_RANGES, owner.hasBuffer ? NO_RANGES : valid);
  }

  loaded(replica: Replica, borrowed: Ranges, zeros: Ranges): void {
    const { allocation } = replica;
    if (!this.#known.has(allocation)) return;
    const lender = borrowed.length > 0 ? replica.owner : undefined;
    const load: Load = { kind: "load", allocation, base: replica.from, zeros, borrowed, lender, saved: [] };
    if (lender && !this.#loans.get(lender)?.push(load)) this.#loans.set(lender, [load]);
    this.#add(load);
  }

  copied(source: Replica, sourceOffset: number, target: Replica, targetOffset: number, byteLength: number): void {
    this.enlist(source);
    this.enlist(target);
    if (!this.#records(source)) return;
    this.#add({
      kind: "copy",
      source: source.allocation,
      sourceOffset,
      target: target.allocation,
      targetOffset,
      byteLength,
    });
  }

  /** Call before the launch's writes are marked. */
  launched(memory: DeviceMemory, launch: DeviceLaunch, replicas: readonly Replica[]): void {
    if (memory.device.kind !== "webgpu" || !this.#isComplete) return;
    // The log may have restarted while they were being filled.
    for (let at = 0; at < replicas.length; at++) this.enlist(replicas[at]);
    if (!this.#isComplete) return;
    const { uniforms } = launch;
    for (let at = 0; at < uniforms.length; at++) this.#uniforms.push(uniforms[at]);
    const known = this.#patterns.find(launch);
    this.#add(known ?? this.#patterns.add(launch), known ? SLOT_BYTES * (1 + uniforms.length) : ENTRY_BYTES);
  }

  freed({ allocation }: Replica): void {
    if (this.#known.delete(allocation)) this.#add({ kind: "free", allocation });
  }

  /** Call before these bytes of the host's memory change. */
  preserve(tracked: TrackedBuffer, ranges: Ranges): void {
    const loans = this.#loans.get(tracked);
    if (loans) this.#save(tracked, ranges, loans);
  }

  #save(tracked: TrackedBuffer, ranges: Ranges, loans: readonly Load[]): void {
    for (const load of loans) {
      const changing = intersect(load.borrowed, ranges);
      if (changing.length === 0) continue;
      const byteLength = sizeOf(changing);
      const fits = this.#bytes + byteLength <= settings.recoveryMemoryBytes && !tracked.isGone;
      if (!fits || !this.#afford((SAVE_MS * changing.length) / 2 + byteLength / BYTES_PER_MS)) {
        this.#giveUp();
        return;
      }
      forEachRange(changing, (from, to) => load.saved.push({ from, bytes: tracked.hostBytes(from, to).slice() }));
      load.borrowed = subtract(load.borrowed, changing);
      if (load.borrowed.length === 0) load.lender = undefined;
      this.#bytes += byteLength;
      stats.recovery.savedBytes += byteLength;
    }
    const open = loans.filter(({ lender }) => lender);
    if (open.length > 0) this.#loans.set(tracked, open);
    else this.#loans.delete(tracked);
  }

  borrowsFrom(tracked: TrackedBuffer): boolean {
    return this.#loans.has(tracked);
  }

  /** From now on the buffer may change with no warning. */
  release(tracked: TrackedBuffer): void {
    this.preserve(tracked, [0, tracked.byteLength]);
  }

  /** The buffer will never change again, but the log may be all that keeps it alive. */
  adopt(tracked: TrackedBuffer): void {
    if (!this.#loans.delete(tracked)) return;
    this.#bytes += tracked.byteLength;
    if (tracked.isGone || this.#bytes > settings.recoveryMemoryBytes) this.#giveUp();
  }

  /** These bytes of the host's memory changed with no call to `preserve`. */
  damaged(tracked: TrackedBuffer, ranges: Ranges): void {
    if (this.#loans.get(tracked)?.some(({ borrowed }) => intersect(borrowed, ranges).length > 0)) this.#giveUp();
  }

  /** Does it all again on another device. `twins` gets the counterpart of each allocation, even if this throws. */
  replay(device: Device, twins: Map<Allocation, Allocation>): void {
    const twinOf = (allocation: Allocation): Allocation => {
      const twin = twins.get(allocation) ?? device.allocate(allocation.byteLength);
      twins.set(allocation, twin);
      return twin;
    };
    let uniformsAt = 0;
    for (const entry of this.#entries) {
      if (entry.kind === "load") {
        replayLoad(device, twinOf(entry.allocation), entry);
      } else if (entry.kind === "copy") {
        device.copy(
          twinOf(entry.source),
          entry.sourceOffset,
          twinOf(entry.target),
          entry.targetOffset,
          entry.byteLength,
        );
      } else if (entry.kind === "launch") {
        const { launch } = entry;
        if (!device.prepare(launch.stage))
          throw new DeviceFault("compile", `${launch.stage.place} has no code for ${device.name}`);
        const uniforms = this.#uniforms.slice(uniformsAt, uniformsAt + launch.uniforms.length);
        uniformsAt += uniforms.length;
        device.launch({ ...launch, uniforms, allocations: launch.allocations.map(twinOf) });
        stats.recovery.replayedLaunches++;
      } else {
        device.free(twinOf(entry.allocation));
        twins.delete(entry.allocation);
      }
    }
  }

  #records(replica: Replica): boolean {
    return this.#isComplete && replica.memory.device.kind === "webgpu";
  }

  #add(entry: Entry, bytes = ENTRY_BYTES): void {
    this.#entries.push(entry);
    this.#bytes += bytes;
    if (this.#bytes > settings.recoveryMemoryBytes) this.#giveUp();
  }

  #afford(costMs: number, share = 1): boolean {
    if (this.#spentMs + costMs > share * TIME_SHARE * now()) return false;
    this.#spentMs += costMs;
    return true;
  }

  #giveUp(): void {
    this.restart();
    this.#isComplete = false;
  }
}

function replayLoad(device: Device, twin: Allocation, { base, zeros, borrowed, lender, saved }: Load): void {
  forEachRange(zeros, (from, to) => device.clear(twin, from - base, to - from));
  if (lender) forEachRange(borrowed, (from, to) => device.upload(twin, from - base, lender.hostBytes(from, to)));
  for (const { from, bytes } of saved) device.upload(twin, from - base, bytes);
}

export const replayLog = new ReplayLog();
