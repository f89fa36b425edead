/** The passes from a kernel to everything that runs it, in order. */
import type { WasmDefinition } from "@homp/runtime/abi/kernel";
import type { Report } from "../diagnostics.ts";
import type { Codelet } from "../directives/annotations.ts";
import { emitWasm } from "../emit/wasm/emit-wasm.ts";
import { emitShaders } from "../emit/wgsl/emit-shaders.ts";
import type { EmittedShader } from "../emit/wgsl/emitted-shader.ts";
import { compileHandwritten } from "../emit/wgsl/handwritten/compile-handwritten.ts";
import type { LoweredCodelet } from "../frontend/lowered.ts";
import type { Kernel } from "../ir/kernel.ts";
import type { Plan, Stage } from "../ir/plan.ts";
import { printKernel } from "../ir/print.ts";
import { verifyKernel, verifyPlan, verifyStage } from "../ir/verify.ts";
import { allStatements } from "../ir/walk.ts";
import { narrowPlan } from "./narrow/narrow-plan.ts";
import { parallelize } from "./parallelize/parallelize.ts";
import { type PackedStage, packStage } from "./tiling/pack-stage.ts";

export interface StageCode {
  readonly shaders: readonly EmittedShader[];
  /** A hand-written kernel has none. */
  readonly wasm?: WasmDefinition;
  /** The stage's twin, for launches that don't fit their device. */
  readonly tiling?: { readonly packed: PackedStage; readonly code: StageCode };
}

export interface CompiledKernel {
  readonly plan: Plan;
  readonly stages: ReadonlyMap<Stage, StageCode>;
}

/** Receives the IR after each pass, before it is verified, so that broken IR can be read. */
export type Dump = (pass: string, text: string) => void;

/** A hand-written kernel goes before each variant, and takes the place of its shaders. */
export async function compileCodelet(
  codelet: Codelet,
  lowered: LoweredCodelet,
  report: Report,
  dump?: Dump,
): Promise<CompiledKernel[]> {
  const compiled: CompiledKernel[] = [];
  for (const kernel of lowered.variants) {
    const own = compileHandwritten(
      kernel,
      lowered.inputs.map(({ name }) => name),
      codelet,
      report,
    );
    if (own) compiled.push({ plan: own.plan, stages: new Map([[own.stage, { shaders: [own.shader] }]]) });
    compiled.push(await compileKernel(kernel, !own && codelet.targets.includes("webgpu"), dump));
  }
  return compiled;
}

async function compileKernel(kernel: Kernel, forGpu: boolean, dump?: Dump): Promise<CompiledKernel> {
  dump?.("lower", printKernel(kernel));
  verifyKernel(kernel);
  const wide = parallelize(kernel);
  dump?.("parallelize", printKernel(wide.driver));
  verifyPlan(wide, "wide");
  const plan = narrowPlan(wide);
  dump?.("narrow", printKernel(plan.driver));
  verifyPlan(plan, "narrowed");

  // Transfers set a streamed twin's pace, so it has no use for more schedules to tune.
  const emit = async (stage: Stage, isWhole: boolean): Promise<StageCode> => ({
    shaders: forGpu ? emitShaders(stage, kernel.precision, isWhole) : [],
    wasm: await emitWasm(stage, kernel.precision),
  });
  const stages = new Map<Stage, StageCode>();
  for (const stmt of allStatements(plan.driver.body)) {
    if (stmt.kind !== "launch" || stages.has(stmt.stage)) continue;
    const packed = packStage(stmt.stage);
    if (packed) verifyStage(packed.stage, "narrowed");
    stages.set(stmt.stage, {
      ...(await emit(stmt.stage, true)),
      tiling: packed && { packed, code: await emit(packed.stage, false) },
    });
  }
  return { plan, stages };
}
