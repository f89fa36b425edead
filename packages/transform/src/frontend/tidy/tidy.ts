/** Takes the IR from the shape that is easy to produce to the shape that is easy to analyse. */
import { allStatements } from "../../ir/walk.ts";
import { countLoops } from "./count-loops.ts";
import type { Program } from "./program.ts";
import { propagateValues } from "./propagate-values.ts";
import { removeDeadCode } from "./remove-dead-code.ts";
import { sinkDeclarations } from "./sink-declarations.ts";
import { structureJumps } from "./structure-jumps.ts";

/** Each pass opens chances for the others. The result is right after any number of rounds. */
const MOST_ROUNDS = 8;

export function tidy(lowered: Program): Program {
  let program = lowered;
  let previous = "";
  for (let round = 0; round < MOST_ROUNDS; round++) {
    program = { ...program, body: structureJumps(program.body) };
    program = countLoops(propagateValues(sinkDeclarations(program)));
    const outline = allStatements(program.body)
      .map((stmt) => stmt.kind)
      .join();
    if (outline === previous) break;
    previous = outline;
  }
  return { ...program, body: removeDeadCode(program).body };
}
