import type { CodeletDefinition, DeviceKind, KernelVariant } from "../abi/kernel.ts";
import { type Account, accountFor, TEMPORARIES } from "../report/stats.ts";

/** What holds for every call of a variant. */
export interface VariantFacts {
  /** Where it may run, in the codelet's order of preference. */
  readonly candidates: readonly DeviceKind[];
  readonly mayBail: boolean;
  /** One for each input. */
  readonly accounts: readonly Account[];
}

const known = new WeakMap<KernelVariant, VariantFacts>();

export function factsOf(codelet: CodeletDefinition, variant: KernelVariant): VariantFacts {
  let facts = known.get(variant);
  if (!facts) {
    const { stages, inputs, bailsLate } = variant;
    const suitsGpu = stages.length === 0 || stages.some(({ shaders }) => shaders.length > 0);
    const suitsCpu = stages.every(({ wasm }) => wasm);
    // The CPU is where anything falls back to, whether or not the codelet lists it.
    const allowed = [...new Set([...codelet.targets, "cpu" as const])];
    facts = {
      candidates: allowed.filter((kind) => (kind === "cpu" ? suitsCpu : suitsGpu)),
      // A lone launch that fails has changed nothing.
      mayBail: bailsLate || (!suitsCpu && stages.length > 1),
      accounts: inputs.map((input) => ("element" in input ? accountFor(`${codelet.name}.${input.name}`) : TEMPORARIES)),
    };
    known.set(variant, facts);
  }
  return facts;
}
