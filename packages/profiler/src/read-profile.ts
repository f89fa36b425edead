/** Matches a stored profile with today's source. */
import path from "node:path";
import type { LaunchSite } from "@homp/transform/directives/annotations";
import type { Touch } from "@homp/transform/host/facts";
import { remembered } from "@homp/transform/host/maps";
import { forEachNode } from "@homp/transform/host/syntax";
import type { ObservedRange, ProfileView } from "@homp/transform/placement/profile-view";
import { isLibraryName } from "@homp/transform/source/library";
import { relativePath, type SourceProject } from "@homp/transform/source/project";
import { ts } from "ts-morph";
import { type Probes, placeOfAccess } from "./find-probes.ts";
import { OUTSIDE_SET, type Profile, type Reference, SECTIONS, type SiteRecord } from "./format.ts";
import { describeKey, fileOfKey, keysOf } from "./place-keys.ts";

const NAMED_SCOPES = 3;

/** Whether an entry that this program has no use for may serve another, whose probes lie elsewhere. */
function othersKeys(project: SourceProject): (key: string) => boolean {
  const files = new Map(project.files.map((file) => [relativePath(project, file.fileName), file]));
  const keysByFile = new Map<ts.SourceFile, Set<string>>();
  return (key) => {
    const name = fileOfKey(key);
    const file = files.get(name);
    // Such a file's entries are checked by the program that it is part of.
    if (!file) return isLibraryName(name) || project.inputs.fileExists(path.join(project.root, name));
    return remembered(keysByFile, file, () => new Set(keysOf(placesIn(file), project).values())).has(key);
  };
}

function placesIn(file: ts.SourceFile): ts.Node[] {
  const places: ts.Node[] = [];
  forEachNode(file, (node) => {
    places.push(node);
    if (ts.isElementAccessExpression(node)) places.push(placeOfAccess({ node, whole: true }));
  });
  return places;
}

/** Drops the entries whose code has changed or gone, and words a warning if there were any. */
export function dropStale(
  stored: Profile,
  probes: Probes,
  project: SourceProject,
): { profile: Profile; warning: string | undefined } {
  const profile = structuredClone(stored);
  const stale: string[] = [];
  const isOthers = othersKeys(project);
  for (const section of SECTIONS) {
    const current = new Set([OUTSIDE_SET, ...probes.keys[section].values()]);
    for (const key of Object.keys(profile[section]).filter((one) => !current.has(one) && !isOthers(one))) {
      stale.push(key);
      delete profile[section][key];
    }
  }
  if (stale.length === 0) return { profile, warning: undefined };
  const scopes = [...new Set(stale.map(describeKey))];
  const more = scopes.length > NAMED_SCOPES ? `, and ${scopes.length - NAMED_SCOPES} more` : "";
  const dropped = stale.length === 1 ? "1 stale entry, which was" : `${stale.length} stale entries, which were`;
  const warning = `has ${dropped} dropped: the code has changed (${scopes.slice(0, NAMED_SCOPES).join(", ")}${more}). The rest is used; run \`homp profile\` again to renew it.`;
  return { profile, warning };
}

/** Leaves out the entries of other files: a page and its workers are several programs with one profile. */
export function partAbout(stored: Profile, project: SourceProject): Profile {
  const files = project.files.map(({ fileName }) => `${relativePath(project, fileName)}#`);
  const isAbout = ([key]: [string, unknown]): boolean =>
    key === OUTSIDE_SET || files.some((file) => key.startsWith(file));
  const sections = SECTIONS.map((section) => [
    section,
    Object.fromEntries(Object.entries(stored[section]).filter(isAbout)),
  ]);
  return { ...stored, ...Object.fromEntries(sections) };
}

export function viewProfile(profile: Profile, { keys }: Probes): ProfileView {
  return {
    observe({ node, subject }: Touch, site: LaunchSite, input: string): ObservedRange | "elsewhere" | undefined {
      const place = ts.isElementAccessExpression(node)
        ? node
        : subject && placeOfAccess({ node: subject, whole: true });
      const reference = place && profile.references[keys.references.get(place) ?? ""];
      const record = profile.sites[keys.sites.get(site.node) ?? ""];
      return reference && record && (overlapOf(reference, record, input) ?? "elsewhere");
    },
    timesChosen: (node, choice) => profile.choices[keys.choices.get(node) ?? ""]?.counts[choice],
  };
}

function overlapOf({ ranges }: Reference, { arrays, times }: SiteRecord, input: string): ObservedRange | undefined {
  let [from, to, elements] = [Infinity, -Infinity, 0];
  for (const array of arrays.filter((one) => one.input === input)) {
    const range = ranges.find(({ set, block }) => set === array.set && block === array.block);
    if (!range || range.offset.max < array.offset || range.offset.min >= array.offset + array.size.max) continue;
    const indexAt = (offset: number): number => Math.floor((offset - array.offset) / array.elementBytes);
    from = Math.min(from, Math.max(0, indexAt(range.offset.min)));
    to = Math.max(to, indexAt(range.offset.max) + 1);
    elements += range.count;
  }
  const calls = Object.values(times).reduce((sum, time) => sum + time.calls, 0);
  return from < to ? { from, to, elementsPerCall: elements / calls } : undefined;
}
