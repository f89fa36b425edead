import type { GpuLink, StagingPlan } from "../webgpu/link.ts";
import { WorkerLink } from "../webgpu/worker/worker-link.ts";

/** Returns at once, with the GPU still starting. */
export function linkGpu(staging: StagingPlan, adapter: number, distrustsShaders: boolean): GpuLink {
  return new WorkerLink(staging, adapter, distrustsShaders);
}
