/** Runs one call's driver, from binding its inputs to handing over its outputs. */
import type { Site } from "../abi/host.ts";
import type { DeviceKind, DriverValue, KernelVariant } from "../abi/kernel.ts";
import { makePrivate, register } from "../coherence/registry.ts";
import { mayStay, sendHome } from "../coherence/residence.ts";
import { settings } from "../current-settings.ts";
import { accountFor, settleAccount, stats } from "../report/stats.ts";
import { isTracing } from "../report/trace.ts";
import { Bindings } from "./bindings.ts";
import { BoundArray } from "./bound-array.ts";
import type { Shape } from "./fit-inputs.ts";
import { DeviceCall } from "./kernel-call.ts";
import { Launcher, NoDeviceError } from "./launcher.ts";
import { allowRepeat } from "./repeat-call.ts";
import { Undo } from "./undo.ts";
import { factsOf } from "./variant-facts.ts";
import type { WrittenInput } from "./verify.ts";

export interface DeviceResult {
  readonly outputs: unknown[];
  /** The kinds of device that ran a part, joined by commas. */
  readonly ranOn: string;
  /** Under `--verify`: what the device wrote, none of which has reached the program. */
  readonly written?: readonly WrittenInput[];
}

/** Returns the result, or else why the original must run, in which case the program's arrays are as they were. */
export function runVariant(
  site: Site,
  variant: KernelVariant,
  inputs: readonly unknown[],
  shapes: readonly Shape[],
  preferred: DeviceKind,
  shared = false,
): DeviceResult | string {
  const { accounts, candidates, mayBail } = factsOf(site.codelet, variant);
  for (const account of accounts) account.place = site.place;
  const bindings = new Bindings(variant, inputs);
  const undo = mayBail ? new Undo() : undefined;
  const launcher = new Launcher(preferred, shared, candidates, undo);
  const call = new DeviceCall(launcher);
  try {
    const results = bindings.bind(shapes, accounts, settings.verify) ?? drive(variant, call, bindings.values);
    if (typeof results === "string") {
      if (!launcher.canUndo) throw new Error(`homp: ${site.place}: ${results}, and the call is already half done`);
      undo?.restore();
      return results;
    }
    const outputs = results.map((result, at) => outputOf(result, variant.outputs[at], site, call));
    bindings.fetchCopies();
    const ranOn = countCall(launcher, preferred);
    if (settings.verify) return { outputs, ranOn, written: writtenInputs(variant, inputs, bindings) };
    bindings.commit();
    const result = { outputs, ranOn };
    const tile = call.isRepeatable && bindings.isDirect && !isTracing && launcher.onlyTile;
    if (tile) allowRepeat(site, inputs, tile, result);
    return result;
  } finally {
    undo?.release();
    call.end();
    bindings.release();
  }
}

function drive(variant: KernelVariant, call: DeviceCall, values: DriverValue[]): DriverValue[] | string {
  try {
    return variant.run(call, ...values);
  } catch (error) {
    if (error instanceof NoDeviceError) return error.message;
    throw error;
  }
}

function outputOf(result: DriverValue, kind: KernelVariant["outputs"][number], site: Site, call: DeviceCall): unknown {
  if (!(result instanceof BoundArray)) return result;
  if (result.value !== undefined) return result.value;
  const { tracked } = result;
  tracked.account = settleAccount(tracked.account, accountFor(`${site.codelet.name}.(returned)`));
  tracked.account.place = site.place;
  call.keep(tracked);
  if (kind === "plain") {
    sendHome([tracked]);
    result.value = listOf(result.hostView());
  } else {
    result.value = result.hostView();
    register(tracked);
    if (site.resultOrigins && !settings.verify) makePrivate(tracked, site.resultOrigins);
    if (settings.verify || !mayStay(tracked)) sendHome([tracked]);
  }
  return result.value;
}

/** `Array.from` would go through an iterator, which is ten times as slow. */
function listOf(view: ArrayLike<number>): number[] {
  const list = new Array<number>(view.length);
  for (let at = 0; at < view.length; at++) list[at] = view[at];
  return list;
}

function countCall({ usedGpu, usedCpu, usedCluster }: Launcher, preferred: DeviceKind): string {
  const kinds: (DeviceKind | "cluster")[] = [];
  if (usedGpu) kinds.push("webgpu");
  if (usedCpu) kinds.push("cpu");
  if (usedCluster) kinds.push("cluster");
  if (kinds.length === 0) kinds.push(preferred);
  for (const kind of kinds) stats.calls[kind]++;
  return kinds.join();
}

function writtenInputs(variant: KernelVariant, inputs: readonly unknown[], bindings: Bindings): WrittenInput[] {
  return variant.inputs.flatMap((input, at) =>
    "written" in input && input.written ? [{ name: input.name, value: inputs[at], result: bindings.resultOf(at) }] : [],
  );
}
