/** What the runtime itself costs: a call, memory over many calls, the recovery log, and start-up. */
import { buildPlain, buildWithHomp, run, runOn } from "../harness/processes.ts";
import { figure, median, type Suite, type SuiteContext, withSpread } from "../harness/suite.ts";
import type { SmallCallsResult } from "../programs/small-calls.ts";

const SOURCE = "programs/small-calls.ts";
const MIB = 2 ** 20;

interface Builds {
  readonly homp: string;
  readonly plain: string;
}

export const runtime: Suite = {
  name: "runtime",
  title: "The runtime's own costs",
  async run(context) {
    const builds = { homp: await buildWithHomp(SOURCE), plain: await buildPlain(SOURCE) };
    await measureCalls(builds, context);
    await measureLog(builds, context);
    await measureStartUp(builds, context);
  },
};

async function measureCalls({ homp, plain }: Builds, { small, report }: SuiteContext): Promise<void> {
  const calls = small ? 2000 : 100_000;
  const cases = [
    { name: "A chain on the GPU", target: "webgpu", period: 0 },
    { name: "A read and a new array at each call, on the GPU", target: "webgpu", period: 1 },
    { name: "A chain on the CPU", target: "cpu", period: 0 },
  ] as const;
  const rows = [];
  for (const { name, target, period } of cases) {
    const args = [256, calls, period];
    const { checksum, microsecondsPerCall, residentBytes, stats } = await runOn<SmallCallsResult>(target, homp, args);
    const expected = (await run<SmallCallsResult>(plain, args)).checksum;
    if (checksum !== expected) throw new Error(`${name} gave ${checksum}, where ${expected} is right`);
    // The collector's sawtooth is not growth, so peaks are compared.
    const growth = (Math.max(...residentBytes.slice(5)) - Math.max(...residentBytes.slice(0, 5))) / MIB;
    rows.push({ name, microsecondsPerCall, growth, peak: stats.peakDeviceBytes / MIB });
  }
  report.table(
    ["Calls on 256 elements", "Microseconds a call", "Host memory's growth, MiB", "Peak on the GPU, MiB"],
    rows.map(({ name, microsecondsPerCall, growth, peak }) => [
      name,
      withSpread(microsecondsPerCall),
      figure(growth),
      figure(peak),
    ]),
  );
  report.bar("microseconds a call in a chain on the GPU", median(rows[0].microsecondsPerCall), "at most", 20);
  report.bar(
    "MiB that host memory grows in the second half",
    Math.max(...rows.map(({ growth }) => growth)),
    "at most",
    16,
  );
}

/** Small calls whose results stay on the GPU, so that the log takes every one, and a checkpoint is dear. */
async function measureLog({ homp }: Builds, { small, brief, report }: SuiteContext): Promise<void> {
  const args = small ? [4096, 30_000, 0] : [1 << 22, 100_000, 0];
  const [logged, unlogged]: number[][] = [[], []];
  let checkpoints = 0;
  for (let repeat = 0; repeat < (brief ? 1 : 11); repeat++) {
    const withLog = await runOn<SmallCallsResult>("webgpu", homp, args);
    checkpoints = withLog.stats.recovery.checkpoints;
    logged.push(meanCall(withLog));
    unlogged.push(meanCall(await runOn("webgpu", homp, args, { HOMP_RECOVERY_MEMORY: "0" })));
  }
  report.line(
    `Microseconds a call on ${args[0]} elements: ${withSpread(logged)} with the recovery log and ${checkpoints} checkpoints, ${withSpread(unlogged)} without.`,
  );
  const percent = 100 * (median(logged) / median(unlogged) - 1);
  report.bar("percent of the time that the recovery log takes", percent, "at most", 2);
}

/** The mean, since a median would leave the checkpoints out. */
function meanCall({ microsecondsPerCall }: SmallCallsResult): number {
  return microsecondsPerCall.reduce((total, time) => total + time) / microsecondsPerCall.length;
}

async function measureStartUp({ homp, plain }: Builds, { report }: SuiteContext): Promise<void> {
  const timesMs = new Map([homp, plain].map((file) => [file, [] as number[]]));
  for (let repeat = 0; repeat < 9; repeat++) {
    for (const [file, times] of timesMs) {
      const startMs = performance.now();
      await run(file, [8, 10, 0]);
      times.push(performance.now() - startMs);
    }
  }
  const [withHomp, without] = [...timesMs.values()].map(median);
  report.bar("milliseconds that a program needing no device takes over plain Node", withHomp - without, "at most", 50);
}
