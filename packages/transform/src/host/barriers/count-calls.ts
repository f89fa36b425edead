/** Finds the loops that are sure to reach a callsite or region a known number of times, which `auto` can plan by. */
import { ts } from "ts-morph";
import type { LaunchSite } from "../../directives/annotations.ts";
import { isFunction } from "../syntax.ts";
import { countLoop } from "./count-loops.ts";
import type { Draft } from "./draft.ts";
import { type Footprint, sizeOf, sweep } from "./footprints.ts";
import type { HostCode } from "./host-code.ts";
import { surroundingsOfWhole } from "./loops.ts";
import type { Repetition } from "./plan.ts";
import { partsOf, ZERO } from "./terms.ts";

function outermostLoop(code: HostCode, inner: ts.Node, turns: Footprint): [ts.Statement, Footprint] | undefined {
  const around = surroundingsOfWhole(code, inner);
  if (around?.kind !== "loop" || !around.certain || around.inTest || ts.isCallExpression(around.node)) return undefined;
  const count = countLoop(code, around.node, around.body);
  const all = count && !count.atMost && sweep(code, turns, inner, around.node, count);
  // A hint is not worth a download.
  if (!all || partsOf(sizeOf(all)).some(({ kind }) => kind === "element")) return undefined;
  return outermostLoop(code, around.node, all) ?? [around.node, all];
}

/** A generator's consumer may stop at any turn. */
function isInGenerator(node: ts.Node): boolean {
  return ts.findAncestor(node, isFunction)?.asteriskToken !== undefined;
}

export function countCalls(code: HostCode, draft: Draft): Repetition[] {
  // Arithmetic on a limit that is a BigInt would throw.
  if (code.hasUnusualPrimitives) return [];
  const repetitionOf = (site: LaunchSite): Repetition[] => {
    const found =
      !site.condition && !isInGenerator(site.node) && outermostLoop(code, site.node, { base: ZERO, axes: [] });
    return found ? [{ site, loop: found[0], count: draft.use(sizeOf(found[1])) }] : [];
  };
  return code.annotations.sites.flatMap(repetitionOf);
}
