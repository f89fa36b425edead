import type { StageDefinition } from "../abi/kernel.ts";
import type { TilingDefinition } from "../abi/tiling.ts";

const twins = new WeakMap<StageDefinition, TilingDefinition>();

/** The stage's packed twin, which is made once, when it is first needed. */
export function twinOf(stage: StageDefinition): TilingDefinition | undefined {
  const twin = twins.get(stage) ?? stage.tiling?.();
  if (twin) twins.set(stage, twin);
  return twin;
}
