import fs from "node:fs";
import path from "node:path";
import { chooseFlows } from "@homp/report/flow/choose-flows";
import { writePage } from "@homp/report/page/write-page";
import { type Run, readRun } from "@homp/report/read-run";
import { FOLDER_VARIABLE, RECORDING_FILE, REQUEST_FILE, type Request } from "@homp/report/recorder/recording";
import { type RunWatch, watchRun } from "@homp/report/watch-run";
import { parseSettings, SETTING_VARIABLES } from "@homp/runtime/settings";
import { emitProgram } from "@homp/transform/emit-program";
import type { OutputModule } from "@homp/transform/output/emit-modules";
import type { Invocation } from "../arguments.ts";
import { UsageError, warn } from "../errors.ts";
import { prepare } from "../prepare.ts";
import { type Ending, exitCodeOf } from "../run-program.ts";
import { TemporaryBuild } from "../temporary-build.ts";
import { writeFiles } from "../write-files.ts";

type Prepared = Awaited<ReturnType<typeof prepare>>;

export async function report(invocation: Invocation): Promise<number> {
  const { entry, flags, programArguments } = invocation;
  const out = flags.get("out") ?? "homp-report.html";
  if (fs.statSync(out, { throwIfNoEntry: false })?.isDirectory() || (fs.existsSync(out) && !/\.html?$/i.test(out))) {
    throw new UsageError(`${out} exists and is not an HTML file: give \`--out\` a name such as report.html`);
  }
  const prepared = await prepare(invocation);
  const flows = chooseFlows(prepared.program, prepared.transfers);
  const counted = flows.shown.map(({ flow }) => flow);
  const { run, ending } = flags.has("no-run")
    ? { run: undefined, ending: 0 }
    : await record(invocation, prepared, watchRun(prepared.program, prepared.transfers, counted));

  const given = [...flags].flatMap(([name, value]) =>
    name === "out" ? [] : name === "no-run" || name === "verify" ? [`--${name}`] : [`--${name}`, value],
  );
  const command = [
    "homp",
    "report",
    entry,
    ...given,
    ...(programArguments.length > 0 ? ["--", ...programArguments] : []),
  ];
  writeFiles(new Map([[out, writePage({ ...prepared, flows, run, command })]]));
  warn(`wrote ${out}.`);
  return exitCodeOf(ending);
}

async function record(
  invocation: Invocation,
  { program, transfers }: Prepared,
  watch: RunWatch,
): Promise<{ run: Run | undefined; ending: Ending }> {
  const build = new TemporaryBuild();
  const inCache = (name: string): string => path.join(build.folder, name);
  const settings = parseSettings({ ...process.env, ...invocation.variables });
  const request: Request = { ...watch.request, parent: process.pid, isNaive: settings.transfers === "naive" };
  const modules: OutputModule[] = [
    ...(await emitProgram(program, transfers, build.layout, watch.instrument)),
    { path: inCache(REQUEST_FILE), format: "json", code: JSON.stringify(request) },
  ];
  const statsPath = settings.statsPath ?? inCache("stats.json");
  const variables = { ...invocation.variables, [FOLDER_VARIABLE]: build.folder, [SETTING_VARIABLES.stats]: statsPath };

  let [recording, stats]: (string | undefined)[] = [];
  const ending = await build.run(
    program.project.entry.fileName,
    modules,
    invocation.programArguments,
    variables,
    () => {
      [recording, stats] = [inCache(RECORDING_FILE), statsPath].map(textOf);
    },
  );
  if (recording === undefined) {
    warn("the program was stopped before its first call, so the report has no run.");
    return { run: undefined, ending };
  }
  const outcome = { ending, stats: stats === undefined || typeof ending === "string" ? undefined : JSON.parse(stats) };
  return { run: readRun(JSON.parse(recording), outcome, program, modules, watch.counted), ending };
}

function textOf(file: string): string | undefined {
  return fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? fs.readFileSync(file, "utf8") : undefined;
}
