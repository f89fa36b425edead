/** Copies one array to another on the device that holds it, so that it need not come home and go up again. */
import { DeviceFault } from "../device.ts";
import { recovering } from "../recovery/recover.ts";
import { cancelPrefetch, claimForReplica, copyOnDevice, fill } from "./movement.ts";
import { claimNotedWrites } from "./noted-writes.ts";
import { intersect, range, sizeOf, subtract } from "./ranges.ts";
import { isPrivate, type TrackedView } from "./registry.ts";
import { mayStay } from "./residence.ts";
import { hasShelter } from "./shelters.ts";
import type { Replica } from "./tracked-buffer.ts";
import { bytesOf } from "./views.ts";

/** If the host lacks less of the source than this, it may as well fetch that. */
const MIN_STALE_SHARE = 1 / 2;

/** The replica that a copy of the view had better be made from. */
export function holderOf(source: TrackedView): Replica | undefined {
  const bytes = bytesOf(source);
  const stale = intersect(source.tracked.stale, bytes);
  if (stale.length === 0 || sizeOf(stale) < MIN_STALE_SHARE * sizeOf(bytes)) return undefined;
  return source.tracked.replicas.find(
    ({ from, to, valid }) => from <= bytes[0] && bytes[1] <= to && subtract(stale, valid).length === 0,
  );
}

/** Puts the source's bytes at the start of the target, which has room for them. Says whether a device did. */
export function copyArray(source: TrackedView, target: TrackedView): boolean {
  const { tracked } = target;
  if (tracked === source.tracked || hasShelter(source.tracked) || !isPrivate(tracked) || !mayStay(tracked))
    return false;
  const read = bytesOf(source);
  const written = range(target.byteOffset, target.byteOffset + sizeOf(read));
  return recovering(() => {
    const holder = holderOf(source);
    if (!holder) return false;
    const { memory } = holder;
    try {
      memory.beginOperation(2 * sizeOf(read));
      memory.use(holder);
      const replica = memory.acquire({ tracked, view: bytesOf(target), touched: written });
      claimNotedWrites(source.tracked);
      fill(holder, read);
      cancelPrefetch(tracked);
      copyOnDevice(holder, replica, read, read[0] - written[0]);
      claimForReplica(replica, written);
      tracked.account ??= source.tracked.account;
      return true;
    } catch (error) {
      if (error instanceof DeviceFault && error.kind === "memory") return false;
      throw error;
    }
  });
}
