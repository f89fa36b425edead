import { fileURLToPath } from "node:url";
import { expect, test, vi } from "vitest";
import { compareCases, newOutcome } from "./compare.ts";
import { generateCase } from "./generate.ts";
import { BOTH_BACK_ENDS, EVERY_SCHEDULE, harshRun, scaledRun } from "./runs.ts";
import { generateShapedCase } from "./shaped/generate.ts";

const root = fileURLToPath(new URL("../../..", import.meta.url));
/** A read out of bounds, minus itself; a counter that steps after a bail. */
const ONCE_WRONG = [7028, 402622];
/** A list that an open loop fills, by what it has stored. */
const ONCE_LEFT = [2004838];

// Each run has a limit of its own, which names the case that hangs.
vi.setConfig({ testTimeout: 600_000 });

// To see a case that fails: npm run fuzz:codelets -- --seed N --print
test.each([
  [40, "full", 1],
  [125, "small", 51],
])("%i %s random codelets give JavaScript's answers on both back ends", async (count, size, first) => {
  const cases = Array.from({ length: count }, (_, at) => generateCase(first + at, size));
  if (size === "full") cases.push(...ONCE_WRONG.map((seed) => generateCase(seed)));
  else cases.push(...ONCE_LEFT.map((seed) => generateCase(seed, "small")));
  const outcome = newOutcome();
  await compareCases(cases, BOTH_BACK_ENDS, root, outcome);
  expect(outcome.mismatches).toEqual([]);
  expect(outcome.calls.cpu.cpu).toBeGreaterThan(2.6 * count);
  expect(outcome.calls.webgpu.webgpu).toBeGreaterThan(0.8 * count);
});

test("40 small random codelets give JavaScript's answers under random caps and device lists", async () => {
  const cases = Array.from({ length: 40 }, (_, at) => generateCase(201 + at, "small"));
  const outcome = newOutcome();
  await compareCases(cases, [1, 4, 9].map(scaledRun).map(harshRun), root, outcome);
  expect(outcome.mismatches).toEqual([]);
  expect(outcome.tiled).toBeGreaterThan(5);
  expect(outcome.calls.scaled["webgpu,cpu"]).toBeGreaterThan(10);
});

test("20 random products, stencils and the like give JavaScript's answers under every schedule", async () => {
  const cases = Array.from({ length: 20 }, (_, at) => generateShapedCase(1 + at));
  const outcome = newOutcome();
  await compareCases(cases, EVERY_SCHEDULE.map(harshRun), root, outcome);
  expect(outcome.mismatches).toEqual([]);
  const kinds = ["tiles of 64 x 64", "teams of 8", "grid, sharing reads", "tiles with a halo", "transposing tiles"];
  expect(Object.keys(outcome.schedules)).toEqual(expect.arrayContaining([...kinds, "private bins"]));
});
