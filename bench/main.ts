/** `npm run bench -- [suite...] [--small]`. Prints Markdown, and exits with 1 if a result is wrong or a bar is missed. */
import os from "node:os";
import { parseArgs } from "node:util";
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

const USAGE = `Usage: npm run bench -- [suite...] [--small] [--brief]

${SUITES.map(({ name, title }) => `  ${name.padEnd(12)}${title}`).join("\n")}

  --small     Tiny sizes, to check results on any adapter. No bar is judged.
  --brief     Leave out the slow baselines and the repeats.`;

function readArguments(): { suites: readonly Suite[]; small: boolean; brief: boolean } {
  const flag = { type: "boolean", default: false } as const;
  try {
    const { values, positionals } = parseArgs({ allowPositionals: true, options: { small: flag, brief: flag } });
    const suites = positionals.map((name) => {
      const suite = SUITES.find((candidate) => candidate.name === name);
      if (!suite) throw new Error(`There is no suite '${name}'.`);
      return suite;
    });
    return { suites: suites.length > 0 ? suites : SUITES, small: Boolean(values.small), brief: Boolean(values.brief) };
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`);
    return process.exit(2);
  }
}

const { suites, small, brief } = readArguments();
const report = new Report(!small);
report.line(`Node ${process.version}, ${os.availableParallelism()} cores of ${os.cpus()[0]?.model}`);
for (const suite of suites) {
  report.line(`## ${suite.title}`);
  try {
    await suite.run({ small, brief, report });
  } catch (error) {
    report.fail((error as Error).message);
  }
}
process.exitCode = report.failures > 0 ? 1 : 0;
