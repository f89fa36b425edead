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
/** A view of bytes can't span more than 4 GiB, though a buffer can. */
const COPY_STEP_BYTES = 1 << 30;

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
      copyOnHost(original, from, copy, 0, to - from);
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
      copyOnHost(copy, 0, original, from, copy.byteLength);
    }
  }

  release(): void {
    for (const { copy } of this.#backups) forgetDead(copy);
  }
}

function copyOnHost(source: TrackedBuffer, from: number, target: TrackedBuffer, to: number, byteLength: number): void {
  for (let at = 0; at < byteLength; at += COPY_STEP_BYTES) {
    const end = Math.min(at + COPY_STEP_BYTES, byteLength);
    copyBytes(target.hostBytes(to + at, to + end), source.hostBytes(from + at, from + end));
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
