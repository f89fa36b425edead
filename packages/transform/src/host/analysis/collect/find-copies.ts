/** Finds the whole-array copies that a device may make by itself. To barriers, each is a launch on its target. */

import { ts } from "ts-morph";
import type { Copy } from "../../facts.ts";
import { append } from "../../maps.ts";
import { methodCalled } from "../../syntax.ts";
import type { Solver } from "../solve/solver.ts";
import type { Place } from "../solve/values.ts";
import { type DeviceWork, Targets, valuesAt } from "./find-launches.ts";

export type FoundCopy = DeviceWork & Copy;

function copyAt(node: ts.Node): Copy | undefined {
  const method = methodCalled(node);
  if (!method || !ts.isCallExpression(node) || ts.isOptionalChain(node)) return undefined;
  const { name, receiver } = method;
  const [first] = node.arguments;
  if (name === "slice" && !first) return { node, receiver, source: receiver, target: node };
  const isSet = name === "set" && first && node.arguments.length <= 2 && !node.arguments.some(ts.isSpreadElement);
  return isSet ? { node, receiver, source: first, target: receiver } : undefined;
}

export function findCopies(
  solver: Solver,
  places: readonly Place[],
  launched: Targets,
  originals: ReadonlySet<ts.Node>,
): FoundCopy[] {
  const nodes = new Map<ts.Node, Place[]>();
  for (const place of places) if (place.called && copyAt(place.node)) append(nodes, place.node, place);
  return [...nodes].flatMap(([node, visits]) => {
    const copy = copyAt(node) as Copy;
    const name = copy.target === node ? "slice" : "set";
    // An offset's `valueOf` could launch between the barriers and the copy.
    const offsets = copy.node.arguments.slice(1).flatMap((offset) => valuesAt(solver, offset));
    if (offsets.some(({ kind }) => kind !== "primitive")) return [];
    const isBuiltin = visits.every(({ called = [] }) => called.every(({ builtin }) => builtin?.name === name));
    const launchedAt = (operand: ts.Node, { frame }: Place) =>
      valuesAt(solver, operand, new Set([frame])).filter(({ buffer }) => buffer && launched.buffers.has(buffer));
    const isWorthwhile = (place: Place): boolean =>
      [copy.source, copy.target].every((operand) => launchedAt(operand, place).length > 0);
    if (!isBuiltin || !visits.some(isWorthwhile) || ts.findAncestor(node, (outer) => originals.has(outer))) return [];
    return visits.map((place) => {
      const targets = new Targets();
      for (const value of valuesAt(solver, copy.target, new Set([place.frame])))
        if (value.buffer) targets.buffers.add(value.buffer);
      return { ...copy, frame: place.frame, targets };
    });
  });
}
