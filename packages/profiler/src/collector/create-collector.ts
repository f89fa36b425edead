/** What an instrumented program calls. Its memory depends on the program's size, and not on the length of the run. */
import type { Site } from "@homp/runtime/abi/host";
import { observeCalls, tuneSchedules } from "homp/runtime";
import { AbstractReference } from "./abstract-reference.ts";
import { type Kinds, MemorySets } from "./memory-sets.ts";
import type { ProbeCounts, Recording } from "./recording.ts";
import { SiteStatistics } from "./site-statistics.ts";

export interface Collector {
  readonly counts: Float64Array;
  readonly references: readonly AbstractReference[];
  made<Value>(set: number, value: Value): Value;
  freed(point: number, value: unknown): void;
  watchSite(id: number, site: Site): void;
  /** All that has happened so far. */
  record(): Recording;
}

export function createCollector(probes: ProbeCounts, kinds: Kinds): Collector {
  const sets = new MemorySets(kinds);
  const sites = new Map<Site, SiteStatistics>();
  const schedules = tuneSchedules();
  const counts = new Float64Array(probes.counters);
  const references = Array.from({ length: probes.references }, () => new AbstractReference(sets));
  observeCalls({
    called: (site, inputs, ranOn, elapsedMs) => sites.get(site)?.add(site, inputs, ranOn ?? "js", elapsedMs),
  });
  return {
    counts,
    references,
    made(set, value) {
      sets.blockOf(value, set);
      return value;
    },
    freed: (point, value) => sets.free(value, point),
    watchSite: (id, site) => void sites.set(site, new SiteStatistics(id, sets)),
    record: () => ({
      references: references.map((reference) => reference.record()),
      sets: sets.record(),
      counts: [...counts],
      sites: [...sites.values()].map((site) => site.record()),
      schedules,
    }),
  };
}
