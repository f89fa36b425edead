import { buildPlain, buildWithHomp, run, runOn } from "../harness/processes.ts";
import { checkClose, figure, type Suite } from "../harness/suite.ts";

interface LoopTimes {
  readonly results: readonly { readonly name: string; readonly leastMs: number; readonly checksum: number }[];
}

const PROGRAM = "programs/host-loops.ts";

function checksumsOf({ results }: LoopTimes): number[] {
  return results.map(({ checksum }) => checksum);
}

export const hostLoops: Suite = {
  name: "host-loops",
  title: "Host loops with barriers, against their plain time",
  async run({ small, brief, report }) {
    const [plainFile, hompFile] = [await buildPlain(PROGRAM), await buildWithHomp(PROGRAM)];
    const rounds = small ? 4 : 40;
    // Where V8 happens to put a loop changes its time by several percent, so each side gets several processes.
    const processes = small ? 1 : brief ? 3 : 7;
    const plain: LoopTimes[] = [];
    const homp: LoopTimes[] = [];
    for (let turn = 0; turn < processes; turn++) {
      plain.push(await run<LoopTimes>(plainFile, [rounds]));
      homp.push(await runOn<LoopTimes>("cpu", hompFile, [rounds]));
      checkClose("The host loops", checksumsOf(homp[turn]), checksumsOf(plain[turn]), 0);
    }

    const loops = plain[0].results.map(({ name }, at) => {
      const [plainMs, hompMs] = [plain, homp].map((runs) =>
        Math.min(...runs.map(({ results }) => results[at].leastMs)),
      );
      return { name, plainMs, hompMs, ratio: hompMs / plainMs };
    });
    report.line(`512 x 512 elements, after a call each time. The least of ${rounds} rounds in ${processes} processes.`);
    report.table(
      ["Loop", "Plain ms", "homp ms", "Ratio"],
      loops.map(({ name, plainMs, hompMs, ratio }) => [name, figure(plainMs), figure(hompMs), ratio.toFixed(2)]),
    );
    const worst = loops.reduce((a, b) => (b.ratio > a.ratio ? b : a));
    report.bar(`The slowest loop's ratio (${worst.name})`, worst.ratio, "at most", 1.05);
  },
};
