import type { CallArray, ElementType, FootprintFunction, KernelCall, StageDefinition } from "../abi/kernel.ts";
import { forgetDead } from "../coherence/device-memory.ts";
import { fetchAround } from "../coherence/movement.ts";
import { overlaps } from "../coherence/ranges.ts";
import type { TrackedBuffer } from "../coherence/tracked-buffer.ts";
import { recovering } from "../recovery/recover.ts";
import { provisionalAccount, settleAccount, TEMPORARIES } from "../report/stats.ts";
import { BoundArray } from "./bound-array.ts";
import type { Launcher } from "./launcher.ts";

/** What a driver talks to. */
export class DeviceCall implements KernelCall {
  /** The arrays that the driver allocated, and hasn't freed. */
  readonly #allocated: TrackedBuffer[] = [];
  /** What the driver did depended on nothing but its inputs. */
  isRepeatable = true;
  readonly #launcher: Launcher;

  constructor(launcher: Launcher) {
    this.#launcher = launcher;
  }

  launch(
    stage: StageDefinition,
    arrays: readonly CallArray[],
    uniforms: readonly number[],
    extents: readonly number[],
    workPerPoint: number,
    footprint: FootprintFunction,
  ): void {
    if (!extents.every((extent) => extent > 0)) return;
    this.#launcher.run({ stage, arrays: arrays as readonly BoundArray[], uniforms, extents, workPerPoint, footprint });
  }

  allocate(element: ElementType, length: number): CallArray {
    this.isRepeatable = false;
    const array = BoundArray.zeroed(element, length > 0 ? Math.trunc(length) : 0);
    array.tracked.account = provisionalAccount();
    this.#allocated.push(array.tracked);
    return array;
  }

  free(array: CallArray): void {
    const { tracked } = array as BoundArray;
    if (this.keep(tracked)) dropTemporary(tracked);
  }

  /** Frees what the driver has neither freed nor returned. */
  end(): void {
    for (const tracked of this.#allocated) dropTemporary(tracked);
  }

  /** Lets an allocated array outlive the call. Says whether it was still the call's. */
  keep(tracked: TrackedBuffer): boolean {
    const at = this.#allocated.lastIndexOf(tracked);
    if (at >= 0) this.#allocated.splice(at, 1);
    return at >= 0;
  }

  read(callArray: CallArray, index: number): number {
    this.isRepeatable = false;
    const array = callArray as BoundArray;
    if (!Number.isInteger(index) || index < 0 || index >= array.elements) return Number.NaN;
    const from = array.byteOffset + index * array.elementBytes;
    const to = from + array.elementBytes;
    if (overlaps(array.tracked.stale, from, to)) recovering(() => fetchAround(array.tracked, from, to));
    return array.hostView()[index];
  }

  distance(from: CallArray, to: CallArray): number {
    const [first, second] = [from as BoundArray, to as BoundArray];
    return first.tracked === second.tracked ? second.byteOffset - first.byteOffset : Infinity;
  }
}

function dropTemporary(tracked: TrackedBuffer): void {
  tracked.account = settleAccount(tracked.account, TEMPORARIES);
  forgetDead(tracked);
}
