/**
 * Runs launches whose data doesn't fit a device: tile by tile, from the host's copy and back to it. Launches don't wait,
 * so the host packs the next piece, or serves another device, while a device computes.
 */
import type { TilingDefinition } from "../abi/tiling.ts";
import { type Launch, type Tile, tileOf } from "../calls/tile.ts";
import type { Undo } from "../calls/undo.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { intersect } from "../coherence/ranges.ts";
import { DeviceFault } from "../device.ts";
import { NoPlan } from "./advice.ts";
import { Forecast } from "./forecast.ts";
import { Lane } from "./lane.ts";
import type { StreamedJob } from "./lay-out.ts";
import { planOn } from "./plan-on-device.ts";
import { stopwatchFor } from "./stopwatch.ts";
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

/** After an allocation fails, the room shrinks to this share. */
const BACK_OFF = 0.5;
const MAX_BACK_OFFS = 8;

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
      const wasRefused = error instanceof DeviceFault && error.kind === "memory" && !(error instanceof NoPlan);
      if (!wasRefused || backOffs === MAX_BACK_OFFS) throw error;
    }
  }
}

function attempt(assignments: readonly Assignment[], job: StreamedJob & Launch, share: number, onTile: OnTile): void {
  const lanes: Lane[] = [];
  const queues = assignments.map((assignment) => {
    const { memory, pending, preferredBytes } = assignment;
    if (!memory.device.prepare(job.tiling.stage)) throw new DeviceFault("compile", "no shader fits this device");
    memory.beginOperation(0);
    const stopwatch = stopwatchFor(job, memory.device);
    const plans = pending.map((tile) => planOn({ memory, preferredBytes, share }, stopwatch.machine, job, tile));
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
      queue.lane.run(tile, plan, (operations) => forecast.advance(operations));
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
