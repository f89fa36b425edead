/**
 * The long run: `npm run fuzz:codelets -- --count 20000 --seed 1 --processes 16`. After `--seconds` it starts no more
 * programs. `--small` makes codelets of one or two short nests, `--scaled N` also runs each program under N random caps and
 * device lists, `--stride 8` takes every eighth seed, and so one kind of case,
 * `--cluster F` runs them on that cluster in place of the two back ends, and `--print` shows the case of one seed.
 */
import os from "node:os";
import { parseArgs } from "node:util";
import { compareCases, newOutcome } from "./compare.ts";
import { generateCase, printProgram } from "./generate.ts";
import { BOTH_BACK_ENDS, clusterRun, scaledRun } from "./runs.ts";

const { values } = parseArgs({
  options: {
    count: { type: "string", default: "1000" },
    seed: { type: "string", default: "1" },
    processes: { type: "string", default: `${os.availableParallelism()}` },
    seconds: { type: "string", default: "86400" },
    scaled: { type: "string", default: "0" },
    cluster: { type: "string" },
    stride: { type: "string", default: "1" },
    small: { type: "boolean", default: false },
    print: { type: "boolean", default: false },
  },
});
const numbers = [values.count, values.seed, values.stride, values.processes, values.seconds].map(Number);
const [count, first, stride, processes, seconds] = numbers;
if (!numbers.every((value) => Number.isSafeInteger(value) && value > 0)) {
  console.error("--count, --seed, --stride, --processes and --seconds take whole numbers above 0");
  process.exit(2);
}

const size = values.small ? "small" : "full";
const casesPerProgram = values.small ? 500 : 125;

if (values.print) {
  console.log(printProgram([generateCase(first, size)]));
} else {
  process.env.HOMP_THREADS = "2";
  const total = newOutcome();
  let [started, finished, printed] = [0, 0, 0];
  async function work(): Promise<void> {
    while (started < count && process.uptime() < seconds) {
      const [seed, length] = [first + started * stride, Math.min(casesPerProgram, count - started)];
      started += length;
      const cases = Array.from({ length }, (_, at) => generateCase(seed + at * stride, size));
      const scaled = Array.from({ length: Number(values.scaled) }, (_, at) => scaledRun(seed + at));
      await compareCases(
        cases,
        [...(values.cluster ? [clusterRun(values.cluster)] : BOTH_BACK_ENDS), ...scaled],
        process.cwd(),
        total,
      );
      for (const { seed, message } of total.mismatches.slice(printed)) console.log(`seed ${seed}: ${message}`);
      printed = total.mismatches.length;
      finished += length;
      console.error(`${finished} of ${count}`);
    }
  }
  await Promise.all(Array.from({ length: processes }, work));
  const { mismatches, ...counts } = total;
  console.log(`${finished} codelets, ${mismatches.length} mismatches; ${JSON.stringify(counts)}`);
  process.exitCode = mismatches.length > 0 ? 1 : 0;
}
