/** Says what evaluating a node may launch, and whether control may leave the build meanwhile. */

import { ts } from "ts-morph";
import type { Annotations, LaunchSite } from "../../../directives/annotations.ts";
import { append } from "../../maps.ts";
import type { Solver } from "../solve/solver.ts";
import type { Frame, Place } from "../solve/values.ts";
import type { FoundCopy } from "./find-copies.ts";
import { type DeviceWork, framesAround, type Launch } from "./find-launches.ts";
import { closureOf } from "./reach.ts";

export interface FoundEffects {
  readonly launches: ReadonlySet<DeviceWork>;
  /** The places at which control may leave. Absent if it does so whatever is checked. */
  readonly exits: readonly Place[] | undefined;
}

/** More checks than this would cost more than they save. */
export const MOST_SUSPECTS = 200;

const NONE: FoundEffects = { launches: new Set(), exits: [] };

function combine(first: FoundEffects, second: FoundEffects): FoundEffects {
  if (first === NONE || first === second) return second;
  if (second === NONE) return first;
  const exits = first.exits && second.exits && [...first.exits, ...second.exits];
  return {
    launches: unite(first.launches, second.launches),
    exits: exits && exits.length <= MOST_SUSPECTS ? exits : undefined,
  };
}

function unite<Item>(first: ReadonlySet<Item>, second: ReadonlySet<Item>): ReadonlySet<Item> {
  if (first.size < second.size) return unite(second, first);
  for (const item of first === second ? [] : second) if (!first.has(item)) return new Set([...first, ...second]);
  return first;
}

export class EffectIndex {
  readonly placesAt = new Map<ts.Node, Place[]>();
  readonly callers = new Map<Frame, Place[]>();
  /** Places that run only as a site's original. */
  readonly guarded: ReadonlySet<Place>;
  /** Frames that may run outside code other than at such a place. */
  readonly leavingFrames: ReadonlySet<Frame>;
  readonly #solver: Solver;
  readonly #everything: FoundEffects;
  readonly #launchesIn = new Map<Frame, Set<DeviceWork>>();
  readonly #regions: ReadonlySet<ts.Node>;
  readonly #framesCallingOut: ReadonlySet<Frame>;
  /** What a site or data directive does at a node. */
  readonly #annotated = new Map<ts.Node, FoundEffects>();
  readonly #known = new Map<ts.Node, FoundEffects>();

  constructor(
    solver: Solver,
    places: readonly Place[],
    launches: readonly Launch[],
    copies: readonly FoundCopy[],
    annotations: Annotations,
  ) {
    this.#solver = solver;
    this.#regions = new Set(annotations.codelets.flatMap(({ kind, node }) => (kind === "region" ? [node] : [])));
    this.#everything = { launches: new Set([...launches, ...copies]), exits: undefined };
    for (const { place, objects } of solver.uses) {
      place.leaves ||= objects.values.some(({ escapes, buffer, kind }) => escapes && !buffer && kind !== "namespace");
    }
    for (const place of [...places, solver.outsideCode, solver.inspection, ...solver.eventLoop.places]) {
      for (const callee of place.callees ?? []) append(this.callers, callee, place);
      const hasEffect = place.callees || place.called || place.leaves || place.suspects || place.suspends;
      if (hasEffect && place.frame.routine) append(this.placesAt, place.node, place);
    }
    this.guarded = new Set(launches.flatMap(({ site, places }) => places.filter((place) => isGuarded(site, place))));
    const callersOf = (frame: Frame): Frame[] => (this.callers.get(frame) ?? []).map((place) => place.frame);
    const exits = [...places, solver.inspection].filter(({ leaves, suspects }) => leaves || suspects);
    const unguardedFrames = (some: readonly Place[] = []): Frame[] =>
      some.filter((place) => !this.guarded.has(place)).map(({ frame }) => frame);
    this.leavingFrames = closureOf(unguardedFrames(exits), (frame) => unguardedFrames(this.callers.get(frame)));
    this.#framesCallingOut = closureOf(
      exits.map(({ frame }) => frame),
      callersOf,
    );

    const starts = new Map<DeviceWork, Frame[]>();
    for (const work of [...launches, ...copies]) {
      this.#annotate("site" in work ? work.site.node : work.node, { ...NONE, launches: new Set([work]) });
      append(starts, work, work.frame);
    }
    for (const { anchor, site, awaits } of annotations.dataDirectives) {
      const node = anchor.kind === "before" ? anchor.statement : anchor.block;
      const moved = launches.filter((launch) => !site || launch.site.codelet === site.codelet);
      this.#annotate(node, awaits ? this.#everything : { ...NONE, launches: new Set(moved) });
      for (const launch of moved) for (const frame of framesAround(solver, node)) append(starts, launch, frame);
    }
    for (const [launch, frames] of starts) {
      for (const frame of closureOf(frames, callersOf)) {
        this.#launchesIn.set(frame, (this.#launchesIn.get(frame) ?? new Set()).add(launch));
      }
    }
  }

  of(node: ts.Node): FoundEffects {
    const known = this.#known.get(node);
    if (known) return known;
    let total = combine(this.#annotated.get(node) ?? NONE, this.ofOperation(node));
    const add = (child: ts.Node): void => {
      total = combine(total, this.of(child));
    };
    if (!ts.isFunctionLike(node)) ts.forEachChild(node, add);
    else if (node.name && ts.isComputedPropertyName(node.name)) add(node.name);
    if (this.#regions.has(node)) total = { ...NONE, launches: total.launches };
    if (node.kind >= ts.SyntaxKind.FirstNode) this.#known.set(node, total);
    return total;
  }

  /** Without its operands, and without the site that it may be. */
  ofOperation(node: ts.Node): FoundEffects {
    let effects = NONE;
    for (const place of this.placesAt.get(node) ?? []) effects = combine(effects, this.#ofPlace(place));
    return effects;
  }

  #annotate(node: ts.Node, effects: FoundEffects): void {
    this.#annotated.set(node, combine(this.#annotated.get(node) ?? NONE, effects));
  }

  #ofPlace(place: Place): FoundEffects {
    if (place.suspends) return this.#everything;
    const callees = [...(place.callees ?? [])];
    const callsOut = place.leaves || place.suspects || callees.some((callee) => this.#framesCallingOut.has(callee));
    // Outside code may call back whatever has escaped to it.
    const running = callsOut ? [...callees, this.#solver.outsideCode.frame] : callees;
    let launches = NONE.launches;
    for (const callee of running) launches = unite(launches, this.#launchesIn.get(callee) ?? NONE.launches);
    if (!callsOut && launches.size === 0) return NONE;
    if (this.guarded.has(place) && this.#annotated.has(place.node)) return { ...NONE, launches };
    if (place.leaves) return { launches, exits: undefined };
    const mayLeave = place.suspects || callees.some((callee) => this.leavingFrames.has(callee));
    return { launches, exits: mayLeave ? [place] : [] };
  }
}

/** Whether the place runs only as a site's original, for which the runtime lifts a hold if it must. */
function isGuarded({ codelet }: LaunchSite, { called = [] }: Place): boolean {
  return codelet.kind === "region" || called.every(({ closure }) => closure?.routine.node === codelet.node);
}
