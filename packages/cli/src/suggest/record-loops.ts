/** Runs the program once, as plain JavaScript with its loops counted. */
import fs from "node:fs";
import path from "node:path";
import type { Candidates } from "@homp/profiler/suggest/candidates";
import {
  LOOP_RECORDING_FILE,
  LOOP_REQUEST_VARIABLE,
  type LoopRecording,
  type LoopRequest,
  sampleFile,
} from "@homp/profiler/suggest/collector/loop-recording";
import { emitCountingProgram } from "@homp/profiler/suggest/instrument-loops";
import type { Ending } from "../run-program.ts";
import { TemporaryBuild } from "../temporary-build.ts";

export interface RecordedRun {
  readonly ending: Ending;
  /** Absent if the program was stopped before it had saved any. */
  readonly recording: LoopRecording | undefined;
  readonly samples: ReadonlyMap<number, Uint8Array>;
}

export async function recordLoops(
  candidates: Candidates,
  programArguments: readonly string[],
  output: "stdout" | "stderr",
): Promise<RecordedRun> {
  const build = new TemporaryBuild(output);
  const modules = await emitCountingProgram(candidates, build.layout);
  const request: LoopRequest = {
    candidates: candidates.all.length,
    calls: candidates.calls.length,
    sampled: candidates.all.flatMap(({ lowered }, id) => (lowered ? [id] : [])),
    folder: build.folder,
    parent: process.pid,
  };
  let recording: LoopRecording | undefined;
  const samples = new Map<number, Uint8Array>();
  const collect = (): void => {
    const names = new Set(fs.readdirSync(build.folder));
    const read = (name: string): Buffer => fs.readFileSync(path.join(build.folder, name));
    if (names.has(LOOP_RECORDING_FILE)) recording = JSON.parse(read(LOOP_RECORDING_FILE).toString());
    for (const id of request.sampled) if (names.has(sampleFile(id))) samples.set(id, read(sampleFile(id)));
  };
  const variables = { [LOOP_REQUEST_VARIABLE]: JSON.stringify(request) };
  const ending = await build.run(candidates.project.entry.fileName, modules, programArguments, variables, collect);
  return { ending, recording, samples };
}
