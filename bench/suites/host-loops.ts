import { buildPlain, buildWithHomp, bundled, runOn } from "../harness/processes.ts";
import { figure, median, type Suite, withSpread } from "../harness/suite.ts";

interface LoopTimes {
  readonly results: readonly { readonly name: string; readonly plainMs: number; readonly ratio: number }[];
}

const PROGRAM = "programs/host-loops.ts";

export const hostLoops: Suite = {
  name: "host-loops",
  title: "Host loops with barriers, against their plain time",
  async run({ small, brief, report }) {
    const builds = [await buildPlain(PROGRAM), await bundled(await buildWithHomp(PROGRAM))];
    const timer = await buildPlain("programs/pair-loops.ts");
    const rounds = small ? 4 : brief ? 15 : 45;
    // Where V8 happens to put a loop changes its time, so there are several processes.
    const processes = small ? 1 : brief ? 3 : 5;
    const runs: LoopTimes[] = [];
    while (runs.length < processes)
      runs.push(await runOn("cpu", "--single-threaded", [timer, ...builds, rounds], { HOMP_THREADS: "1" }));

    const loops = runs[0].results.map(({ name }, at) => ({
      name,
      plainMs: median(runs.map(({ results }) => results[at].plainMs)),
      ratios: runs.map(({ results }) => results[at].ratio),
    }));
    report.line(
      `2048 x 2048 elements, after a call each time. CPU time, as medians of ${rounds} rounds in ${processes} processes.`,
    );
    report.table(
      ["Loop", "Plain ms", "homp over plain"],
      loops.map(({ name, plainMs, ratios }) => [name, figure(plainMs), withSpread(ratios)]),
    );
    for (const { name, ratios } of loops) report.bar(`${name}: time over plain`, median(ratios), "at most", 1.05);
  },
};
