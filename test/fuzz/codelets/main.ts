/**
 * The long run: `npm run fuzz:codelets -- --count 20000 --seed 1 --processes 16`. After `--seconds` it starts no more
 * programs. `--runs cpu,tiled` picks the ways to run them, and `--print` shows the case of one seed.
 */
import os from "node:os";
import { parseArgs } from "node:util";
import { compareCases, type Outcome } from "./compare.ts";
import { generateCase, printProgram } from "./generate.ts";

const CASES_PER_PROGRAM = 125;

/** Programs take turns at these. */
const EXTRA_RUNS = [["tiled"], [], [], ["split"], [], []];

const { values } = parseArgs({
  options: {
    count: { type: "string", default: "1000" },
    seed: { type: "string", default: "1" },
    processes: { type: "string", default: `${os.availableParallelism()}` },
    seconds: { type: "string", default: "86400" },
    runs: { type: "string" },
    print: { type: "boolean", default: false },
  },
});
const [count, first, processes, seconds] = [values.count, values.seed, values.processes, values.seconds].map(Number);
if (![count, first, processes, seconds].every((value) => Number.isSafeInteger(value) && value > 0)) {
  console.error("--count, --seed, --processes and --seconds take whole numbers above 0");
  process.exit(2);
}

if (values.print) {
  console.log(printProgram([generateCase(first)]));
} else {
  process.env.HOMP_THREADS = "2";
  const total: Outcome = { mismatches: [], calls: {} };
  let [started, finished] = [0, 0];
  async function work(): Promise<void> {
    while (started < count && process.uptime() < seconds) {
      const length = Math.min(CASES_PER_PROGRAM, count - started);
      const cases = Array.from({ length }, (_, at) => generateCase(first + started + at));
      const runs = values.runs?.split(",") ?? [
        "cpu",
        "webgpu",
        ...EXTRA_RUNS[(started / CASES_PER_PROGRAM) % EXTRA_RUNS.length],
      ];
      started += length;
      const outcome: Outcome = { mismatches: [], calls: total.calls };
      await compareCases(cases, runs, process.cwd(), outcome);
      for (const { seed, message } of outcome.mismatches) console.log(`seed ${seed}: ${message}`);
      total.mismatches.push(...outcome.mismatches);
      finished += length;
      if (finished % 1000 === 0) console.error(`${finished} of ${count}`);
    }
  }
  await Promise.all(Array.from({ length: processes }, work));
  console.log(
    `${finished} codelets, ${total.mismatches.length} mismatches; calls by run: ${JSON.stringify(total.calls)}`,
  );
  process.exitCode = total.mismatches.length > 0 ? 1 : 0;
}
