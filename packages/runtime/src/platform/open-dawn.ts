import type { Backend } from "../webgpu/api/open-adapter.ts";
import { loadQuietly } from "./quiet.ts";

/** Dawn crashes if an instance is collected while its device lives. */
const instances: GPU[] = [];

/** Adapter 0 is the best. The others of its kind follow, and then it comes round again. */
export async function openDawn(toggles: readonly string[], adapter: number): Promise<Backend> {
  const { create, globals } = await import("webgpu");
  Object.assign(globalThis, globals, { instances });
  const quietly = loadQuietly();
  const open = (...flags: string[]): GPU => {
    const gpu = quietly(() => create([`enable-dawn-features=${toggles.join(",")}`, ...flags]));
    instances.push(gpu);
    return gpu;
  };
  const best = open();
  if (adapter === 0) return { gpu: best, quietly };

  const request = (gpu: GPU): Promise<GPUAdapter | null> =>
    quietly(() => gpu.requestAdapter({ powerPreference: "high-performance" }));
  // Dawn lists its adapters only in the error for a name that none has, and can't tell apart two of one name.
  const listing = await request(open("adapter=\n")).then(String, String);
  const names = new Set(Array.from(listing.matchAll(/name: '(.+)'/g), ([, name]) => name));
  const bestInfo = (await request(best))?.info;
  const choices = [best];
  for (const name of names.size > 1 ? names : []) {
    const gpu = open(`adapter=${name}`);
    const info = (await request(gpu))?.info;
    if (info && info.device !== bestInfo?.device && info.isFallbackAdapter === bestInfo?.isFallbackAdapter)
      choices.push(gpu);
  }
  return { gpu: choices[adapter % choices.length], quietly };
}
