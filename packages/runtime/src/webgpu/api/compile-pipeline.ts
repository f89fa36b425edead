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
  device.pushErrorScope("validation");
  const { descriptor, ...rest } = describe(device, source);
  const error = await device.popErrorScope();
  if (error) return error.message;
  try {
    return { id, pipeline: await device.createComputePipelineAsync(descriptor), ...rest };
  } catch (failure) {
    return (failure as Error).message || "the driver refused the shader";
  }
}

/** Returns at once. If the shader doesn't compile, the pipeline is invalid, and so is any submit that uses it. */
export function compileUnchecked(device: GPUDevice, id: number, source: PipelineSource): CompiledPipeline {
  const { descriptor, ...rest } = describe(device, source);
  return { id, pipeline: device.createComputePipeline(descriptor), ...rest };
}

function describe(
  device: GPUDevice,
  source: PipelineSource,
): Omit<CompiledPipeline, "id" | "pipeline"> & { descriptor: GPUComputePipelineDescriptor } {
  const buffers: GPUBufferBindingLayout[] = [
    { type: "uniform", hasDynamicOffset: true },
    ...source.writable.map(
      (writable): GPUBufferBindingLayout => ({ type: writable ? "storage" : "read-only-storage" }),
    ),
  ];
  const module = device.createShaderModule({ code: PRELUDE + source.code });
  const layout = device.createBindGroupLayout({
    entries: buffers.map((buffer, binding) => ({ binding, buffer, visibility: GPUShaderStage.COMPUTE })),
  });
  const descriptor = {
    layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
    compute: {
      module,
      entryPoint: "main",
      constants: Object.fromEntries((source.switchedOn ?? []).map((id) => [id, 1])),
    },
  };
  return { descriptor, layout, bindingCount: source.writable.length, uniformWords: source.uniformWords };
}
