import { coreCount, now } from "../../platform/process.ts";

/** Waking a thread costs tens of microseconds, so spin first, but only briefly where cores are scarce. */
const SPIN_MS = coreCount() >= 4 ? 1 : 0.02;

const root = Float64Array.of(2);

/** JavaScript has no pause instruction, and a tight spin slows the other thread. A chain of roots waits on little. */
function pauseBriefly(): void {
  for (let turn = 0; turn < 12; turn++) root[0] = Math.sqrt(root[0] + 3);
}

/** Watches a shared word for a while, and says whether it changed. */
export function changesSoon(words: Int32Array, index: number, seen: number): boolean {
  const endMs = now() + SPIN_MS;
  do {
    for (let spins = 0; spins < 100; spins++) {
      if (Atomics.load(words, index) !== seen) return true;
      pauseBriefly();
    }
  } while (now() < endMs);
  return false;
}
