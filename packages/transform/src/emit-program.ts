/** The stages from an analysed program to its JavaScript. */
import type { AnalyzedProgram } from "./analyze-program.ts";
import type { LaunchSite } from "./directives/annotations.ts";
import { ProjectEdits } from "./edits/source-edits.ts";
import { printKernelModule } from "./emit/js/kernel-module.ts";
import { applyBarriers } from "./host/barriers/apply-barriers.ts";
import { emitModules, type OutputModule } from "./output/emit-modules.ts";
import type { Layout } from "./output/layout.ts";
import { applyHints } from "./placement/apply-hints.ts";
import type { TransferPlan } from "./placement/place-transfers.ts";
import { type KernelExports, nameKernelExports, referTo } from "./rewrite/kernel-exports.ts";
import { registerCaptures, registerCodelet } from "./rewrite/register-codelets.ts";
import { rewriteDataDirective } from "./rewrite/rewrite-data-directives.ts";
import { rewriteSite } from "./rewrite/rewrite-sites.ts";
import { placeOf, spanOf } from "./source/project.ts";

/** Adds edits of its own, as the profiler does. */
export type Instrument = (
  edits: ProjectEdits,
  exports: KernelExports,
  layout: Pick<Layout, "packageSpecifier">,
) => void;

export async function emitProgram(
  program: AnalyzedProgram,
  transfers: TransferPlan,
  layout: Layout,
  instrument?: Instrument,
): Promise<OutputModule[]> {
  const { edits, kernels } = editProgram(program, transfers, layout, instrument);
  return emitModules(program.project, edits, kernels, layout);
}

/** The edits of the source, and the text of the kernel module. */
export function editProgram(
  program: AnalyzedProgram,
  transfers: TransferPlan,
  layout: Pick<Layout, "packageSpecifier">,
  instrument?: Instrument,
): { edits: ProjectEdits; kernels: string } {
  const { project, annotations, lowered, compiled, facts } = program;
  const exports = nameKernelExports(annotations);
  const edits = new ProjectEdits();

  for (const [codelet, kernel] of lowered) {
    registerCaptures(kernel, edits);
    if (codelet.kind === "function") registerCodelet(codelet.node, kernel, referTo(codelet, exports), edits);
  }
  for (const site of annotations.sites) {
    const kernel = lowered.get(site.codelet);
    if (kernel) rewriteSite(site, kernel, referTo(site, exports), edits);
  }
  for (const directive of annotations.dataDirectives) {
    rewriteDataDirective(directive, lowered, exports, project.checker, edits);
  }
  applyHints(transfers, program.barriers, exports, edits);
  instrument?.(edits, exports, layout);
  applyBarriers(program.barriers, edits);

  const resultOriginsOf = (site: LaunchSite): readonly number[] | undefined => {
    const origins = facts.resultOrigins(site);
    return origins?.some((origin) => program.barriers.untracked.has(origin)) ? undefined : origins;
  };
  const kernels = printKernelModule({
    codelets: [...lowered].map(([codelet, { inputs }]) => ({
      codelet,
      inputNames: inputs.map(({ name }) => name),
      variants: compiled.get(codelet) ?? [],
    })),
    sites: annotations.sites
      .filter((site) => lowered.has(site.codelet))
      .map((site) => ({ site, span: spanOf(site.node), resultOrigins: resultOriginsOf(site) })),
    exports,
    schedules: program.schedules,
    placeOf: (span) => placeOf(project, span),
  });
  return { edits, kernels };
}
