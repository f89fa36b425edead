/** The C library, through an optional package. Without it, large transfers are slower and drivers may print notes. */
import { createRequire } from "node:module";
import type * as Koffi from "koffi";

export interface Native {
  readonly koffi: typeof Koffi;
  readonly libc: ReturnType<typeof Koffi.load>;
}

/** Copies between threads' own memories, which JavaScript can do only by way of a third, shared one. */
export interface RawMemory {
  /** Holds for as long as the buffer is alive and attached. */
  addressOf(bytes: Uint8Array): number;
  memcpy(to: number, from: number, byteLength: number): void;
}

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

export function loadRawMemory(): RawMemory | undefined {
  const { koffi, libc } = loadNative() ?? {};
  if (!koffi || !libc) return undefined;
  return {
    addressOf: (bytes) => Number(koffi.address(bytes)),
    memcpy: libc.func("void memcpy(uintptr_t, uintptr_t, size_t)"),
  };
}
