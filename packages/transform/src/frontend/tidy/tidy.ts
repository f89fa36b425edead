/** Takes the IR from the shape that is easy to produce to the shape that is easy to analyse. */

import type { Kernel, KernelOutput } from "../../ir/kernel.ts";
import type { ArrayVariable } from "../../ir/nodes.ts";
import { allExpressions, allStatements } from "../../ir/walk.ts";
import type { Context } from "../core/context.ts";
import { assignDirectly } from "./assign-directly.ts";
import { buildRowInPlace } from "./build-rows-in-place.ts";
import { countLoops } from "./count-loops.ts";
import { hoistAllocations } from "./hoist-allocations.ts";
import { makeRoom } from "./make-room.ts";
import type { Program } from "./program.ts";
import { propagateValues } from "./propagate-values.ts";
import { removeDeadCode } from "./remove-dead-code.ts";
import { removeUnreadArrays } from "./remove-unread-arrays.ts";
import { simplifyChecks } from "./simplify-checks.ts";
import { sinkDeclarations } from "./sink-declarations.ts";
import { structureJumps } from "./structure-jumps.ts";
import { unswitchArrays } from "./unswitch-arrays.ts";

/** Each pass opens chances for the others. The result is right after any number of rounds. */
const MOST_ROUNDS = 8;

export function tidy(cx: Context, outputs: readonly KernelOutput[]): Pick<Kernel, "body" | "outputs"> {
  const arrays = new Set(outputs.flatMap((output) => (output.kind === "array" ? [output.array] : [])));
  const results = outputs.flatMap((output) => (output.kind === "scalar" ? [output.value] : []));
  // First, since it knows expressions by their identity, which every rewrite changes.
  const guarded = cx.undefineds.guard(cx.code.finish());
  const scoped = cx.rowCopies.reduce(buildRowInPlace, hoistAllocations(guarded, arrays, cx.shared));

  for (const { origin } of cx.lists.withSharedRows(guarded, arrays)) cx.hindsight.learn(origin, "fixed");

  const growing = cx.lists.all.flatMap(({ array, rows }) => [array, rows?.cells ?? array]);
  let program = simplify({ body: scoped, results }, new Set([...arrays, ...growing]));
  if (growing.length > 0) program = simplify({ ...program, body: makeRoom(cx, program.body) }, arrays);
  const unswitched = unswitchArrays(program.body);
  if (unswitched !== program.body) program = simplify({ ...program, body: unswitched }, arrays);

  const values = new Map(results.map((result, index) => [result, program.results[index]]));
  return {
    body: program.body,
    outputs: outputs.map((output) =>
      output.kind === "scalar" ? { ...output, value: values.get(output.value) ?? output.value } : output,
    ),
  };
}

function simplify(start: Program, outputs: ReadonlySet<ArrayVariable>): Program {
  let program = start;
  let previous = "";
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const body = simplifyChecks(structureJumps(removeUnreadArrays(program, outputs)));
    program = countLoops(propagateValues(assignDirectly(sinkDeclarations({ ...program, body }))));
    const outline = [...allStatements(program.body), ...allExpressions(program.body)].map((node) => node.kind).join();
    if (outline === previous) break;
    previous = outline;
  }
  return { ...program, body: removeDeadCode(program).body };
}
