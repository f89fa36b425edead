/** The C library, through an optional package. Without it, large transfers are slower and drivers may print notes. */
import { createRequire } from "node:module";
import { promisify } from "node:util";
import type * as Koffi from "koffi";
import { coreCount, nextTurn } from "./process.ts";

export interface Native {
  readonly koffi: typeof Koffi;
  readonly libc: ReturnType<typeof Koffi.load>;
}

/** Copies between threads' own memories, which JavaScript can do only by way of a third, shared one. */
export interface DirectCopier {
  /** Holds for as long as the buffer is alive and attached. */
  addressOf(bytes: Uint8Array): number;
  copy(to: number, from: number, byteLength: number): Promise<void>;
}

/** One core can't fill the memory bus. The rest come from Node's pool, which has four. */
const COPYING_THREADS = Math.min(4, coreCount());
const MIN_SLICE_BYTES = 256 << 10;
const MAX_UNANSWERED_PROBES = 4;

let native: Native | null | undefined;

export function loadNative(): Native | undefined {
  if (native === undefined) {
    try {
      const koffi: typeof Koffi = createRequire(import.meta.url)("koffi");
      native = process.platform === "linux" ? { koffi, libc: koffi.load(null) } : null;
    } catch {
      native = null;
    }
  }
  return native ?? undefined;
}

export function loadDirectCopier(): DirectCopier | undefined {
  const { koffi, libc } = loadNative() ?? {};
  if (!koffi || !libc) return undefined;
  const memcpy = libc.func("void memcpy(uintptr_t, uintptr_t, size_t)");
  const memcpyInPool = promisify(memcpy.async) as (to: number, from: number, byteLength: number) => Promise<void>;
  let unansweredProbes = 0;

  /**
   * The program may have blocked the whole pool, and a copy that is queued there can't be taken back. So this thread
   * copies alone until the pool has answered. Returns how far it got.
   */
  async function copyUntilPoolAnswers(to: number, from: number, byteLength: number): Promise<number> {
    let hasAnswered = false;
    if (unansweredProbes < MAX_UNANSWERED_PROBES) {
      unansweredProbes++;
      memcpyInPool(to, from, 0).then(() => {
        hasAnswered = true;
        unansweredProbes--;
      });
    }
    let copied = 0;
    while (!hasAnswered && byteLength - copied > 2 * MIN_SLICE_BYTES) {
      memcpy(to + copied, from + copied, MIN_SLICE_BYTES);
      copied += MIN_SLICE_BYTES;
      await nextTurn();
    }
    if (hasAnswered) return copied;
    memcpy(to + copied, from + copied, byteLength - copied);
    return byteLength;
  }

  return {
    addressOf: (bytes) => Number(koffi.address(bytes)),
    async copy(to, from, byteLength) {
      const start = await copyUntilPoolAnswers(to, from, byteLength);
      const rest = byteLength - start;
      const slice = Math.min(rest, Math.max(MIN_SLICE_BYTES, Math.ceil(rest / COPYING_THREADS)));
      const others: Promise<void>[] = [];
      for (let at = start + slice; at < byteLength; at += slice)
        others.push(memcpyInPool(to + at, from + at, Math.min(slice, byteLength - at)));
      memcpy(to + start, from + start, slice);
      await Promise.all(others);
    },
  };
}
