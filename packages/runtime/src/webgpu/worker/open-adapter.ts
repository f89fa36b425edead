import type { AdapterFacts } from "../protocol.ts";

const RAISED_LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupStorageSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupSizeY",
] as const;

/** Commands carry offsets as 32-bit words, and shaders index with an `i32`. */
const MAX_BINDING_BYTES = 2 ** 31;

export async function openAdapter(gpu: GPU): Promise<{ device: GPUDevice; facts: AdapterFacts }> {
  const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error("no WebGPU adapter was found");
  const { info, limits } = adapter;
  const features = [...adapter.features] as GPUFeatureName[];
  const device = await adapter.requestDevice({
    requiredFeatures: features,
    requiredLimits: Object.fromEntries(RAISED_LIMITS.map((name) => [name, limits[name]])),
  });
  const facts: AdapterFacts = {
    name: info.device.replace(/-+/g, " ").trim() || info.description,
    software: info.isFallbackAdapter,
    features,
    maxBindingBytes: Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize, MAX_BINDING_BYTES),
    maxBindings: limits.maxStorageBuffersPerShaderStage,
    maxWorkgroupBytes: limits.maxComputeWorkgroupStorageSize,
  };
  return { device, facts };
}
