/** Measures a stage's pace on a device. A few early launches of each plan run by themselves, phase by phase. */

import type { TilingDefinition } from "../abi/tiling.ts";
import { clamp } from "../arithmetic.ts";
import type { BoundArray } from "../calls/bound-array.ts";
import { settings } from "../current-settings.ts";
import type { Device, DeviceLaunch } from "../device.ts";
import { now } from "../platform/process.ts";
import type { Plan } from "./choose-plan.ts";
import { trafficOf } from "./estimate.ts";
import { countPoints, type Job, type Segment } from "./lay-out.ts";
import {
  addTraffic,
  type Effort,
  type Machine,
  NO_EFFORT,
  NO_TRAFFIC,
  PaceRecord,
  type Phase,
  type Traffic,
  usualMs,
} from "./time-model.ts";

const TIMED_LAUNCHES = 4;

/** A plan's first launch allocates and compiles. A long plan can also wait for its staging buffers and copying threads. */
function firstTimedLaunch({ effort }: Plan): number {
  return clamp(Math.floor(effort.launches / 16), 1, 64);
}

const stopwatches = new WeakMap<TilingDefinition, WeakMap<Device, Stopwatch>>();

export function stopwatchFor({ tiling }: Job, device: Device): Stopwatch {
  const byDevice = stopwatches.get(tiling) ?? new WeakMap<Device, Stopwatch>();
  const stopwatch = byDevice.get(device) ?? new Stopwatch(device);
  stopwatches.set(tiling, byDevice.set(device, stopwatch));
  return stopwatch;
}

export class Stopwatch {
  readonly #device: Device;
  readonly #record = new PaceRecord();
  readonly #launches = new WeakMap<Plan, number>();
  #uploads = NO_TRAFFIC;

  constructor(device: Device) {
    this.#device = device;
  }

  get machine(): Machine {
    const { kind, aheadBytes = 0 } = this.#device;
    return { kind, aheadBytes: settings.overlap ? aheadBytes : 0, pace: this.#record.pace };
  }

  hasTimed(plan: Plan): boolean {
    return this.#launchesOf(plan) >= firstTimedLaunch(plan) + TIMED_LAUNCHES;
  }

  /** Whether the plan's next launch is timed. */
  isTiming(plan: Plan): boolean {
    return this.#launchesOf(plan) >= firstTimedLaunch(plan) && !this.hasTimed(plan);
  }

  /** The action reports what it sends to `noteUpload`. */
  upload<T>(plan: Plan, action: () => T): T {
    if (!this.isTiming(plan)) return action();
    this.#device.finish();
    this.#uploads = NO_TRAFFIC;
    const startMs = now();
    const result = action();
    this.#note("pack", { uploads: this.#uploads }, startMs);
    this.#device.finish();
    return result;
  }

  noteUpload(array: BoundArray, pieces: Segment["pieces"]): void {
    this.#uploads = trafficOfAll(array, pieces, this.#uploads);
  }

  launch(plan: Plan, launch: DeviceLaunch, action: () => void): void {
    const startMs = now();
    action();
    if (this.isTiming(plan)) {
      this.#device.finish();
      const points = countPoints(launch);
      const partials = plan.cuts.length > 1 ? points : 0;
      this.#note("compute", { launches: 1, operations: points * launch.workPerPoint, partials }, startMs);
    }
    this.#launches.set(plan, this.#launchesOf(plan) + 1);
  }

  /** The device must be idle. */
  download(array: BoundArray, { pieces }: Segment, action: () => void): void {
    const startMs = now();
    action();
    const written = pieces.filter(({ written }) => written);
    this.#note("unpack", { downloads: trafficOfAll(array, written, NO_TRAFFIC) }, startMs);
  }

  #launchesOf(plan: Plan): number {
    return this.#launches.get(plan) ?? 0;
  }

  #note(phase: Phase, effort: Partial<Effort>, startMs: number): void {
    this.#record.record(phase, usualMs({ ...NO_EFFORT, ...effort }, this.#device.kind), now() - startMs);
  }
}

function trafficOfAll(array: BoundArray, pieces: Segment["pieces"], earlier: Traffic): Traffic {
  return pieces.reduce((sum, { box }) => addTraffic(sum, trafficOf(box, array)), earlier);
}
