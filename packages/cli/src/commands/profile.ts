import fs from "node:fs";
import path from "node:path";
import { assembleProfile } from "@homp/profiler/assemble";
import { chooseCountedEdges } from "@homp/profiler/choose-counters";
import { REQUEST_VARIABLE, type RecordingRequest } from "@homp/profiler/collector/recording";
import { findProbes } from "@homp/profiler/find-probes";
import { printProfile } from "@homp/profiler/format";
import { instrument } from "@homp/profiler/instrument";
import { mergeProfiles } from "@homp/profiler/merge";
import { dropStale } from "@homp/profiler/read-profile";
import { emitProgram } from "@homp/transform/emit-program";
import type { Invocation } from "../arguments.ts";
import { warn } from "../errors.ts";
import { prepare, readProfile } from "../prepare.ts";
import { exitCodeOf } from "../run-program.ts";
import { TemporaryBuild } from "../temporary-build.ts";
import { writeFiles } from "../write-files.ts";

export async function profile(invocation: Invocation): Promise<number> {
  const out = invocation.flags.get("out") ?? invocation.config.profile ?? "homp.profile.json";
  // A damaged profile is refused before the run rather than after it.
  const earlier = invocation.flags.has("merge") && fs.existsSync(out) ? readProfile(out) : undefined;
  const { program, transfers } = await prepare({ ...invocation, config: { ...invocation.config, profile: undefined } });
  const probes = findProbes(program);
  const counted = probes.flows.flatMap(chooseCountedEdges);

  const build = new TemporaryBuild();
  const modules = await emitProgram(program, transfers, build.layout, instrument(program, probes, counted));
  const request: RecordingRequest = {
    references: probes.accesses.length,
    counters: counted.length,
    file: path.join(build.folder, "recording.json"),
    parent: process.pid,
  };
  const collect = (): void => {
    if (!fs.existsSync(request.file)) {
      warn(`the program was stopped before it could finish, so ${out} was not written.`);
      return;
    }
    const recorded = assembleProfile(JSON.parse(fs.readFileSync(request.file, "utf8")), probes, counted);
    const current = earlier && dropStale(earlier, probes, program.project);
    if (current?.warning) warn(`warning: ${out} ${current.warning}`);
    const whole = current ? mergeProfiles(current.profile, recorded) : recorded;
    writeFiles(new Map([[out, printProfile(whole)]]));
    warn(`wrote ${out} (${whole.runs === 1 ? "1 run" : `${whole.runs} runs`}).`);
  };
  const variables = { ...invocation.variables, [REQUEST_VARIABLE]: JSON.stringify(request) };
  return exitCodeOf(
    await build.run(program.project.entry.fileName, modules, invocation.programArguments, variables, collect),
  );
}
