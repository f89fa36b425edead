import { type Arguments, buildPlain, buildWithHomp, run, runCounted } from "../harness/processes.ts";
import { checkClose, figure, median, type Suite } from "../harness/suite.ts";

interface Result {
  readonly elapsedMs: number;
  readonly checksum: number;
}

const SOURCE = "programs/auto.ts";
const LENGTHS = [1, 30, 1000, 10_000, 100_000, 1_000_000, 10_000_000];
const MOST_CALLS = 500_000;
const ALLOWED_MS_PER_CALL = 0.001;

async function processMs(file: string, args: Arguments): Promise<number> {
  const startMs = performance.now();
  await run(file, args);
  return performance.now() - startMs;
}

export const auto: Suite = {
  name: "auto",
  title: "--target auto on light calls of every size, start-up and transfers included",
  async run({ small, brief, report }) {
    const [plain, built] = [await buildPlain(SOURCE), await buildWithHomp(SOURCE)];
    const elements = small ? 1e5 : 2e8;
    const rows: string[][] = [];
    let worst = 0;
    for (const readsEach of [0, 1]) {
      for (const length of LENGTHS.filter((length) => length <= elements)) {
        const calls = Math.min(MOST_CALLS, Math.ceil(elements / length));
        const [plainMs, autoMs]: number[][] = [[], []];
        let where = "";
        for (let repeat = 0; repeat < (brief || small ? 1 : 3); repeat++) {
          const expected = await run<Result>(plain, [length, calls, readsEach]);
          const actual = await runCounted<Result>("auto", built, [length, calls, readsEach]);
          checkClose(`A length of ${length}`, [actual.checksum], [expected.checksum], 1e-5);
          plainMs.push(expected.elapsedMs / calls);
          autoMs.push(actual.elapsedMs / calls);
          const places = Object.entries(actual.stats.calls).filter(([, count]) => count > 0);
          where = places.map(([target, count]) => `${target} ${count}`).join(", ");
        }
        worst = Math.max(worst, (median(autoMs) - ALLOWED_MS_PER_CALL) / median(plainMs));
        const times = [plainMs, autoMs].map((ms) => figure(1000 * median(ms)));
        rows.push([String(length), readsEach ? "every call" : "at the end", ...times, where]);
        report.progress(`a length of ${length}: ${times[0]} us plain, ${times[1]} us with auto`);
      }
    }
    report.table(["Length", "Host reads", "Plain, us a call", "auto, us a call", "Calls"], rows);
    report.bar("auto's time, less 1 us a call, over plain JavaScript's, at worst", worst, "at most", 1.1);

    const extraMs: number[] = [];
    for (let repeat = 0; repeat < 9; repeat++) {
      extraMs.push((await processMs(built, [1, 1, 0])) - (await processMs(plain, [1, 1, 0])));
    }
    report.bar("Milliseconds that a built program takes over plain Node to start", median(extraMs), "at most", 50);
  },
};
