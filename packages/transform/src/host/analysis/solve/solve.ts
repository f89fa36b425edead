/** Finds what every slot and field may hold: inclusion-based and field-sensitive, with the call graph found on the way. */
import type { SourceProject } from "../../../project.ts";
import type { HostProgram } from "../instructions.ts";
import { BASE_STEPS, CannotAnalyze, STEPS_PER_INSTRUCTION } from "../limits.ts";
import { followEscapes } from "./escape.ts";
import { openModules } from "./modules.ts";
import { followInspection } from "./protocols.ts";
import { Solver } from "./solver.ts";

export function solve(project: SourceProject, program: HostProgram): Solver {
  const solver = new Solver(project, program);
  followEscapes(solver);
  followInspection(solver);
  openModules(solver);
  if (solver.run(BASE_STEPS + STEPS_PER_INSTRUCTION * program.instructionCount)) return solver;
  const cause = "so many objects flow through the same variables that following them would take too long";
  throw new CannotAnalyze(project.entry, cause, "build the numeric part as a library of its own, and import it");
}
