/** The stages from a project's source to every fact that a build, a profile or an explanation needs. */
import type { TunedSchedules } from "@homp/runtime/abi/kernel";
import { BuildError, type Diagnostic, type Report } from "./diagnostics.ts";
import type { Annotations, Codelet } from "./directives/annotations.ts";
import { findAnnotations } from "./directives/find-annotations.ts";
import { lowerCodelet } from "./frontend/lower-codelet.ts";
import type { LoweredCodelet } from "./frontend/lowered.ts";
import { analyzeHost } from "./host/analysis/analyze-host.ts";
import type { BarrierPlan } from "./host/barriers/plan.ts";
import { planBarriers } from "./host/barriers/plan-barriers.ts";
import type { HostFacts } from "./host/facts.ts";
import { type CompiledKernel, compileCodelet, type Dump } from "./kernel/compile-kernel.ts";
import { checkDirectiveArguments } from "./rewrite/rewrite-data-directives.ts";
import { checkSite } from "./rewrite/rewrite-sites.ts";
import { loadProject, type SourceProject } from "./source/project.ts";

export interface AnalyzedProgram {
  /** From a profile, if there is one. */
  readonly schedules?: TunedSchedules;
  readonly project: SourceProject;
  readonly annotations: Annotations;
  readonly lowered: ReadonlyMap<Codelet, LoweredCodelet>;
  /** One for each of the codelet's variants. A codelet that the compiler failed on is left out, and runs as the original. */
  readonly compiled: ReadonlyMap<Codelet, readonly CompiledKernel[]>;
  readonly facts: HostFacts;
  readonly barriers: BarrierPlan;
  readonly warnings: readonly Diagnostic[];
}

/** Throws a `BuildError` with all of the program's mistakes, if it has any. */
export async function analyzeProgram(source: string | SourceProject, dump?: Dump): Promise<AnalyzedProgram> {
  const project = typeof source === "string" ? loadProject(source) : source;
  const diagnostics = [...project.syntaxErrors];
  const report: Report = (diagnostic) => void diagnostics.push(diagnostic);
  const stopOnErrors = (): void => {
    if (diagnostics.some(({ severity }) => severity === "error")) throw new BuildError(diagnostics);
  };
  stopOnErrors();

  const annotations = findAnnotations(project, report);
  const lowered = new Map<Codelet, LoweredCodelet>();
  for (const codelet of annotations.codelets) {
    const result = lowerCodelet(codelet, { project, annotations, report });
    if (result) lowered.set(codelet, result);
    for (const { parameter, span } of codelet.claims) {
      checkDirectiveArguments({ codelet, parameters: [parameter], span }, lowered, report);
    }
  }
  for (const site of annotations.sites) checkSite(site, report);
  for (const directive of annotations.dataDirectives) checkDirectiveArguments(directive, lowered, report);
  stopOnErrors();

  const compiled = new Map<Codelet, CompiledKernel[]>();
  for (const [codelet, kernel] of lowered) {
    const variants = await compileCodelet(codelet, kernel, report, dump).catch((error: unknown) => {
      report(compilerFault(codelet, error));
      return undefined;
    });
    if (variants) compiled.set(codelet, variants);
  }

  const facts = analyzeHost(project, annotations, lowered);
  diagnostics.push(...facts.diagnostics);
  stopOnErrors();
  const barriers = planBarriers(project, annotations, facts);
  return { project, annotations, lowered, compiled, facts, barriers, warnings: diagnostics };
}

/** The user's code is sound, so a fault of ours in one codelet should cost only its speed. */
function compilerFault({ label, span }: Codelet, error: unknown): Diagnostic {
  const origin = error instanceof Error ? (error.stack ?? error.message).split("\n", 2) : [String(error)];
  return {
    severity: "warning",
    code: "compiler-fault",
    span,
    cause: `homp failed to compile \`${label}\`, so it runs as plain JavaScript: ${origin.map((line) => line.trim()).join(" ")}`,
    fix: "this is a bug in homp: please report it with the function. Writing the loop another way may avoid it",
  };
}
