import type { Backend } from "../webgpu/api/open-adapter.ts";
import { loadQuietly } from "./quiet.ts";

/** Generated shaders check their own bounds and divisors. Results never depend on these. */
const DAWN_TOGGLES = ["disable_robustness", "disable_polyfills_on_integer_div_and_mod"];
/** These make Dawn offer the matrix units. */
const MATRIX_TOGGLES = ["allow_unsafe_apis", "vulkan_enable_f16_on_nvidia"];
const USUAL_TOGGLES = [...DAWN_TOGGLES, ...MATRIX_TOGGLES];

/** Dawn crashes if an instance is collected while its device lives. */
const instances: GPU[] = [];

/** Adapter 0 is the best. The others of its kind follow, and then it comes round again. */
export async function openDawn(adapter: number, distrustsShaders = false): Promise<Backend> {
  const toggles = distrustsShaders ? [] : USUAL_TOGGLES;
  if (adapter === 0) return createInstance(toggles);
  const all = await listAdapters(toggles);
  const choices = all.filter(({ info }) => info.isFallbackAdapter === all[0].info.isFallbackAdapter);
  return choices[adapter % choices.length] ?? createInstance(toggles);
}

/** An instance for each adapter, the best first. */
export async function listAdapters(toggles = USUAL_TOGGLES): Promise<(Backend & { readonly info: GPUAdapterInfo })[]> {
  const request = ({ gpu, quietly }: Backend): Promise<GPUAdapter | null> =>
    quietly(() => gpu.requestAdapter({ powerPreference: "high-performance" }));
  const best = await createInstance(toggles);
  const bestInfo = (await request(best))?.info;
  if (!bestInfo) return [];
  // Dawn lists its adapters only in the error for a name that none has, and can't tell apart two of one name.
  const listing = await request(await createInstance(toggles, "adapter=\n")).then(String, String);
  const names = new Set(Array.from(listing.matchAll(/name: '(.+)'/g), ([, name]) => name));
  const found = [{ ...best, info: bestInfo }];
  for (const name of names.size > 1 ? names : []) {
    const backend = await createInstance(toggles, `adapter=${name}`);
    const info = (await request(backend))?.info;
    if (info && info.device !== bestInfo.device) found.push({ ...backend, info });
  }
  return found;
}

async function createInstance(toggles: readonly string[], ...flags: string[]): Promise<Backend> {
  const { create, globals } = await import("webgpu");
  Object.assign(globalThis, globals, { instances });
  const quietly = loadQuietly();
  const gpu = quietly(() => create([`enable-dawn-features=${toggles}`, ...flags]));
  instances.push(gpu);
  return { gpu, quietly };
}
