/** `npm run fuzz:programs`: the long run. Exits with 1 on a mismatch, and keeps the folder of each batch that had one. */
import { fork } from "node:child_process";
import os from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { Batch, BUILDS } from "./batch.ts";
import { generatePrograms } from "./generate-program.ts";

const USAGE = "Usage: npm run fuzz:programs -- [--count N] [--seed N] [--processes N] [--target cpu|webgpu]";
const BATCH_SIZE = 100;
const PROGRAMS_APART = 20;

interface Verdict {
  seeds: number[];
  deviceCalls: number;
  originalCalls: number;
  problems: string[];
}

async function check(seeds: number[], target: string): Promise<Verdict> {
  const verdict: Verdict = { seeds, deviceCalls: 0, originalCalls: 0, problems: [] };
  const batch = new Batch(process.cwd(), generatePrograms(seeds));
  try {
    await batch.build();
    const probed = await batch.mismatchesWhileProfiled();
    if (probed.length > 0) verdict.problems.push(`while profiled: ${probed.join(" ")}`);
    for (const build of BUILDS) {
      const { mismatches, deviceCalls, originalCalls } = await batch.run(build, target);
      verdict.deviceCalls += deviceCalls;
      verdict.originalCalls += originalCalls;
      if (mismatches.length > 0) verdict.problems.push(`with profile '${build}': ${mismatches.join(" ")}`);
      if (deviceCalls <= 2 * originalCalls) verdict.problems.push(`only ${deviceCalls} calls ran on ${target}`);
    }
    const apart = await batch.runApart("none", target, PROGRAMS_APART);
    if (apart.length > 0) verdict.problems.push(`in a process of its own: ${apart.join(" ")}`);
  } catch (error) {
    verdict.problems.push(error.message);
  }
  if (verdict.problems.length > 0) verdict.problems.push(`see ${batch.folder}`);
  else batch.remove();
  return verdict;
}

/** Feeds a process of its own with batches until none is left. */
function work(pending: number[], target: string, report: (verdict: Verdict) => void): Promise<void> {
  const worker = fork(fileURLToPath(import.meta.url), { execArgv: ["--max-semi-space-size=64"] });
  const next = () => (pending.length > 0 ? worker.send([pending.splice(0, BATCH_SIZE), target]) : worker.disconnect());
  worker.on("message", (verdict: Verdict) => {
    report(verdict);
    next();
  });
  next();
  return new Promise((resolve, reject) =>
    worker.on("exit", (code) => (code === 0 ? resolve() : reject(new Error(`A process ended with ${code}.`)))),
  );
}

async function main(): Promise<void> {
  const option = (value: unknown) => ({ type: "string", default: String(value) }) as const;
  const options = {
    count: option(10000),
    seed: option(0),
    processes: option(os.availableParallelism()),
    target: option("cpu"),
  };
  const { values } = parseArgs({ options });
  const [count, firstSeed, processes] = [values.count, values.seed, values.processes].map(Number);
  if (![count, firstSeed + 1, processes].every((value) => Number.isInteger(value) && value > 0)) {
    console.error(USAGE);
    process.exit(2);
  }
  const totals = { programs: 0, deviceCalls: 0, originalCalls: 0, failedBatches: 0 };
  const report = ({ seeds, deviceCalls, originalCalls, problems }: Verdict): void => {
    totals.programs += seeds.length;
    totals.deviceCalls += deviceCalls;
    totals.originalCalls += originalCalls;
    if (problems.length > 0) totals.failedBatches++;
    console.log(
      [`seeds ${seeds[0]} to ${seeds.at(-1)}: ${problems.length > 0 ? "FAILED" : "ok"}`, ...problems].join("\n  "),
    );
  };
  const pending = Array.from({ length: count }, (_, offset) => firstSeed + offset);
  await Promise.all(Array.from({ length: processes }, () => work(pending, values.target, report)));
  console.log(
    `${totals.programs} programs, each built ${BUILDS.length} ways: ${totals.deviceCalls} calls on ${values.target}, ` +
      `${totals.originalCalls} as the original, ${totals.failedBatches} failed batches`,
  );
  process.exitCode = totals.failedBatches > 0 ? 1 : 0;
}

if (process.send) process.on("message", async ([seeds, target]) => process.send(await check(seeds, target)));
else await main();
