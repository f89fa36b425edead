import type { PipelineSource } from "../link.ts";
import type { CompiledPipeline } from "./batch.ts";

/** Legal, and printed code has a lot of it; Dawn would warn of each case. */
const PRELUDE = "diagnostic(off, chromium.unreachable_code); ";

/** Resolves to the pipeline, or to the compiler's message. */
export async function compilePipeline(
  device: GPUDevice,
  id: number,
  source: PipelineSource,
): Promise<CompiledPipeline | string> {
  const buffers: GPUBufferBindingLayout[] = [
    { type: "uniform", hasDynamicOffset: true },
    ...source.writable.map(
      (writable): GPUBufferBindingLayout => ({ type: writable ? "storage" : "read-only-storage" }),
    ),
  ];
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code: PRELUDE + source.code });
  const layout = device.createBindGroupLayout({
    entries: buffers.map((buffer, binding) => ({ binding, buffer, visibility: GPUShaderStage.COMPUTE })),
  });
  const pipelineLayout = device.createPipelineLayout({ bindGroupLayouts: [layout] });
  const error = await device.popErrorScope();
  if (error) return error.message;
  try {
    const pipeline = await device.createComputePipelineAsync({
      layout: pipelineLayout,
      compute: { module, entryPoint: "main" },
    });
    return { id, pipeline, layout, bindingCount: source.writable.length, uniformWords: source.uniformWords };
  } catch (failure) {
    return (failure as Error).message || "the driver refused the shader";
  }
}
