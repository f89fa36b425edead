/** Turns a narrowed stage into shaders: one for each schedule that its structure allows, best first. */
import type { Precision } from "../../ir/kernel.ts";
import type { Stage } from "../../ir/plan.ts";
import type { EmittedShader } from "./emitted-shader.ts";
import { ifSupported } from "./link-routines.ts";
import { matrixSchedules } from "./matrix-units/matrix-schedule.ts";
import { allPairsSchedules } from "./schedules/all-pairs.ts";
import { gridSchedules } from "./schedules/grid.ts";
import { haloSchedules } from "./schedules/halos.ts";
import { histogramSchedules } from "./schedules/histogram.ts";
import { subgroupSchedules, teamSchedules } from "./schedules/teams.ts";
import { tileSchedules } from "./schedules/tiles.ts";
import { transposeSchedules } from "./schedules/transpose.ts";

export type { EmittedShader };

/** Schedules whose gain has not been measured, so that only a profile chooses them. */
const FOR_TUNER = [subgroupSchedules, allPairsSchedules, haloSchedules];

/** None if the stage isn't legal on a GPU. */
export function emitShaders(stage: Stage, precision: Precision, forTuner = true): EmittedShader[] {
  if (precision === "f64" || precision === "exact" || stage.sequential) return [];
  return ifSupported(() => {
    const general = gridSchedules(stage);
    return [
      ...matrixSchedules(stage),
      ...tileSchedules(stage),
      ...teamSchedules(stage),
      ...histogramSchedules(stage),
      ...transposeSchedules(stage),
      ...(forTuner ? FOR_TUNER.flatMap((schedules) => schedules(stage)) : []),
      ...general,
    ];
  });
}
