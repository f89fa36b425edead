import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { childrenOf, type Daemon, LocalCluster } from "../harness/local-cluster.ts";
import { buildWithHomp, OUTPUT, ROOT, runOn, type Stats } from "../harness/processes.ts";
import { figure, median, type Suite, type SuiteContext, withSpread } from "../harness/suite.ts";
import type { ClusterResult } from "../programs/cluster.ts";

const [PRODUCT, SUM] = [0, 1];
const TEAMS = [1, 2, 4];
/** Four workers need four cores for their kernels, and about as many for the servers, the client and TLS. */
const CORES_FOR_FULL_SPEED = 8;
/** On fewer cores, workers are slowed until four fit beside the rest, and the product is smaller. */
const SLOWED = { speed: 1 / 12, n: 2048, rounds: 3 };
/** One core needs most of a minute for it. */
const FULL = { speed: 1, n: 8192, rounds: 1 };
const LARGEST_SUM = 4096;
/** Of the fast worker's. */
const SLOW_SPEED = 1 / 8;
const RUN_MS = 5;
const MS_PER_CLOCK_TICK = 10;
/** Of moving data or of computing, whichever is shorter, this much is not hidden behind the other. */
const EXPOSED_SHARE = 1 / 2;
const TOLERANCE = 1e-5;

type Run = ClusterResult & { readonly stats: Stats };

function cpuTimeMs(pid: number): number {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  const [userTicks, systemTicks] = fields.slice(11, 13).map(Number);
  return MS_PER_CLOCK_TICK * (userTicks + systemTicks);
}

/** Makes a worker's kernels as slow as on a core of this speed, by stopping them for a while after they have run. */
async function throttle(worker: Daemon, speed: number): Promise<void> {
  const [kernels] = childrenOf(worker.pid);
  let paidMs = cpuTimeMs(kernels);
  try {
    for (let dueMs = 0; ; ) {
      // A pause that lasted too long shortens the next, but idle time isn't saved up.
      dueMs = Math.max(dueMs, performance.now() - RUN_MS);
      await sleep(RUN_MS);
      const usedMs = cpuTimeMs(kernels) - paidMs;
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

function total({ stats }: Run, field: "fetchedBytes" | "computeMs"): number {
  return stats.cluster?.devices.reduce((sum, device) => sum + device[field], 0) ?? 0;
}

async function measure(cluster: LocalCluster, { small, brief, report }: SuiteContext): Promise<void> {
  const built = await buildWithHomp("programs/cluster.ts");
  const regime = os.availableParallelism() < CORES_FOR_FULL_SPEED ? SLOWED : FULL;
  const { speed } = regime;
  const n = small ? 256 : regime.n;
  const rounds = brief || small ? 1 : regime.rounds;
  let seed = 0;
  const run = async (workload: number, size: number, count: number): Promise<Run> => {
    const env = { HOMP_CLUSTER: cluster.file, HOMP_THREADS: "1" };
    const result = await runOn<ClusterResult>("cluster", built, [workload, size, count, seed], env);
    seed += 2 * count;
    if (!(result.error <= TOLERANCE)) throw new Error(`A run on the cluster has the error ${result.error}`);
    return result;
  };
  const multiply = async (): Promise<Run> => {
    const result = await run(PRODUCT, n, rounds);
    report.progress(`${cluster.workers.length} at work: ${withSpread(result.timesMs)} ms`);
    return result;
  };
  const join = async (share: number): Promise<void> => {
    const worker = await cluster.addWorker();
    if (share < 1) void throttle(worker, share);
  };

  await join(1);
  const tripMs = median((await run(PRODUCT, 64, 20)).timesMs);
  const side = Math.min(n, LARGEST_SUM);
  // Each of a sum's three arrays enters the store and leaves it.
  const bytesPerMs = (6 * 4 * side ** 2) / median((await run(SUM, side, 3)).timesMs);
  report.line(
    `A call on the cluster takes at least ${figure(tripMs)} ms, and a sum of arrays moves ` +
      `${figure(bytesPerMs / 1000)} MB/s into and out of the store.`,
  );
  if (speed < 1) report.line(`With so few cores, each worker's kernels are made ${1 / speed} times slower.`);

  await cluster.stopWorkers();
  await join(speed);
  const scaled = [await multiply()];
  await join(SLOW_SPEED * speed);
  const mixed = await multiply();
  await cluster.workers.pop()?.stop();
  for (const workers of TEAMS.slice(1)) {
    while (cluster.workers.length < workers) await join(speed);
    scaled.push(await multiply());
  }

  const aloneMs = total(scaled[0], "computeMs") / rounds;
  report.line(`One worker's device spends ${figure(aloneMs)} ms on a product of ${n} x ${n} floats.`);
  const efficiency = (result: Run, workers: number): number =>
    median(scaled[0].timesMs) / median(result.timesMs) / workers;
  const row = (label: string, result: Run, workers: number): string[] => {
    const { uploadedBytes, downloadedBytes } = result.stats;
    const bytes = (uploadedBytes + total(result, "fetchedBytes") + 2 * downloadedBytes) / rounds;
    const phasesMs = [aloneMs / workers, bytes / bytesPerMs];
    const predictedMs = tripMs + Math.max(...phasesMs) + EXPOSED_SHARE * Math.min(...phasesMs);
    return [
      label,
      figure(bytes / 1e6),
      figure(predictedMs),
      withSpread(result.timesMs),
      figure(efficiency(result, workers)),
    ];
  };
  report.table(
    ["Workers", "Through the store, MB", "Model, ms", "Measured, ms", "Efficiency"],
    [
      ...TEAMS.map((workers, at) => row(`${workers}`, scaled[at], workers)),
      row("1 and a slow one", mixed, 1 + SLOW_SPEED),
    ],
  );
  const kind = speed < 1 ? "slowed workers" : "workers";
  for (const at of [1, 2])
    report.bar(`Efficiency on ${TEAMS[at]} ${kind}`, efficiency(scaled[at], TEAMS[at]), "at least", 0.8);
  report.bar("The time with a slow worker over that without", 1 / efficiency(mixed, 1), "at most", 1.1);
}

export const cluster: Suite = {
  name: "cluster",
  title: "One product on several workers (Weinbub et al.)",
  async run(context) {
    // It finds its cache by its own place, and so can't be bundled.
    const { serverVariables } = await import(pathToFileURL(path.join(ROOT, "scripts/cluster-server.js")).href);
    Object.assign(process.env, serverVariables());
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
