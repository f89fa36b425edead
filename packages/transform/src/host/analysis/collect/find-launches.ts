/** Finds the buffers that each launch may take to a device: the kernel's inputs, and all that the original would touch. */

import { ts } from "ts-morph";
import type { Annotations, Codelet, LaunchSite } from "../../../directives/annotations.ts";
import type { LoweredCodelet } from "../../../frontend/lowered.ts";
import { isWithin } from "../../syntax.ts";
import { isEnumerable } from "../solve/heap.ts";
import type { Solver } from "../solve/solver.ts";
import type { Allocation, Frame, Place, Value } from "../solve/values.ts";
import { closureOf } from "./reach.ts";

/** Buffers, or else something from outside. */
export class Targets {
  readonly buffers = new Set<Allocation>();
  outside = false;

  add({ kind, buffer }: Value): void {
    if (buffer) this.buffers.add(buffer);
    // What came from outside may be an exposed buffer under another name.
    if (kind === "outside" || buffer?.isAdopted) this.outside = true;
  }

  addAll(other: Targets): void {
    for (const buffer of other.buffers) this.buffers.add(buffer);
    this.outside ||= other.outside;
  }
}

/** What a device may do for a node in one frame, and the buffers that it may move or write. */
export interface DeviceWork {
  readonly frame: Frame;
  readonly targets: Targets;
}

export interface Launch extends DeviceWork {
  readonly site: LaunchSite;
  /** The call, or all that the region does. */
  readonly places: readonly Place[];
  readonly inputs: ReadonlyMap<string, Targets>;
  readonly results: Targets;
}

/** The frames of the routine that evaluates the node. */
export function framesAround(solver: Solver, node: ts.Node): readonly Frame[] {
  const owner = ts.findAncestor(node.parent ?? node, (outer) => {
    // A class's static parts run where the class stands.
    return !ts.isClassLike(outer) && solver.program.routines.has(outer);
  });
  const routine = owner && solver.program.routines.get(owner);
  return (routine && solver.frames.get(routine)) ?? [];
}

/** What the node may be, in those of its frames that are `among` the given ones, or else in all. */
export function valuesAt(solver: Solver, node: ts.Node, among?: ReadonlySet<Frame>): Value[] {
  const where = solver.program.slots.get(node);
  if (!where) return [];
  const all = solver.frames.get(where.routine) ?? [];
  const chosen = among ? all.filter((frame) => among.has(frame)) : [];
  return (chosen.length > 0 ? chosen : all).flatMap((frame) => frame.cells[where.slot]?.values ?? []);
}

function fieldValues({ fields }: Value): Value[] {
  return [...fields].flatMap(([key, cell]) => (isEnumerable(key) ? cell.values : []));
}

/** The values themselves, and the rows of those that are arrays. */
function withRows(values: readonly Value[]): Targets {
  const targets = new Targets();
  for (const value of closureOf(values, (value) => (value.kind === "array" ? fieldValues(value) : []))) {
    targets.add(value);
  }
  return targets;
}

function returnedFrom(frames: Iterable<Frame>): Targets {
  const targets = new Targets();
  const results = [...frames].flatMap(({ result }) => result.values);
  for (const value of closureOf(results, (value) => (value.builtin ? [] : fieldValues(value)))) targets.add(value);
  return targets;
}

function framesOf(solver: Solver, codelet: Codelet): readonly Frame[] {
  const routine = solver.program.routines.get(codelet.node);
  return (routine && solver.frames.get(routine)) ?? [];
}

function findLaunch(solver: Solver, site: LaunchSite, frame: Frame, lowered: LoweredCodelet | undefined): Launch {
  const isRegion = site.codelet.kind === "region";
  const places = frame.places.filter(({ node }) => (isRegion ? isWithin(node, site.node) : node === site.node));
  const entries = places.flatMap(({ callees }) => [...(callees ?? [])]);
  // A function from outside may be the codelet, come back.
  if (places.some(({ called }) => called?.includes(solver.outside))) {
    entries.push(...framesOf(solver, site.codelet).filter(({ isCalledFromOutside }) => isCalledFromOutside));
  }
  const frames = closureOf(entries, ({ places }) => places.flatMap(({ callees }) => [...(callees ?? [])]));

  const targets = new Targets();
  const everReturned = returnedFrom(framesOf(solver, site.codelet)).buffers;
  const assignsArrays = isRegion && lowered?.variants[0].outputs.some(({ kind }) => kind === "array");
  for (const { node, frame: at, accesses = [] } of [...places, ...[...frames].flatMap(({ places }) => places)]) {
    // Any array that the region makes may be one that it leaves in a variable.
    const made = assignsArrays ? (solver.origins.get(node)?.buffers ?? []) : [];
    for (const buffer of made) if (buffer.frame === at) targets.buffers.add(buffer);
    for (const { target } of accesses) {
      const { buffer } = target;
      const isScratch = buffer && isWithin(buffer.origin.node, site.codelet.node) && !everReturned.has(buffer);
      if (!isScratch) targets.add(target);
    }
  }

  const inputs = new Map<string, Targets>();
  if (isRegion) frames.add(frame);
  for (const { name, node } of lowered?.inputs ?? []) inputs.set(name, withRows(valuesAt(solver, node, frames)));
  const results = returnedFrom(isRegion ? [] : entries);
  for (const more of [results, ...inputs.values()]) targets.addAll(more);
  return { site, frame, places, targets, inputs, results };
}

export function findLaunches(
  solver: Solver,
  annotations: Annotations,
  lowered: ReadonlyMap<Codelet, LoweredCodelet>,
): Launch[] {
  return annotations.sites.flatMap((site) =>
    framesAround(solver, site.node).map((frame) => findLaunch(solver, site, frame, lowered.get(site.codelet))),
  );
}
