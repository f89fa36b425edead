/** Petit's three steps, for the writes that may reach one parameter. They drop or delay uploads, never barriers. */
import { ts } from "ts-morph";
import type { AnalyzedProgram } from "../analyze-program.ts";
import type { LaunchSite } from "../directives/annotations.ts";
import type { Touch } from "../host/facts.ts";
import { argumentFor } from "../rewrite/rewrite-data-directives.ts";
import { unwrap } from "../source/wrappers.ts";
import { type Action, chooseAction, type DynamicStatus, type StaticStatus } from "./classify.ts";
import type { Parameter } from "./parameters.ts";
import { Paths, type ProgramStates, type State } from "./paths.ts";
import type { ProfileView } from "./profile-view.ts";
import { type ArrayIdentities, mayOverlap } from "./same-array.ts";
import type { UploadPoint } from "./upload-points.ts";

export interface Upload extends UploadPoint {
  action: Action;
  /** The last step that changed the action. */
  step: 1 | 2 | 3;
  reason: string;
}

export interface WriteDecision {
  readonly touch: Touch;
  readonly parameter: Parameter;
  readonly sites: readonly LaunchSite[];
  readonly static: StaticStatus;
  readonly dynamic: DynamicStatus;
  readonly checked: boolean;
  readonly uploads: readonly Upload[];
  /** That of its most eager upload. */
  readonly outcome: Pick<Upload, "action" | "step" | "reason">;
}

export interface PlacementContext {
  readonly program: AnalyzedProgram;
  readonly profile: ProfileView | undefined;
  /** An upload is delayed if another follows before the call with a greater probability than this. */
  readonly threshold: number;
  readonly states: ProgramStates;
  readonly identities: ArrayIdentities;
  uploadPointsOf(touch: Touch): readonly UploadPoint[];
}

const EAGERNESS: readonly Action[] = ["ASAP", "LATE", "none"];

export function placeUploads(parameter: Parameter, context: PlacementContext): WriteDecision[] {
  const writes = [...parameter.touches].filter(([touch]) => touch.mode !== "read");
  const decisions = writes.map(([touch, sites]) => classifyWrite(touch, sites, parameter, context));
  const places = decisions.flatMap(({ uploads }) => uploads.map(({ after }) => after));
  if (places.length > 0) {
    const paths = new Paths([...places, ...parameter.sites.map(({ node }) => node)], context.states, context.program);
    const groups = groupBySites(decisions, context.states);
    for (const group of groups) removeRedundant(group, paths, context.states);
    if (context.profile) delayLikelyRedundant(groups, paths, context);
  }
  return decisions.map((decision) => {
    const [mostEager] = decision.uploads.toSorted((a, b) => EAGERNESS.indexOf(a.action) - EAGERNESS.indexOf(b.action));
    return { ...decision, outcome: mostEager ?? decision.outcome };
  });
}

function classifyWrite(
  touch: Touch,
  sites: readonly LaunchSite[],
  parameter: Parameter,
  context: PlacementContext,
): WriteDecision {
  const { input, codelet, isRead } = parameter;
  const sureSites = sites.filter((site) => {
    const argument = argumentFor(input, codelet, site.node) ?? input.node;
    return touch.subject && context.identities.areSame(touch.subject, argument);
  });
  const known = sureSites.length > 0 ? 1 : 3;
  const observed = sites.map((site) => context.profile?.observe(touch, site, input.name));
  let seen: DynamicStatus = observed.includes("elsewhere") && known !== 1 ? 2 : 3;
  if (observed.some((range) => typeof range === "object")) seen = 1;

  const { action, checked, reason } = chooseAction(known, seen);
  const decision = { touch, parameter, sites, static: known, dynamic: seen, checked, uploads: [] } as const;
  if (!isRead)
    return { ...decision, outcome: { action: "none", step: 1, reason: "the codelet never reads this parameter" } };
  if (context.program.barriers.placements.get(touch)?.every(({ kind }) => kind === "exposed")) {
    return {
      ...decision,
      outcome: { action: "LATE", step: 1, reason: "outside code can reach the array, so each call copies it" },
    };
  }
  // No variable names it yet, so a hint would send the array of the call before.
  if (touch.subject && isNew(touch.subject, context.program))
    return { ...decision, outcome: { action: "LATE", step: 1, reason: "the array is new, so no device has a copy" } };
  const passed = sites.flatMap((site) => context.program.facts.inputsOf(site).get(input.name) ?? []);
  const uploads = context
    .uploadPointsOf(touch)
    .filter(({ target }) => passed.some((given) => mayOverlap(given, target)))
    .map((point): Upload => ({ ...point, action, step: 1, reason }));
  const nowhere = action === "ASAP" ? "no place after it lies outside the loops that repeat it" : reason;
  return { ...decision, uploads, outcome: { action: "LATE", step: action === "ASAP" ? 2 : 1, reason: nowhere } };
}

function isNew(array: ts.Expression, { facts }: AnalyzedProgram): boolean {
  const made = unwrap(array);
  return ts.isNewExpression(made) && facts.creations.some(({ node, mayView }) => node === made && !mayView);
}

/** The writes that reach the parameter at one set of sites. Writes to its arrays at other sites say nothing of them. */
interface Group {
  readonly launches: ReadonlySet<State>;
  readonly uploads: readonly { readonly upload: Upload; readonly state: State }[];
  readonly related: readonly WriteDecision[];
}

function groupBySites(decisions: readonly WriteDecision[], states: ProgramStates): Group[] {
  const groups = new Map<string, WriteDecision[]>();
  for (const decision of decisions.filter(({ uploads }) => uploads.length > 0)) {
    const key = decision.sites.map((site) => decision.parameter.sites.indexOf(site)).join();
    groups.set(key, [...(groups.get(key) ?? []), decision]);
  }
  return [...groups.values()].map((members) => {
    const sites = new Set(members[0].sites);
    return {
      launches: new Set([...sites].flatMap(({ node }) => states.at(node) ?? [])),
      uploads: members
        .flatMap(({ uploads }) => uploads)
        .flatMap((upload) => {
          const state = states.after(upload.after);
          return state ? [{ upload, state }] : [];
        }),
      related: decisions.filter((other) => other.sites.some((site) => sites.has(site))),
    };
  });
}

function eagerStates(decisions: readonly WriteDecision[], states: ProgramStates): Set<State> {
  const eager = decisions.flatMap(({ uploads }) => uploads.filter(({ action }) => action === "ASAP"));
  return new Set(eager.flatMap(({ after }) => states.after(after) ?? []));
}

function removeRedundant({ launches, uploads, related }: Group, paths: Paths, states: ProgramStates): void {
  const sure = eagerStates(
    related.filter(({ checked }) => !checked),
    states,
  );
  for (const { upload, state } of uploads) {
    // An upload can't make itself redundant, nor, once it has gone, another.
    const wasSure = sure.delete(state);
    if (paths.reaches(state, launches, sure)) {
      if (wasSure) sure.add(state);
      continue;
    }
    const isFollowed = paths.reaches(state, launches, new Set());
    const reason = isFollowed ? "a later upload lies on every path to the call" : "no call follows it";
    Object.assign(upload, { action: "none", step: 2, reason });
  }
}

function delayLikelyRedundant(groups: readonly Group[], paths: Paths, { states, threshold }: PlacementContext): void {
  const chances = groups.flatMap(({ launches, uploads, related }) => {
    const eager = eagerStates(related, states);
    return uploads
      .filter(({ upload }) => upload.action === "ASAP")
      .map(({ upload, state }) => ({ upload, chance: paths.chance(state, eager, launches) }));
  });
  for (const { upload, chance } of chances) {
    // Rounding must not push a chance that equals the threshold past it.
    if (chance <= threshold + 1e-9) continue;
    const reason = `another upload comes before the call ${Math.round(100 * chance)}% of the time`;
    Object.assign(upload, { action: "LATE", step: 3, reason });
  }
}
