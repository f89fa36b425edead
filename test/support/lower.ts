/** Source text in, kernels out, for the tests of everything that comes after the front end. */
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { Diagnostic } from "../../packages/transform/src/diagnostics.ts";
import { findAnnotations } from "../../packages/transform/src/directives/find-annotations.ts";
import { lowerCodelet } from "../../packages/transform/src/frontend/lower-codelet.ts";
import type { LoweredCodelet } from "../../packages/transform/src/frontend/lowered.ts";
import type { Kernel } from "../../packages/transform/src/ir/kernel.ts";
import { verifyKernel } from "../../packages/transform/src/ir/verify.ts";
import { loadProject } from "../../packages/transform/src/source/project.ts";

export interface LoweredProject {
  /** By label, in source order. Refused codelets are absent. */
  codelets: Map<string, LoweredCodelet>;
  diagnostics: Diagnostic[];
}

/** Lowers every codelet and region of the files, of which the first is the entry. Loading takes most of a second. */
export function lowerFiles(files: Record<string, string>): LoweredProject {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "homp-lower-"));
  try {
    for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
    const project = loadProject(path.join(folder, Object.keys(files)[0]));
    const diagnostics: Diagnostic[] = [];
    const report = (diagnostic: Diagnostic) => void diagnostics.push(diagnostic);
    const annotations = findAnnotations(project, report);
    const codelets = new Map<string, LoweredCodelet>();
    for (const codelet of annotations.codelets) {
      const lowered = lowerCodelet(codelet, { project, annotations, report });
      for (const kernel of lowered?.variants ?? []) verifyKernel(kernel);
      if (lowered) codelets.set(codelet.label, lowered);
    }
    return { codelets, diagnostics };
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

/**
 * The first variant of each codelet, by label. If the source has no `codelet` or `region` directive, every function
 * declared at the start of a line is one. Inputs come in the order of the parameters, without the unused ones.
 */
export function lowerKernels(source: string): Record<string, Kernel> {
  const isAnnotated = /#pragma homp .*\b(codelet|region)\b/.test(source);
  const text = isAnnotated ? source : source.replace(/^\s*function /gm, "\n// #pragma homp codelet\nfunction ");
  const { codelets, diagnostics } = lowerFiles({ "main.ts": text });
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  if (errors.length > 0) throw new Error(errors.map(({ span, cause }) => `line ${span.line}: ${cause}`).join("\n"));
  return Object.fromEntries([...codelets].map(([label, { variants }]) => [label, variants[0]]));
}
