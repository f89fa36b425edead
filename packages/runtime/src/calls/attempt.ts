/** One visit to a callsite or region: tries a device, and keeps the books whichever way it goes. */
import type { CallObserver, Site } from "../abi/host.ts";
import { ABI_VERSION, type CodeletDefinition, OLDEST_ABI_VERSION } from "../abi/kernel.ts";
import type { Choice } from "../auto/cost-model.ts";
import { resumeHold, suspendHold } from "../coherence/residence.ts";
import { settings } from "../current-settings.ts";
import { now } from "../platform/process.ts";
import { observer } from "../report/observer.ts";
import { stats, tally } from "../report/stats.ts";
import { isTracing, trace } from "../report/trace.ts";
import { warnOnce } from "../report/warnings.ts";
import { chooseTarget, isModelled, recordTime, wouldUseGpu } from "./choose-target.ts";
import { rememberCall, synchronize } from "./directives.ts";
import { fitInputs } from "./fit-inputs.ts";
import { repeatCall } from "./repeat-call.ts";
import { type DeviceResult, runVariant } from "./run-variant.ts";
import { factsOf } from "./variant-facts.ts";
import { verify } from "./verify.ts";

const observers: CallObserver[] = [];

export function observeCalls(observer: CallObserver): void {
  observers.push(observer);
}

export function isObserved(): boolean {
  return observers.length > 0;
}

let offloads = true;

/** Whether every call must go by way of an `Attempt`, to be traced or accounted for. */
export function isWatched(): boolean {
  return isTracing || observers.length > 0 || !offloads;
}

/** A mock or a bundler's plugin may have changed code that a kernel holds, so from now on the originals run. */
export function stopOffloading(): void {
  offloads = false;
}

export function checkAbi({ abi, name }: CodeletDefinition): void {
  if (!(abi >= OLDEST_ABI_VERSION && abi <= ABI_VERSION))
    throw new Error(`homp: \`${name}\` was built by another version of homp. Build the program again.`);
}

export class Attempt {
  #choice: Choice | undefined = undefined;
  #result: DeviceResult | undefined = undefined;
  #startMs = 0;
  /** The inputs are known to be numbers and typed arrays, through which the original can reach no outside code. */
  #isSealed = false;

  constructor(
    readonly site: Site,
    readonly inputs: readonly unknown[],
  ) {
    if (isTracing || isObserved()) this.#startMs = now();
  }

  /** Returns the outputs, or nothing if the original must run, between `beforeOriginal` and `ranOriginal`. */
  tryDevice(): unknown[] | undefined {
    if (settings.targets[0] === "js") return undefined;
    const { site, inputs } = this;
    let refusal = offloads ? undefined : "a mock or a plugin may have changed its code";
    for (const variant of offloads ? site.codelet.variants : []) {
      const shapes = fitInputs(variant, inputs);
      if (typeof shapes === "number") {
        refusal ??= `\`${variant.inputs[shapes].name}\` is not what its type says`;
        continue;
      }
      this.#isSealed = variant.inputs.every(({ kind }) => kind !== "plain" && kind !== "plainRows");
      const { candidates } = factsOf(site.codelet, variant);
      // A hand-written kernel has no form for the CPU, and leaves that to the variant after it.
      if (!candidates.includes("cpu") && !wouldUseGpu(candidates)) continue;
      const choice = chooseTarget(site, variant, candidates, inputs, shapes);
      this.#choice = choice;
      if (choice.timed) synchronize();
      if (isModelled(choice)) this.#startMs = now();
      if (choice.target === "js") return undefined;
      const repeated = choice.shared ? undefined : repeatCall(site, inputs, choice.target);
      const result = repeated ?? runVariant(site, variant, inputs, shapes, choice.target, choice.shared);
      if (typeof result === "string") {
        refusal = result;
        continue;
      }
      rememberCall(site, variant, inputs, choice.target);
      if (choice.timed) synchronize();
      this.#end(result.ranOn);
      if (!settings.verify) return result.outputs;
      this.#result = result;
      return undefined;
    }
    this.declined(refusal ?? "it has no compiled form");
    return undefined;
  }

  /** Says, once for each site, that the original runs although a device was wanted. */
  declined(reason: string): void {
    const { place } = this.site;
    tally(stats.fallbacks, `${place}: ${reason}`);
    warnOnce(this.site, `${place} runs as plain JavaScript, since ${reason}`);
  }

  beforeOriginal(): void {
    if (!this.#result) stats.calls.js++;
    if (!this.#isSealed) suspendHold();
  }

  /** `finish` turns a device's outputs into the form of `returned`. */
  ranOriginal(returned: unknown, finish: ((outputs: unknown[]) => unknown) | undefined): void {
    if (!this.#isSealed) resumeHold();
    const result = this.#result;
    if (result) {
      const outputs = { name: "the result", value: returned, result: finish ? finish(result.outputs) : returned };
      verify(this.site, result.ranOn, this.inputs, [...(result.written ?? []), outputs]);
    } else {
      this.#end(undefined);
    }
  }

  #end(ranOn: string | undefined): void {
    const startMs = this.#startMs;
    if (startMs === 0) return;
    const { site } = this;
    const elapsedMs = now() - startMs - (observer?.spentMsSince(startMs) ?? 0);
    if (this.#choice) recordTime(this.#choice, elapsedMs);
    if (isTracing) trace("call", site.codelet.name, startMs, { source: site.place, device: ranOn ?? "js" });
    for (const one of observers) one.called(site, this.inputs, ranOn, elapsedMs);
  }
}
