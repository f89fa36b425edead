import { ts } from "ts-morph";
import type { AnalyzedProgram } from "../analyze-program.ts";
import type { Codelet, LaunchSite } from "../directives/annotations.ts";
import type { InputSource } from "../frontend/lowered.ts";
import type { AbstractBuffer, BufferSet, Touch } from "../host/facts.ts";
import { append } from "../host/maps.ts";
import { allExpressions, allStatements } from "../ir/walk.ts";
import { reachesOutside } from "./same-array.ts";

/** One array input of a codelet, over all of its sites. */
export interface Parameter {
  readonly codelet: Codelet;
  readonly input: InputSource;
  readonly sites: readonly LaunchSite[];
  readonly isRead: boolean;
  readonly isWritten: boolean;
  /** The host's touches that may reach it, each with the sites at which it may. */
  readonly touches: ReadonlyMap<Touch, readonly LaunchSite[]>;
}

export function findParameters({ annotations, lowered, facts }: AnalyzedProgram): Parameter[] {
  const originals = new Set<ts.Node>(annotations.codelets.map(({ node }) => node));
  // A codelet's own accesses run on the host only when nothing was launched.
  const hostTouches = facts.touches.filter(({ node }) => !ts.findAncestor(node, (one) => originals.has(one)));
  const touchesOf = indexByBuffer(hostTouches);
  return [...lowered].flatMap(([codelet, { inputs, variants }]) => {
    const [kernel] = variants;
    const sites = annotations.sites.filter((site) => site.codelet === codelet);
    const [statements, expressions] = [allStatements(kernel.body), allExpressions(kernel.body)];
    return kernel.inputs.flatMap((declared, at) => {
      if (declared.kind !== "array") return [];
      const touches = new Map<Touch, LaunchSite[]>();
      for (const site of sites) {
        for (const touch of touchesOf(facts.inputsOf(site).get(inputs[at].name))) append(touches, touch, site);
      }
      const isRead = expressions.some((expr) => expr.kind === "load" && expr.array === declared.array);
      const isWritten = statements.some((stmt) => stmt.kind === "store" && stmt.array === declared.array);
      return [{ codelet, input: inputs[at], sites, isRead, isWritten, touches }];
    });
  });
}

/** Finds the touches that may reach any of some buffers, without trying each. */
function indexByBuffer(touches: readonly Touch[]): (given: BufferSet | undefined) => Set<Touch> {
  const byBuffer = new Map<AbstractBuffer, Touch[]>();
  for (const touch of touches) {
    for (const buffer of touch.target.buffers) {
      if (!byBuffer.has(buffer)) byBuffer.set(buffer, []);
      byBuffer.get(buffer)?.push(touch);
    }
  }
  const ofOutside = touches.filter(({ target }) => target.outside);
  const ofExposed = touches.filter(({ target }) => reachesOutside(target));
  return (given) => {
    if (!given) return new Set();
    const own = [...given.buffers].flatMap((buffer) => byBuffer.get(buffer) ?? []);
    return new Set([...own, ...(given.outside ? ofExposed : reachesOutside(given) ? ofOutside : [])]);
  };
}
