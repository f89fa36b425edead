import { buildWithHomp, execute, isInstalled, runCounted, runOn, type Stats } from "../harness/processes.ts";
import { figure, median, type Report, type Suite } from "../harness/suite.ts";

interface Product {
  readonly timeMs: number;
  readonly error: number;
  readonly peakHostBytes: number;
}

const TOLERANCE = 1e-5;
const GB = 1e9;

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
  env: NodeJS.ProcessEnv = {},
): Promise<Product & { stats: Stats }> {
  const result = await runOn<Product>("webgpu", file, [n], { HOMP_DEVICE_MEMORY: `${capBytes}`, ...env });
  if (!(result.error <= TOLERANCE)) throw new Error(`a product has the relative error ${result.error}`);
  if (result.stats.peakDeviceBytes > capBytes) throw new Error(`${result.stats.peakDeviceBytes} bytes broke the cap`);
  return result;
}

/** Sakai's worked example. */
async function largest(file: string, small: boolean, report: Report): Promise<void> {
  const [n, capBytes, residentSide] = small ? [400, 2 ** 18, 256] : [40_000, 0.8 * GB, 8192];
  const { timeMs, error, peakHostBytes, stats } = await multiply(file, n, capBytes);
  const resident = await runOn<{ timesMs: number[] }>("webgpu", await buildWithHomp("programs/gemm.ts"), [
    residentSide,
    1,
  ]);
  const computeMs = median(resident.timesMs) * (n / residentSide) ** 3;
  const pageable = (await isInstalled("torch")) && Number(await execute("python3", ["bench/peers/pageable-upload.py"]));
  const copyMs = pageable ? (1000 * movedBy(stats)) / pageable : NaN;

  report.line(`n = ${n} under ${capBytes / GB} GB on ${stats.devices[0].name}: ${describePlan(stats)}.`);
  report.table(
    ["Seconds", "Compute alone", "PyTorch copying as much", "GB moved", "Error against f64"],
    [
      [
        ...[timeMs, computeMs, copyMs].map((ms) => figure(ms / 1000)),
        figure(movedBy(stats) / GB),
        error.toExponential(1),
      ],
    ],
  );
  report.bar("GB across the bus", movedBy(stats) / GB, "at most", 70);
  report.bar("GB of host memory beyond the arrays", (peakHostBytes - 12 * n * n) / GB, "at most", 1.5);
  if (pageable) report.bar("time over the larger of the two", timeMs / Math.max(computeMs, copyMs), "at most", 1.25);
}

/** Beine's comparison. */
async function whichCut(file: string, small: boolean, report: Report): Promise<void> {
  const [n, capBytes] = small ? [300, 2 ** 17] : [12_000, 2 ** 27];
  const rows: string[][] = [];
  const timesMs: number[] = [];
  for (const [plan, overlap] of [
    ["auto", "1"],
    ["summa", "1"],
    ["summa", "0"],
    ["pumma", "1"],
    ["pumma", "0"],
  ]) {
    const { timeMs, stats } = await multiply(file, n, capBytes, { HOMP_PLAN: plan, HOMP_OVERLAP: overlap });
    const { predictedBytes } = Object.values(stats.plans)[0];
    timesMs.push(timeMs);
    rows.push([
      plan,
      overlap === "1" ? "yes" : "no",
      describePlan(stats),
      figure(timeMs),
      ...[movedBy(stats), predictedBytes].map((bytes) => figure(bytes / GB)),
    ]);
  }
  report.line(`n = ${n} under ${capBytes / 2 ** 20} MiB.`);
  report.table(["--plan", "Overlap", "Tile", "ms", "GB moved", "GB predicted"], rows);
  report.bar(
    "the planner's choice over the best forced one",
    timesMs[0] / Math.min(...timesMs.slice(1)),
    "at most",
    1.1,
  );
}

/** Sakai's comparison: rows alone need all of one operand on the device. */
async function howLarge(file: string, small: boolean, report: Report): Promise<void> {
  const capBytes = small ? 2 ** 15 : 2 ** 22;
  let [fits, fails] = [1, Math.ceil(Math.sqrt(capBytes / 4))];
  while (fails - fits > fails / 32) {
    const n = Math.ceil(small ? (fits + fails) / 2 : (fits + 7 * fails) / 8);
    const { stats } = await runCounted("webgpu", file, [n], { HOMP_DEVICE_MEMORY: `${capBytes}`, HOMP_PLAN: "rows" });
    [fits, fails] = stats.calls.cpu === 0 ? [n, fails] : [fits, n];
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
  title: "Products that don't fit the device",
  async run({ small, brief, report }) {
    const file = await buildWithHomp("programs/large-product.ts");
    await largest(file, small, report);
    await whichCut(file, small, report);
    if (!brief) await howLarge(file, small, report);
  },
};
