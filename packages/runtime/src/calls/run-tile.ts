/** Runs a box of a stage's points on one device: finds room, moves what the box touches, launches, and marks. */
import type { Region, StageDefinition } from "../abi/kernel.ts";
import { atLeast, atMost, hullOf } from "../coherence/boxes.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { cancelPrefetch, claimForReplica, fill } from "../coherence/movement.ts";
import { covers, intersect, NO_RANGES, overlaps, type Ranges, range, subtract, union } from "../coherence/ranges.ts";
import type { Replica } from "../coherence/tracked-buffer.ts";
import type { DeviceLaunch } from "../device.ts";
import { replayLog } from "../recovery/replay-log.ts";
import type { BoundArray } from "./bound-array.ts";
import type { Undo } from "./undo.ts";

export interface Tile {
  readonly stage: StageDefinition;
  readonly from: readonly number[];
  readonly to: readonly number[];
  readonly uniforms: readonly number[];
  readonly workPerPoint: number;
  /** One for each of the stage's arrays. */
  readonly accesses: readonly Access[];
}

/** What a tile does to one array. The hulls are cheap, and in a steady loop they settle everything. */
export class Access {
  readonly tracked: BoundArray["tracked"];
  readonly view: Ranges;
  readonly touched: Ranges;
  readonly writeHull: Ranges;
  readonly #region: Region;
  #writes: Ranges | undefined;

  constructor(
    readonly array: BoundArray,
    region: Region,
    readonly written: boolean,
  ) {
    this.tracked = array.tracked;
    this.view = range(array.byteOffset, array.byteEnd);
    this.writeHull = hullOf(region[1], array);
    this.touched = hullOfBoth(hullOf(region[0], array), this.writeHull);
    this.#region = region;
  }

  get writes(): Ranges {
    this.#writes ??= atLeast(this.#region[1], this.array);
    return this.#writes;
  }

  /** What may be read, and what may or may not be written, since it will count as the device's either way. */
  get needs(): Ranges {
    const [mayRead, , mustWrite] = this.#region;
    return union(atLeast(mayRead, this.array), subtract(this.writes, atMost(mustWrite, this.array)));
  }
}

function hullOfBoth(left: Ranges, right: Ranges): Ranges {
  if (left.length === 0 || right.length === 0) return left.length > 0 ? left : right;
  return [Math.min(left[0], right[0]), Math.max(left[1], right[1])];
}

/** A GPU gives each written array its own copy, which won't do if the stage relies on overlap, or two are merged. */
export function needsSharedMemory({ stage, accesses }: Tile): boolean {
  for (const access of accesses) {
    if (!access.written) continue;
    for (const other of accesses) {
      if (other === access || other.tracked !== access.tracked) continue;
      const theirs = stage.sequential ? other.touched : other.writes;
      if (intersect(access.writes, theirs).length > 0) return true;
    }
  }
  return false;
}

/** A `memory` or `compile` fault leaves every array as it was. */
export function runTile(memory: DeviceMemory, tile: Tile, undo: Undo | undefined): void {
  const { device } = memory;
  const { accesses } = tile;
  memory.beginOperation();
  const replicas = device.kind === "cpu" ? acquireShared(memory, accesses) : acquireApart(memory, accesses);
  for (let at = 0; at < accesses.length; at++) {
    const { touched } = accesses[at];
    replayLog.enlist(replicas[at]);
    if (touched.length > 0 && !covers(replicas[at].valid, touched[0], touched[1]))
      fill(replicas[at], accesses[at].needs);
  }
  for (let at = 0; at < accesses.length; at++) {
    const { array, writeHull } = accesses[at];
    if (writeHull.length === 0) continue;
    cancelPrefetch(array.tracked);
    if (array.isDirect) undo?.save(array, writeHull, replicas[at]);
  }

  const launch = describeLaunch(tile, replicas);
  memory.makingRoom(() => device.launch(launch));
  replayLog.launched(memory, launch, replicas);

  for (let at = 0; at < accesses.length; at++) {
    if (!ownsAlready(replicas[at], accesses[at].writeHull)) claimForReplica(replicas[at], accesses[at].writes);
  }
  for (const replica of replicas) {
    const tracked = replica.owner;
    replica.validAtLaunch = replica.valid;
    tracked.misses = 0;
    tracked.marks = 0;
    tracked.earlyUploads = 0;
  }
}

/** Arrays of one buffer share a replica only if neither is written. */
function acquireApart(memory: DeviceMemory, accesses: readonly Access[]): Replica[] {
  const replicas: Replica[] = [];
  for (const access of accesses) {
    const taken = replicas.filter(
      (replica, at) => replica.owner === access.tracked && (access.written || accesses[at].written),
    );
    replicas.push(memory.acquire(access, taken));
  }
  return replicas;
}

function acquireShared(memory: DeviceMemory, accesses: readonly Access[]): Replica[] {
  return accesses.map(({ tracked }) => {
    let view = NO_RANGES;
    let touched = NO_RANGES;
    for (const other of accesses) {
      if (other.tracked !== tracked) continue;
      view = hullOfBoth(view, other.view);
      touched = hullOfBoth(touched, other.touched);
    }
    return memory.acquire({ tracked, view, touched });
  });
}

function describeLaunch(
  { stage, from, to, uniforms, workPerPoint, accesses }: Tile,
  replicas: readonly Replica[],
): DeviceLaunch {
  return {
    stage,
    from,
    to,
    uniforms,
    workPerPoint,
    allocations: replicas.map(({ allocation }) => allocation),
    origins: accesses.map(({ array }, at) => (array.byteOffset - replicas[at].from) / array.elementBytes),
    spans: accesses.map(({ touched }, at) =>
      touched.length > 0 ? [touched[0] - replicas[at].from, touched[1] - replicas[at].from] : [0, 0],
    ),
  };
}

function ownsAlready(replica: Replica, hull: Ranges): boolean {
  if (hull.length === 0) return true;
  const [from, to] = hull;
  const { stale, replicas } = replica.owner;
  return (
    covers(stale, from, to) &&
    covers(replica.valid, from, to) &&
    !replicas.some((other) => other !== replica && overlaps(other.valid, from, to))
  );
}
