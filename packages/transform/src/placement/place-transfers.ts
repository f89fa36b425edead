/** Decides when bytes start to move. Barriers alone make the program right; all of this is for speed. */
import type { AnalyzedProgram } from "../analyze-program.ts";
import type { Touch } from "../host/facts.ts";
import { findParameters, type Parameter } from "./parameters.ts";
import { ProgramStates } from "./paths.ts";
import { type EarlyDownload, placeDownloads } from "./place-downloads.ts";
import { type PlacementContext, placeUploads, type WriteDecision } from "./place-uploads.ts";
import type { ProfileView } from "./profile-view.ts";
import { ArrayIdentities } from "./same-array.ts";
import { findUploadPoints, type UploadPoint } from "./upload-points.ts";

export const DEFAULT_THRESHOLD = 0.8;

export interface TransferPlan {
  readonly parameters: readonly Parameter[];
  readonly writes: readonly WriteDecision[];
  readonly downloads: readonly EarlyDownload[];
}

export function placeTransfers(
  program: AnalyzedProgram,
  profile?: ProfileView,
  threshold: number = DEFAULT_THRESHOLD,
): TransferPlan {
  const points = new Map<Touch, readonly UploadPoint[]>();
  const context: PlacementContext = {
    program,
    profile,
    threshold,
    states: new ProgramStates(profile),
    identities: new ArrayIdentities(program),
    uploadPointsOf(touch: Touch): readonly UploadPoint[] {
      const found = points.get(touch) ?? findUploadPoints(touch, program);
      points.set(touch, found);
      return found;
    },
  };
  const parameters = findParameters(program);
  return {
    parameters,
    writes: parameters.flatMap((parameter) => placeUploads(parameter, context)),
    downloads: parameters.flatMap((parameter) => placeDownloads(parameter, context)),
  };
}
