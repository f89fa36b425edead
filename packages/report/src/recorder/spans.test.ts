import { expect, test } from "vitest";
import { EXACT_SPANS, MOST_SPANS, Spans } from "./spans.ts";

test.each([0, 1e-4, 3])("a long lane keeps its totals and its first events, at %d ms between them", (gapMs) => {
  const [spans, events] = [new Spans(), 100_000];
  for (let at = 0; at < events; at++)
    spans.add(at === 77_777 ? "slow" : "quick", at, at * gapMs, at * gapMs + (at === 77_777 ? 2 : 1), 8);
  const total = (key) => spans.all.reduce((sum, span) => sum + span[key], 0);
  expect(spans.all.length).toBeLessThanOrEqual(MOST_SPANS);
  expect([total("count"), total("bytes"), Math.round(total("busyMs"))]).toEqual([events, 8 * events, events + 1]);
  expect(spans.all.slice(0, EXACT_SPANS).map(({ line }) => line)).toEqual([...Array(EXACT_SPANS).keys()]);
  expect(spans.at(77_777 * gapMs).name).toBe("slow");
});
