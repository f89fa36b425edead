/** The C library, through an optional package. Without it, large transfers are slower and drivers may print notes. */
import { createRequire } from "node:module";
import { promisify } from "node:util";
import type * as Koffi from "koffi";
import { coreCount } from "./process.ts";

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
  return {
    addressOf: (bytes) => Number(koffi.address(bytes)),
    async copy(to, from, byteLength) {
      const slice = Math.min(byteLength, Math.max(MIN_SLICE_BYTES, Math.ceil(byteLength / COPYING_THREADS)));
      const others: Promise<void>[] = [];
      for (let at = slice; at < byteLength; at += slice)
        others.push(memcpyInPool(to + at, from + at, Math.min(slice, byteLength - at)));
      memcpy(to, from, slice);
      await Promise.all(others);
    },
  };
}
