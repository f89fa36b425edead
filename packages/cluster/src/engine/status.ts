import type { Cluster } from "../cluster-file.ts";
import { within } from "../waiting.ts";
import { BlobStore } from "./blob-store.ts";
import { ANSWER_SECONDS, connectBoth } from "./connect.ts";
import { RELEASE } from "./release.ts";
import { readRoster, type WorkerEntry } from "./roster.ts";
import { TileQueue } from "./tile-queue.ts";

export interface ClusterStatus {
  readonly version: 1;
  /** Of this homp. The tiles are those of its clients. */
  readonly release: string;
  readonly tiles: { readonly queued: number; readonly active: number };
  readonly store: { readonly usedBytes: number; readonly limitBytes: number };
  readonly workers: readonly WorkerEntry[];
}

export async function readStatus(cluster: Cluster): Promise<ClusterStatus> {
  const connections = await connectBoth(cluster);
  try {
    const answers = Promise.all([
      new TileQueue(connections.queue, cluster).counts(),
      new BlobStore(connections.store, cluster.keepSeconds).usage(),
      readRoster(connections.queue),
    ]);
    const [tiles, store, workers] = await within(ANSWER_SECONDS, answers, "the cluster's servers stopped answering");
    return { version: 1, release: RELEASE, tiles, store, workers };
  } finally {
    for (const connection of Object.values(connections)) connection.destroy();
  }
}
