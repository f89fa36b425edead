import { expect, test } from "vitest";
import { Stragglers } from "./stragglers.ts";

const tile = (...copies: string[]) => ({ points: 1000, copies: new Set(copies) });

/** `fast` takes 100 ms for a tile, and is idle. At time 0, `other` starts on `a`, and has fetched `b`. */
function withOther(msPerTile: number | undefined) {
  const stragglers = new Stragglers();
  stragglers.started("fast", "done", 1000, -100);
  stragglers.finished("fast", 0.1, 0);
  stragglers.dropped("done");
  for (const id of ["a", "b"]) stragglers.started("other", id, 1000, 0);
  if (msPerTile) stragglers.finished("other", msPerTile / 1000, 0);
  return stragglers;
}

test("a slow device loses its last tile first, and keeps one that it is about to finish", () => {
  const [a, b] = [tile("a"), tile("b")];
  expect(withOther(500).choose([a, b], 0)).toBe(b);
  expect(withOther(500).choose([a], 0)).toBe(a);
  expect(withOther(500).choose([a], 450)).toBeUndefined();
});

test.each([100, undefined])("a device that needs %s ms keeps its tile, until that is long overdue", (msPerTile) => {
  const a = tile("a");
  expect(withOther(msPerTile).choose([a], 10)).toBeUndefined();
  expect(withOther(msPerTile).choose([a], 400)).toBe(a);
});

test("nothing is issued again while a tile is queued, or no device is idle", () => {
  const stragglers = withOther(500);
  expect(stragglers.choose([tile("a"), tile("queued")], 0)).toBeUndefined();
  stragglers.started("fast", "c", 1000, 0);
  expect(stragglers.choose([tile("a"), tile("c")], 0)).toBeUndefined();
});
