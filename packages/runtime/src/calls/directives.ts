/** The data directives. They are hints: each only moves bytes sooner than the barriers would. */
import type { Hints, Site } from "../abi/host.ts";
import type { DeviceKind, KernelVariant } from "../abi/kernel.ts";
import { forEachLikelyRead } from "../coherence/awaited-reads.ts";
import type { DeviceMemory } from "../coherence/device-memory.ts";
import { bringHome, fill, startPrefetch } from "../coherence/movement.ts";
import { sizeOf } from "../coherence/ranges.ts";
import { type TrackedView, trackedView } from "../coherence/registry.ts";
import { mayStay, sendHome } from "../coherence/residence.ts";
import { bytesOf } from "../coherence/views.ts";
import { settings } from "../current-settings.ts";
import { DeviceFault } from "../device.ts";
import { devices } from "../devices.ts";
import { IN_BROWSER } from "../platform/process.ts";
import { recovering } from "../recovery/recover.ts";
import { accountFor } from "../report/stats.ts";
import { forcedDevice, isAuto } from "./choose-target.ts";
import { factsOf } from "./variant-facts.ts";

interface LastCall {
  readonly variant: KernelVariant;
  readonly inputs: readonly unknown[];
  readonly device: DeviceKind;
}

const lastCalls = new WeakMap<Site, LastCall>();

export function rememberCall(site: Site, variant: KernelVariant, inputs: readonly unknown[], device: DeviceKind): void {
  lastCalls.set(site, { variant, inputs, device });
}

export function lastPassed(site: Site, name: string): unknown {
  const last = lastCalls.get(site);
  return last?.inputs[last.variant.inputs.findIndex((input) => input.name === name)];
}

export const directive: Hints["directive"] = (kind, site, args) => {
  if (settings.targets[0] === "js") return;
  for (const arg of args) {
    const [name] = arg;
    const value = arg.length > 1 ? arg[1] : lastPassed(site, name);
    const view = trackedView(value);
    if (!view || view.tracked.isGone) continue;
    const { tracked } = view;
    if (kind === "release") sendHome([tracked]);
    else if (kind === "delegatedstore") recovering(() => bringHome(tracked, bytesOf(view)));
    else if (mayStay(tracked)) {
      tracked.account = accountFor(`${site.codelet.name}.${name}`);
      tracked.account.place = site.place;
      recovering(() => place(view, nextDevice(site), kind === "advancedload"));
    }
  }
};

export function synchronize(): void {
  recovering(() => {
    for (const { device } of devices.openedGpus) device.finish();
  });
}

export function synchronized(): Promise<void> {
  return IN_BROWSER ? fetchWhileWaiting() : devices.gpusFinished();
}

/** Brings the arrays that the host tends to read, and waits for devices that are still starting. */
async function fetchWhileWaiting(): Promise<void> {
  recovering(() => forEachLikelyRead(startPrefetch));
  await Promise.all([devices.gpusFinished(), devices.started()]);
}

/** Under `auto` the best guess is where the site last ran. With several devices, only a launch knows who needs what. */
function nextDevice(site: Site): DeviceMemory | undefined {
  if (settings.targets.length > 1 || settings.cluster) return undefined;
  const { codelet } = site;
  const variant = lastCalls.get(site)?.variant ?? codelet.variants[0];
  const kind = isAuto ? lastCalls.get(site)?.device : variant && forcedDevice(factsOf(codelet, variant).candidates);
  if (kind === undefined) return undefined;
  return kind === "cpu" ? devices.cpu() : devices.gpu();
}

function place(view: TrackedView, memory: DeviceMemory | undefined, withData: boolean): void {
  if (!memory) return;
  const bytes = bytesOf(view);
  try {
    memory.beginOperation(sizeOf(bytes));
    const replica = memory.acquire({ tracked: view.tracked, view: bytes, touched: bytes });
    if (withData) fill(replica, bytes);
  } catch (error) {
    // The call will find out that there is no room, and say so.
    if (!(error instanceof DeviceFault && error.kind === "memory")) throw error;
  }
}
