/** Turns a narrowed stage into shaders: one for each schedule that its structure allows, best first. */
import type { Precision } from "../../ir/kernel.ts";
import type { Stage } from "../../ir/plan.ts";
import type { EmittedShader } from "./emitted-shader.ts";
import { ifSupported } from "./link-routines.ts";
import { matrixSchedules } from "./matrix-units/matrix-schedule.ts";
import { gridSchedules } from "./schedules/grid.ts";
import { histogramSchedules } from "./schedules/histogram.ts";
import { teamSchedules } from "./schedules/teams.ts";
import { tileSchedules } from "./schedules/tiles.ts";
import { transposeSchedules } from "./schedules/transpose.ts";

export type { EmittedShader };

/** None if the stage isn't legal on a GPU. */
export function emitShaders(stage: Stage, precision: Precision): EmittedShader[] {
  if (precision === "f64" || precision === "exact" || stage.sequential) return [];
  return ifSupported(() => {
    const general = gridSchedules(stage);
    return [
      ...matrixSchedules(stage),
      ...tileSchedules(stage),
      ...teamSchedules(stage),
      ...histogramSchedules(stage),
      ...transposeSchedules(stage),
      ...general,
    ];
  });
}
