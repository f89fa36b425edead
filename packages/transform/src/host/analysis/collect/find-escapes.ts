/** Finds where buffers that may be on a device get into the hands of outside code. */
import type { ts } from "ts-morph";
import { isPrivate } from "../keys.ts";
import type { Solver } from "../solve/solver.ts";
import type { Allocation, Handover } from "../solve/values.ts";
import { pushTo, Reach } from "./reach.ts";

export interface FoundEscape {
  readonly node: ts.Node;
  readonly operand: ts.Expression | undefined;
  readonly isDirect: boolean;
  readonly buffers: Set<Allocation>;
  readonly reason: string;
}

export function findEscapes(solver: Solver, movable: ReadonlySet<Allocation>): FoundEscape[] {
  const wanted = new Set([...movable].filter(({ escapes, isResident }) => escapes && !isResident));
  if (wanted.size === 0) return [];
  // A view starts with no fields, so whatever hangs on one has escaped where it was stored.
  const escaped = solver.escaped.values.filter(({ escapes, buffer }) => escapes && !buffer);
  const reach = new Reach(escaped, (key) => !isPrivate(key), wanted);
  const byNode = new Map<ts.Node, FoundEscape[]>();
  const note = ({ node, value, reason }: Handover, buffer: Allocation, isDirect: boolean): void => {
    let found = byNode.get(node)?.find((other) => other.operand === value.node && other.isDirect === isDirect);
    if (!found) {
      found = { node, operand: value.node, isDirect, buffers: new Set(), reason };
      pushTo(byNode, node, found);
    }
    found.buffers.add(buffer);
  };
  for (const handover of solver.handovers) {
    if (handover.holder && !handover.holder.escapes) continue;
    for (const value of handover.value.cell.values) {
      if (value.buffer && wanted.has(value.buffer)) note(handover, value.buffer, true);
      for (const buffer of reach.buffersIn(value)) note(handover, buffer, false);
    }
  }
  return [...byNode.values()].flat();
}
