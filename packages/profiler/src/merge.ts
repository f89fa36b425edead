/** Adds one profile to another. Blocks are matched by their order of creation within a set. */
import { widen } from "./extremes.ts";
import { type Extremes, type MemorySet, PROGRAM_END, type Profile, type Reference, type SiteRecord } from "./format.ts";

export function mergeProfiles(older: Profile, newer: Profile): Profile {
  return {
    ...newer,
    runs: older.runs + newer.runs,
    sets: mergeRecords(older.sets, newer.sets, mergeSets),
    references: mergeRecords(older.references, newer.references, mergeReferences),
    choices: mergeRecords(older.choices, newer.choices, (a, b) => ({
      ...b,
      counts: mergeRecords(a.counts, b.counts, (x, y) => x + y),
    })),
    sites: mergeRecords(older.sites, newer.sites, mergeSites),
    schedules: mergeRecords(older.schedules, newer.schedules, (a, b) => ({ ...a, ...b })),
  };
}

type Merge<Value> = (a: Value, b: Value) => Value;

function mergeLists<Item>(
  a: readonly Item[],
  b: readonly Item[],
  keyOf: (item: Item, at: number) => unknown,
  merge: Merge<Item>,
): Item[] {
  const merged = new Map(a.map((item, at) => [keyOf(item, at), item]));
  for (const [at, item] of b.entries()) {
    const known = merged.get(keyOf(item, at));
    merged.set(keyOf(item, at), known === undefined ? item : merge(known, item));
  }
  return [...merged.values()];
}

function mergeRecords<Value>(
  a: Record<string, Value>,
  b: Record<string, Value>,
  merge: Merge<Value>,
): Record<string, Value> {
  return Object.fromEntries(
    mergeLists(
      Object.entries(a),
      Object.entries(b),
      ([key]) => key,
      ([key, x], [, y]) => [key, merge(x, y)],
    ),
  );
}

function hull(a: Extremes, b: Extremes): Extremes {
  return widen(a, b.min, b.max);
}

function mergeSets(a: MemorySet, b: MemorySet): MemorySet {
  return {
    line: b.line,
    content: a.content === b.content ? a.content : "both",
    freedAt: a.freedAt === b.freedAt ? a.freedAt : PROGRAM_END,
    blocks: mergeLists(
      a.blocks,
      b.blocks,
      (_, at) => at,
      (x, y) => ({ count: x.count + y.count, size: hull(x.size, y.size) }),
    ),
  };
}

function mergeReferences(a: Reference, b: Reference): Reference {
  const ranges = mergeLists(
    a.ranges,
    b.ranges,
    ({ set, block }) => `${block} ${set}`,
    (x, y) => ({ ...y, count: x.count + y.count, offset: hull(x.offset, y.offset) }),
  );
  return { ...b, ranges };
}

function mergeSites(a: SiteRecord, b: SiteRecord): SiteRecord {
  return {
    line: b.line,
    times: mergeRecords(a.times, b.times, (x, y) => ({ calls: x.calls + y.calls, totalMs: x.totalMs + y.totalMs })),
    scalars: mergeRecords(a.scalars, b.scalars, hull),
    arrays: mergeLists(
      a.arrays,
      b.arrays,
      ({ input, set, block }) => JSON.stringify([input, set, block]),
      (x, y) => ({ ...y, size: hull(x.size, y.size) }),
    ),
    workingSet: [...new Set([...a.workingSet, ...b.workingSet])],
  };
}
