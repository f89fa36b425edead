import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { loadRawMemory, type RawMemory } from "../../platform/native.ts";
import { CopyCrew, loadUnlessDismissed, startHelpers } from "./copy-crew.ts";

test.runIf(process.platform === "linux")("runs of any length are copied, alone and by helpers", async () => {
  const { addressOf, memcpy } = loadRawMemory() as RawMemory;
  let ownBytes = 0;
  const crew = new CopyCrew((to, from, length) => {
    ownBytes += length;
    memcpy(to, from, length);
  });
  const from = Buffer.alloc(40_000_003, "seven b");
  const to = Buffer.alloc(from.length + 1);
  const [target, source] = [to, from].map(addressOf);
  /** Returns the share that this thread copied. */
  const copyIn = (length) => {
    to.fill(0);
    ownBytes = 0;
    for (let at = 0; at < from.length; at += length) {
      crew.add(target + at, source + at, Math.min(length, from.length - at));
    }
    crew.finish();
    expect(to.subarray(0, -1).equals(from)).toBe(true);
    expect(to.at(-1)).toBe(0);
    return ownBytes / from.length;
  };

  expect(copyIn(from.length)).toBe(1);
  startHelpers(crew.memory, 3);
  while (copyIn(700_001) === 1) await sleep(50);
  for (const length of [61, 4000, 131_072, from.length]) copyIn(length);
  crew.dismiss();
  expect(loadUnlessDismissed(crew.memory, () => "loaded")).toBeUndefined();
});
