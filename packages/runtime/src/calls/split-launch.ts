/**
 * Cuts a launch into one part for each of several devices. A launch's points are independent, so any cut is right; a
 * good one has parts that write different bytes. The same launch is always cut alike, so the parts' data stays put.
 */
import type { StageDefinition } from "../abi/kernel.ts";
import { clamp } from "../align.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { sizeOf } from "../coherence/ranges.ts";
import { type Tile, tileOf } from "./tile.ts";

export interface Part {
  readonly memory: DeviceMemory;
  readonly tile: Tile;
}

export interface Split {
  readonly parts: readonly Part[];
  /** Otherwise they share a few written bytes, such as a flag, and must hand those on from one to the next. */
  readonly isConcurrent: boolean;
}

/** Cuts fall on multiples of the first that leaves each part several, so that shaders' tiles and vectors stay whole. */
const GRAINS = [128, 16, 4, 1];
const GRAINS_PER_PART = 2;
const MAX_SHARED_BYTES = 64;

/** Each device's share of the stage's points. */
function sharesOf(_stage: StageDefinition, memories: readonly DeviceMemory[]): number[] {
  return memories.map(() => 1 / memories.length);
}

/** Gives nothing if no axis has a good cut. With fewer points than devices, the last devices get none. */
export function splitLaunch(whole: Tile, memories: readonly DeviceMemory[]): Split | undefined {
  const { stage, extents } = whole.launch;
  const axes = [...extents.keys()].filter((axis) => extents[axis] > 1);
  const isLong = (axis: number): boolean => extents[axis] >= memories.length;
  let inTurn: Split | undefined;
  for (const axis of [...axes.filter(isLong), ...axes.filter((axis) => !isLong(axis))]) {
    const team = memories.slice(0, extents[axis]);
    const cuts = cutsOf(extents[axis], sharesOf(stage, team));
    const parts = team.map((memory, at) => ({
      memory,
      tile: tileOf(whole.launch, whole.from.with(axis, cuts[at]), whole.to.with(axis, cuts[at + 1])),
    }));
    const shared = sharedWrites(parts);
    if (shared === 0) return { parts, isConcurrent: true };
    if (shared <= MAX_SHARED_BYTES) inTurn ??= { parts, isConcurrent: false };
  }
  return inTurn;
}

/** From 0 to the extent, with at least one point between each two. */
function cutsOf(extent: number, shares: readonly number[]): number[] {
  const grain = GRAINS.find((size) => GRAINS_PER_PART * size <= extent * Math.min(...shares)) ?? 1;
  const cuts = [0];
  let total = 0;
  for (let part = 1; part < shares.length; part++) {
    total += shares[part - 1];
    const cut = grain * Math.round((total * extent) / grain);
    cuts.push(clamp(cut, cuts[part - 1] + 1, extent - (shares.length - part)));
  }
  return [...cuts, extent];
}

/** The most bytes that any two parts may both write. */
function sharedWrites(parts: readonly Part[]): number {
  const writers = parts.map(({ tile }) => tile.accesses.filter(({ written }) => written));
  let most = 0;
  for (const [at, mine] of writers.entries()) {
    for (const theirs of writers.slice(at + 1)) {
      let bytes = 0;
      for (const access of mine) for (const other of theirs) bytes += sizeOf(access.clashWith(other));
      most = Math.max(most, bytes);
    }
  }
  return most;
}
