import { type Arguments, buildPlain, buildWithHomp, run, runCounted } from "../harness/processes.ts";
import { checkClose, figure, median, type Suite, withSpread } from "../harness/suite.ts";
import type { LoopTimes } from "../programs/auto.ts";

const SOURCE = "programs/auto.ts";
const LENGTHS = [1, 30, 1000, 10_000, 100_000, 1_000_000, 10_000_000];
const MOST_CALLS = 500_000;
const ALLOWED_MS_PER_CALL = 0.001;
/** A shorter loop measures V8's first compilation of the runtime, which is given apart. */
const SHORTEST_JUDGED_MS = 100;
/** A loop whose first runs come above this ratio gets so many times as many. */
const CLOSE = 1.05;
const MORE_WHEN_CLOSE = 3;

async function processMs(file: string, args: Arguments): Promise<number> {
  const startMs = performance.now();
  await run(file, args);
  return performance.now() - startMs;
}

type Pair = [plain: LoopTimes, auto: LoopTimes];

function compareLaps(pairs: readonly Pair[]) {
  return pairs[0][0].laps.map(([calls], lap) => {
    const [plainMs, autoMs] = [0, 1].map((build) => pairs.map((pair) => pair[build].laps[lap][1] * pair[0].turnMs));
    // What the first call takes over is part of the start-up, which has a bar of its own. A whole loop bears it too.
    const isEarly = lap < pairs[0][0].laps.length - 1;
    const startUpMs = pairs.map(([plain, auto]) => (isEarly ? (auto.laps[0][1] - plain.laps[0][1]) * plain.turnMs : 0));
    const chargedMs = autoMs.map((ms, at) =>
      Math.max(0, ms - Math.max(0, startUpMs[at]) - calls * ALLOWED_MS_PER_CALL),
    );
    return {
      plainMs: median(plainMs),
      autoMs: median(autoMs),
      ratios: chargedMs.map((ms, at) => ms / plainMs[at]),
      excessMs: median(chargedMs.map((ms, at) => ms - 1.1 * plainMs[at])),
    };
  });
}

function worstOf(laps: ReturnType<typeof compareLaps>): number {
  const judged = laps.filter(({ plainMs }, at) => at === laps.length - 1 || plainMs >= SHORTEST_JUDGED_MS);
  return Math.max(...judged.map(({ ratios }) => median(ratios)));
}

/** The two builds take turns, and each run is compared with its neighbour, as if the machine had kept the plain one's speed. */
async function compare(plain: string, built: string, args: Arguments, repeats: number) {
  const pairs: Pair[] = [];
  const callsInJs: number[] = [];
  for (let wanted = repeats; pairs.length < wanted; ) {
    const expected = await run<LoopTimes>(plain, args);
    const actual = await runCounted<LoopTimes>("auto", built, args);
    checkClose(`A length of ${args[0]}`, [actual.checksum], [expected.checksum], 1e-5);
    pairs.push([expected, actual]);
    callsInJs.push(actual.stats.calls.js);
    if (repeats > 1 && pairs.length === repeats && worstOf(compareLaps(pairs)) > CLOSE) wanted *= MORE_WHEN_CLOSE;
  }
  return { laps: compareLaps(pairs), callsInJs: median(callsInJs) };
}

export const auto: Suite = {
  name: "auto",
  title: "--target auto on light calls of every size, start-up and transfers included",
  async run({ small, brief, report }) {
    const [plain, built] = [await buildPlain(SOURCE), await buildWithHomp(SOURCE)];
    const elements = small ? 1e5 : 2e8;
    const rows: string[][] = [];
    let [worstAtEnd, worstOnTheWay, excessMs] = [0, 0, 0];
    for (const isCounted of [1, 0]) {
      for (const readsEach of [0, 1]) {
        for (const length of LENGTHS.filter((length) => length <= elements)) {
          const calls = Math.min(MOST_CALLS, Math.ceil(elements / length));
          const args = [length, calls, readsEach, isCounted];
          const { laps, callsInJs } = await compare(plain, built, args, small ? 1 : brief ? 3 : 7);
          const end = laps[laps.length - 1];
          const early = laps.filter((lap) => lap !== end && lap.plainMs < SHORTEST_JUDGED_MS);
          const worst = worstOf(laps);
          worstAtEnd = Math.max(worstAtEnd, median(end.ratios));
          worstOnTheWay = Math.max(worstOnTheWay, worst);
          excessMs = Math.max(excessMs, ...early.map((lap) => lap.excessMs));
          const times = [end.plainMs, end.autoMs].map((ms) => figure((1000 * ms) / calls));
          const kind = [isCounted ? "counted" : "open", readsEach ? "every call" : "at the end"];
          const where = `${callsInJs} of ${calls}`;
          rows.push([String(length), ...kind, ...times, withSpread(end.ratios), figure(worst), where]);
          report.progress(`a length of ${length}: ${times[0]} us plain, ${times[1]} us with auto`);
        }
      }
    }
    const heads = ["Plain, us a call", "auto, us a call", "Less 1 us, over plain", "At worst", "Calls in JavaScript"];
    report.table(["Length", "Loop", "Host reads", ...heads], rows);
    report.bar("auto's time, less 1 us a call, over plain JavaScript's, at worst", worstAtEnd, "at most", 1.1);
    report.bar(
      `The same, had an open loop ended any time after ${SHORTEST_JUDGED_MS} ms`,
      worstOnTheWay,
      "at most",
      1.1,
    );
    report.line(`Had it ended sooner, it would have been up to ${figure(excessMs)} ms over that bar.`);

    const extraMs: number[] = [];
    for (let repeat = 0; repeat < 9; repeat++) {
      extraMs.push((await processMs(built, [1, 1, 0, 0])) - (await processMs(plain, [1, 1, 0, 0])));
    }
    report.bar("Milliseconds that a built program takes over plain Node to start", median(extraMs), "at most", 50);
  },
};
