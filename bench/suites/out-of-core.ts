import { buildWithHomp, execute, isInstalled, runCounted, runOn, type Stats } from "../harness/processes.ts";
import { figure, median, type Suite, type SuiteContext, withSpread } from "../harness/suite.ts";

interface Product {
  readonly timesMs: readonly number[];
  readonly error: number;
  readonly peakHostBytes: number;
}

interface Cut {
  readonly timeMs: number;
  readonly predictedMs: number;
  readonly row: string[];
}

const TOLERANCE = 1e-5;
const GB = 1e9;
const SOURCE = "programs/large-product.ts";
/** The first calls compile and measure the device's pace. The prediction is the one made before the last. */
const [WARM_UP_CALLS, TIMED_CALLS] = [2, 5];
/** Two runs of one plan may differ by a tenth, so the planner's choice and the best forced one take turns. */
const PAIRS = 3;
const PLANS = [
  ["auto", "1"],
  ["summa", "1"],
  ["summa", "0"],
  ["pumma", "1"],
  ["pumma", "0"],
];

function movedBy({ uploadedBytes, downloadedBytes }: Stats): number {
  return uploadedBytes + downloadedBytes;
}

function describePlan({ plans }: Stats): string {
  const [plan] = Object.values(plans);
  return plan ? `${plan.kind}, ${plan.shape.join(" x ")}` : "whole";
}

async function multiply(
  file: string,
  n: number,
  capBytes: number,
  calls = 1,
  env: NodeJS.ProcessEnv = {},
): Promise<Product & { stats: Stats }> {
  const result = await runOn<Product>("webgpu", file, [n, calls], { HOMP_DEVICE_MEMORY: `${capBytes}`, ...env });
  if (!(result.error <= TOLERANCE)) throw new Error(`a product has the relative error ${result.error}`);
  if (result.stats.peakDeviceBytes > capBytes) throw new Error(`${result.stats.peakDeviceBytes} bytes broke the cap`);
  return result;
}

function predictedMsOf({ plans }: Stats): number {
  return Object.values(plans)[0]?.predictedMs ?? Number.NaN;
}

/** Sakai's worked example. */
async function largest({ small, report }: SuiteContext): Promise<void> {
  const [n, capBytes, residentSide] = small ? [400, 2 ** 18, 256] : [40_000, 0.8 * GB, 8192];
  const { timesMs, error, peakHostBytes, stats } = await multiply(await buildWithHomp(SOURCE), n, capBytes);
  const [timeMs] = timesMs;
  report.line(`n = ${n} under ${figure(capBytes / GB)} GB on ${stats.devices[0].name}: ${describePlan(stats)}.`);
  report.table(
    ["Seconds", "Predicted early in the call", "GB moved", "Error against f64"],
    [[...[timeMs / 1000, predictedMsOf(stats) / 1000, movedBy(stats) / GB].map(figure), error.toExponential(1)]],
  );
  report.bar("GB across the bus", movedBy(stats) / GB, "at most", 70);
  report.bar("GB of host memory beyond the arrays", (peakHostBytes - 12 * n * n) / GB, "at most", 1.5);

  report.progress("timing the product with its data resident, and PyTorch's copy");
  const gemm = await buildWithHomp("programs/gemm.ts");
  const resident = await runOn<{ timesMs: number[] }>("webgpu", gemm, [residentSide, 1]);
  const computeMs = median(resident.timesMs) * (n / residentSide) ** 3;
  report.line(`Compute alone, scaled from n = ${residentSide}: ${figure(computeMs / 1000)} s.`);
  if (!(await isInstalled("torch"))) {
    report.line("The time is not judged, since that needs PyTorch with CUDA.");
    return;
  }
  const copyMs = (1000 * movedBy(stats)) / Number(await execute("python3", ["bench/peers/pageable-upload.py"]));
  report.line(`PyTorch copying as many bytes from pageable memory: ${figure(copyMs / 1000)} s.`);
  report.bar("The time over the larger of the two", timeMs / Math.max(computeMs, copyMs), "at most", 1.25);
}

/** Beine's comparison. */
async function whichCut({ small, report }: SuiteContext): Promise<void> {
  const [n, capBytes] = small ? [600, 2 ** 20] : [12_000, 2 ** 27];
  const file = await buildWithHomp(SOURCE);
  const measure = async ([plan, overlap]: readonly string[]): Promise<Cut> => {
    const env = { HOMP_PLAN: plan, HOMP_OVERLAP: overlap };
    const { timesMs, stats } = await multiply(file, n, capBytes, WARM_UP_CALLS + TIMED_CALLS, env);
    const settledMs = timesMs.slice(WARM_UP_CALLS);
    const [timeMs, predictedMs] = [median(settledMs), predictedMsOf(stats)];
    const gigabytes = [movedBy(stats) / timesMs.length / GB, Object.values(stats.plans)[0].predictedBytes / GB];
    report.progress(`--plan ${plan} --overlap ${overlap}: ${figure(timeMs)} ms, predicted ${figure(predictedMs)}`);
    const measured = [describePlan(stats), withSpread(settledMs), ...[predictedMs, ...gigabytes].map(figure)];
    return { timeMs, predictedMs, row: [plan, overlap === "1" ? "yes" : "no", ...measured] };
  };
  const runs: Cut[] = [];
  for (const plan of PLANS) runs.push(await measure(plan));
  report.line(`n = ${n} under ${capBytes / 2 ** 20} MiB.`);
  report.table(
    ["--plan", "Overlap", "Tile", "ms", "Predicted, ms", "GB moved", "Predicted, GB"],
    runs.map(({ row }) => row),
  );

  const timesMs = runs.map(({ timeMs }) => timeMs);
  const best = timesMs.indexOf(Math.min(...timesMs.slice(1)), 1);
  const ratios = [timesMs[0] / timesMs[best]];
  while (!small && ratios.length < PAIRS)
    ratios.push((await measure(PLANS[0])).timeMs / (await measure(PLANS[best])).timeMs);
  report.line(
    `In ${ratios.length} pairs of runs, the planner's choice takes ${withSpread(ratios)} of the best forced one.`,
  );
  report.bar("The planner's choice over the best forced one", median(ratios), "at most", 1.1);
  const errors = runs.map(({ timeMs, predictedMs }) => Math.abs(predictedMs / timeMs - 1));
  report.bar("The predicted time's error, at worst", Math.max(...errors), "at most", 0.15);
}

/** Sakai's comparison: rows alone need all of one operand on the device. */
async function howLarge({ small, report }: SuiteContext): Promise<void> {
  const file = await buildWithHomp(SOURCE);
  const capBytes = small ? 2 ** 15 : 2 ** 22;
  let [fits, fails] = [1, Math.ceil(Math.sqrt(capBytes / 4))];
  while (fails - fits > fails / 32) {
    const n = Math.ceil(small ? (fits + fails) / 2 : (fits + 7 * fails) / 8);
    const { stats } = await runCounted("webgpu", file, [n], { HOMP_DEVICE_MEMORY: `${capBytes}`, HOMP_PLAN: "rows" });
    [fits, fails] = stats.calls.cpu === 0 ? [n, fails] : [fits, n];
    report.progress(`1-D segments at n = ${n}: ${fits === n ? "fit" : "don't fit"}`);
  }
  const n = 6 * fits;
  await multiply(file, n, capBytes);
  report.line(
    `Under ${capBytes / 2 ** 10} KiB, 1-D segments fit up to n = ${fits}. 2-D segments ran n = ${n}, matrices 36 times as large; ` +
      "with the reduction cut too, only the host's memory bounds n.",
  );
}

export const outOfCore: Suite = {
  name: "out-of-core",
  title: "A product far larger than the device (Sakai et al.)",
  run: largest,
};
export const cuts: Suite = {
  name: "cuts",
  title: "SUMMA against PUMMA, and the predicted time (Beine)",
  run: whichCut,
};
export const segments: Suite = { name: "segments", title: "1-D against 2-D segments (Sakai et al.)", run: howLarge };
