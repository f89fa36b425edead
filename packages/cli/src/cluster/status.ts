import { type ClusterStatus, readStatus } from "@homp/cluster/engine/status";
import { clusterCommand, clusterOf } from "./options.ts";

export const status = clusterCommand(async (options) => {
  const found = await readStatus(clusterOf(options));
  process.stdout.write(options.flags.has("json") ? `${JSON.stringify(found, undefined, 2)}\n` : describe(found));
});

function describe({ release, tiles, store, workers }: ClusterStatus): string {
  const workerLines = workers.flatMap((worker) => [
    worker.release === release
      ? `${worker.name}: ${size(worker.cachedBytes)} cached, tiles of up to ${size(worker.tileBytes)}`
      : `${worker.name}: runs homp ${worker.release}, and takes no tiles from this one, ${release}`,
    ...worker.devices.map(({ kind, name, heldTiles, finishedTiles, operationsPerSecond }) => {
      const rate = finishedTiles > 0 ? `, ${(operationsPerSecond / 1e9).toPrecision(3)} billion operations/s` : "";
      return `  ${kind}, ${name}: ${heldTiles} held, ${finishedTiles} done${rate}`;
    }),
  ]);
  return [
    `Tiles:   ${tiles.queued} queued, ${tiles.active} with workers`,
    `Store:   ${size(store.usedBytes)} used${store.limitBytes > 0 ? ` of ${size(store.limitBytes)}` : ""}`,
    `Workers: ${workers.length || "none. Start one with `homp worker --cluster F`"}`,
    ...workerLines.map((line) => `  ${line}`),
    "",
  ].join("\n");
}

function size(bytes: number): string {
  return bytes < 2 ** 30 ? `${(bytes / 2 ** 20).toFixed(1)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}
