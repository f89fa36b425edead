/** What every command does first: analyses the program, and places its transfers by the profile, if one was given. */
import fs from "node:fs";
import { applyProfile, type PlacedProgram } from "@homp/profiler/apply-profile";
import { loadProfile, type Profile, ProfileError } from "@homp/profiler/format";
import { analyzeProgram } from "@homp/transform/analyze-program";
import { FileInputs } from "@homp/transform/source/file-inputs";
import { loadProject } from "@homp/transform/source/project";
import { type Invocation, requestOf } from "./arguments.ts";
import type { BuildRequest } from "./cache/build-store.ts";
import { CommandError, UsageError } from "./errors.ts";
import { printWarnings, type Warnings } from "./warnings.ts";

export async function prepare(invocation: Invocation): Promise<PlacedProgram> {
  const { warnings, ...placed } = await analyzeRequest(requestOf(invocation));
  process.stderr.write(printWarnings(warnings));
  return placed;
}

export async function analyzeRequest(request: BuildRequest): Promise<PlacedProgram & { warnings: Warnings }> {
  const inputs = new FileInputs();
  const stored = request.profile === undefined ? undefined : readProfile(request.profile, inputs);
  const placed = applyProfile(await analyzeProgram(loadProject(request.entry, inputs)), stored, request.threshold);
  const staleProfile = placed.warning && `${request.profile} ${placed.warning}`;
  return { ...placed, warnings: { diagnostics: placed.program.warnings, staleProfile } };
}

export function readProfile(file: string, inputs?: FileInputs): Profile {
  try {
    return loadProfile(file, inputs);
  } catch (error) {
    if (!(error instanceof ProfileError)) throw error;
    throw new (fs.existsSync(file) ? CommandError : UsageError)(error.message);
  }
}
