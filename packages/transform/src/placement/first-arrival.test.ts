import { expect, test } from "vitest";
import { firstArrival } from "./first-arrival.ts";

function chances(edges, from) {
  const walk = new Map();
  for (const [v, w, weight] of edges) walk.set(v, (walk.get(v) ?? new Map()).set(w, weight));
  return firstArrival(from, walk, new Set(["goal"]));
}

test("a loop of a billion trips doesn't hide what follows it", () => {
  const edges = [
    ["a", "b", 1],
    ["b", "a", 1e9],
    ["b", "c", 1],
    ["c", "goal", 9],
    ["c", "stop", 1],
  ];
  expect(chances(edges, "a")).toBeCloseTo(0.9, 5);
});

test("a walk that starts at a goal must come back to it", () => {
  expect(
    chances(
      [
        ["goal", "a", 1],
        ["a", "goal", 1],
        ["a", "stop", 3],
      ],
      "goal",
    ),
  ).toBeCloseTo(0.25);
});

test("a walk that never ends arrives nowhere", () => {
  expect(
    chances(
      [
        ["a", "b", 1],
        ["b", "a", 1],
      ],
      "a",
    ),
  ).toBe(0);
});
