import { DirectLink } from "../../webgpu/direct/direct-link.ts";
import type { GpuLink, StagingPlan } from "../../webgpu/link.ts";

declare const navigator: { readonly gpu?: GPU };

/** Returns at once, with the GPU still starting. A browser offers one adapter. */
export function linkGpu(staging: StagingPlan): GpuLink {
  return new DirectLink(staging, navigator.gpu);
}
