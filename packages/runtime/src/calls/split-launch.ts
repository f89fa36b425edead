/**
 * Cuts a launch into one part for each of several devices. A launch's points are independent, so any cut is right; a
 * good one has parts that write different bytes. Cuts move only when speeds change, so the parts' data stays put.
 */
import { clamp, grainWithin } from "../arithmetic.ts";
import { type Shares, SplitModel } from "../auto/split-model.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { sizeOf } from "../coherence/ranges.ts";
import { settings } from "../current-settings.ts";
import { narrowReads } from "../planner/narrow-reads.ts";
import { stats } from "../report/stats.ts";
import { type Launch, runsDownward, type Tile, tileOf } from "./tile.ts";

export interface Part {
  readonly memory: DeviceMemory;
  readonly tile: Tile;
  /** If present, the part must run by itself, and its time be reported. */
  readonly record?: (elapsedMs: number) => void;
}

export interface Split {
  readonly parts: readonly Part[];
  /** Otherwise they share a few written bytes, such as a flag, and must hand those on from one to the next. */
  readonly isConcurrent: boolean;
}

const GRAINS_PER_PART = 8;
/** Taking turns gains no time, so only a list of devices, which asks for a split, does it for a whole histogram. */
const MAX_SHARED_BYTES = settings.targets.length > 1 ? 16384 : 64;

const model = new SplitModel(settings.threads, settings.cpuShare);

function sharesOf({ stage, arrays, extents, workPerPoint }: Launch, team: readonly DeviceMemory[]): Shares {
  const kinds = team.map(({ device }) => device.kind);
  const operations = extents.reduce((product, extent) => product * extent, workPerPoint);
  const shares = model.share({ stage, buffers: arrays.map(({ tracked }) => tracked), kinds, operations });
  if (shares.predictedMs) stats.splits[stage.place] = { kinds, shares: shares.shares, predictedMs: shares.predictedMs };
  return shares;
}

/** Gives nothing if no axis has a good cut. With fewer points than devices, the last devices get none. */
export function splitLaunch(whole: Tile, memories: readonly DeviceMemory[]): Split | undefined {
  const launch = narrowReads(whole.launch);
  const { extents } = launch;
  const axes = [...extents.keys()].filter((axis) => extents[axis] > 1);
  const isLong = (axis: number): boolean => extents[axis] >= memories.length;
  const planned = sharesOf(launch, memories);
  let inTurn: Split | undefined;
  for (const axis of [...axes.filter(isLong), ...axes.filter((axis) => !isLong(axis))]) {
    const team = memories.slice(0, extents[axis]);
    const { shares, record }: Shares = isLong(axis) ? planned : { shares: team.map(() => 1 / team.length) };
    const cuts = cutsOf(extents[axis], shares);
    const tilesOf = (span: (from: number, to: number) => readonly number[]): Tile[] =>
      team.map((_, at) => {
        const [from, to] = span(cuts[at], cuts[at + 1]);
        return tileOf(launch, whole.from.with(axis, from), whole.to.with(axis, to));
      });
    let tiles = tilesOf((from, to) => [from, to]);
    // A device keeps its end of the arrays, whichever way each loop goes.
    if (runsDownward(tiles[0], tiles[tiles.length - 1]))
      tiles = tilesOf((from, to) => [extents[axis] - to, extents[axis] - from]);
    const parts = team.map((memory, at) => ({
      memory,
      tile: tiles[at],
      record: record && ((ms: number) => record(at, (cuts[at + 1] - cuts[at]) / extents[axis], ms)),
    }));
    const shared = sharedWrites(parts);
    if (shared === 0) return { parts, isConcurrent: true };
    if (shared <= MAX_SHARED_BYTES) inTurn ??= { parts, isConcurrent: false };
  }
  return inTurn;
}

/** From 0 to the extent, with at least one point between each two. */
function cutsOf(extent: number, shares: readonly number[]): number[] {
  const grain = grainWithin((extent * Math.min(...shares)) / GRAINS_PER_PART);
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
