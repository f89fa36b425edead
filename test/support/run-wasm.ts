/** Runs a narrowed stage on a CPU device. */
import type { Device } from "../../packages/runtime/src/device.ts";
import { emitWasm } from "../../packages/transform/src/emit/wasm/emit-wasm.ts";
import type { Precision } from "../../packages/transform/src/ir/kernel.ts";
import type { Stage } from "../../packages/transform/src/ir/plan.ts";
import type { TypedArray } from "./interpret.ts";
import { describeStage, type Run, runStage } from "./run-shader.ts";

export async function defineWasmStage(stage: Stage, precision: Precision = "f32") {
  return { ...describeStage(stage), shaders: [], wasm: await emitWasm(stage, precision) };
}

/** Returns the arrays' new contents. */
export async function runWasm(device: Device, stage: Stage, run: Run, precision?: Precision): Promise<TypedArray[]> {
  return runStage(device, await defineWasmStage(stage, precision), run);
}
