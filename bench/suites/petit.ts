/** Table 2 of Petit, Bodin and Dolbeau, "An Hybrid Data Transfer Optimization Technique for GPGPU" (2007). */
import os from "node:os";
import { type Arguments, buildPlain, buildWithHomp, profile, run, runOn } from "../harness/processes.ts";
import { checkClose, figure, median, type Report, type Suite, withSpread } from "../harness/suite.ts";
import type { PetitResult } from "../programs/petit-host.ts";

const SOURCE = "programs/petit.ts";

/** Iterations between updates of each kind, for the paper's five pairs of frequencies. */
const PERIODS = [
  [10, 100],
  [10, 200],
  [50, 100],
  [50, 200],
  [0, 0],
];

/** A row whose loops have taken this long is steady enough without further repeats. */
const ROW_MS = 3000;

interface Measurement extends PetitResult {
  readonly matrixBytes?: number;
}

interface Contender {
  readonly name: string;
  run(args: Arguments): Promise<Measurement>;
}

/** For each contender's name, each row's repeats. */
type Results = Map<string, Measurement[][]>;

const [PLAIN, HANDWRITTEN, HOMP] = ["Plain JavaScript", "Hand-written", "homp"];

export const petit: Suite = {
  name: "petit",
  title: "Petit's Table 2: matrix times vector, with updates of the matrix",
  async run({ small, brief, report }) {
    const [n, iterations] = small ? [64, 64] : [4096, 512];
    const rows = PERIODS.map((periods) => [n, iterations, ...periods]);
    // As in the paper, the profile never sees the second update.
    const profiledArgs = [n, iterations, 50, 0];
    const profiling = await profile<PetitResult>(SOURCE, profiledArgs);
    const [profiled, unprofiled, plain, handwritten] = await Promise.all([
      buildWithHomp(SOURCE, profiling.file),
      buildWithHomp(SOURCE),
      buildPlain(SOURCE),
      buildPlain("handwritten/petit.ts"),
    ]);
    const repeats = small || brief ? 1 : 15;
    const results: Results = new Map();
    // Each takes half a minute on one core, so they run side by side: with the others too, given cores to spare.
    const besidePlain = async (plainRows: Arguments[], meanwhile: () => Promise<Results>): Promise<Results> => {
      const plainRuns = Promise.all(brief ? [] : plainRows.map((args) => run<Measurement>(plain, args)));
      if (os.availableParallelism() < 2 * rows.length) await plainRuns;
      const measured = await meanwhile();
      if (!brief) results.set(PLAIN, [...(results.get(PLAIN) ?? []), ...(await plainRuns).map((result) => [result])]);
      return measured;
    };
    const [updating, still] = [rows.slice(0, -1), rows.slice(-1)];
    const others = await besidePlain(updating, () => measure(brief ? [] : baselines(profiled, unprofiled), rows, 1));
    const judged = [await fastestHandwritten(handwritten, [n, 64, 10, 0]), hompContender(HOMP, profiled, "auto")];
    // The last row's times are compared with each other, so they are taken close together.
    const withUpdates = await besidePlain(still, () => measure(judged, updating, repeats));
    for (const [name, last] of await measure(judged, still, repeats))
      results.set(name, [...(withUpdates.get(name) ?? []), ...last]);
    for (const [name, measured] of others) results.set(name, measured);

    const [expected] = results.values();
    for (const [name, measured] of results) {
      for (const [row, runs] of measured.entries()) {
        for (const { totals } of runs) checkClose(name, totals, expected[row][0].totals, 1e-4);
      }
    }
    printTables(results, 4 * n * n, report);
    judge(results, report);
    const unprofiledRun = await runOn<PetitResult>("webgpu", unprofiled, profiledArgs);
    report.bar(
      "a profiling run's time over a normal one's",
      profiling.result.loopMs / unprofiledRun.loopMs,
      "at most",
      3,
    );
  },
};

/** Contenders take turns, so that a slow spell of the machine hits them alike. */
async function measure(
  contenders: readonly Contender[],
  rows: readonly Arguments[],
  repeats: number,
): Promise<Results> {
  const results: Results = new Map(contenders.map(({ name }) => [name, rows.map(() => [])]));
  for (const [row, args] of rows.entries()) {
    for (let repeat = 0, spentMs = 0; repeat < repeats && spentMs < ROW_MS; repeat++) {
      for (const { name, run } of contenders) {
        const measurement = await run(args);
        results.get(name)?.[row].push(measurement);
        spentMs += measurement.loopMs;
      }
    }
  }
  return results;
}

/** Which way of uploading is faster differs between machines. */
async function fastestHandwritten(file: string, trialArgs: Arguments): Promise<Contender> {
  const inPieces = await run<Measurement>(file, [...trialArgs, 0]);
  const mapped = await run<Measurement>(file, [...trialArgs, 1]);
  const usesMapping = Number(mapped.loopMs < inPieces.loopMs);
  return { name: HANDWRITTEN, run: (args) => run(file, [...args, usesMapping]) };
}

function hompContender(name: string, file: string, transfers: string): Contender {
  return {
    name,
    async run(args) {
      const result = await runOn<PetitResult>("webgpu", file, args, { HOMP_TRANSFERS: transfers });
      const { uploadedBytes, downloadedBytes } = result.stats.arrays["mv.a"];
      return { ...result, matrixBytes: uploadedBytes + downloadedBytes };
    },
  };
}

function baselines(profiled: string, unprofiled: string): Contender[] {
  return [
    hompContender("No profile", unprofiled, "auto"),
    hompContender("All LATE", profiled, "late"),
    hompContender("All ASAP", profiled, "asap"),
    hompContender("Naive", profiled, "naive"),
  ];
}

function printTables(results: Results, matrixBytes: number, report: Report): void {
  const print = (names: string[], cell: (repeats: Measurement[]) => string): void => {
    const rows = PERIODS.map((periods, row) => [
      periods.map((period) => (period === 0 ? 0 : 1 / period)).join(", "),
      ...names.map((name) => cell(results.get(name)?.[row] ?? [])),
    ]);
    report.table(["Update frequencies", ...names], rows);
  };
  const onDevice = [...results.keys()].filter((name) => name !== PLAIN);
  report.line("Milliseconds for the loop:");
  print([...results.keys()], (repeats) => withSpread(repeats.map(({ loopMs }) => loopMs)));
  report.line("Bytes of the matrix moved, in whole matrices:");
  print(onDevice, ([first]) => String((first.matrixBytes ?? NaN) / matrixBytes));
  const startups = [HANDWRITTEN, HOMP].map((name) => {
    const times = results.get(name)?.flatMap((repeats) => repeats.map(({ startupMs }) => startupMs)) ?? [];
    return `${name} ${figure(median(times))} ms`;
  });
  report.line(`Start-up, to the first result: ${startups.join(", ")}.`);
}

function judge(results: Results, report: Report): void {
  const ratios = (over: string, under: string, of: "loopMs" | "warmMs" | "matrixBytes"): number[] => {
    const [first, second] = [over, under].map((name) =>
      (results.get(name) ?? []).map((repeats) => median(repeats.map((result) => result[of] ?? NaN))),
    );
    return first.map((value, row) => value / second[row]);
  };
  const worst = (of: "loopMs" | "warmMs" | "matrixBytes"): number => Math.max(...ratios(HOMP, HANDWRITTEN, of));
  report.bar("homp's time over the hand-written one's, in the worst row", worst("loopMs"), "at most", 1.25);
  report.line(`Without the first eighth of the iterations, that is ${figure(worst("warmMs"))}.`);
  report.bar("homp's matrix bytes over the hand-written one's, in the worst row", worst("matrixBytes"), "at most", 1);
  const speedUp = ratios(PLAIN, HOMP, "loopMs").at(-1);
  if (speedUp !== undefined) report.bar("the speed-up over plain JavaScript with no updates", speedUp, "at least", 200);
}
