/**
 * Streaming leaves nothing on the device for the next call. So a launch that is too large is first cut into slabs, as
 * if for several devices, and as many as fit run as ordinary launches, whose windows of the arrays stay.
 */
import { alignUp, grainWithin, sum } from "../arithmetic.ts";
import { runsDownward, type Tile, tileOf } from "../calls/tile.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { sizeOf, union } from "../coherence/ranges.ts";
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
/** Windows that are mostly gaps, as around a few columns of a matrix, aren't worth their room. */
const LEAST_USED_SHARE = 1 / 4;

/**
 * Gives nothing if too little could stay, or a setting asks for streaming. The CPU has no bus to spare, and its slabs
 * would only be a second copy in the host's memory.
 */
export function cutIntoSlabs(memory: DeviceMemory, whole: Tile): Slabs | undefined {
  const { kind, maxAllocationBytes, roomBytes = maxAllocationBytes } = memory.device;
  if (kind === "cpu" || settings.plan !== "auto" || settings.transfers === "naive") return undefined;
  const sizes = windowsOf(whole);
  const rooms = sum(sizes) / roomBytes;
  const count = Math.ceil(Math.max(Math.max(...sizes) / maxAllocationBytes + 1, (SLABS_IN_ROOM * rooms) / KEPT_SHARE));
  const axis = whole.to.findIndex((to, at) => to - whole.from[at] > 1);
  if (axis < 0 || !(rooms <= MOST_ROOMS && count <= MOST_ROOMS * MOST_STAYING)) return undefined;
  const slabs = slabsOf(whole, axis, count);

  const middle = slabs[slabs.length >> 1];
  const typical = windowsOf(middle);
  const usedBytes = sum(middle.accesses.map(({ needs, writes }) => sizeOf(union(needs, writes))));
  if (usedBytes < LEAST_USED_SHARE * sum(typical)) return undefined;
  const isCommon = sizes.map((bytes, at) => typical[at] > Math.min(SLACK / slabs.length, 0.75) * bytes);
  const common = sizes.filter((_, at) => isCommon[at]);
  // A slab with the seam of a wrap-around spans its whole array.
  const candidates = slabs
    .map((slab) => ({ slab, windows: windowsOf(slab).filter((_, at) => !isCommon[at]) }))
    .filter(({ windows }) => sum(windows) <= (SLACK * sum(sizes)) / slabs.length)
    .filter(({ windows }) => Math.max(...windows, ...common) <= maxAllocationBytes)
    .slice(0, MOST_STAYING);
  if (candidates.length === 0) return undefined;

  const wantedBytes = sum([...common, ...candidates.flatMap(({ windows }) => windows)]);
  const capacity = memory.capacityFor(Math.ceil(wantedBytes / KEPT_SHARE));
  const allFit = candidates.length === slabs.length && wantedBytes <= capacity;
  if (!allFit && sum(common) > MOST_COMMON_SHARE * capacity) return undefined;
  const staying: Tile[] = [];
  let keptBytes = sum(common);
  for (const { slab, windows } of candidates) {
    if (!allFit && keptBytes + sum(windows) > KEPT_SHARE * capacity) break;
    keptBytes += sum(windows);
    staying.push(slab);
  }
  if (staying.length === 0) return undefined;
  memory.expect(keptBytes);
  const streamed = slabs.filter((slab) => !staying.includes(slab));
  return { staying, streamed: joined(streamed, axis), spareBytes: capacity - keptBytes };
}

/** In the order of their addresses, so that the same ones stay whichever way each loop goes. */
function slabsOf(whole: Tile, axis: number, count: number): Tile[] {
  const launch = narrowReads(whole.launch);
  const [first, end] = [whole.from[axis], whole.to[axis]];
  const evenSteps = Math.ceil((end - first) / count);
  const steps = alignUp(evenSteps, grainWithin(evenSteps / 16));
  const slabsFrom = (start: (at: number) => number): Tile[] =>
    Array.from({ length: Math.ceil((end - first) / steps) }, (_, at) => {
      const [from, to] = [Math.max(first, start(at)), Math.min(start(at) + steps, end)];
      return tileOf(launch, whole.from.with(axis, from), whole.to.with(axis, to));
    });
  const slabs = slabsFrom((at) => first + at * steps);
  return runsDownward(slabs[0], slabs[slabs.length - 1]) ? slabsFrom((at) => end - (at + 1) * steps) : slabs;
}

/** Makes one tile of each run of neighbours. */
function joined(slabs: readonly Tile[], axis: number): Tile[] {
  const tiles: Tile[] = [];
  for (const slab of slabs.toSorted((a, b) => a.from[axis] - b.from[axis])) {
    const last = tiles.at(-1);
    if (last?.to[axis] === slab.from[axis]) tiles[tiles.length - 1] = tileOf(slab.launch, last.from, slab.to);
    else tiles.push(slab);
  }
  return tiles;
}

function windowsOf({ accesses }: Tile): number[] {
  return accesses.map(({ touched }) => Math.ceil(WINDOW_PER_BYTE * sizeOf(touched)));
}
