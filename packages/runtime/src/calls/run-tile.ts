/** Runs a box of a stage's points on one device: finds room, moves what the box touches, launches, and marks. */
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { cancelPrefetch, claimForReplica, fill } from "../coherence/movement.ts";
import { covers, hullOfBoth, NO_RANGES, overlaps, type Ranges, sizeOf } from "../coherence/ranges.ts";
import type { Replica } from "../coherence/tracked-buffer.ts";
import type { DeviceLaunch } from "../device.ts";
import { replayLog } from "../recovery/replay-log.ts";
import type { Access, Tile } from "./tile.ts";
import type { Undo } from "./undo.ts";

/** A tile whose data is in place. Nothing else may use its device before it is launched. */
export interface StagedTile {
  readonly memory: DeviceMemory;
  readonly tile: Tile;
  readonly replicas: readonly Replica[];
  readonly launch: DeviceLaunch;
}

/** A `memory` or `compile` fault, here or in either half, leaves every array as it was. */
export function runTile(memory: DeviceMemory, tile: Tile, undo: Undo | undefined): StagedTile {
  const staged = stageTile(memory, tile, undo);
  launchStaged(staged);
  return staged;
}

export function stageTile(memory: DeviceMemory, tile: Tile, undo: Undo | undefined): StagedTile {
  const { accesses } = tile;
  memory.beginOperation(accesses.reduce((total, { view }) => total + sizeOf(view), 0));
  memory.requireRoomFor(accesses);
  const replicas = memory.device.kind === "cpu" ? acquireShared(memory, accesses) : acquireApart(memory, accesses);
  const staged = { memory, tile, replicas, launch: describeLaunch(tile, replicas) };
  fillTile(staged);
  for (let at = 0; at < accesses.length; at++) {
    const { array, writeHull } = accesses[at];
    if (array.isDirect && writeHull.length > 0) undo?.save(array, writeHull, replicas[at]);
  }
  return staged;
}

export function fillTile({ tile: { accesses }, replicas }: StagedTile): void {
  for (let at = 0; at < accesses.length; at++) {
    const { touched } = accesses[at];
    const replica = replicas[at];
    if (touched.length === 0 || covers(replica.valid, touched[0], touched[1])) continue;
    replayLog.enlist(replica);
    fill(replica, accesses[at].needs);
  }
}

export function launchStaged({ memory, tile: { accesses }, replicas, launch }: StagedTile): void {
  for (let at = 0; at < accesses.length; at++)
    if (accesses[at].writeHull.length > 0) cancelPrefetch(accesses[at].tracked);
  memory.makingRoom(() => memory.device.launch(launch));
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

function describeLaunch({ launch, from, to, accesses }: Tile, replicas: readonly Replica[]): DeviceLaunch {
  const { stage, uniforms, workPerPoint } = launch;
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
