import fs from "node:fs";
import path from "node:path";
import { PNG } from "pngjs";
import { type Arguments, buildWithHomp, bundled, OUTPUT, ROOT, run, runOn, type Stats } from "../harness/processes.ts";
import { figure, median, type Suite, withSpread } from "../harness/suite.ts";
import { buildWithProbe, stoppingForCalls } from "../traffic/instrument.ts";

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

/** Sizes at which host code runs long enough to outweigh V8's first compilation of it, as far as the plain kernels allow. */
const TIMED: Readonly<Record<string, Arguments>> = {
  heat: [2048, 1],
  "n-body": [8192, 1],
  "black-scholes": [1_000_000, 1],
  "k-means": [400_000, 16, 8, 1],
  "conjugate-gradients": [1200, 1],
  "neural-network": [65_536, 2, 1],
};

const PAGE_BYTES = 4096;

type Traffic = Pick<Stats, "uploadedBytes" | "downloadedBytes">;

function totalOf({ uploadedBytes, downloadedBytes }: Traffic): number {
  return uploadedBytes + downloadedBytes;
}

/** Long enough for a build to load. */
const LOADING_MS = 700;

/** Loading more code leaves V8 a larger young generation, which on a shared core costs that build more of the cache. */
const SAME_YOUNG_GENERATION = ["--min-semi-space-size=8", "--max-semi-space-size=8"];

/** The compiler runs on the timed thread, and so at the same points in every run. */
async function timeHost(file: string, args: Arguments, startMs: number): Promise<number> {
  const trace = `${file}.trace.json`;
  const env = { HOMP_TARGET: "cpu", HOMP_THREADS: "1", HOMP_TRACE: trace, STOPWATCH_START_MS: String(startMs) };
  fs.writeFileSync(trace, '{"traceEvents":[]}');
  const { hostMs } = await run<{ hostMs: number }>(
    "--no-concurrent-recompilation",
    [...SAME_YOUNG_GENERATION, "--expose-gc", file, ...args],
    env,
  );
  return hostMs - fetchingMs(trace);
}

/** A core's speed may halve from one second to the next. So the builds start together, and share one core. */
function timeTogether(files: readonly string[], args: Arguments): Promise<number[]> {
  const startMs = Date.now() + LOADING_MS;
  return Promise.all(files.map((file) => timeHost(file, args, startMs)));
}

/** The time of the downloads that host code waited for. They first touch a result's pages, as the plain call does. */
function fetchingMs(trace: string): number {
  const events: { cat: string; ts: number; dur: number }[] = JSON.parse(fs.readFileSync(trace, "utf8")).traceEvents;
  const calls = events.filter(({ cat }) => cat === "call");
  return events
    .filter(({ cat, ts }) => cat === "download" && !calls.some((call) => call.ts <= ts && ts < call.ts + call.dur))
    .reduce((total, { dur }) => total + dur / 1000, 0);
}

async function measure(name: string, args: Arguments, timed: Arguments, repeats: number) {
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
  const plain = await probed("stopwatch");
  const stopwatch = stoppingForCalls(path.join(ROOT, "bench/traffic/stopwatch.ts"));
  const homp = await bundled(await buildWithHomp(`../examples/${name}.ts`), [stopwatch]);
  const { stats } = await runOn("webgpu", homp, args);
  await runOn("cpu", homp, args);

  const pairs: number[][] = [];
  while (pairs.length < repeats) pairs.push(await timeTogether([plain, homp], timed));
  const [plainMs, ratios] = [pairs.map(([ms]) => ms), pairs.map(([ms, hompMs]) => hompMs / ms)];
  return { name, least, stats, plainMs, ratios };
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
      results.push(await measure(name, args, (!small && TIMED[name]) || args, small ? 1 : brief ? 5 : 31));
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
        "homp over plain",
      ],
      results.map(({ name, least, stats, plainMs, ratios }) => [
        name,
        ...[least.uploadedBytes, stats.uploadedBytes, least.downloadedBytes, stats.downloadedBytes].map(String),
        String(stats.uploads + stats.downloads),
        (totalOf(stats) / totalOf(least)).toFixed(3),
        figure(median(plainMs)),
        withSpread(ratios),
      ]),
    );
    for (const { name, least, stats, ratios } of results) {
      const pages = PAGE_BYTES * (stats.uploads + stats.downloads);
      report.bar(
        `${name}: bytes moved, less a page a transfer, over the least`,
        Math.max(0, totalOf(stats) - pages) / totalOf(least),
        "at most",
        1.1,
      );
      report.bar(`${name}: host time over plain`, median(ratios), "at most", 1.05);
    }
  },
};
