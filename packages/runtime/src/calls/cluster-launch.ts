/** Hands a launch to the cluster. This machine's devices take turns at the tiles that the workers leave. */
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { settings } from "../current-settings.ts";
import { devices } from "../devices.ts";
import type { ClusterDevice } from "../planner/cluster-device.ts";
import type { Points } from "../planner/lay-out.ts";
import { tilingOf } from "../planner/stream.ts";
import { now } from "../platform/process.ts";
import { recovering } from "../recovery/recover.ts";
import { observer } from "../report/observer.ts";
import { stats } from "../report/stats.ts";
import { isTracing, trace } from "../report/trace.ts";
import { type Tile, tileOf } from "./tile.ts";
import type { Undo } from "./undo.ts";

export interface ThisMachine {
  readonly undo: Undo | undefined;
  /** By the codelet's `target=`, and by what the launch is like. */
  readonly allowsGpu: boolean;
  readonly suitsGpu: boolean;
  /** On the CPU if no GPU is given. */
  run(tile: Tile, gpu: DeviceMemory | undefined): void;
}

/** Returns how many tiles the workers did, or nothing if the launch is still to do. */
export function offerLaunch(whole: Tile, here: ThisMachine, open: () => ClusterDevice): number | undefined {
  const { launch, accesses } = whole;
  const tiling = launch.stage.axes > 0 ? tilingOf(whole) : undefined;
  if (!tiling) return undefined;
  const startMs = now();
  const gpus = settings.targets.includes("webgpu") && here.suitsGpu ? devices.gpus() : [];
  const team = settings.targets.includes("cpu") || gpus.length === 0 ? [...gpus, undefined] : gpus;
  for (const { array, writeHull } of accesses)
    if (array.isDirect && writeHull.length > 0) recovering(() => here.undo?.save(array, writeHull));

  let turn = 0;
  const runLocally = ({ from, to }: Points): void => {
    here.run(tileOf(launch, from, to), team[turn++ % team.length]);
    recovering(() => {
      for (const { device } of devices.openedGpus) device.finish();
    });
  };
  const localDevices = settings.cluster?.isAlone ? 0 : team.length;
  const tiles = open().run({ ...launch, tiling, allowsGpu: here.allowsGpu, localDevices, runLocally });
  stats.launchesByDevice.cluster += tiles ?? 0;
  const source = launch.stage.place;
  if (isTracing && tiles) {
    observer?.launched(whole);
    trace("launch", `launch ${source}`, startMs, { source, device: "cluster", tiles });
  }
  return tiles;
}
