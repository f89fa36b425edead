import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import type { TransferPlan } from "@homp/transform/placement/place-transfers";
import type { ProfileView } from "@homp/transform/placement/profile-view";
import type { ChosenFlows } from "../flow/choose-flows.ts";
import type { Run } from "../read-run.ts";

/** All that a report is about. */
export interface Subject {
  readonly program: AnalyzedProgram;
  readonly transfers: TransferPlan;
  readonly profile?: ProfileView;
  readonly flows: ChosenFlows;
  readonly run: Run | undefined;
  readonly command: readonly string[];
}

export function sum<Item>(items: readonly Item[], amountOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string | number): Item[][] {
  const groups = new Map<string | number, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}
