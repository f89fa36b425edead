/** The long run, whose flags docs/numbers.md explains. */
import os from "node:os";
import { parseArgs } from "node:util";
import { compareCases, newOutcome } from "./compare.ts";
import { generateCase, printProgram } from "./generate.ts";
import { BOTH_BACK_ENDS, clusterRun, EVERY_SCHEDULE, harshRun, scaledRun } from "./runs.ts";
import { generateShapedCase } from "./shaped/generate.ts";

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
    shaped: { type: "boolean", default: false },
    harsh: { type: "boolean", default: false },
    print: { type: "boolean", default: false },
  },
});
const numbers = [values.count, values.seed, values.stride, values.processes, values.seconds].map(Number);
const [count, first, stride, processes, seconds] = numbers;
if (!numbers.every((value) => Number.isSafeInteger(value) && value > 0)) {
  console.error("--count, --seed, --stride, --processes and --seconds take whole numbers above 0");
  process.exit(2);
}

const generate = (seed: number) =>
  values.shaped ? generateShapedCase(seed) : generateCase(seed, values.small ? "small" : "full");
const casesPerProgram = values.shaped ? 20 : values.small ? 500 : 125;
const usualRuns = values.cluster ? [clusterRun(values.cluster)] : values.shaped ? EVERY_SCHEDULE : BOTH_BACK_ENDS;

if (values.print) {
  console.log(printProgram([generate(first)]));
} else {
  process.env.HOMP_THREADS = "2";
  const total = newOutcome();
  let [started, finished, printed] = [0, 0, 0];
  async function work(): Promise<void> {
    while (started < count && process.uptime() < seconds) {
      const [seed, length] = [first + started * stride, Math.min(casesPerProgram, count - started)];
      started += length;
      const cases = Array.from({ length }, (_, at) => generate(seed + at * stride));
      const scaled = Array.from({ length: Number(values.scaled) }, (_, at) => scaledRun(seed + at));
      const runs = [...usualRuns, ...scaled];
      await compareCases(cases, values.harsh ? runs.map(harshRun) : runs, process.cwd(), total);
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
