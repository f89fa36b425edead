import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { compareCases, newOutcome } from "./compare.ts";
import { generateCase } from "./generate.ts";
import { BOTH_BACK_ENDS, scaledRun } from "./runs.ts";

const root = fileURLToPath(new URL("../../..", import.meta.url));
/** A read out of bounds, minus itself; a counter that steps after a bail. */
const ONCE_WRONG = [7028, 402622];

// To see a case that fails: npm run fuzz:codelets -- --seed N --print
test.each([
  [50, "full", 1],
  [150, "small", 51],
])("%i %s random codelets give JavaScript's answers on both back ends", async (count, size, first) => {
  const cases = Array.from({ length: count }, (_, at) => generateCase(first + at, size));
  if (size === "full") cases.push(...ONCE_WRONG.map((seed) => generateCase(seed)));
  const outcome = newOutcome();
  await compareCases(cases, BOTH_BACK_ENDS, root, outcome);
  expect(outcome.mismatches).toEqual([]);
  expect(outcome.calls.cpu.cpu).toBeGreaterThan(2.6 * count);
  expect(outcome.calls.webgpu.webgpu).toBeGreaterThan(0.8 * count);
});

test("40 small random codelets give JavaScript's answers under random caps and device lists", async () => {
  const cases = Array.from({ length: 40 }, (_, at) => generateCase(201 + at, "small"));
  const outcome = newOutcome();
  await compareCases(cases, [1, 4, 9].map(scaledRun), root, outcome);
  expect(outcome.mismatches).toEqual([]);
  expect(outcome.tiled).toBeGreaterThan(5);
  expect(outcome.calls.scaled["webgpu,cpu"]).toBeGreaterThan(10);
});
