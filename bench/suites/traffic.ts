import fs from "node:fs";
import path from "node:path";
import { PNG } from "pngjs";
import {
  type Arguments,
  buildPlain,
  buildWithHomp,
  bundled,
  OUTPUT,
  ROOT,
  run,
  runOn,
  type Stats,
} from "../harness/processes.ts";
import { figure, type Suite } from "../harness/suite.ts";
import { buildWithProbe } from "../traffic/instrument.ts";

const TEST_IMAGE = path.join(OUTPUT, "noise.png");

/** Sizes that the tracer gets through in seconds. */
const EXAMPLES: Readonly<Record<string, Arguments>> = {
  heat: [512, 40],
  "n-body": [1024, 4],
  "image-pipeline": [TEST_IMAGE, path.join(OUTPUT, "edges.png")],
  "black-scholes": [20_000, 100],
  "k-means": [20_000, 16, 8, 5],
  "conjugate-gradients": [300, 12],
  "neural-network": [2048, 32, 3],
};

const PAGE_BYTES = 4096;
/** Below this, a difference in host time is the compiler's warm-up. */
const TIME_SLACK_MS = 2;

type Traffic = Pick<Stats, "uploadedBytes" | "downloadedBytes">;

interface Timing {
  readonly startMs: number;
  readonly endMs: number;
  readonly insideMs: number;
}

function totalOf({ uploadedBytes, downloadedBytes }: Traffic): number {
  return uploadedBytes + downloadedBytes;
}

/** The time that a trace's calls and transfers cover within the run. */
function coveredMs(traceFile: string, { endMs }: Timing): number {
  const events: { ts: number; dur: number }[] = JSON.parse(fs.readFileSync(traceFile, "utf8")).traceEvents;
  let [covered, reached] = [0, 0];
  for (const { ts, dur } of events.toSorted((a, b) => a.ts - b.ts)) {
    const end = Math.min(ts + dur, 1000 * endMs);
    covered += Math.max(0, end - Math.max(ts, reached));
    reached = Math.max(reached, end);
  }
  return covered / 1000;
}

async function measure(name: string, args: Arguments, repeats: number) {
  const probed = async (probe: string): Promise<string> => {
    const outfile = path.join(OUTPUT, probe, name, "main.mjs");
    await buildWithProbe(
      path.join(ROOT, "examples", `${name}.ts`),
      path.join(ROOT, "bench/traffic", `${probe}.ts`),
      outfile,
    );
    return outfile;
  };
  const least = await run<Traffic>(await probed("tracer"), args);
  const [timer, plain, homp] = [
    await buildPlain("traffic/time-host.ts"),
    await probed("stopwatch"),
    await bundled(await buildWithHomp(`../examples/${name}.ts`)),
  ];
  const { stats } = await runOn("webgpu", timer, [homp, ...args]);

  const traceFile = path.join(OUTPUT, "traffic.trace.json");
  let [plainMs, hompMs] = [Infinity, Infinity];
  for (let repeat = 0; repeat < repeats; repeat++) {
    const plainly = await run<Timing>(timer, [plain, ...args]);
    plainMs = Math.min(plainMs, plainly.endMs - plainly.startMs - plainly.insideMs);
    const built = await runOn<Timing>("cpu", timer, [homp, ...args], { HOMP_TRACE: traceFile });
    hompMs = Math.min(hompMs, built.endMs - built.startMs - coveredMs(traceFile, built));
  }
  return { name, least, stats, plainMs, hompMs };
}

export const traffic: Suite = {
  name: "traffic",
  title: "The examples' traffic against the least possible, and their host code's time",
  async run({ small, brief, report }) {
    const image = new PNG({ width: 600, height: 400 });
    for (let at = 0; at < image.data.length; at++) image.data[at] = (at * at) % 251;
    fs.writeFileSync(TEST_IMAGE, PNG.sync.write(image));
    const results = [];
    for (const [name, args] of Object.entries(EXAMPLES))
      results.push(await measure(name, args, small ? 1 : brief ? 2 : 5));
    report.table(
      [
        "Example",
        "Least up",
        "homp up",
        "Least down",
        "homp down",
        "Transfers",
        "Ratio",
        "Plain host ms",
        "homp host ms",
      ],
      results.map(({ name, least, stats, plainMs, hompMs }) => [
        name,
        ...[least.uploadedBytes, stats.uploadedBytes, least.downloadedBytes, stats.downloadedBytes].map(String),
        String(stats.uploads + stats.downloads),
        (totalOf(stats) / totalOf(least)).toFixed(3),
        figure(plainMs),
        figure(hompMs),
      ]),
    );
    for (const { name, least, stats, plainMs, hompMs } of results) {
      const pages = PAGE_BYTES * (stats.uploads + stats.downloads);
      report.bar(
        `${name}: bytes moved, less a page a transfer, over the least`,
        Math.max(0, totalOf(stats) - pages) / totalOf(least),
        "at most",
        1.1,
      );
      report.bar(
        `${name}: host time, less ${TIME_SLACK_MS} ms, over plain`,
        (hompMs - TIME_SLACK_MS) / plainMs,
        "at most",
        1.05,
      );
    }
  },
};
