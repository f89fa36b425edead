/** Places a program's transfers by a stored profile, if it has one. */
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import { DEFAULT_THRESHOLD, placeTransfers, type TransferPlan } from "@homp/transform/placement/place-transfers";
import type { ProfileView } from "@homp/transform/placement/profile-view";
import { findProbes, type Probes } from "./find-probes.ts";
import { OUTSIDE_SET, type Profile, SECTIONS } from "./format.ts";
import { dropStale, viewProfile } from "./read-profile.ts";

export interface PlacedProgram {
  readonly program: AnalyzedProgram;
  readonly transfers: TransferPlan;
  readonly profile?: ProfileView;
  /** Says which of the profile's entries were stale, or that none applies. It reads on from the file's name. */
  readonly warning?: string;
}

const OF_OTHERS = "is of another program, and says nothing of this one. Run `homp profile` on this one.";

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
  const said = warning ?? (isOfOthersOnly(profile, probes) ? OF_OTHERS : undefined);
  return { program: { ...program, schedules: stored.schedules }, transfers, profile: view, warning: said };
}

function isOfOthersOnly(profile: Profile, { keys }: Probes): boolean {
  const entries = SECTIONS.flatMap((section) => Object.keys(profile[section])).filter((key) => key !== OUTSIDE_SET);
  const own = new Set(SECTIONS.flatMap((section) => [...keys[section].values()]));
  return entries.length > 0 && !entries.some((key) => own.has(key));
}
