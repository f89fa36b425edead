import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { childrenOf, type Daemon, LocalCluster } from "../harness/local-cluster.ts";
import { buildWithHomp, OUTPUT, runOn, type Stats } from "../harness/processes.ts";
import { figure, median, type Suite, type SuiteContext, withSpread } from "../harness/suite.ts";
import type { ClusterResult } from "../programs/cluster.ts";

const [PRODUCT, SUM] = [0, 1];
const TEAMS = [1, 2, 4];
/** Four workers need four cores for their kernels, and about as many for the servers, the client and TLS. */
const CORES_FOR_FULL_SPEED = 8;
/** On fewer cores, workers are slowed until four fit beside the rest, and the product is smaller. */
const SLOWED = { speed: 1 / 12, n: 2048 };
const FULL = { speed: 1, n: 8192 };
/** Of the fast worker's. */
const SLOW_SPEED = 1 / 8;
const RUN_MS = 5;
/** Of moving data or of computing, whichever is shorter, this much is not hidden behind the other. */
const EXPOSED_SHARE = 1 / 2;
const TOLERANCE = 1e-5;

type Run = ClusterResult & { readonly stats: Stats };

/** Makes a worker's kernels as slow as on a core of this speed, by stopping them for a while after they have run. */
async function throttle(worker: Daemon, speed: number): Promise<void> {
  const [kernels] = childrenOf(worker.pid);
  const ranMs = (): number => Number.parseInt(fs.readFileSync(`/proc/${kernels}/schedstat`, "utf8"), 10) / 1e6;
  try {
    for (let [paidMs, dueMs] = [ranMs(), 0]; ; ) {
      // A pause that lasted too long shortens the next, but idle time isn't saved up.
      dueMs = Math.max(dueMs, performance.now() - RUN_MS);
      await sleep(RUN_MS);
      const usedMs = ranMs() - paidMs;
      paidMs += usedMs;
      dueMs += usedMs / speed;
      if (dueMs <= performance.now()) continue;
      process.kill(kernels, "SIGSTOP");
      await sleep(dueMs - performance.now());
      process.kill(kernels, "SIGCONT");
    }
  } catch {
    // It has ended.
  }
}

function storeBytes({ stats }: Run): number {
  const fetchedBytes = stats.cluster?.devices.reduce((sum, device) => sum + device.fetchedBytes, 0) ?? 0;
  return stats.uploadedBytes + fetchedBytes + 2 * stats.downloadedBytes;
}

async function measure(cluster: LocalCluster, { small, brief, report }: SuiteContext): Promise<void> {
  const built = await buildWithHomp("programs/cluster.ts");
  const isSlowed = os.availableParallelism() < CORES_FOR_FULL_SPEED;
  const { speed, n: fullSize } = isSlowed ? SLOWED : FULL;
  const n = small ? 256 : fullSize;
  const rounds = brief || small ? 1 : 3;
  let seed = 0;
  const run = async (target: "cpu" | "cluster", workload: number, size: number, count = rounds): Promise<Run> => {
    const env = { HOMP_CLUSTER: cluster.file, HOMP_THREADS: "1" };
    const result = await runOn<ClusterResult>(target, built, [workload, size, count, seed], env);
    seed += 2 * count;
    if (!(result.error <= TOLERANCE)) throw new Error(`A run on ${target} has the error ${result.error}`);
    return result;
  };
  const join = async (share: number): Promise<void> => {
    const worker = await cluster.addWorker();
    if (share < 1) void throttle(worker, share);
  };

  const localMs = median((await run("cpu", PRODUCT, n)).newMs);
  await join(1);
  const tripMs = median((await run("cluster", PRODUCT, 64, 20)).newMs);
  const side = small ? 256 : n;
  // Each of a sum's three arrays enters the store and leaves it.
  const bytesPerMs = (6 * 4 * side ** 2) / median((await run("cluster", SUM, side)).newMs);
  report.line(
    `A product of ${n} x ${n} floats takes one thread ${figure(localMs)} ms. A call on the cluster takes at least ` +
      `${figure(tripMs)} ms, and a sum of arrays moves ${figure(bytesPerMs / 1000)} MB/s into and out of the store.`,
  );
  if (isSlowed) report.line(`With so few cores, each worker's kernels are made ${1 / speed} times slower.`);

  await cluster.stopWorkers();
  await join(speed);
  const scaled = [await run("cluster", PRODUCT, n)];
  await join(SLOW_SPEED * speed);
  const mixed = await run("cluster", PRODUCT, n);
  await cluster.workers.pop()?.stop();
  for (const workers of TEAMS.slice(1)) {
    while (cluster.workers.length < workers) await join(speed);
    scaled.push(await run("cluster", PRODUCT, n));
  }

  const efficiency = (result: Run, workers: number, times: "newMs" | "againMs" = "newMs"): number =>
    median(scaled[0][times]) / median(result[times]) / workers;
  const row = (label: string, result: Run, workers: number): string[] => {
    // The second call of a round fetches little but its result.
    const bytes = storeBytes(result) / rounds - 8 * n ** 2;
    const computeMs = median(scaled[0].againMs) / workers;
    const predictedMs =
      tripMs + Math.max(computeMs, bytes / bytesPerMs) + EXPOSED_SHARE * Math.min(computeMs, bytes / bytesPerMs);
    return [
      label,
      figure(bytes / 1e6),
      figure(predictedMs),
      withSpread(result.newMs),
      figure(efficiency(result, workers)),
      withSpread(result.againMs),
      figure(efficiency(result, workers, "againMs")),
    ];
  };
  report.table(
    ["Workers", "Through the store, MB", "Model, ms", "New operands, ms", "Efficiency", "Cached, ms", "Efficiency"],
    [
      ...TEAMS.map((workers, at) => row(`${workers}`, scaled[at], workers)),
      row("1 and a slow one", mixed, 1 + SLOW_SPEED),
    ],
  );
  const kind = isSlowed ? "slowed workers" : "workers";
  for (const at of [1, 2])
    report.bar(`Efficiency on ${TEAMS[at]} ${kind}`, efficiency(scaled[at], TEAMS[at]), "at least", 0.8);
  report.bar("The time with a slow worker over that without", 1 / efficiency(mixed, 1), "at most", 1.1);
}

export const cluster: Suite = {
  name: "cluster",
  title: "One product on several workers (Weinbub et al.)",
  async run(context) {
    const dir = path.join(OUTPUT, "cluster");
    fs.rmSync(dir, { recursive: true, force: true });
    const cluster = await LocalCluster.start(dir);
    try {
      await measure(cluster, context);
    } finally {
      await cluster.stop();
    }
  },
};
