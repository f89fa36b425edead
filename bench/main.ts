/** `npm run bench -- [suite...] [--small]`. Prints Markdown, and exits with 1 if a result is wrong or a bar is missed. */
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { Manual } from "./harness/manual.ts";
import { ROOT } from "./harness/processes.ts";
import { Report, type Suite } from "./harness/suite.ts";
import { auto } from "./suites/auto.ts";
import { cluster } from "./suites/cluster.ts";
import { cpu } from "./suites/cpu.ts";
import { gemm } from "./suites/gemm.ts";
import { hostLoops } from "./suites/host-loops.ts";
import { kernels } from "./suites/kernels.ts";
import { cuts, outOfCore, segments } from "./suites/out-of-core.ts";
import { overlap } from "./suites/overlap.ts";
import { petit } from "./suites/petit.ts";
import { runtime } from "./suites/runtime.ts";
import { scale } from "./suites/scale.ts";
import { shapes } from "./suites/shapes.ts";
import { split } from "./suites/split.ts";
import { suggest } from "./suites/suggest.ts";
import { traffic } from "./suites/traffic.ts";
import { tuning } from "./suites/tuning.ts";

const SUITES: readonly Suite[] = [
  petit,
  overlap,
  gemm,
  kernels,
  shapes,
  tuning,
  runtime,
  cpu,
  auto,
  outOfCore,
  cuts,
  segments,
  split,
  cluster,
  scale,
  hostLoops,
  traffic,
  suggest,
];

const USAGE = `Usage: npm run bench -- [suite...] [--small] [--brief] [--write]

${SUITES.map(({ name, title }) => `  ${name.padEnd(12)}${title}`).join("\n")}

  --small     Tiny sizes, to check results on any adapter. No bar is judged.
  --brief     Leave out the slow baselines and the repeats.
  --write     Put the tables and chart of gemm, kernels and shapes into docs/performance.md.`;

function readArguments(): { suites: readonly Suite[]; small: boolean; brief: boolean; write: boolean } {
  const flag = { type: "boolean", default: false } as const;
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: { small: flag, brief: flag, write: flag },
    });
    const [small, brief, write] = [values.small, values.brief, values.write].map(Boolean);
    if (write && (small || brief)) throw new Error("--write needs a whole run, so leave out --small and --brief.");
    const suites = positionals.map((name) => {
      const suite = SUITES.find((candidate) => candidate.name === name);
      if (!suite) throw new Error(`There is no suite '${name}'.`);
      return suite;
    });
    return { suites: suites.length > 0 ? suites : SUITES, small, brief, write };
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`);
    return process.exit(2);
  }
}

const { suites, small, brief, write } = readArguments();
const manual = write ? new Manual(path.join(ROOT, "docs")) : undefined;
const report = new Report(!small);
report.line(`Node ${process.version}, ${os.availableParallelism()} cores of ${os.cpus()[0]?.model}`);
for (const suite of suites) {
  report.line(`## ${suite.title}`);
  try {
    await suite.run({ small, brief, report, manual });
  } catch (error) {
    report.fail((error as Error).message);
  }
}
process.exitCode = report.failures > 0 ? 1 : 0;
