/** Petit's three steps, for the writes that may reach one parameter. They drop or delay uploads, never barriers. */
import type { AnalyzedProgram } from "../analyze-program.ts";
import type { LaunchSite } from "../directives/annotations.ts";
import type { Touch } from "../host/facts.ts";
import { argumentFor } from "../rewrite/rewrite-data-directives.ts";
import { type Action, chooseAction, type DynamicStatus, type StaticStatus } from "./classify.ts";
import { firstArrival } from "./first-arrival.ts";
import type { Parameter } from "./parameters.ts";
import { ELSEWHERE, Paths } from "./paths.ts";
import type { ProfileView } from "./profile-view.ts";
import type { ArrayIdentities } from "./same-array.ts";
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
  readonly identities: ArrayIdentities;
  uploadPointsOf(touch: Touch): readonly UploadPoint[];
}

const EAGERNESS: readonly Action[] = ["ASAP", "LATE", "none"];

export function placeUploads(parameter: Parameter, context: PlacementContext): WriteDecision[] {
  const writes = [...parameter.touches].filter(([touch]) => touch.mode !== "read");
  const decisions = writes.map(([touch, sites]) => classifyWrite(touch, sites, parameter, context));
  const places = decisions.flatMap(({ uploads }) => uploads.map(({ after }) => after));
  if (places.length > 0) {
    const paths = new Paths([...places, ...parameter.sites.map(({ node }) => node)], context.program, context.profile);
    removeRedundant(decisions, paths);
    if (context.profile) delayLikelyRedundant(decisions, paths, context.threshold);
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
  const uploads = context.uploadPointsOf(touch).map((point): Upload => ({ ...point, action, step: 1, reason }));
  const nowhere = action === "ASAP" ? "no place after it lies outside the loops that repeat it" : reason;
  return { ...decision, uploads, outcome: { action: "LATE", step: action === "ASAP" ? 2 : 1, reason: nowhere } };
}

function launchStates({ sites }: WriteDecision, paths: Paths): Set<string> {
  return new Set([ELSEWHERE, ...sites.flatMap(({ node }) => paths.at(node) ?? [])]);
}

/** Writes to another of the parameter's arrays, at another site, say nothing about this one. */
function eagerStates(decisions: readonly WriteDecision[], like: WriteDecision, paths: Paths): Set<string> {
  const related = decisions.filter(({ sites }) => sites.some((site) => like.sites.includes(site)));
  const eager = related.flatMap(({ uploads }) => uploads.filter(({ action }) => action === "ASAP"));
  return new Set(eager.flatMap(({ after }) => paths.after(after) ?? []));
}

function removeRedundant(decisions: readonly WriteDecision[], paths: Paths): void {
  const sure = decisions.filter(({ checked }) => !checked);
  for (const decision of decisions) {
    const launches = launchStates(decision, paths);
    for (const upload of decision.uploads) {
      const state = paths.after(upload.after);
      if (!state) continue;
      const later = eagerStates(sure, decision, paths);
      later.delete(state);
      if (paths.reaches(state, launches, later)) continue;
      const isFollowed = paths.reaches(state, launches, new Set());
      const reason = isFollowed ? "a later upload lies on every path to the call" : "no call follows it";
      Object.assign(upload, { action: "none", step: 2, reason });
    }
  }
}

function delayLikelyRedundant(decisions: readonly WriteDecision[], paths: Paths, threshold: number): void {
  const solutions = new Map<string, (state: string) => number>();
  const chances = decisions.flatMap((decision) => {
    const eager = decision.uploads.filter(({ action }) => action === "ASAP");
    if (eager.length === 0) return [];
    const launches = launchStates(decision, paths);
    const key = [...launches].join();
    const chanceFrom =
      solutions.get(key) ?? firstArrival(paths.graph, eagerStates(decisions, decision, paths), launches);
    solutions.set(key, chanceFrom);
    return eager.map((upload) => ({ upload, chance: chanceFrom(paths.after(upload.after) ?? "") }));
  });
  for (const { upload, chance } of chances) {
    // Rounding must not push a chance that equals the threshold past it.
    if (chance <= threshold + 1e-9) continue;
    const reason = `another upload comes before the call ${Math.round(100 * chance)}% of the time`;
    Object.assign(upload, { action: "LATE", step: 3, reason });
  }
}
