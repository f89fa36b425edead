/**
 * A driver that neither reads nor allocates does the same for the same inputs. So when a site's last call was one
 * launch, and the next has those very inputs, it goes straight to that launch. Loops of a few hundred calls end before
 * the engine has optimized the long way round, which then costs as much as the GPU's own round trip.
 */
import type { Site } from "../abi/host.ts";
import type { DeviceKind } from "../abi/kernel.ts";
import { mayStay } from "../coherence/residence.ts";
import { DeviceFault } from "../device.ts";
import { checkpointIfDue, recovering } from "../recovery/recover.ts";
import type { Account } from "../report/stats.ts";
import { countLaunches, stats } from "../report/stats.ts";
import { fillTile, launchStaged, type StagedTile } from "./run-tile.ts";
import type { DeviceResult } from "./run-variant.ts";

interface Repeatable {
  readonly inputs: readonly unknown[];
  readonly staged: StagedTile;
  readonly accounts: readonly (Account | undefined)[];
  readonly result: DeviceResult;
}

const repeatable = new WeakMap<Site, Repeatable>();

export function allowRepeat(site: Site, inputs: readonly unknown[], staged: StagedTile, result: DeviceResult): void {
  repeatable.set(site, { inputs, staged, accounts: staged.replicas.map(({ owner }) => owner.account), result });
}

/** Gives nothing if the call must go the long way. */
export function repeatCall(site: Site, inputs: readonly unknown[], target: DeviceKind): DeviceResult | undefined {
  const last = repeatable.get(site);
  if (last?.staged.memory.device.kind !== target) return undefined;
  for (let at = 0; at < inputs.length; at++) if (!Object.is(inputs[at], last.inputs[at])) return undefined;
  if (!recovering(() => launchAgain(last))) return undefined;
  stats.calls[target]++;
  countLaunches(last.staged.memory.device, 1);
  return last.result;
}

function launchAgain({ staged, accounts }: Repeatable): boolean {
  const { memory, replicas } = staged;
  memory.beginOperation(0);
  for (let at = 0; at < replicas.length; at++) {
    const { owner } = replicas[at];
    // Only the long way claims the host's noted writes.
    if (owner.noted || !memory.replicas.has(replicas[at]) || owner.isGone || !mayStay(owner)) return false;
    memory.use(replicas[at]);
    owner.account = accounts[at];
  }
  try {
    checkpointIfDue();
    fillTile(staged);
    launchStaged(staged);
    return true;
  } catch (error) {
    if (error instanceof DeviceFault && !error.isLoss) return false;
    throw error;
  }
}
