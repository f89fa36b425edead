/** Gathers, node by node, the accesses to buffers that may be on a device. */

import type { ts } from "ts-morph";
import type { Touch } from "../../facts.ts";
import { append } from "../../maps.ts";
import { isInspectable } from "../solve/protocols.ts";
import type { Solver } from "../solve/solver.ts";
import type { Access, Allocation, Place, Value } from "../solve/values.ts";
import { Targets } from "./find-launches.ts";
import { Reach } from "./reach.ts";

export interface FoundTouch {
  readonly node: ts.Node;
  readonly subject: ts.Expression | undefined;
  mode: Touch["mode"];
  lasting: boolean;
  converts: boolean;
  readonly targets: Targets;
}

export function allPlaces(solver: Solver): Place[] {
  return [...solver.frames.values()].flatMap((frames) => frames.flatMap(({ places }) => places));
}

/** Turns each inspection into accesses, calls of hooks, and a chance to leave. */
export function expandInspections(solver: Solver, places: readonly Place[], movable: Targets): void {
  const objects = solver.inspected.values.filter(({ builtin }) => !builtin);
  const reach = new Reach(objects, isInspectable, movable.buffers);
  const foreign = objects.filter(({ kind, escapes, buffer }) => kind === "outside" || (escapes && !buffer));
  const leadingOutside = reach.holdersOf(foreign);
  const leadingToHooks = reach.holdersOf([...solver.hooked]);
  const returning = solver.unknown.values;
  for (const place of places) {
    const read = (target: Value, subject: ts.Expression | undefined, lasting: boolean): void =>
      solver.access(place, { target, subject, mode: "read", lasting });
    for (const { cell, node } of place.inspected ?? []) {
      const runsHooks = cell.values.some((value) => solver.hooked.has(value) || leadingToHooks.has(value));
      if (runsHooks) solver.connect(place, solver.inspection.frame);
      for (const value of cell.values) {
        // A DataView prints as its whole buffer.
        if (value.buffer || value.kind === "outside") read(value, value.kind === "dataView" ? undefined : node, false);
        if (value.kind === "outside") solver.suspect(place, { cell, node });
        for (const buffer of reach.buffersIn(value)) read(anyView(buffer), undefined, runsHooks);
        const isForeign = leadingOutside.has(value) || (value.escapes && !value.buffer);
        place.leaves ||= isForeign;
        if (!isForeign && value.kind !== "outside") continue;
        for (const other of returning) if (other.buffer) read(other, undefined, false);
      }
    }
  }
}

function anyView({ views }: Allocation): Value {
  const [view] = views.values();
  return view;
}

export function findTouches(solver: Solver, places: readonly Place[], movable: Targets): FoundTouch[] {
  const byNode = new Map<ts.Node, FoundTouch[]>();
  const note = (node: ts.Node, { target, subject, mode, lasting, converts = false }: Access): void => {
    let touch = byNode.get(node)?.find((other) => other.subject === subject);
    if (!touch) {
      touch = { node, subject, mode, lasting, converts, targets: new Targets() };
      append(byNode, node, touch);
    }
    if (touch.mode !== mode) touch.mode = "update";
    touch.lasting ||= lasting;
    touch.converts &&= converts;
    touch.targets.add(target);
    // An array that `resident` claims from outside may be one that the program knows by another name.
    if (!target.buffer?.escapes && !target.buffer?.isResident) return;
    for (const buffer of solver.adopted) if (movable.buffers.has(buffer)) touch.targets.buffers.add(buffer);
  };
  for (const { node, accesses = [] } of places) {
    for (const access of accesses) {
      const { buffer } = access.target;
      if (buffer ? movable.buffers.has(buffer) : movable.outside) note(node, access);
    }
  }
  return [...byNode.values()].flat();
}
