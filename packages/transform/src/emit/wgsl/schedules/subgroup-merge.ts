/**
 * Merges a team's partial results by shuffles within subgroups, and through workgroup memory only between them.
 *
 * WGSL promises neither a subgroup's size nor which threads are in it, so the shader looks, and shuffles only if
 * subgroups are whole runs of neighbouring threads. Either way it evaluates the same tree of neighbouring pairs, so the
 * bits depend on neither. `subgroupAdd` and its kin are not used: their order, and what they make of NaN, are the driver's.
 */
import { reference } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import type { Reduction, Variable } from "../../../ir/nodes.ts";
import { carriedVariables, combinePartials } from "../../../ir/reductions.ts";
import type { Span } from "../../../source/span.ts";
import type { Locator } from "../memory.ts";
import { StatementPrinter } from "../print-statements.ts";
import type { ShaderParts } from "../shader-builder.ts";
import { wgslType } from "../types.ts";
import type { Team } from "./team-printer.ts";

export const WITH_SUBGROUPS: Partial<ShaderParts> = {
  features: ["subgroups"],
  onlyIfTuned: true,
  header: "enable subgroups;",
  builtIns: ["@builtin(subgroup_invocation_id) subgroup_lane: u32", "@builtin(subgroup_size) subgroup_width: u32"],
};

export const LINKED_THREADS = `var<workgroup> is_scattered: atomic<u32>;

  // The length of the runs of neighbouring threads that can shuffle among themselves.
  fn linked_threads(thread: u32, subgroup_lane: u32, width: u32) -> u32 {
    let members = subgroupAdd(1u);
    let first = subgroupMin(thread);
    let is_run = (members == width) & (subgroup_lane == thread % width) & (first == thread - subgroup_lane);
    if (!is_run) { atomicStore(&is_scattered, 1u); }
    return select(1u, width, workgroupUniformLoad(&is_scattered) == 0u);
  }`;

/** Opens the entry point. */
export function declareLinkedLanes({ lanes, points, spacing }: Team): string {
  const threads = `linked_threads(thread, subgroup_lane, min(subgroup_width, ${lanes * points}u))`;
  return `let linked_lanes = max(${threads} / ${spacing}u, 1u);`;
}

export interface Merge {
  readonly code: string;
  /** After `code`, the team's result in every lane. */
  readonly results: ReadonlyMap<Variable, Variable>;
}

/** `slots` names an array of two elements a thread for each carried variable, since each round has its own part. */
export function mergeBySubgroups(
  scope: Locator,
  { lanes, points, spacing }: Team,
  reductions: readonly Reduction[],
  slots: ReadonlyMap<Variable, string>,
  span: Span,
): Merge {
  const { names } = scope;
  const carried = reductions.flatMap(carriedVariables);
  const standIns = (stem: string): Map<Variable, Variable> =>
    new Map(carried.map((variable) => [variable, names.standIn(names.fresh(stem), variable.type)]));
  // A sum's compensation is one lane's own, and would make the bits depend on which lane adds. These have none.
  const [results, others] = [standIns("merged"), standIns("other")];
  const each = (code: (own: string, other: string, slot: string, variable: Variable) => string): string =>
    carried
      .map((variable) => {
        const [own, other] = [results, others].map((map) => (map.get(variable) as Variable).name);
        return code(own, other, slots.get(variable) as string, variable);
      })
      .join("\n");
  const steps = reductions.flatMap((reduction) =>
    combinePartials(reduction, (variable) => reference(others.get(variable) as Variable, span), span),
  );
  const combine = new StatementPrinter(scope).block(copyBlock(steps, results));
  const shuffle = (name: string, own: string, by: string, { type }: Variable): string =>
    type === "bool" ? `(${name}(u32(${own}), ${by}) != 0u)` : `${name}(${own}, ${by})`;
  const team = spacing === 1 ? `thread / ${lanes}u` : `thread % ${points}u`;
  const code = `${each((own, _, __, variable) => `var ${own}: ${wgslType(variable.type)} = ${names.of(variable)};`)}
    // Each lane has the partial result numbered lane % left_over.
    for (var left_over = ${lanes}u; ; ) {
      let run = min(linked_lanes, left_over);
      for (var gap = ${spacing}u; gap < run * ${spacing}u; gap *= 2u) {
        ${each((own, other, _, variable) => `let ${other} = ${shuffle("subgroupShuffleXor", own, "gap", variable)};`)}
        ${combine}
      }
      left_over /= run;
      if (left_over == 1u) {
        let leader = subgroup_lane - lane % run * ${spacing}u;
        ${each((own, _, __, variable) => `${own} = ${shuffle("subgroupShuffle", own, "leader", variable)};`)}
        break;
      }
      let round_slots = ${team} * ${2 * lanes}u + left_over;
      if (lane % run == 0u && lane / run < left_over) {
        ${each((own, _, slot) => `${slot}[round_slots + lane / run] = ${own};`)}
      }
      workgroupBarrier();
      left_over /= 2u;
      let pair = round_slots + lane % left_over * 2u;
      ${each((own, other, slot) => `${own} = ${slot}[pair];\nlet ${other} = ${slot}[pair + 1u];`)}
      ${combine}
    }`;
  return { code, results };
}
