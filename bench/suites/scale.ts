import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { measureProcess, type Usage } from "../harness/measure-process.ts";
import { HOMP, ROOT, run, runOn } from "../harness/processes.ts";
import { checkClose, figure, median, type Suite } from "../harness/suite.ts";
import { writeProject } from "../scale/write-project.ts";

const TSC = path.join(ROOT, "node_modules/typescript/bin/tsc");

interface Measured {
  readonly lines: number;
  readonly callsites: number;
  readonly tsc: Usage;
  readonly build: Usage;
  readonly profiledBuild: Usage;
}

async function medianOf(repeats: number, args: readonly string[], folder: string): Promise<Usage> {
  const runs: Usage[] = [];
  for (let repeat = 0; repeat < repeats; repeat++) runs.push(await measureProcess(args, folder));
  return { seconds: median(runs.map((one) => one.seconds)), megabytes: median(runs.map((one) => one.megabytes)) };
}

/** A build that gave up on the host code would be quick too, so its arrays must be seen to stay on the device. */
async function checkBuild(folder: string): Promise<void> {
  const built = path.join(folder, "out/main.js");
  const expected = await run<{ results: number[] }>(built, [], { HOMP_TARGET: "js" });
  const placed = await runOn<{ results: number[] }>("cpu", built, []);
  const naive = await runOn("cpu", built, [], { HOMP_TRANSFERS: "naive" });
  checkClose("homp", placed.results, expected.results, 1e-4);
  if (placed.stats.uploadedBytes * 4 > naive.stats.uploadedBytes)
    throw new Error("the arrays did not stay on the device");
}

async function measure(targetLines: number, callsites: number, repeats: number): Promise<Measured> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "homp-scale-"));
  try {
    const lines = writeProject(folder, targetLines, callsites, ROOT);
    const buildCommand = [HOMP, "build", "main.ts", "--outdir", "out"];
    const tsc = await medianOf(repeats, [TSC, "--noEmit"], folder);
    const build = await medianOf(repeats, buildCommand, folder);
    await checkBuild(folder);
    await measureProcess([HOMP, "profile", "main.ts", "--target", "cpu"], folder);
    const profiledBuild = await medianOf(repeats, [...buildCommand, "--profile", "homp.profile.json"], folder);
    await checkBuild(folder);
    return { lines, callsites, tsc, build, profiledBuild };
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

export const scale: Suite = {
  name: "scale",
  title: "Build time and memory on a large project",
  async run({ small, brief, report }) {
    const repeats = small || brief ? 1 : 3;
    const tenth = await measure(small ? 1000 : 5000, small ? 1 : 5, repeats);
    const whole = await measure(small ? 10_000 : 50_000, small ? 10 : 50, repeats);
    const print = ({ seconds, megabytes }: Usage): string => `${figure(seconds)} s, ${figure(megabytes)} MB`;
    report.table(
      ["Lines", "Callsites", "tsc --noEmit", "homp build", "With a profile"],
      [tenth, whole].map(({ lines, callsites, tsc, build, profiledBuild }) => [
        String(lines),
        String(callsites),
        ...[tsc, build, profiledBuild].map(print),
      ]),
    );
    const slower = ({ build, profiledBuild }: Measured): Usage =>
      build.seconds > profiledBuild.seconds ? build : profiledBuild;
    report.bar("build time over tsc's", slower(whole).seconds / whole.tsc.seconds, "at most", 2);
    report.bar("time at ten times the size", slower(whole).seconds / slower(tenth).seconds, "at most", 10);
    report.bar("memory at ten times the size", slower(whole).megabytes / slower(tenth).megabytes, "at most", 10);
  },
};
