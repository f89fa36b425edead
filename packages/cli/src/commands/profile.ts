import fs from "node:fs";
import path from "node:path";
import { assembleProfile } from "@homp/profiler/assemble";
import { chooseCountedEdges } from "@homp/profiler/choose-counters";
import { REQUEST_VARIABLE, type RecordingRequest } from "@homp/profiler/collector/recording";
import { findProbes } from "@homp/profiler/find-probes";
import { printProfile } from "@homp/profiler/format";
import { instrument } from "@homp/profiler/instrument";
import { mergeProfiles } from "@homp/profiler/merge";
import { emitProgram } from "@homp/transform/emit-program";
import type { Invocation } from "../arguments.ts";
import { warn } from "../errors.ts";
import { currentPart, prepare, readProfile } from "../prepare.ts";
import { BuildCache, exitCodeOf } from "../run-program.ts";
import { writeFiles } from "../write-files.ts";

export async function profile(invocation: Invocation): Promise<number> {
  const out = invocation.flags.get("out") ?? "homp.profile.json";
  // A damaged profile is refused before the run rather than after it.
  const earlier = invocation.flags.has("merge") && fs.existsSync(out) ? readProfile(out) : undefined;
  const { program, transfers } = await prepare(invocation);
  const probes = findProbes(program);
  const counted = probes.flows.flatMap(chooseCountedEdges);

  const cache = new BuildCache();
  const modules = await emitProgram(program, transfers, cache.layout, instrument(program, probes, counted));
  const request: RecordingRequest = {
    references: probes.accesses.length,
    counters: counted.length,
    file: path.join(cache.folder, "recording.json"),
    parent: process.pid,
  };
  const collect = (): void => {
    if (!fs.existsSync(request.file)) {
      warn(`the program was stopped before it could finish, so ${out} was not written.`);
      return;
    }
    const recorded = assembleProfile(JSON.parse(fs.readFileSync(request.file, "utf8")), probes, counted);
    const whole = earlier ? mergeProfiles(currentPart(earlier, out, probes), recorded) : recorded;
    writeFiles(new Map([[out, printProfile(whole)]]));
    warn(`wrote ${out} (${whole.runs === 1 ? "1 run" : `${whole.runs} runs`}).`);
  };
  const variables = { ...invocation.variables, [REQUEST_VARIABLE]: JSON.stringify(request) };
  return exitCodeOf(
    await cache.run(program.project.entry.fileName, modules, invocation.programArguments, variables, collect),
  );
}
