import fs from "node:fs";
import path from "node:path";
import { buildPlain, buildWithHomp, execute, HOMP, OUTPUT, ROOT } from "../harness/processes.ts";
import { checkClose, figure, median, type Suite } from "../harness/suite.ts";

/** Each example's arguments for `--small`. Otherwise it runs at its own sizes. */
const EXAMPLES: Readonly<Record<string, readonly number[]>> = {
  heat: [200, 20],
  "n-body": [500, 2],
  "black-scholes": [50, 2000],
  "k-means": [5000, 8, 8, 3],
  "conjugate-gradients": [120, 20],
  "neural-network": [200, 32, 3],
  "image-pipeline": [],
};
const STRIPPED = path.join(OUTPUT, "stripped");

interface Timed {
  readonly ms: number;
  readonly numbers: readonly number[];
}

async function timeProcess(file: string, args: readonly number[]): Promise<Timed> {
  const startMs = performance.now();
  const output = await execute(process.execPath, [file, ...args]);
  return { ms: performance.now() - startMs, numbers: (output.match(/-?\d\.\d+e[+-]\d+/g) ?? []).map(Number) };
}

/** Copies the example without its directives, and returns the copy's path from bench/. */
function strip(name: string): string {
  const read = (file: string): string => fs.readFileSync(path.join(ROOT, "examples", file), "utf8");
  const copy = path.join(STRIPPED, `${name}-suggested.ts`);
  fs.mkdirSync(STRIPPED, { recursive: true });
  fs.writeFileSync(path.join(STRIPPED, "support.ts"), read("support.ts"));
  fs.writeFileSync(copy, read(`${name}.ts`).replace(/^\s*\/\/ #pragma homp.*\n/gm, ""));
  return path.relative(path.join(ROOT, "bench"), copy);
}

export const suggest: Suite = {
  name: "suggest",
  title: "The examples with their directives stripped, and put back by homp suggest",
  async run({ small, brief, report }) {
    const rows: string[][] = [];
    let worst = 0;
    for (const [name, smallArgs] of Object.entries(EXAMPLES)) {
      const args = small ? smallArgs : [];
      const source = strip(name);
      const command = [HOMP, "suggest", path.join("bench", source), "--write", "--json", "--", ...args];
      const advice: { elapsedMs: number; expectedMs: number } = JSON.parse(await execute(process.execPath, command));
      const builds = [await buildWithHomp(`../examples/${name}.ts`), await buildWithHomp(source)];
      const [byHand, suggested]: Timed[][] = [[], []];
      for (let repeat = 0; repeat < (brief || small ? 1 : 5); repeat++) {
        byHand.push(await timeProcess(builds[0], args));
        suggested.push(await timeProcess(builds[1], args));
      }
      checkClose(name, suggested[0].numbers, byHand[0].numbers, 1e-2);
      const plain = brief ? "" : figure((await timeProcess(await buildPlain(source), args)).ms);
      const [handMs, suggestedMs] = [byHand, suggested].map((runs) => median(runs.map(({ ms }) => ms)));
      worst = Math.max(worst, suggestedMs / handMs);
      const figures = [advice.elapsedMs, advice.expectedMs, suggestedMs, handMs, suggestedMs / handMs];
      rows.push([name, plain, ...figures.map(figure)]);
    }
    report.table(["Example", "Plain, ms", "Profiled", "Expected", "Suggested", "By hand", "Suggested / by hand"], rows);
    report.bar("The suggested version's time over the annotated one's, at worst", worst, "at most", 1.25);
  },
};
