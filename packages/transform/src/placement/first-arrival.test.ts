import { Graph } from "@dagrejs/graphlib";
import { expect, test } from "vitest";
import { firstArrival } from "./first-arrival.ts";

function chances(edges, from) {
  const graph = new Graph();
  for (const [v, w, weight] of edges) graph.setEdge(v, w, weight);
  return firstArrival(graph, new Set(["goal"]), new Set(["stop"]))(from);
}

test("a loop of a billion trips doesn't hide what follows it", () => {
  const edges = [
    ["a", "b", 1],
    ["b", "a", 1e9],
    ["b", "c", 1],
    ["c", "goal", 9],
    ["c", "stop", 1],
    ["stop", "goal", 1],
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
