/** Finds how much room a device has for a streamed launch, and the plan for that room. */
import type { TilingDefinition } from "../abi/tiling.ts";
import { clamp } from "../arithmetic.ts";
import type { Tile } from "../calls/tile.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { settings } from "../current-settings.ts";
import type { Device } from "../device.ts";
import { cannotBeCut, LEAST_STAGING_BYTES, NoPlan, noPlanFits } from "./advice.ts";
import { NoRoom, type Plan, Planner } from "./choose-plan.ts";
import type { Room } from "./estimate.ts";
import { arrayBytesOf, type StreamedJob, UnknownStride } from "./lay-out.ts";
import { type Machine, type Phase, USUAL_PACE } from "./time-model.ts";

export interface Allowance {
  readonly memory: DeviceMemory;
  /** Tiles take more than this only if they must. */
  readonly preferredBytes: number | undefined;
  /** Of the room that the device seems to have. */
  readonly share: number;
}

/** With no cap, tiles stay within this many of the largest allocation. */
const ALLOCATIONS_IN_USE = 4;
/** The CPU's tiles gain nothing from being larger, and each new page of its memory costs a fault. */
const PREFERRED_CPU_BYTES = 256 << 20;

/** A time loop asks for the same plans again and again. */
const recentPlans = new WeakMap<TilingDefinition, Map<string, Plan | NoPlan>>();
const MAX_RECENT_PLANS = 16;

/** Throws a `NoPlan` if none fits. */
export function planOn(allowance: Allowance, measured: Machine, job: StreamedJob, tile: Tile): Plan {
  const { memory, share, preferredBytes = memory.device.kind === "cpu" ? PREFERRED_CPU_BYTES : Infinity } = allowance;
  const machine = machineToPlanFor(measured);
  const { maxAllocationBytes } = memory.device;
  const wantedBytes = Math.min(2 * arrayBytesOf(job) + LEAST_STAGING_BYTES, ALLOCATIONS_IN_USE * maxAllocationBytes);
  const planIn = (bytes: number): Plan | NoPlan => {
    // A cap may leave nothing beside the staging buffers, and loads are shares of the room.
    const totalBytes = Math.max(1, share * memory.capacityFor(bytes));
    const room = { totalBytes, allocationBytes: clamp(maxAllocationBytes, 1, totalBytes) };
    return recall(job, [tile.from, tile.to, room, machine], () => planFor(memory.device, job, tile, room, machine));
  };
  let plan = planIn(Math.min(preferredBytes, wantedBytes));
  if (plan instanceof NoPlan && preferredBytes < wantedBytes) plan = planIn(wantedBytes);
  if (plan instanceof NoPlan) throw plan;
  return plan;
}

/**
 * The cut decides the order of a sum. Only `auto` may round differently from run to run, so only it chooses by the times
 * of this run. They are rounded to powers of two, so that a time loop keeps its plan.
 */
function machineToPlanFor(machine: Machine): Machine {
  if (settings.targets.length > 0) return { ...machine, pace: USUAL_PACE };
  const rounded = (phase: Phase): number => 2 ** Math.round(Math.log2(machine.pace[phase]));
  return { ...machine, pace: { pack: rounded("pack"), compute: rounded("compute"), unpack: rounded("unpack") } };
}

function recall(job: StreamedJob, question: unknown[], answer: () => Plan | NoPlan): Plan | NoPlan {
  const key = JSON.stringify([job.uniforms, job.arrays.map(({ elements }) => elements), question]);
  const recent = recentPlans.get(job.tiling) ?? new Map<string, Plan | NoPlan>();
  const plan = recent.get(key) ?? answer();
  if (!recent.has(key) && recent.size >= MAX_RECENT_PLANS) recent.clear();
  recentPlans.set(job.tiling, recent.set(key, plan));
  return plan;
}

function planFor(device: Device, job: StreamedJob, tile: Tile, room: Room, machine: Machine): Plan | NoPlan {
  const points = { from: tile.from, to: tile.to };
  try {
    return new Planner(job, points, room).plan(settings.plan, machine);
  } catch (error) {
    if (error instanceof NoRoom) return noPlanFits(device, job, points, error);
    if (error instanceof UnknownStride) return cannotBeCut(device, tile);
    throw error;
  }
}
