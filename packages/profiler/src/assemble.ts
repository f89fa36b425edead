/** Turns a run's numbered recording into a profile. */
import { completeCounts } from "@homp/transform/host/flow/complete-counts";
import type { FlowEdge } from "@homp/transform/host/flow/control-flow";
import { spanOf } from "@homp/transform/source/project";
import type { ts } from "ts-morph";
import type { Recording } from "./collector/recording.ts";
import { type Probes, placeOfAccess } from "./find-probes.ts";
import { OUTSIDE_SET, PROFILE_VERSION, PROGRAM_END, type Profile } from "./format.ts";

export function assembleProfile(recording: Recording, probes: Probes, counted: readonly FlowEdge[]): Profile {
  const profile: Profile = {
    format: "homp-profile",
    version: PROFILE_VERSION,
    runs: 1,
    sets: {},
    references: {},
    choices: {},
    sites: {},
    schedules: recording.schedules,
  };
  const { keys } = probes;
  const lineOf = (node: ts.Node | undefined): number => (node ? spanOf(node).line : 0);
  const setKey = (set: number): string => keys.sets.get(probes.creations[set]) ?? OUTSIDE_SET;

  for (const { set, content, blocks, freedAt: points, live } of recording.sets) {
    const freedAt =
      (live === 0 && points.length === 1 && keys.deaths.get(probes.deaths[points[0]].after)) || PROGRAM_END;
    profile.sets[setKey(set)] = { line: lineOf(probes.creations[set]), content, freedAt, blocks };
  }
  for (const [id, ranges] of recording.references.entries()) {
    const access = probes.accesses[id];
    const key = keys.references.get(placeOfAccess(access));
    if (!key || ranges.length === 0) continue;
    profile.references[key] = {
      line: lineOf(access.node),
      mode: access.mode,
      ranges: ranges.map((range) => ({ ...range, set: setKey(range.set) })),
    };
  }
  for (const { site, times, scalars, arrays, workingSet } of recording.sites) {
    const { node } = probes.sites[site];
    const key = keys.sites.get(node);
    if (!key || Object.keys(times).length === 0) continue;
    const blocks = arrays.map((array) => ({ ...array, set: setKey(array.set) }));
    profile.sites[key] = { line: lineOf(node), times, scalars, arrays: blocks, workingSet: workingSet.map(setKey) };
  }

  const measured = new Map(counted.map((edge, id) => [edge, recording.counts[id]]));
  for (const flow of probes.flows) {
    const counts = [...completeCounts(flow, (edge) => measured.get(edge))];
    if (counts.every(([, count]) => count === 0)) continue;
    for (const [{ choice }, count] of counts) {
      const key = choice && keys.choices.get(choice.node);
      if (!key) continue;
      profile.choices[key] ??= { line: lineOf(choice.node), counts: {} };
      profile.choices[key].counts[choice.name] = count;
    }
  }
  return profile;
}
