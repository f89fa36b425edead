/** Says why a launch fits no plan, and what would help. */
import { sum } from "../arithmetic.ts";
import type { Tile } from "../calls/tile.ts";
import { sizeOf } from "../coherence/ranges.ts";
import { settings } from "../current-settings.ts";
import { type Device, DeviceFault } from "../device.ts";
import { type NoRoom, Planner } from "./choose-plan.ts";
import { type Culprit, ROUNDING } from "./estimate.ts";
import { arrayBytesOf, type Job, type Points } from "./lay-out.ts";

/** A cap also has to hold the staging buffers. */
const CAP_PER_ROOM = 1.1;
export const LEAST_STAGING_BYTES = 4096;
/** The least room is looked for in steps of this factor. */
const STEP = 1.25;

export class NoPlan extends DeviceFault {
  constructor(advice: string) {
    super("memory", advice);
  }
}

/** The device's own limit on one buffer, unless a cap hides it. */
function largestBufferOf({ maxAllocationBytes, roomBytes = Infinity }: Device): number {
  return maxAllocationBytes + 16 <= roomBytes ? maxAllocationBytes : Infinity;
}

/** With no `leastBytes`, no room is enough. */
function faultFor(device: Device, cause: string, leastBytes: number | undefined): NoPlan {
  if (leastBytes === undefined)
    return new NoPlan(`${cause}one buffer of the device holds at most ${device.maxAllocationBytes} bytes`);
  const leastCap = CAP_PER_ROOM * leastBytes + LEAST_STAGING_BYTES;
  const size = `about ${Math.ceil(leastCap / 1024)}K`;
  const wouldHelp = device.kind === "webgpu" && leastCap > settings.deviceMemoryBytes;
  const fix = wouldHelp ? `the least --device-memory that would do is ${size}` : `it needs ${size}, which isn't free`;
  return new NoPlan(cause + fix);
}

function blame({ name, isUnbounded }: Culprit): string {
  const need = `every tile needs most of ${name}`;
  if (isUnbounded) return `${need}, whose indices can't be bounded`;
  return settings.plan === "auto" ? need : `under --plan ${settings.plan} ${need}`;
}

export function noPlanFits(device: Device, job: Job, points: Points, { leastBytes, culprit }: NoRoom): NoPlan {
  const cause = culprit ? `${blame(culprit)}; ` : "";
  const mostBytes = 4 * arrayBytesOf(job) + LEAST_STAGING_BYTES;
  for (let totalBytes = Math.min(leastBytes, mostBytes); totalBytes <= mostBytes; totalBytes *= STEP) {
    const room = { totalBytes, allocationBytes: Math.min(totalBytes, largestBufferOf(device)) };
    if (new Planner(job, points, room).seemsToFit(settings.plan)) return faultFor(device, cause, totalBytes);
  }
  return faultFor(device, cause, undefined);
}

export function cannotBeCut(device: Device, { accesses }: Tile): NoPlan {
  const sizes = accesses.map(({ view }) => sizeOf(view));
  const fitsBuffers = Math.max(...sizes) <= largestBufferOf(device);
  return faultFor(device, "it can't be cut into tiles; ", fitsBuffers ? ROUNDING * sum(sizes) : undefined);
}
