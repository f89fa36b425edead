/** Places a program's transfers by a stored profile, if it has one. */
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import { DEFAULT_THRESHOLD, placeTransfers, type TransferPlan } from "@homp/transform/placement/place-transfers";
import type { ProfileView } from "@homp/transform/placement/profile-view";
import { findProbes } from "./find-probes.ts";
import type { Profile } from "./format.ts";
import { dropStale, viewProfile } from "./read-profile.ts";

export interface PlacedProgram {
  readonly program: AnalyzedProgram;
  readonly transfers: TransferPlan;
  readonly profile?: ProfileView;
  /** Says which of the profile's entries were stale. It reads on from the file's name. */
  readonly warning?: string;
}

export function applyProfile(
  program: AnalyzedProgram,
  stored: Profile | undefined,
  threshold: number = DEFAULT_THRESHOLD,
): PlacedProgram {
  if (!stored) return { program, transfers: placeTransfers(program, undefined, threshold) };
  const probes = findProbes(program);
  const { profile, warning } = dropStale(stored, probes, program.project);
  const view = viewProfile(profile, probes);
  const transfers = placeTransfers(program, view, threshold);
  return { program: { ...program, schedules: stored.schedules }, transfers, profile: view, warning };
}
