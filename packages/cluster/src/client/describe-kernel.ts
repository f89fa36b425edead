import type { ShaderDefinition } from "@homp/runtime/abi/kernel";
import type { TilingDefinition } from "@homp/runtime/abi/tiling";
import { hashOf } from "../engine/hash.ts";
import { objectionToWasm } from "../protocol/check-wasm.ts";
import type { Kernel } from "../protocol/kernel.ts";
import { readFormula } from "./read-formula.ts";

export interface StoredKernel {
  readonly hash: string;
  readonly bytes: Uint8Array;
}

const described = new WeakMap<TilingDefinition, StoredKernel | string>();

/** Or else why no worker may run it. */
export function describeKernel(tiling: TilingDefinition, allowsGpu: boolean): StoredKernel | string {
  const kernel = described.get(tiling) ?? describe(tiling, allowsGpu);
  described.set(tiling, kernel);
  return kernel;
}

function describe({ stage, accesses }: TilingDefinition, allowsGpu: boolean): StoredKernel | string {
  const { place, axes, uniforms, arrays, wasm } = stage;
  if (!wasm) return "it has no form for the CPU";
  const objection = objectionToWasm(wasm.code);
  if (objection) return `${objection}, which workers refuse`;
  const shaders = allowsGpu ? stage.shaders.flatMap(describeShader) : [];
  const kernel: Kernel = { place, axes, uniforms, arrays, accesses, shaders, wasm };
  const bytes = new TextEncoder().encode(JSON.stringify(kernel));
  return { hash: hashOf(bytes), bytes };
}

/** A worker is never tuned, and keeps shut the matrix units, which a prepared shader uses. Another can always stand in. */
function describeShader(shader: ShaderDefinition): Kernel["shaders"] {
  if (shader.onlyIfTuned) return [];
  const workgroups = readFormula(shader.workgroups);
  const applies = shader.applies && readFormula(shader.applies);
  if (shader.preparation || workgroups === undefined || (shader.applies && applies === undefined)) return [];
  const { shortcuts: _, ...portable } = shader;
  return [{ ...portable, workgroups, applies }];
}
