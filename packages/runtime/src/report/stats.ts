import type { Device } from "../device.ts";
import type { ClusterStats } from "../planner/cluster-device.ts";
import { now } from "../platform/process.ts";
import { isTracing, trace } from "./trace.ts";

/** Where transfers are counted: one for each array input of each codelet, and two for what isn't the arrays' data. */
export interface Account {
  readonly name: string;
  /** The callsite that last used it. */
  place: string;
  uploadedBytes: number;
  downloadedBytes: number;
}

function newAccount(name: string): Account {
  return { name, place: "", uploadedBytes: 0, downloadedBytes: 0 };
}

export const TEMPORARIES = newAccount("(temporary)");
export const CHECKPOINTS = newAccount("(checkpoint)");
const arrayAccounts = new Map<string, Account>();

export function accountFor(name: string): Account {
  const account = arrayAccounts.get(name) ?? newAccount(name);
  arrayAccounts.set(name, account);
  return account;
}

/** For an array that a call allocates, until it is known whether the call returns it. */
export function provisionalAccount(): Account {
  return newAccount(TEMPORARIES.name);
}

/** Moves what the first has counted so far to the second, which it returns. */
export function settleAccount(provisional: Account | undefined, final: Account): Account {
  if (provisional && provisional !== final) {
    final.uploadedBytes += provisional.uploadedBytes;
    final.downloadedBytes += provisional.downloadedBytes;
  }
  return final;
}

export const stats = {
  calls: { webgpu: 0, cpu: 0, js: 0, cluster: 0 },
  launchesByDevice: { webgpu: 0, cpu: 0, cluster: 0 },
  launchesBySchedule: {} as Record<string, number>,
  uploads: 0,
  downloads: 0,
  evictions: 0,
  /** How the last launch that didn't fit its device was cut, by place. */
  plans: {} as Record<string, object>,
  /** How the last large launch was shared among devices, by place. */
  splits: {} as Record<string, object>,
  /** How often a callsite ran the original although a device was wanted, by place and reason. */
  fallbacks: {} as Record<string, number>,
  /** Absent unless a launch was offered to the cluster. */
  cluster: undefined as ClusterStats | undefined,
  recovery: { lostDevices: 0, replayedLaunches: 0, checkpoints: 0, savedBytes: 0 },
};

export function tally(counts: Record<string, number>, key: string, times = 1): void {
  counts[key] = (counts[key] ?? 0) + times;
}

export function countLaunches(device: Device, launches: number): void {
  stats.launchesByDevice[device.kind] += launches;
  tally(stats.launchesBySchedule, scheduleOf(device), launches);
}

/** Of the device's last launch. */
export function scheduleOf(device: Device): string {
  return device.lastSchedule ?? "wasm";
}

type TransferListener = (device: Device, byteLength: number, elapsedMs: number) => void;
let transferListener: TransferListener | undefined;

/** When a transfer starts, if anything will ask. Reading the clock shows in a loop of small ones. */
export function transferStartMs(): number {
  return transferListener || isTracing ? now() : 0;
}

export function onTransfer(listener: TransferListener): void {
  transferListener = listener;
}

/** `startMs` is absent for a download that was started and then not needed. */
export function countTransfer(
  direction: "upload" | "download",
  device: Device,
  account: Account | undefined,
  byteLength: number,
  startMs: number | undefined,
): void {
  if (startMs !== undefined) transferListener?.(device, byteLength, now() - startMs);
  recordTransfer(direction, device.kind, account, byteLength, startMs);
}

export function recordTransfer(
  direction: "upload" | "download",
  kind: Device["kind"] | "cluster",
  account: Account | undefined,
  byteLength: number,
  startMs: number | undefined,
): void {
  const counted = account ?? TEMPORARIES;
  if (direction === "upload") {
    stats.uploads++;
    counted.uploadedBytes += byteLength;
  } else {
    stats.downloads++;
    counted.downloadedBytes += byteLength;
  }
  if (isTracing) {
    trace(direction, `${direction} ${counted.name}`, startMs ?? now(), {
      bytes: byteLength,
      device: kind,
      source: counted.place,
    });
  }
}

export interface DeviceReport {
  readonly kind: string;
  readonly name: string;
  readonly startupMs: number;
  readonly peakBytes?: number;
  readonly tilesOnOtherThreads?: number;
}

export function statsReport(devices: readonly DeviceReport[]): object {
  const accounts = [...arrayAccounts.values()];
  const total = (key: "uploadedBytes" | "downloadedBytes"): number =>
    accounts.reduce((sum, account) => sum + account[key], 0);
  const { calls, recovery, ...rest } = stats;
  return {
    version: 1,
    calls,
    launches: Object.values(stats.launchesByDevice).reduce((sum, launches) => sum + launches),
    uploadedBytes: total("uploadedBytes"),
    downloadedBytes: total("downloadedBytes"),
    peakDeviceBytes: Math.max(0, ...devices.map(({ peakBytes = 0 }) => peakBytes)),
    devices,
    ...rest,
    arrays: Object.fromEntries(
      accounts.map(({ name, uploadedBytes, downloadedBytes }) => [name, { uploadedBytes, downloadedBytes }]),
    ),
    temporaryBytes: TEMPORARIES.uploadedBytes + TEMPORARIES.downloadedBytes,
    recovery: { ...recovery, checkpointBytes: CHECKPOINTS.downloadedBytes },
  };
}
