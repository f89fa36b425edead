/** `homp worker`: opens this machine's devices, and serves tiles until it is told to stop. */
import { randomUUID } from "node:crypto";
import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { DeviceKind } from "@homp/runtime/abi/kernel";
import type { Cluster } from "../cluster-file.ts";
import { BlobStore } from "../engine/blob-store.ts";
import { connectBoth } from "../engine/connect.ts";
import { RELEASE } from "../engine/release.ts";
import { announce, withdraw } from "../engine/roster.ts";
import { TileQueue } from "../engine/tile-queue.ts";
import { ClusterError, reasonOf } from "../errors.ts";
import { milliseconds, within } from "../waiting.ts";
import { OperandCache } from "./operand-cache.ts";
import { Sandbox } from "./sandbox.ts";
import { Seat } from "./seat.ts";

/** Of the worker's memory. The rest is for the tiles at hand, each of which is copied on its way to a device. */
const CACHE_SHARE = 1 / 4;
const TILE_SHARE = 1 / 12;
const MOST_TILE_BYTES = 2 ** 30;
const LONGEST_BEAT_MS = 1000;
const BEATS_PER_LOCK = 4;

export interface WorkerOptions {
  /** Empty for the CPU and the best GPU, unless that is a software one. */
  readonly devices: readonly DeviceKind[];
  readonly threads: number;
  readonly deviceMemoryBytes: number;
  readonly memoryBytes: number;
  readonly tileSeconds: number;
  readonly stopped: AbortSignal;
  log(message: string): void;
}

/** Connections may still be open when this returns. */
export async function serve(cluster: Cluster, options: WorkerOptions): Promise<void> {
  const { stopped, log, memoryBytes, tileSeconds } = options;
  const { lockSeconds } = cluster;
  const connections = await connectBoth(cluster);
  for (const [role, connection] of Object.entries(connections)) {
    const watch = (): unknown => connection.once("error", () => log(`lost the cluster's ${role}; trying again`));
    watch();
    connection.on("ready", () => {
      log(`found the cluster's ${role} again`);
      watch();
    });
  }
  const devices = await openDevices(options).catch((error) => {
    for (const connection of Object.values(connections)) connection.destroy();
    throw error;
  });
  const queue = new TileQueue(connections.queue, cluster);
  const store = new BlobStore(connections.store, cluster.keepSeconds);
  const cache = new OperandCache(store, CACHE_SHARE * memoryBytes);
  const [id, name] = [randomUUID(), `${os.hostname()}:${process.pid}`];
  const workshop = { queue, store, cache, lockSeconds, tileSeconds, log };
  const seats = devices.map((device, at) => new Seat(`${name}/${at}`, device.name, device.sandbox, workshop));

  const beat = async (): Promise<void> => {
    const { cachedBytes, fetchedBytes } = cache;
    const { tileBytes } = devices[0].sandbox.setup;
    const entry = {
      name,
      release: RELEASE,
      tileBytes,
      cachedBytes,
      fetchedBytes,
      devices: seats.map((seat) => seat.describe()),
    };
    await Promise.all([announce(connections.queue, id, entry, lockSeconds), queue.renew([])]);
  };
  await beat();
  log(`${name} has joined with ${devices.map((device) => device.name).join(" and ")}`);
  const beating = (async () => {
    while (!stopped.aborted) {
      await beat().catch(() => {});
      await sleep(Math.min(LONGEST_BEAT_MS, milliseconds(lockSeconds) / BEATS_PER_LOCK), undefined, {
        signal: stopped,
      }).catch(() => {});
    }
  })();
  if (!stopped.aborted) await new Promise((resolve) => stopped.addEventListener("abort", resolve));

  const leave = async (): Promise<void> => {
    await Promise.all([beating, ...seats.map((seat) => seat.close())]);
    await Promise.all([withdraw(connections.queue, id), queue.renew([])]);
  };
  await within(lockSeconds, leave(), "").catch(() => log("leaving; any tile that it holds will go to another worker"));
  for (const { sandbox } of devices) sandbox.close();
}

async function openDevices(options: WorkerOptions): Promise<{ name: string; sandbox: Sandbox }[]> {
  const { threads, memoryBytes, deviceMemoryBytes: capBytes, tileSeconds } = options;
  const isAuto = options.devices.length === 0;
  const kinds = isAuto ? (["webgpu", "cpu"] as const) : options.devices;
  const tileBytes = Math.min(MOST_TILE_BYTES, Math.floor((TILE_SHARE * memoryBytes) / kinds.length));
  const sandboxes = kinds.map((kind, at) => {
    const adapter = kinds.slice(0, at).filter((other) => other === kind).length;
    return new Sandbox({ kind, adapter, threads, capBytes, tileBytes }, tileSeconds);
  });
  const opening = sandboxes.map(async (sandbox) => {
    const { kind } = sandbox.setup;
    try {
      const { name, isSoftware } = await sandbox.open();
      if (!(isAuto && isSoftware)) return [{ name, sandbox }];
      sandbox.close();
    } catch (error) {
      const fix = kind === "webgpu" ? ". Install a GPU driver, or use --target auto or cpu" : "";
      if (!isAuto || kind === "cpu")
        throw new ClusterError(`the ${kind} device did not start: ${reasonOf(error)}${fix}`);
    }
    return [];
  });
  if ((await Promise.allSettled(opening)).some(({ status }) => status === "rejected"))
    for (const sandbox of sandboxes) sandbox.close();
  return (await Promise.all(opening)).flat();
}
