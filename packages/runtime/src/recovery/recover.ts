/** Gets the program past the loss of a GPU: what only it held is computed again, or else stays marked as lost. */
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { bringHome } from "../coherence/movement.ts";
import { forEachRange, intersect, type Ranges, sizeOf, subtract } from "../coherence/ranges.ts";
import { type Replica, setStale } from "../coherence/tracked-buffer.ts";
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
      const lost = devices.openedGpu;
      if (!(error instanceof DeviceFault && error.isLoss && lost)) throw error;
      recover(lost, error);
    }
  }
}

/** Finding what is unsaved takes a while, so it isn't done at every launch that would like a checkpoint. */
const LAUNCHES_PER_ATTEMPT = 32;
let launchesUntilAttempt = 0;

/** Brings home what only the GPU has, if the log is long or incomplete, and there is time. */
export function checkpointIfDue(memory: DeviceMemory): void {
  if (!replayLog.wantsCheckpoint || launchesUntilAttempt-- > 0) return;
  launchesUntilAttempt = Math.max(LAUNCHES_PER_ATTEMPT, memory.replicas.size);
  const unsaved = unsavedOn(memory);
  if (!replayLog.affordCheckpoint(unsaved.reduce((total, { ranges }) => total + sizeOf(ranges), 0))) return;
  for (const { replica, ranges } of unsaved) bringHome(replica.owner, ranges, CHECKPOINTS);
  replayLog.restart();
  stats.recovery.checkpoints++;
}

function unsavedOn(memory: DeviceMemory): Unsaved[] {
  return [...memory.replicas]
    .map((replica) => ({ replica, ranges: intersect(replica.valid, replica.owner.stale) }))
    .filter(({ replica, ranges }) => ranges.length > 0 && !replica.owner.isGone);
}

function recover(lost: DeviceMemory, fault: DeviceFault): void {
  stats.recovery.lostDevices++;
  const unsaved = unsavedOn(lost);
  devices.retireGpu(fault);
  let isWhole = unsaved.length === 0;
  if (!isWhole && replayLog.isComplete) {
    const gpu = devices.gpu();
    isWhole = (gpu !== undefined && recompute(gpu, unsaved)) || recompute(devices.cpu(), unsaved);
  }
  replayLog.restart();
  for (const replica of [...lost.replicas]) {
    if (replica.owner.prefetch?.replica === replica) replica.owner.prefetch = undefined;
    lost.remove(replica);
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
    if (error.isLoss) devices.retireGpu(error);
    return false;
  } finally {
    for (const twin of twins.values()) device.free(twin);
  }
}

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
