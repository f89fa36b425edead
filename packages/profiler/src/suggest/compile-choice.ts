/** Compiles what was chosen, as a build would, for a trial. */
import type { LaunchSite } from "@homp/transform/directives/annotations";
import { printKernelModule } from "@homp/transform/emit/js/kernel-module";
import type { Block } from "@homp/transform/ir/nodes";
import { allExpressions, blocksOf } from "@homp/transform/ir/walk";
import { compileCodelet } from "@homp/transform/kernel/compile-kernel";
import { placeOf } from "@homp/transform/project";
import type { Candidate, Candidates } from "./candidates.ts";

export interface CompiledCandidate {
  /** A module that exports `site`. */
  readonly module: string;
  /** What its floats are computed in. `added f64` takes a clause, and the others don't. */
  readonly floats: "none" | "f32" | "f64" | "added f64";
}

/**
 * A codelet with no doubles among its data may compute in f32. That is what a program with `Float32Array`s expects,
 * but it would cost one that has only numbers and integer arrays half of its digits.
 */
export async function compileChoice(candidate: Candidate, candidates: Candidates): Promise<CompiledCandidate> {
  const first = await compile(candidate, candidates);
  const [{ inputs, outputs, precision }] = candidate.lowered?.variants ?? [];
  const hasSingles = [...inputs, ...outputs].some((one) => one.kind === "array" && one.array.element === "f32");
  if (precision !== "f32") return { module: first.module, floats: "f64" };
  if (!first.usesSingles) return { module: first.module, floats: "none" };
  if (hasSingles || candidate.isMarked) return { module: first.module, floats: "f32" };
  const { module } = await compile(candidates.withPrecision(candidate, "f64") ?? candidate, candidates);
  return { module, floats: "added f64" };
}

async function compile(
  { codelet, lowered, node }: Candidate,
  { project }: Candidates,
): Promise<{ module: string; usesSingles: boolean }> {
  if (!codelet || !lowered) throw new Error("a candidate that was refused has been chosen");
  const variants = await compileCodelet(codelet, lowered, () => {});
  const site = { codelet, node, condition: undefined, asynchronous: false } as LaunchSite;
  const module = printKernelModule({
    codelets: [{ codelet, inputNames: lowered.inputs.map(({ name }) => name), variants }],
    sites: [{ site, span: codelet.span, resultOrigins: undefined }],
    exports: new Map<typeof codelet | LaunchSite, string>([
      [codelet, "codelet"],
      [site, "site"],
    ]),
    placeOf: (span) => placeOf(project, span),
  });
  return { module, usesSingles: variants.some(({ plan }) => usesSingles(plan.driver.body)) };
}

/** On the driver's usual path. The versions for huge indices use an f32 to test their range. */
function usesSingles(driver: Block): boolean {
  return driver.some((stmt) =>
    stmt.kind === "launch"
      ? allExpressions(stmt.stage.body).some(
          ({ type, kind }) => type === "f32" && kind !== "const" && kind !== "convert",
        )
      : usesSingles(blocksOf(stmt).find((block) => block.length > 0) ?? []),
  );
}
