import type { Quietly } from "../../platform/quiet.ts";
import type { AdapterFacts } from "../link.ts";

const RAISED_LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupStorageSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupSizeY",
] as const;

const USED_FEATURES = ["subgroups", "shader-f16", "chromium-experimental-subgroup-matrix"];

/** Commands carry offsets as 32-bit words, and shaders index with an `i32`. */
const MAX_BINDING_BYTES = 2 ** 31;

export interface Backend {
  readonly gpu: GPU;
  readonly quietly: Quietly;
}

export async function openAdapter({ gpu, quietly }: Backend): Promise<{ device: GPUDevice; facts: AdapterFacts }> {
  const adapter = await quietly(() => gpu.requestAdapter({ powerPreference: "high-performance" }));
  if (!adapter) throw new Error("no WebGPU adapter was found");
  const { info, limits } = adapter;
  const features = USED_FEATURES.filter((feature) => adapter.features.has(feature)) as GPUFeatureName[];
  const requiredLimits = Object.fromEntries(RAISED_LIMITS.map((name) => [name, limits[name]]));
  const device = await quietly(() => adapter.requestDevice({ requiredFeatures: features, requiredLimits }));
  const facts: AdapterFacts = {
    name: adapterName(info),
    software: info.isFallbackAdapter === true,
    features: [...features, ...matrixUnits(info)],
    maxBindingBytes: Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize, MAX_BINDING_BYTES),
    maxBindings: limits.maxStorageBuffersPerShaderStage,
    maxWorkgroupBytes: limits.maxComputeWorkgroupStorageSize,
  };
  return { device, facts };
}

interface MatrixConfig extends Record<"M" | "N" | "K", number> {
  readonly componentType: string;
  readonly resultComponentType: string;
}

/** The adapter's matrix products as names that a shader can ask for, such as `nvidia f16 f32 16x16x16 by 32`. */
function matrixUnits(info: GPUAdapterInfo & { readonly subgroupMatrixConfigs?: Iterable<MatrixConfig> }): string[] {
  if (info.subgroupMinSize !== info.subgroupMaxSize) return [];
  return [...(info.subgroupMatrixConfigs ?? [])].map(
    ({ componentType, resultComponentType, M, N, K }) =>
      `${info.vendor} ${componentType} ${resultComponentType} ${M}x${N}x${K} by ${info.subgroupMaxSize}`,
  );
}

/** Dawn gives the device's name in lower case, with hyphens for everything else. A browser tells less. */
export function adapterName({ device, description, vendor, architecture }: GPUAdapterInfo): string {
  return device.replace(/-+/g, " ").trim() || description || `${vendor} ${architecture}`.trim() || "GPU";
}
