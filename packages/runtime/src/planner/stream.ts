/**
 * Runs launches whose data doesn't fit a device: tile by tile, from the host's copy and back to it. Launches don't wait,
 * so the host packs the next piece, or serves another device, while a device computes.
 */
import type { TilingDefinition } from "../abi/tiling.ts";
import { clamp } from "../align.ts";
import { type Launch, type Tile, tileOf } from "../calls/tile.ts";
import type { Undo } from "../calls/undo.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { intersect } from "../coherence/ranges.ts";
import { settings } from "../current-settings.ts";
import { DeviceFault } from "../device.ts";
import { now } from "../platform/process.ts";
import { isTracing, trace } from "../report/trace.ts";
import { NoRoom, type Plan, Planner } from "./choose-plan.ts";
import type { Room } from "./estimate.ts";
import { Forecast } from "./forecast.ts";
import { Lane } from "./lane.ts";
import { type Points, type StreamedJob, UnknownStride } from "./lay-out.ts";
import { type Stopwatch, stopwatchFor } from "./stopwatch.ts";
import { type Machine, type Phase, USUAL_PACE } from "./time-model.ts";
import { twinOf } from "./twins.ts";

/** What one device has yet to do. */
export interface Assignment {
  readonly memory: DeviceMemory;
  readonly pending: Tile[];
  /** If tiles can do with this much of the device, the rest is left to what stays there. */
  readonly preferredBytes?: number;
}

/** Told of each tile once it has been launched. */
export type OnTile = (memory: DeviceMemory, tile: Tile, launches: number) => void;

/** With no cap, tiles stay within this many of the largest allocation. */
const ALLOCATIONS_IN_USE = 4;
/** The CPU's tiles gain nothing from being larger, and each new page of its memory costs a fault. */
const PREFERRED_CPU_BYTES = 256 << 20;
/** After an allocation fails, the room shrinks to this share. */
const BACK_OFF = 0.5;
const MAX_BACK_OFFS = 8;
/** A cap also has to hold the staging buffers. */
const CAP_PER_ROOM = 1.1;
const LEAST_STAGING_BYTES = 4096;

/** A time loop asks for the same plans again and again. */
const recentPlans = new WeakMap<TilingDefinition, Map<string, Plan>>();
const MAX_RECENT_PLANS = 16;

/** The packed twin of the launch's stage, if the launch can be streamed. */
export function tilingOf({ launch, accesses }: Tile): TilingDefinition | undefined {
  // Each array's pieces go home whole, so two that are written must not interleave.
  const written = accesses.filter((access) => access.written);
  const interleave = written.some((one, at) =>
    written.slice(0, at).some((other) => other.tracked === one.tracked && intersect(other.view, one.view).length > 0),
  );
  return interleave ? undefined : twinOf(launch.stage);
}

/** If it throws, each assignment holds the tiles that are still to do, and the others' results are home. */
export function stream(
  assignments: readonly Assignment[],
  tiling: TilingDefinition,
  undo: Undo | undefined,
  onTile: OnTile,
): void {
  const tiles = assignments.flatMap(({ pending }) => pending);
  for (const { array, writeHull } of tiles.flatMap(({ accesses }) => accesses)) {
    if (array.isDirect && writeHull.length > 0) undo?.save(array, writeHull);
  }
  const { launch } = tiles[0];
  for (let backOffs = 0; ; backOffs++) {
    try {
      attempt(assignments, { ...launch, tiling }, BACK_OFF ** backOffs, onTile);
      return;
    } catch (error) {
      if (error instanceof NoRoom) throw new DeviceFault("memory", adviceOn(error));
      if (error instanceof UnknownStride)
        throw new DeviceFault("memory", "its indices can't be followed, so it can't be cut");
      if (!(error instanceof DeviceFault && error.kind === "memory") || backOffs === MAX_BACK_OFFS) throw error;
    }
  }
}

function adviceOn({ leastBytes, culprit }: NoRoom): string {
  const least = Math.ceil((CAP_PER_ROOM * leastBytes + LEAST_STAGING_BYTES) / 1024);
  const why = culprit ? `every tile needs most of ${culprit}, whose indices can't be bounded; ` : "";
  return `${why}the least --device-memory that would do is about ${least}K`;
}

function attempt(assignments: readonly Assignment[], job: StreamedJob & Launch, share: number, onTile: OnTile): void {
  const lanes: Lane[] = [];
  const queues = assignments.map((assignment) => {
    const { memory, pending } = assignment;
    if (!memory.device.prepare(job.tiling.stage)) throw new DeviceFault("compile", "no shader fits this device");
    memory.beginOperation(0);
    const stopwatch = stopwatchFor(job, memory.device);
    const plans = pending.map((tile) => planWithin(assignment, job, tile, share, machineToPlanFor(stopwatch)));
    const lane = new Lane(memory, job, lanes, stopwatch);
    lanes.push(lane);
    const steps = plans.flatMap((plan) => plan.tiles.map((tile) => ({ tile, plan })));
    return { assignment, lane, stopwatch, plans, steps, next: 0 };
  });

  const forecast = new Forecast(job.stage.place, queues);
  const doneShare = ({ next, steps }: (typeof queues)[number]): number =>
    next < steps.length ? next / steps.length : Infinity;
  try {
    for (;;) {
      const queue = queues.reduce((a, b) => (doneShare(b) < doneShare(a) ? b : a));
      if (doneShare(queue) === Infinity) break;
      const { tile, plan } = queue.steps[queue.next];
      queue.lane.run(tile, plan, () => forecast.advance());
      queue.next++;
      onTile(queue.lane.memory, tileOf(job, tile.from, tile.to), plan.cuts.length);
    }
    for (const lane of lanes) lane.save();
  } catch (error) {
    if (!(error instanceof DeviceFault && error.isLoss)) for (const lane of lanes) lane.save();
    else if (lanes.some((lane) => lane.isHalfSaved) && !canRepeat(job)) throw lostHalfway(job);
    throw error;
  } finally {
    forecast.end();
    for (const { assignment, lane, steps, next } of queues) {
      const left = [...lane.unsaved, ...steps.slice(next).map(({ tile }) => tile)];
      assignment.pending.length = 0;
      for (const { from, to } of left) assignment.pending.push(tileOf(job, from, to));
      lane.close();
    }
  }
}

/**
 * The cut decides the order of a sum. Only `auto` may round differently from run to run, so only it chooses by the times
 * of this run. They are rounded to powers of two, so that a time loop keeps its plan.
 */
function machineToPlanFor({ machine }: Stopwatch): Machine {
  if (settings.targets.length > 0) return { ...machine, pace: USUAL_PACE };
  const rounded = (phase: Phase): number => 2 ** Math.round(Math.log2(machine.pace[phase]));
  return { ...machine, pace: { pack: rounded("pack"), compute: rounded("compute"), unpack: rounded("unpack") } };
}

function planWithin(
  { memory, preferredBytes = memory.device.kind === "cpu" ? PREFERRED_CPU_BYTES : Infinity }: Assignment,
  job: StreamedJob & Launch,
  points: Points,
  share: number,
  machine: Machine,
): Plan {
  const { maxAllocationBytes } = memory.device;
  const wholeBytes = job.arrays.reduce((sum, { elements, elementBytes }) => sum + elements * elementBytes, 0);
  const wantedBytes = Math.min(2 * wholeBytes + LEAST_STAGING_BYTES, ALLOCATIONS_IN_USE * maxAllocationBytes);
  const planIn = (bytes: number): Plan => {
    // A cap may leave nothing beside the staging buffers, and loads are shares of the room.
    const totalBytes = Math.max(1, share * memory.capacityFor(bytes));
    return planFor(job, points, { totalBytes, allocationBytes: clamp(maxAllocationBytes, 1, totalBytes) }, machine);
  };
  try {
    return planIn(Math.min(preferredBytes, wantedBytes));
  } catch (error) {
    if (error instanceof NoRoom && preferredBytes < wantedBytes) return planIn(wantedBytes);
    throw error;
  }
}

function planFor(job: StreamedJob & Launch, { from, to }: Points, room: Room, machine: Machine): Plan {
  const key = JSON.stringify([from, to, job.uniforms, job.arrays.map(({ elements }) => elements), room, machine]);
  const recent = recentPlans.get(job.tiling) ?? new Map<string, Plan>();
  recentPlans.set(job.tiling, recent);
  const known = recent.get(key);
  if (known) return known;
  const startMs = now();
  const plan = new Planner(job, { from, to }, room).plan(settings.plan, machine);
  if (recent.size >= MAX_RECENT_PLANS) recent.clear();
  recent.set(key, plan);
  if (isTracing) trace("plan", `choose a plan for ${job.stage.place}`, startMs, { source: job.stage.place });
  return plan;
}

/** A tile can run again over some of its own results only if it reads none of them. */
function canRepeat({ tiling, arrays }: StreamedJob): boolean {
  const written = arrays.filter((_, at) => tiling.stage.arrays[at].written).map(({ tracked }) => tracked);
  return !tiling.accesses.some(({ array, read }) => read && written.includes(arrays[array].tracked));
}

function lostHalfway({ tiling, arrays }: StreamedJob): Error {
  const names = arrays
    .filter((_, at) => tiling.stage.arrays[at].written)
    .map(({ tracked }) => tracked.account?.name ?? "of a call");
  return new Error(
    `homp: the array ${names.join(" and ")} was lost with the GPU while half written, and could not be recomputed`,
  );
}
