/** What an instrumented program calls. Its memory depends on the program's size, and not on the length of the run. */
import fs from "node:fs";
import { isMainThread } from "node:worker_threads";
import type { Site } from "@homp/runtime/abi/host";
import { observeCalls, tuneSchedules } from "homp/runtime";
import { AbstractReference } from "./abstract-reference.ts";
import { MemorySets } from "./memory-sets.ts";
import { REQUEST_VARIABLE, type Recording, type RecordingRequest } from "./recording.ts";
import { SiteStatistics } from "./site-statistics.ts";

const request: RecordingRequest = JSON.parse(process.env[REQUEST_VARIABLE] ?? "");
const sets = new MemorySets();
const sites = new Map<Site, SiteStatistics>();
const schedules = tuneSchedules();

export const counts: Float64Array = new Float64Array(request.counters);
export const references: AbstractReference[] = Array.from(
  { length: request.references },
  () => new AbstractReference(sets),
);

export function made<Value>(set: number, value: Value): Value {
  sets.blockOf(value, set);
  return value;
}

export function freed(point: number, value: unknown): void {
  sets.free(value, point);
}

export function watchSite(id: number, site: Site): void {
  sites.set(site, new SiteStatistics(id, sets));
}

function save(): void {
  const recording: Recording = {
    references: references.map((reference) => reference.record()),
    sets: sets.record(),
    counts: [...counts],
    sites: [...sites.values()].map((site) => site.record()),
    schedules,
  };
  fs.writeFileSync(request.file, JSON.stringify(recording));
}

observeCalls({
  called: (site, inputs, ranOn, elapsedMs) => sites.get(site)?.add(site, inputs, ranOn ?? "js", elapsedMs),
});
if (isMainThread && process.ppid === request.parent) process.on("exit", save);
