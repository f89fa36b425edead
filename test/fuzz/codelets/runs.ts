/** The ways to run a program of random codelets. */
import path from "node:path";
import { Dice } from "./dice.ts";

export interface Run {
  /** What the calls are counted under. */
  name: string;
  settings: Record<string, string>;
  /** Whether a codelet's calls take each of its GPU schedules in turn, whatever their sizes. */
  takesTurns?: boolean;
  /** Whether its shaders are rewritten to show races and stray accesses, as a software adapter needs. */
  isHarsh?: boolean;
}

export const BOTH_BACK_ENDS: Run[] = [
  { name: "cpu", settings: { HOMP_TARGET: "cpu" } },
  { name: "webgpu", settings: { HOMP_TARGET: "webgpu" } },
];

export const EVERY_SCHEDULE: Run[] = [BOTH_BACK_ENDS[0], { ...BOTH_BACK_ENDS[1], takesTurns: true }];

export const harshRun = (run: Run): Run => ({ ...run, isHarsh: true });

export function clusterRun(file: string): Run {
  return { name: "cluster", settings: { HOMP_TARGET: "cluster", HOMP_CLUSTER: path.resolve(file) } };
}

const DEVICE_LISTS = ["webgpu", "webgpu", "webgpu,webgpu", "webgpu,cpu", "cpu,webgpu,webgpu", "webgpu,webgpu,webgpu"];

/** Random devices, each under a random cap that many of the calls exceed. */
export function scaledRun(seed: number): Run {
  const dice = new Dice(seed);
  const target = dice.pick(DEVICE_LISTS);
  const settings: Record<string, string> = { HOMP_TARGET: target };
  if (target === "webgpu" || dice.chance(0.6))
    settings.HOMP_DEVICE_MEMORY = `${dice.between(1024, 2048) << dice.pick([2, 2, 3, 5])}`;
  if (dice.chance(0.4)) settings.HOMP_PLAN = dice.pick(["rows", "pumma", "summa"]);
  if (dice.chance(0.2)) settings.HOMP_OVERLAP = "0";
  if (target.includes("cpu") && dice.chance(0.5)) settings.HOMP_CPU_SHARE = `0.${dice.between(1, 9)}`;
  return { name: "scaled", settings };
}
