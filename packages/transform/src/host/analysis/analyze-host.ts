/**
 * The whole-program points-to, escape and effect analysis. It assumes nothing from types. It guarantees that for a
 * tracked creation every access and every escape is listed, provided that outside code leaves the built-ins alone.
 *
 *   lower/     source to instructions about references, one routine for each function
 *   solve/     instructions to sets of abstract values, one frame for each routine and context
 *   builtins/  what the standard library does with its arguments
 *   collect/   those sets to the facts that barriers and placement ask for
 */
import type { Diagnostic } from "../../diagnostics.ts";
import type { Annotations, Codelet } from "../../directives/annotations.ts";
import type { LoweredCodelet } from "../../frontend/lowered.ts";
import { type SourceProject, spanOf } from "../../source/project.ts";
import type { BufferSet, HostFacts } from "../facts.ts";
import { CollectedFacts } from "./collect/collect-facts.ts";
import { CannotAnalyze } from "./limits.ts";
import { lowerProgram } from "./lower/lower-modules.ts";
import { solve } from "./solve/solve.ts";

export function analyzeHost(
  project: SourceProject,
  annotations: Annotations,
  lowered: ReadonlyMap<Codelet, LoweredCodelet>,
): HostFacts {
  if (annotations.sites.length === 0) return knowingNothing([]);
  try {
    return new CollectedFacts(solve(project, lowerProgram(project, annotations.resident)), annotations, lowered);
  } catch (error) {
    if (!(error instanceof CannotAnalyze)) throw error;
    const cause = `${error.message}, so every array is copied to and from the device at every call`;
    return knowingNothing([
      { severity: "warning", code: "host-not-analyzed", span: spanOf(error.node), cause, fix: error.fix },
    ]);
  }
}

/** With no creation tracked and no stretch of code known to keep control, the runtime's safe default holds everywhere. */
function knowingNothing(diagnostics: readonly Diagnostic[]): HostFacts {
  const anything: BufferSet = { buffers: new Set(), outside: true };
  return {
    creations: [],
    touches: [],
    escapes: [],
    copies: [],
    builtinStores: [],
    diagnostics,
    buffersOf: () => anything,
    isPrimitive: () => false,
    callsOnlyFunctions: () => false,
    readsOnlyGetters: () => false,
    launchesOfOperation: () => undefined,
    leavesItself: () => true,
    inputsOf: () => new Map(),
    resultOrigins: () => undefined,
    effectsOf: () => ({ launches: anything, leaves: true, suspects: undefined }),
    calleesOf: () => [],
    callersOf: () => ({ nodes: [], unknown: true }),
  };
}
