/** Gets the program past the loss of a GPU: what only it held is computed again, or else stays marked as lost. */
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { bringHome } from "../coherence/movement.ts";
import { forEachRange, intersect, type Ranges, sizeOf, subtract } from "../coherence/ranges.ts";
import { type Replica, residents, setStale } from "../coherence/tracked-buffer.ts";
import { type Allocation, type Device, DeviceFault } from "../device.ts";
import { devices } from "../devices.ts";
import { CHECKPOINTS, stats } from "../report/stats.ts";
import { warnOnce } from "../report/warnings.ts";
import { replayLog } from "./replay-log.ts";

interface Unsaved {
  readonly replica: Replica;
  readonly ranges: Ranges;
}

/** Runs the action, and again after each loss that it meets. */
export function recovering<T>(action: () => T): T {
  for (;;) {
    try {
      return action();
    } catch (error) {
      if (!(error instanceof DeviceFault && error.isLoss && devices.openedGpus.length > 0)) throw error;
      recover(error);
    }
  }
}

/** Finding what is unsaved takes a while, so it isn't done at every launch that would like a checkpoint. */
const LAUNCHES_PER_ATTEMPT = 32;
let launchesUntilAttempt = 0;

/** Brings home what only the GPU has, if the log is long or incomplete, and there is time. */
export function checkpointIfDue(): void {
  if (!replayLog.wantsCheckpoint || launchesUntilAttempt-- > 0) return;
  launchesUntilAttempt = Math.max(LAUNCHES_PER_ATTEMPT, residents.count);
  const unsaved = unsavedOn(devices.openedGpus);
  if (!replayLog.affordCheckpoint(unsaved.reduce((total, { ranges }) => total + sizeOf(ranges), 0))) return;
  for (const { replica, ranges } of unsaved) bringHome(replica.owner, ranges, CHECKPOINTS);
  replayLog.restart();
  stats.recovery.checkpoints++;
}

function unsavedOn(gpus: readonly DeviceMemory[]): Unsaved[] {
  return gpus
    .flatMap(({ replicas }) => [...replicas])
    .map((replica) => ({ replica, ranges: intersect(replica.valid, replica.owner.stale) }))
    .filter(({ replica, ranges }) => ranges.length > 0 && !replica.owner.isGone);
}

/** Brings home what a GPU has, in case it isn't the one that was lost. */
function salvage(gpu: DeviceMemory): void {
  try {
    gpu.device.finish();
    for (const part of unsavedOn([gpu])) download(gpu.device, part.replica.allocation, part)();
  } catch (error) {
    if (!(error instanceof DeviceFault)) throw error;
  }
}

function recover(fault: DeviceFault): void {
  const lost = devices.openedGpus;
  stats.recovery.lostDevices++;
  // A complete log covers every GPU, and would be spoilt by changes to the host.
  if (!replayLog.isComplete) lost.forEach(salvage);
  const unsaved = unsavedOn(lost);
  devices.retireGpus(fault);
  let isWhole = unsaved.length === 0;
  if (!isWhole && replayLog.isComplete) {
    const gpu = devices.gpu();
    isWhole = (gpu !== undefined && recompute(gpu, unsaved)) || recompute(devices.cpu(), unsaved);
  }
  replayLog.restart();
  for (const replica of lost.flatMap(({ replicas }) => [...replicas])) {
    if (replica.owner.prefetch?.replica === replica) replica.owner.prefetch = undefined;
    replica.memory.remove(replica);
  }
  const cause = fault.kind === "lost" ? "the GPU was lost" : "the GPU refused a command";
  const next = devices.hasGpuLeft ? "a new device" : "the CPU";
  const results = isWhole ? "" : "; some results could not be recomputed, and reading them will throw";
  warnOnce("loss", `${cause} (${fault.message}); going on with ${next}${results}`);
}

function recompute({ device }: DeviceMemory, unsaved: readonly Unsaved[]): boolean {
  const twins = new Map<Allocation, Allocation>();
  try {
    replayLog.replay(device, twins);
    // The log may still be borrowing the bytes that these replace, and this attempt may yet fail.
    const commits = unsaved.map((part) => download(device, twins.get(part.replica.allocation) as Allocation, part));
    for (const commit of commits) commit();
    return true;
  } catch (error) {
    if (!(error instanceof DeviceFault)) throw error;
    if (error.isLoss) devices.retireGpus(error);
    return false;
  } finally {
    for (const twin of twins.values()) device.free(twin);
  }
}

/** Returns the action that puts the bytes in their place on the host. */
function download(device: Device, twin: Allocation, { replica, ranges }: Unsaved): () => void {
  const [start] = ranges;
  const bytes = new Uint8Array(ranges[ranges.length - 1] - start);
  device.download(twin, start - replica.from, bytes);
  const tracked = replica.owner;
  return () => {
    forEachRange(ranges, (from, to) => tracked.hostBytes(from, to).set(bytes.subarray(from - start, to - start)));
    setStale(tracked, subtract(tracked.stale, ranges));
  };
}
