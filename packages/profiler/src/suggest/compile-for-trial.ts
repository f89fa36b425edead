import type { LaunchSite } from "@homp/transform/directives/annotations";
import { printKernelModule } from "@homp/transform/emit/js/kernel-module";
import { compileCodelet } from "@homp/transform/kernel/compile-kernel";
import { placeOf, type SourceProject } from "@homp/transform/source/project";
import type { Candidate } from "./candidates.ts";

/** Compiles the candidate as a build would, into a module that exports `site`. */
export async function compileForTrial({ codelet, lowered, node }: Candidate, project: SourceProject): Promise<string> {
  if (!codelet || !lowered) throw new Error("a candidate that was refused has been chosen");
  const variants = await compileCodelet(codelet, lowered, () => {});
  const site = { codelet, node, condition: undefined, asynchronous: false } as LaunchSite;
  return printKernelModule({
    codelets: [{ codelet, inputNames: lowered.inputs.map(({ name }) => name), variants }],
    sites: [{ site, span: codelet.span, resultOrigins: undefined }],
    exports: new Map<typeof codelet | LaunchSite, string>([
      [codelet, "codelet"],
      [site, "site"],
    ]),
    placeOf: (span) => placeOf(project, span),
  });
}
