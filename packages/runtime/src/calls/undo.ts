import { forgetDead } from "../coherence/device-memory.ts";
import { claimForHost, claimForReplica, copyOnDevice, requireHome } from "../coherence/movement.ts";
import { covers, NO_RANGES, type Ranges, union } from "../coherence/ranges.ts";
import { type Replica, TrackedBuffer } from "../coherence/tracked-buffer.ts";
import { DeviceFault } from "../device.ts";
import { copyBytes } from "../platform/bytes.ts";
import { recovering } from "../recovery/recover.ts";
import type { BoundArray } from "./bound-array.ts";

interface Backup {
  readonly original: TrackedBuffer;
  readonly from: number;
  readonly copy: TrackedBuffer;
}

const MAX_PARTIAL_BACKUPS = 16;

/** Keeps what a call overwrites in the program's buffers, in case the original has to run after all. */
export class Undo {
  readonly #backups: Backup[] = [];
  readonly #saved = new Map<TrackedBuffer, Ranges>();

  /** Call before a launch writes within `hull`, on the replica if it has one. */
  save(array: BoundArray, hull: Ranges, replica?: Replica): void {
    const original = array.tracked;
    const saved = this.#saved.get(original) ?? NO_RANGES;
    if (covers(saved, hull[0], hull[1])) return;
    // A loop of launches would otherwise save a little more each time.
    const [from, to] = this.#backups.length >= MAX_PARTIAL_BACKUPS ? [array.byteOffset, array.byteEnd] : hull;
    const copy = new TrackedBuffer(to - from);
    const backup = { original, from, copy };
    if (!replica || !covers(replica.valid, from, to) || !copyOnSameDevice(backup, replica)) {
      requireHome(original, [from, to]);
      copyBytes(copy.hostBytes(0, to - from), original.hostBytes(from, to));
    }
    this.#backups.push(backup);
    this.#saved.set(original, union(saved, [from, to]));
  }

  restore(): void {
    for (const { original, from, copy } of this.#backups.toReversed()) {
      const to = from + copy.byteLength;
      recovering(() => {
        requireHome(copy, copy.stale);
        claimForHost(original, [from, to]);
      });
      copyBytes(original.hostBytes(from, to), copy.hostBytes(0, copy.byteLength));
    }
  }

  release(): void {
    for (const { copy } of this.#backups) forgetDead(copy);
  }
}

function copyOnSameDevice({ from, copy }: Backup, replica: Replica): boolean {
  const whole = [0, copy.byteLength];
  try {
    const target = replica.memory.acquire({ tracked: copy, view: whole, touched: whole });
    copyOnDevice(replica, target, [from, from + copy.byteLength], from);
    claimForReplica(target, whole);
    return true;
  } catch (error) {
    if (error instanceof DeviceFault && error.kind === "memory") return false;
    throw error;
  }
}
