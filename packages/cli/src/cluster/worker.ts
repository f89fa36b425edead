import { serve } from "@homp/cluster/worker/serve";
import { parseSettings } from "@homp/runtime/settings";
import { UsageError, warn } from "../errors.ts";
import { clusterCommand, clusterOf, memoryFlag, secondsFlag, stopSignal } from "./options.ts";

const MEMORY_SHARE = 1 / 2;
const TILE_SECONDS = 600;

export const worker = clusterCommand(async (options) => {
  // The variables in a shell are for programs: one that says `cluster` must not reach a worker.
  const { targets, cluster, threads, deviceMemoryBytes } = parseSettings(options.variables);
  const devices = targets.filter((target) => target !== "js");
  if (cluster || devices.length < targets.length)
    throw new UsageError("a worker's --target takes auto, webgpu, cpu, or a list such as webgpu,cpu");
  const memoryBytes = memoryFlag(options, "memory", MEMORY_SHARE);
  const tileSeconds = secondsFlag(options, "tile-time") ?? TILE_SECONDS;
  const stopped = stopSignal();
  await serve(clusterOf(options), {
    devices,
    threads,
    deviceMemoryBytes,
    memoryBytes,
    tileSeconds,
    stopped,
    log: warn,
  });
  // A connection to a server that is down would keep trying.
  process.exit(0);
});
