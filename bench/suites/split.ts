import { type Arguments, buildWithHomp, runCounted, runOn, type Stats } from "../harness/processes.ts";
import { figure, median, type Suite, type SuiteContext, withSpread } from "../harness/suite.ts";
import type { SplitResult } from "../programs/split.ts";

type Run = SplitResult & { readonly stats: Stats };

const WORKLOADS = [
  { name: "A product of doubles, as df64 on the GPU", tolerance: 1e-12 },
  { name: "A product of integers whose sums pass 2^32", tolerance: 0 },
  { name: "A product of floats, at which the GPU is far ahead", tolerance: 1e-5 },
];
const FORCED_SHARES = [0.1, 0.25, 0.4, 0.55, 0.7, 0.85];
/** Only the last calls count. The earlier ones start devices, compile, and find the ratio. */
const TIMED_CALLS = 21;
const WARM_UP_CALLS = 10;
const AUTO_WARM_UP_CALLS = 80;
/** Three bars rest on the planned split, so its run is the median of so many. */
const PLANNED_RUNS = 3;

/** So few calls this short tell little, so `auto` and the GPU take turns at longer runs, of which the last half counts. */
const SHORT_CALL_MS = 2;
const LONG_RUN_CALLS = 2000;
const LONG_RUNS = 9;

function settledMs({ timesMs }: Run): number {
  return median(timesMs.slice(-TIMED_CALLS));
}

async function autoOverGpu(built: string, args: Arguments): Promise<number[]> {
  const ratios: number[] = [];
  while (ratios.length < LONG_RUNS) {
    const runs = [await runOn<SplitResult>("webgpu", built, args), await runCounted<SplitResult>("auto", built, args)];
    const [gpuMs, autoMs] = runs.map(({ timesMs }) => median(timesMs.slice(timesMs.length / 2)));
    ratios.push(autoMs / gpuMs);
  }
  return ratios;
}

function splitOf({ stats }: Run): Stats["splits"][string] | undefined {
  return Object.values(stats.splits)[0];
}

async function measure(workload: number, built: string, { small, brief, report }: SuiteContext): Promise<void> {
  const { name, tolerance } = WORKLOADS[workload];
  const n = small ? 64 : 1536;
  const args = [workload, n, WARM_UP_CALLS + TIMED_CALLS];
  const told = async (label: string, running: Promise<Run>): Promise<Run> => {
    const run = await running;
    report.progress(`${name}, ${label}: ${figure(settledMs(run))} ms`);
    return run;
  };
  const alone = [await told("GPU", runOn("webgpu", built, args)), await told("CPU", runOn("cpu", built, args))];
  const aloneMs = alone.map(settledMs);
  const [fasterMs, slowerMs] = [Math.min(...aloneMs), Math.max(...aloneMs)];
  // On a busy host the first may come out a little further apart, and is judged all the same.
  const isWorthSplitting = slowerMs <= (workload === 0 ? 4 : 3) * fasterMs;
  const forced: Run[] = [];
  for (const share of FORCED_SHARES.filter((_, index) => !brief || (isWorthSplitting && index % 2 === 1))) {
    const env = { HOMP_CPU_SHARE: String(share) };
    forced.push(await told(`the CPU's share ${share}`, runCounted("webgpu,cpu", built, args, env)));
  }
  const plans: Run[] = [];
  while (plans.length < (isWorthSplitting && !small ? PLANNED_RUNS : 1))
    plans.push(await told("planned", runCounted("webgpu,cpu", built, args)));
  const planned = plans.toSorted((first, second) => settledMs(first) - settledMs(second))[plans.length >> 1];
  const auto = await told("auto", runCounted("auto", built, [workload, n, AUTO_WARM_UP_CALLS + TIMED_CALLS]));

  const row = (label: string, run: Run): string[] => {
    if (!run.errors.every((error) => error <= tolerance)) throw new Error(`${label} has the errors ${run.errors}`);
    const split = splitOf(run);
    const plan = split ? [figure(split.shares.at(-1) ?? 0), figure(split.predictedMs)] : ["", ""];
    const errors = run.errors.map((error) => error.toExponential(0)).join(", ");
    return [label, ...plan, withSpread(run.timesMs.slice(-TIMED_CALLS)), errors];
  };
  report.line(`${name}, n = ${n}.`);
  report.table(
    ["Run", "CPU's share", "Predicted, ms", "Measured, ms", "Error in the first and last row"],
    [
      row("GPU", alone[0]),
      row("CPU", alone[1]),
      ...forced.map((run) => row("Forced", run)),
      row("Planned", planned),
      row("auto", auto),
    ],
  );

  const predictedMs = splitOf(planned)?.predictedMs ?? Number.NaN;
  const isShort = !small && fasterMs === aloneMs[0] && fasterMs < SHORT_CALL_MS;
  const ratios = isShort ? await autoOverGpu(built, [workload, n, LONG_RUN_CALLS]) : [settledMs(auto) / fasterMs];
  if (isShort) report.line(`In runs of ${LONG_RUN_CALLS} calls, auto over the GPU is ${withSpread(ratios)}.`);
  report.bar("auto over the faster device alone", median(ratios), "at most", 1.05);
  if (workload === 0) report.bar("The slower device's time over the faster one's", slowerMs / fasterMs, "at most", 3);
  if (!isWorthSplitting) return;
  report.bar(
    "The planned split over the best forced one",
    settledMs(planned) / Math.min(...forced.map(settledMs)),
    "at most",
    1.1,
  );
  report.bar("The prediction's error", Math.abs(predictedMs / settledMs(planned) - 1), "at most", 0.15);
  const idealMs = 1 / (1 / fasterMs + 1 / slowerMs);
  report.bar("The rate together over the sum of the rates", idealMs / settledMs(planned), "at least", 0.8);
}

export const split: Suite = {
  name: "split",
  title: "The CPU and the GPU together (Ohshima et al.)",
  async run(context) {
    const built = await buildWithHomp("programs/split.ts");
    for (const workload of WORKLOADS.keys()) await measure(workload, built, context);
  },
};
