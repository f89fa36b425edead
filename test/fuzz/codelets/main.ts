/** The long run: `npm run fuzz:codelets -- --count 20000 --seed 1 --processes 16`. `--print` shows one case. */
import os from "node:os";
import { parseArgs } from "node:util";
import { compareCases, type Outcome } from "./compare.ts";
import { generateCase, printProgram } from "./generate.ts";

const CASES_PER_PROGRAM = 125;

const { values } = parseArgs({
  options: {
    count: { type: "string", default: "1000" },
    seed: { type: "string", default: "1" },
    processes: { type: "string", default: `${os.availableParallelism()}` },
    print: { type: "boolean", default: false },
  },
});
const [count, first, processes] = [values.count, values.seed, values.processes].map(Number);
if (![count, first, processes].every((value) => Number.isSafeInteger(value) && value > 0)) {
  console.error("--count, --seed and --processes take whole numbers above 0");
  process.exit(2);
}

if (values.print) {
  console.log(printProgram([generateCase(first)]));
} else {
  process.env.HOMP_THREADS = "2";
  const total: Outcome = { mismatches: [], calls: {} };
  let [started, finished] = [0, 0];
  async function work(): Promise<void> {
    while (started < count) {
      const length = Math.min(CASES_PER_PROGRAM, count - started);
      const cases = Array.from({ length }, (_, at) => generateCase(first + started + at));
      started += length;
      const outcome: Outcome = { mismatches: [], calls: total.calls };
      await compareCases(cases, process.cwd(), outcome);
      for (const { seed, message } of outcome.mismatches) console.log(`seed ${seed}: ${message}`);
      total.mismatches.push(...outcome.mismatches);
      finished += length;
      if (finished % 1000 === 0) console.error(`${finished} of ${count}`);
    }
  }
  await Promise.all(Array.from({ length: processes }, work));
  console.log(
    `${count} codelets, ${total.mismatches.length} mismatches; calls by target: ${JSON.stringify(total.calls)}`,
  );
  process.exitCode = total.mismatches.length > 0 ? 1 : 0;
}
