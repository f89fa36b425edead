/**
 * A result stays on its device until the host reads it. Where the profile shows that the host nearly always reads all
 * of some range before the next call, this starts that download right after the launch.
 */
import { ts } from "ts-morph";
import type { LaunchSite } from "../directives/annotations.ts";
import { isAccess } from "../host/barriers/guard-accesses.ts";
import { isRangedCall } from "../host/barriers/guard-operations.ts";
import type { Touch } from "../host/facts.ts";
import { isRoutine } from "../host/flow/control-flow.ts";
import { append } from "../host/maps.ts";
import { readAt } from "../rewrite/read-at.ts";
import { argumentFor } from "../rewrite/rewrite-data-directives.ts";
import type { Parameter } from "./parameters.ts";
import { Paths } from "./paths.ts";
import type { PlacementContext } from "./place-uploads.ts";

export interface EarlyDownload {
  readonly site: LaunchSite;
  readonly parameter: Parameter;
  readonly after: ts.Statement;
  readonly subject: string;
  readonly from: number;
  readonly to: number;
  readonly read: Touch;
}

/** The profile takes a built-in to go through its whole array, even if the arguments say otherwise. */
function isPartialCall(read: Touch): boolean {
  return ts.isCallExpression(read.node) && read.node.arguments.length > 0 && (isRangedCall(read) || isAccess(read));
}

export function placeDownloads(
  parameter: Parameter,
  { program, profile, threshold, states }: PlacementContext,
): EarlyDownload[] {
  if (!profile || !parameter.isWritten) return [];
  const { codelet, input } = parameter;
  const readsAfter = new Map<LaunchSite, Touch[]>();
  for (const [touch, sites] of parameter.touches) {
    if (touch.mode !== "write" && !isPartialCall(touch)) for (const site of sites) append(readsAfter, site, touch);
  }
  return parameter.sites.flatMap((site) => {
    const after = ts.findAncestor(site.node, (node) => (isRoutine(node) ? "quit" : ts.isStatement(node))) as
      | ts.Statement
      | undefined;
    const argument = argumentFor(input, codelet, site.node);
    const subject = after && argument && readAt(after, argument, program.project.checker);
    if (site.asynchronous || !subject || ts.isReturnStatement(after)) return [];

    // The least and greatest offsets of scattered reads span much that is never read.
    const dense = (readsAfter.get(site) ?? []).flatMap((read) => {
      const range = profile.observe(read, site, input.name);
      return typeof range === "object" && range.elementsPerCall > threshold * (range.to - range.from)
        ? [{ read, ...range }]
        : [];
    });
    if (dense.length === 0) return [];
    const writers = parameter.touches.get(dense[0].read) ?? [];
    const paths = new Paths([site.node, ...dense.map(({ read }) => read.node)], states, program);
    const launches = new Set(writers.flatMap(({ node }) => states.at(node) ?? []));
    const likely = dense.filter(({ read }) => {
      const [start, goal] = [states.after(after), states.at(read.node)];
      return start && goal && paths.chance(start, new Set([goal]), launches) > threshold;
    });
    const [widest] = likely.toSorted((a, b) => b.to - b.from - (a.to - a.from));
    return widest ? [{ site, parameter, after, subject, from: widest.from, to: widest.to, read: widest.read }] : [];
  });
}
