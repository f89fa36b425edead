/**
 * A result stays on its device until the host reads it. Where the profile shows that the host nearly always reads all
 * of some range before the next call, this starts that download right after the launch.
 */
import { ts } from "ts-morph";
import type { LaunchSite } from "../directives/annotations.ts";
import type { Touch } from "../host/facts.ts";
import { isRoutine } from "../host/flow/control-flow.ts";
import { readAt } from "../rewrite/read-at.ts";
import { argumentFor } from "../rewrite/rewrite-data-directives.ts";
import { firstArrival } from "./first-arrival.ts";
import type { Parameter } from "./parameters.ts";
import { ELSEWHERE, Paths } from "./paths.ts";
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

export function placeDownloads(
  parameter: Parameter,
  { program, profile, threshold }: PlacementContext,
): EarlyDownload[] {
  if (!profile || !parameter.isWritten) return [];
  const { codelet, input } = parameter;
  return parameter.sites.flatMap((site) => {
    const after = ts.findAncestor(site.node, (node) => (isRoutine(node) ? "quit" : ts.isStatement(node))) as
      | ts.Statement
      | undefined;
    const argument = argumentFor(input, codelet, site.node);
    const subject = after && argument && readAt(after, argument, program.project.checker);
    if (site.asynchronous || !subject || ts.isReturnStatement(after)) return [];

    // The least and greatest offsets of scattered reads span much that is never read.
    const dense = [...parameter.touches.keys()].flatMap((read) => {
      const range = read.mode === "write" ? undefined : profile.observe(read, site, input.name);
      return typeof range === "object" && range.elementsPerCall > threshold * (range.to - range.from)
        ? [{ read, ...range }]
        : [];
    });
    if (dense.length === 0) return [];
    const writers = parameter.touches.get(dense[0].read) ?? [];
    const paths = new Paths(
      [...writers.map(({ node }) => node), site.node, ...dense.map(({ read }) => read.node)],
      program,
      profile,
    );
    const launches = new Set([ELSEWHERE, ...writers.flatMap(({ node }) => paths.at(node) ?? [])]);
    const likely = dense.filter(({ read }) => {
      const chanceFrom = firstArrival(paths.graph, new Set([paths.at(read.node) ?? ""]), launches);
      return chanceFrom(paths.after(after) ?? "") > threshold;
    });
    const [widest] = likely.toSorted((a, b) => b.to - b.from - (a.to - a.from));
    return widest ? [{ site, parameter, after, subject, from: widest.from, to: widest.to, read: widest.read }] : [];
  });
}
