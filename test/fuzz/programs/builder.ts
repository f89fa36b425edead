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
import { editProgram, emitProgram, type Instrument } from "@homp/transform/emit-program";
import { importRuntime } from "@homp/transform/output/emit-modules";
import { folderLayout } from "@homp/transform/output/layout";
import { DEFAULT_THRESHOLD, placeTransfers } from "@homp/transform/placement/place-transfers";
import { build, type PluginBuild } from "esbuild";

const KERNELS_FILE = "homp-kernels";

export const BUNDLING = {
  bundle: true,
  packages: "external",
  format: "esm",
  platform: "node",
  target: "node20",
  logLevel: "error",
} as const;

/** Runs the build in a folder, with an argument and more variables. */
export type RunBuild = (folder: string, argument: string, env: Record<string, string>) => Promise<unknown>;

async function emit(program: AnalyzedProgram, transfers, name: string) {
  const layout = folderLayout(program.project, path.join(program.project.root, name));
  for (const module of await emitProgram(program, transfers, layout)) {
    fs.mkdirSync(path.dirname(module.path), { recursive: true });
    fs.writeFileSync(module.path, module.code);
  }
}

/** The same edits, but esbuild strips the types and joins the files, which is several times quicker to make and to load. */
async function bundle(root: string, program: AnalyzedProgram, transfers, name: string, probe?: Instrument) {
  const { project } = program;
  const packageSpecifier = (entry: string) => pathToFileURL(path.join(root, `dist/${entry}.js`)).href;
  const { edits, kernels } = editProgram(program, transfers, { packageSpecifier }, probe);
  const sources = new Map([[KERNELS_FILE, kernels]]);
  for (const file of project.files) {
    importRuntime(edits.of(file), "homp/runtime", KERNELS_FILE, "module");
    sources.set(file.fileName, edits.of(file).apply().code);
  }
  const setup = (esbuild: PluginBuild) => {
    esbuild.onResolve({ filter: /^homp-kernels/ }, () => ({ path: KERNELS_FILE, namespace: "homp" }));
    esbuild.onResolve({ filter: /^file:/ }, () => ({ external: true }));
    esbuild.onLoad({ filter: /./ }, ({ path }) => ({ contents: sources.get(path), loader: "ts" }));
  };
  const outfile = path.join(project.root, name, "main.js");
  await build({ ...BUNDLING, entryPoints: [project.entry.fileName], outfile, plugins: [{ name: "edits", setup }] });
}

/** Builds into `none` with no profile, and into a folder for each profile, recorded with the argument given for it. */
export async function buildEveryWay(root: string, entry: string, profiles: Record<string, string>, run: RunBuild) {
  const program = await analyzeProgram(entry);
  // A build that gave up on the host code would match the plain run and test nothing.
  if (program.facts.diagnostics.length > 0) throw new Error(program.facts.diagnostics[0].cause);
  const unprofiled = placeTransfers(program, undefined, DEFAULT_THRESHOLD);
  await emit(program, unprofiled, "none");
  if (Object.keys(profiles).length === 0) return;

  const probes = findProbes(program);
  const counted = probes.flows.flatMap(chooseCountedEdges);
  await bundle(root, program, unprofiled, "instrumented", instrument(program, probes, counted));
  const file = path.join(program.project.root, "recording.json");
  const request = { references: probes.accesses.length, counters: counted.length, file, parent: process.pid };
  for (const [name, argument] of Object.entries(profiles)) {
    await run("instrumented", argument, { [REQUEST_VARIABLE]: JSON.stringify(request) });
    const profile = assembleProfile(JSON.parse(fs.readFileSync(file, "utf8")), probes, counted);
    await bundle(root, program, placeTransfers(program, viewProfile(profile, probes), DEFAULT_THRESHOLD), name);
  }
}
