/** Lays out the arrays of a binding that has several, one after another in a temporary buffer. */
import { elementBytes } from "../abi/elements.ts";
import type { ShaderDefinition } from "../abi/kernel.ts";
import { alignDown, alignUp } from "../arithmetic.ts";
import type { DeviceLaunch } from "../device.ts";

export interface PackedArray {
  readonly array: number;
  /** In the array's own allocation. */
  readonly offset: number;
  readonly packedOffset: number;
  readonly byteLength: number;
}

export interface Pack {
  readonly binding: number;
  readonly byteLength: number;
  readonly arrays: readonly PackedArray[];
}

export interface Packing {
  readonly packs: readonly Pack[];
  /** The launch's origins, with those of packed arrays moved. */
  readonly origins: readonly number[];
}

export function packBindings(shader: ShaderDefinition, launch: DeviceLaunch): Packing {
  const origins = [...launch.origins];
  const packs: Pack[] = [];
  for (const [binding, members] of shader.bindings.entries()) {
    if (members.length === 1) continue;
    let packedOffset = 0;
    const arrays: PackedArray[] = [];
    for (const array of members) {
      const [from, to] = launch.spans?.[array] ?? [0, launch.allocations[array].byteLength];
      // Whole vectors are moved, so that each array keeps its alignment.
      const offset = alignDown(from, 16);
      const byteLength = alignUp(to, 16) - offset;
      origins[array] += (packedOffset - offset) / elementBytes(launch.stage.arrays[array].element);
      arrays.push({ array, offset, packedOffset, byteLength });
      packedOffset += byteLength;
    }
    packs.push({ binding, byteLength: packedOffset, arrays });
  }
  return { packs, origins };
}
