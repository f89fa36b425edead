/** What `auto` knows of a site between the calls that it weighs. Most calls that stay in JavaScript get no further. */
import type { Site } from "../abi/host.ts";
import type { KernelVariant } from "../abi/kernel.ts";
import type { CallHistory } from "../auto/call-history.ts";
import { isHolding } from "../coherence/residence.ts";
import { stats } from "../report/stats.ts";
import { fitInputs } from "./fit-inputs.ts";

interface Pace {
  /** How many more calls it is sure to make. */
  callsAhead: number;
  last: { readonly variant: KernelVariant; readonly history: CallHistory } | undefined;
}

const paces = new WeakMap<Site, Pace>();

export function paceOf(site: Site): Pace {
  let pace = paces.get(site);
  if (!pace) {
    pace = { callsAhead: 0, last: undefined };
    paces.set(site, pace);
  }
  return pace;
}

export function foresee(site: Site, calls: number): void {
  paceOf(site).callsAhead = Number.isFinite(calls) ? calls : 0;
}

/** Counts a call off. Says whether the original should run at once, which is then all that is left to do. */
export function staysInJs(site: Site, inputs: readonly unknown[], isWatched: boolean): boolean {
  const pace = paces.get(site);
  if (pace === undefined) return false;
  pace.callsAhead = Math.max(0, pace.callsAhead - 1);
  const { last } = pace;
  // A hold may have to be lifted around the original.
  if (last === undefined || isWatched || isHolding()) return false;
  const shapes = fitInputs(last.variant, inputs);
  if (typeof shapes === "number" || !last.history.skips(last.variant.work(...shapes))) return false;
  stats.calls.js++;
  return true;
}
