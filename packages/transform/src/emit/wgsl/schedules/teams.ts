/** A team of threads runs each point, and shares the iterations of its parallel loops. */

import type { Stage } from "../../../ir/plan.ts";
import { Definitions } from "../../../kernel/analysis/definitions.ts";
import { accessesIn, Strides } from "../../../kernel/analysis/strides.ts";
import type { EmittedShader } from "../emitted-shader.ts";
import { eachPoint, iterationsOf, pointCountOf } from "../launch-shape.ts";
import { ifSupported } from "../link-routines.ts";
import { ShaderBuilder } from "../shader-builder.ts";
import { MANY_POINTS, MAX_NUMBERED_POINTS, orderAxes } from "./grid.ts";
import { findHeldValues } from "./held-values.ts";
import { declareLinkedLanes, WITH_SUBGROUPS } from "./subgroup-merge.ts";
import { planTeam, type TeamPlan } from "./team-plan.ts";
import { type Team, TeamPrinter } from "./team-printer.ts";

const WIDE: Team = { lanes: 256, points: 1, spacing: 1 };
const MEDIUM: Team = { lanes: 64, points: 1, spacing: 1 };
const NARROW: Team = { lanes: 8, points: 16, spacing: 1 };
/** For loops that jump through memory, as down a column, while the points are neighbours. */
const ACROSS: Team = { lanes: 32, points: 8, spacing: 8 };
/** Reads longer stretches, which an H200 serves over twice as fast, but needs more points to fill a GPU. */
const FAR_ACROSS: Team = { lanes: 16, points: 16, spacing: 16 };

export function teamSchedules(stage: Stage): EmittedShader[] {
  const plan = planTeam(stage);
  if (!plan) return [];
  return chooseTeams(stage, plan).flatMap(([team, applies]) =>
    ifSupported(() => [teamShader(stage, plan, team, [applies])]),
  );
}

/** The same teams, for adapters with subgroups, if they have results to merge. */
export function subgroupSchedules(stage: Stage): EmittedShader[] {
  const plan = planTeam(stage);
  if (!plan?.loops.some((loop) => loop.parallel?.reductions.length)) return [];
  return chooseTeams(stage, plan)
    .filter(([team]) => team !== FAR_ACROSS && !team.held)
    .flatMap(([team]) => ifSupported(() => [teamShader(stage, plan, { ...team, bySubgroups: true }, [])]));
}

function chooseTeams(stage: Stage, plan: TeamPlan): [Team, string][] {
  const { loops, together } = plan;
  const definitions = new Definitions(stage.body);
  const points = pointCountOf(stage);
  const counts = loops.map((loop) => iterationsOf(loop, stage, definitions));
  const known = counts.filter((count) => count !== undefined);
  // Loops whose length is in the data, like the rows of a sparse matrix, are mostly short where there are many.
  const guess = `Math.max(8, ${MANY_POINTS} / (${points}))`;
  const iterations = `Math.max(${[...new Set(known.length < counts.length ? [...known, guess] : known)].join(", ")})`;
  const [axis] = orderAxes(stage).slice(-1);
  if (!axis) return [[WIDE, `${iterations} >= 32`]];

  const strides = new Strides(stage.body);
  const alongLoops = loops.reduce((sum, loop) => sum + strides.countJumps(accessesIn(loop.body), loop.counter), 0);
  const alongAxis = strides.countJumps(accessesIn(loops), axis);
  const areFew = `${points} < ${MANY_POINTS}`;
  if (alongLoops >= alongAxis) {
    const far: [Team, string] = [FAR_ACROSS, `${points} >= 8192 && ${areFew} && ${iterations} >= 64`];
    return [
      [WIDE, `${points} < 512 && ${iterations} >= 256`],
      ...(alongLoops > 0 ? [far] : []),
      [ACROSS, `${areFew} && ${iterations} >= 64`],
      [MEDIUM, `${points} < ${MANY_POINTS / 16} && ${iterations} >= 64`],
    ];
  }
  // A loop that is entered again and again pays for its barriers each time.
  const isRepeated = loops.some((loop) => !together.includes(loop));
  const held = findHeldValues(stage, plan);
  const holding: [Team, string][] = [
    [{ ...WIDE, held }, `${iterations} >= (${points} < 2048 ? 1024 : 2048)`],
    [{ ...MEDIUM, held }, `${iterations} >= 256`],
  ];
  return [
    ...(held.length > 0 ? holding : []),
    [WIDE, `${iterations} >= (${points} < 2048 ? 512 : 8192)`],
    [MEDIUM, `${iterations} >= (${points} < 2048 ? 48 : 256)`],
    [NARROW, `${iterations} >= ${isRepeated ? 64 : 8}`],
  ];
}

function teamShader(stage: Stage, plan: TeamPlan, team: Team, applies: readonly string[]): EmittedShader {
  const { lanes, points, spacing, bySubgroups, held } = team;
  const shader = new ShaderBuilder(stage);
  const printer = new TeamPrinter(shader, plan, team);
  const body = printer.point();
  const cuts = eachPoint(orderAxes(stage));
  // With one team, nothing may depend on `thread`, or WGSL would refuse barriers under conditions on the axes.
  const member = points === 1 ? "" : ` + thread ${spacing === 1 ? `/ ${lanes}u` : `% ${points}u`}`;
  return shader.finish({
    schedule: `teams of ${lanes}${spacing > 1 ? ", interleaved" : ""}${bySubgroups ? ", by subgroups" : ""}${held ? ", holding values" : ""}`,
    ...(bySubgroups && WITH_SUBGROUPS),
    threads: lanes * points,
    declarations: [...printer.declarations].join("\n"),
    main: `let points = ${shader.tileCount(cuts)};
      if (group * ${points}u >= points) { return; }
      let lane = thread / ${spacing}u % ${lanes}u;
      let point = group * ${points}u${member};
      let is_real = point < points;
      ${bySubgroups ? declareLinkedLanes(team) : ""}
      ${shader.declareTile("min(point, points - 1u)", cuts)}
      ${body}`,
    workgroups: `Math.ceil(${pointCountOf(stage)} / ${points})`,
    applies: [...applies, `${pointCountOf(stage)} < ${MAX_NUMBERED_POINTS}`],
    workgroupBytes: printer.workgroupBytes,
  });
}
