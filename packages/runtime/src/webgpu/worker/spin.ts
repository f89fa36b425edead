import { coreCount, now } from "../../platform/process.ts";

/** Waking a thread costs tens of microseconds, so spin first, but only briefly where cores are scarce. */
const SPIN_MS = coreCount() >= 4 ? 1 : 0.02;
/** For a thread whose last sleep proved shorter than this, as in a loop with a few milliseconds of work between calls. */
export const PATIENT_SPIN_MS = 4 * SPIN_MS;

const root = Float64Array.of(2);

/** JavaScript has no pause instruction, and a tight spin slows the other thread. A chain of roots waits on little. */
function pauseBriefly(): void {
  for (let turn = 0; turn < 12; turn++) root[0] = Math.sqrt(root[0] + 3);
}

/** Watches a shared word for a while, and says whether it changed. */
export function changesSoon(words: Int32Array, index: number, seen: number, isPatient = false): boolean {
  const endMs = now() + (isPatient ? PATIENT_SPIN_MS : SPIN_MS);
  do {
    for (let spins = 0; spins < 100; spins++) {
      if (Atomics.load(words, index) !== seen) return true;
      pauseBriefly();
    }
  } while (now() < endMs);
  return false;
}
