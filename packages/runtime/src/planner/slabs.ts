/**
 * Streaming leaves nothing on the device for the next call. So a launch that is too large is first cut into slabs, as
 * if for several devices, and as many as fit run as ordinary launches, whose windows of the arrays stay.
 */
import { alignUp, sum } from "../align.ts";
import { type Tile, tileOf } from "../calls/tile.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { sizeOf } from "../coherence/ranges.ts";
import { settings } from "../current-settings.ts";
import { narrowReads } from "./narrow-reads.ts";

export interface Slabs {
  readonly staying: readonly Tile[];
  readonly streamed: readonly Tile[];
  /** The room that is left for streaming. */
  readonly spareBytes: number;
}

/** Where some must be streamed, slabs get this share of the room, in about so many steps. */
const KEPT_SHARE = 0.8;
const SLABS_IN_ROOM = 6;
/** Past this many times the room, what could stay isn't worth the smaller tiles of the rest. */
const MOST_ROOMS = 4;
/** A buffer can have only so many windows on a device. */
const MOST_STAYING = 14;
/** A window has a margin for halos, and is rounded up. */
const WINDOW_PER_BYTE = 1.14;
/** A slab that touches this many times its share of an array is taken to need all of it. */
const SLACK = 1.5;
/** Arrays that every slab needs take room from the streamed rest, too. */
const MOST_COMMON_SHARE = 1 / 16;
const GRAINS = [128, 16, 4, 1];

/** Gives nothing if no slab could stay, or a forced plan asks for streaming. */
export function cutIntoSlabs(memory: DeviceMemory, whole: Tile): Slabs | undefined {
  const axis = whole.to.findIndex((to, at) => to - whole.from[at] > 1);
  if (axis < 0 || settings.plan !== "auto" || settings.transfers === "naive") return undefined;
  const { maxAllocationBytes, roomBytes = maxAllocationBytes } = memory.device;
  const launch = narrowReads(whole.launch);
  const [first, end] = [whole.from[axis], whole.to[axis]];
  const slabOf = (from: number, to: number): Tile =>
    tileOf(launch, whole.from.with(axis, from), whole.to.with(axis, Math.min(to, end)));

  const sizes = windowsOf(whole);
  const totalBytes = sum(sizes);
  if (totalBytes > MOST_ROOMS * roomBytes) return undefined;
  const count = Math.max(
    Math.max(...sizes) / maxAllocationBytes + 1,
    (SLABS_IN_ROOM * totalBytes) / (KEPT_SHARE * roomBytes),
  );
  const evenSteps = Math.ceil((end - first) / Math.ceil(count));
  const steps = alignUp(evenSteps, GRAINS.find((grain) => 16 * grain <= evenSteps) ?? 1);
  const slabs = Array.from({ length: Math.ceil((end - first) / steps) }, (_, at) =>
    slabOf(first + at * steps, first + (at + 1) * steps),
  );

  const typical = windowsOf(slabs[slabs.length >> 1]);
  const isCommon = sizes.map((bytes, at) => typical[at] > Math.min(SLACK / slabs.length, 0.75) * bytes);
  const commonBytes = sum(sizes.filter((_, at) => isCommon[at]));
  if (sizes.some((bytes, at) => isCommon[at] && bytes > maxAllocationBytes)) return undefined;
  // A slab with the seam of a wrap-around spans its whole array.
  const costs = slabs.map((slab) => {
    const own = windowsOf(slab).filter((_, at) => !isCommon[at]);
    const isUsual = sum(own) <= (SLACK * totalBytes) / slabs.length && Math.max(...own) <= maxAllocationBytes;
    return isUsual ? sum(own) : Infinity;
  });
  const wantedBytes = commonBytes + sum(costs.filter(Number.isFinite));
  const capacity = memory.capacityFor(wantedBytes / KEPT_SHARE);
  if (wantedBytes <= capacity && costs.every(Number.isFinite) && slabs.length <= MOST_STAYING) {
    memory.expect(wantedBytes);
    return { staying: slabs, streamed: [], spareBytes: capacity - wantedBytes };
  }
  if (commonBytes > MOST_COMMON_SHARE * capacity) return undefined;

  const [staying, streamed]: Tile[][] = [[], []];
  let keptBytes = commonBytes;
  for (const [at, slab] of slabs.entries()) {
    const last = streamed.at(-1);
    if (keptBytes + costs[at] <= KEPT_SHARE * capacity + 1 && staying.length < MOST_STAYING) {
      keptBytes += costs[at];
      staying.push(slab);
    } else if (last?.to[axis] === slab.from[axis])
      streamed[streamed.length - 1] = slabOf(last.from[axis], slab.to[axis]);
    else streamed.push(slab);
  }
  if (staying.length === 0) return undefined;
  memory.expect(keptBytes);
  return { staying, streamed, spareBytes: capacity - keptBytes };
}

function windowsOf({ accesses }: Tile): number[] {
  return accesses.map(({ touched }) => Math.ceil(WINDOW_PER_BYTE * sizeOf(touched)));
}
