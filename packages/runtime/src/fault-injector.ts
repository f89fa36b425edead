export const FAULT_KINDS = ["lost", "crash", "invalid", "memory", "compile"] as const;
export type FaultKind = (typeof FAULT_KINDS)[number];

/** Strikes at the GPU's launches (or allocations, or compilations) numbered `first` to `last`, counting from 1. */
export interface PlannedFault {
  readonly kind: FaultKind;
  readonly first: number;
  readonly last: number;
}

/** Decides when to provoke real failures, so that recovery can be tested. */
export class FaultInjector {
  readonly #chances = new Map<FaultKind, number>();

  constructor(readonly plan: readonly PlannedFault[] = []) {}

  /** Call once at each chance for a fault of this kind. */
  strikes(kind: FaultKind): boolean {
    if (this.plan.length === 0) return false;
    const chance = (this.#chances.get(kind) ?? 0) + 1;
    this.#chances.set(kind, chance);
    return this.plan.some((fault) => fault.kind === kind && fault.first <= chance && chance <= fault.last);
  }
}
