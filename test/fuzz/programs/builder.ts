/** What `homp build` and `homp profile` do, but with one analysis for all the builds of a project. */
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { assembleProfile } from "@homp/profiler/assemble";
import { chooseCountedEdges } from "@homp/profiler/choose-counters";
import { REQUEST_VARIABLE } from "@homp/profiler/collector/recording";
import { findProbes } from "@homp/profiler/find-probes";
import { instrument } from "@homp/profiler/instrument";
import { viewProfile } from "@homp/profiler/read-profile";
import { type AnalyzedProgram, analyzeProgram } from "@homp/transform/analyze-program";
import { emitProgram, type Instrument } from "@homp/transform/emit-program";
import { folderLayout } from "@homp/transform/output/layout";
import { DEFAULT_THRESHOLD, placeTransfers } from "@homp/transform/placement/place-transfers";

/** Runs the build in a folder, with an argument and more variables. */
export type RunBuild = (folder: string, argument: string, env: Record<string, string>) => Promise<unknown>;

async function emit(root: string, program: AnalyzedProgram, transfers, name: string, probe?: Instrument) {
  const usual = folderLayout(program.project, path.join(program.project.root, name));
  const packageSpecifier = (entry: string) =>
    entry === "profile-collector" ? pathToFileURL(path.join(root, `dist/${entry}.js`)).href : `homp/${entry}`;
  for (const module of await emitProgram(program, transfers, { ...usual, packageSpecifier }, probe)) {
    fs.mkdirSync(path.dirname(module.path), { recursive: true });
    fs.writeFileSync(module.path, module.code);
  }
}

/** Builds into `none` with no profile, and into a folder for each profile, recorded with the argument given for it. */
export async function buildEveryWay(root: string, entry: string, profiles: Record<string, string>, run: RunBuild) {
  const program = await analyzeProgram(entry);
  // A build that gave up on the host code would match the plain run and test nothing.
  if (program.facts.diagnostics.length > 0) throw new Error(program.facts.diagnostics[0].cause);
  const unprofiled = placeTransfers(program, undefined, DEFAULT_THRESHOLD);
  await emit(root, program, unprofiled, "none");
  if (Object.keys(profiles).length === 0) return;

  const probes = findProbes(program);
  const counted = probes.flows.flatMap(chooseCountedEdges);
  await emit(root, program, unprofiled, "instrumented", instrument(program, probes, counted));
  const file = path.join(program.project.root, "recording.json");
  const request = { references: probes.accesses.length, counters: counted.length, file, parent: process.pid };
  for (const [name, argument] of Object.entries(profiles)) {
    await run("instrumented", argument, { [REQUEST_VARIABLE]: JSON.stringify(request) });
    const profile = assembleProfile(JSON.parse(fs.readFileSync(file, "utf8")), probes, counted);
    await emit(root, program, placeTransfers(program, viewProfile(profile, probes), DEFAULT_THRESHOLD), name);
  }
}
