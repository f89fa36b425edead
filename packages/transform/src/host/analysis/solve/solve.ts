/** Finds what every slot and field may hold: inclusion-based and field-sensitive, with the call graph found on the way. */
import type { SourceProject } from "../../../source/project.ts";
import type { HostProgram } from "../instructions.ts";
import { BASE_INSTRUCTIONS, CannotAnalyze, CROWDED_CAPACITY, EXACT_EFFORT, MAX_EFFORT } from "../limits.ts";
import { followEscapes } from "./escape.ts";
import { openModules } from "./modules.ts";
import { followInspection } from "./protocols.ts";
import { type HoldsBack, Solver } from "./solver.ts";

export function solve(project: SourceProject, program: HostProgram, holdsBack?: HoldsBack): Solver {
  const solver = new Solver(project, program, holdsBack);
  followEscapes(solver);
  followInspection(solver);
  openModules(solver);
  const size = BASE_INSTRUCTIONS + program.instructionCount;
  solver.run(() => {
    const effort = solver.steps / size;
    if (effort > EXACT_EFFORT) solver.capacity = CROWDED_CAPACITY;
    if (effort <= MAX_EFFORT) return;
    const cause = "so many objects flow through the same variables that following them would take too long";
    throw new CannotAnalyze(project.entry, cause, "build the numeric part as a library of its own, and import it");
  });
  return solver;
}
