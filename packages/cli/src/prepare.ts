/** What every command does first: analyses the program, and places its transfers by the profile, if one was given. */
import fs from "node:fs";
import { findProbes, type Probes } from "@homp/profiler/find-probes";
import { type Profile, ProfileError, parseProfile } from "@homp/profiler/format";
import { dropStale, viewProfile } from "@homp/profiler/read-profile";
import { type AnalyzedProgram, analyzeProgram } from "@homp/transform/analyze-program";
import { formatDiagnostics } from "@homp/transform/format-diagnostics";
import { DEFAULT_THRESHOLD, placeTransfers, type TransferPlan } from "@homp/transform/placement/place-transfers";
import type { ProfileView } from "@homp/transform/placement/profile-view";
import type { Invocation } from "./arguments.ts";
import { CommandError, messageOf, UsageError, warn } from "./errors.ts";
import { paintFor } from "./paint.ts";

export async function prepare({
  entry,
  flags,
}: Invocation): Promise<{ program: AnalyzedProgram; transfers: TransferPlan; profile?: ProfileView }> {
  const threshold = parseThreshold(flags.get("threshold"));
  const file = flags.get("profile");
  const stored = file === undefined ? undefined : { file, profile: readProfile(file) };
  const program = await analyzeProgram(entry);
  process.stderr.write(formatDiagnostics(program.warnings, process.cwd(), paintFor(process.stderr)));
  if (!stored) return { program, transfers: placeTransfers(program, undefined, threshold) };
  const probes = findProbes(program);
  const view = viewProfile(currentPart(stored.profile, stored.file, probes), probes);
  const { schedules } = stored.profile;
  return { program: { ...program, schedules }, transfers: placeTransfers(program, view, threshold), profile: view };
}

export function readProfile(file: string): Profile {
  if (!fs.existsSync(file))
    throw new UsageError(`the profile ${file} does not exist: record one with \`homp profile\``);
  try {
    return parseProfile(fs.readFileSync(file, "utf8"), file);
  } catch (error) {
    throw new CommandError(
      error instanceof ProfileError ? error.message : `${file} can't be read: ${messageOf(error)}`,
    );
  }
}

export function currentPart(stored: Profile, file: string, probes: Probes): Profile {
  const { profile, warning } = dropStale(stored, probes);
  if (warning) warn(`warning: ${file} ${warning}`);
  return profile;
}

function parseThreshold(text: string | undefined): number {
  if (text === undefined) return DEFAULT_THRESHOLD;
  const threshold = text.endsWith("%") ? Number(text.slice(0, -1)) / 100 : Number(text);
  if (threshold >= 0 && threshold <= 1) return threshold;
  throw new UsageError(`\`--threshold ${text}\` is not a probability: write it as 0.8 or 80%`);
}
