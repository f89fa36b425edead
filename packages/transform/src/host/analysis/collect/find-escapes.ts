/** Finds where buffers that may be on a device get into the hands of outside code. */
import type { ts } from "ts-morph";
import type { Escape } from "../../facts.ts";
import { isShared } from "../keys.ts";
import type { Solver } from "../solve/solver.ts";
import type { Allocation, Handover } from "../solve/values.ts";
import type { EffectIndex } from "./effect-index.ts";
import { type BuiltinAt, orderEscapes } from "./order-escapes.ts";
import { pushTo, Reach } from "./reach.ts";

export interface FoundEscape {
  readonly node: ts.Node;
  readonly operand: ts.Expression | undefined;
  readonly isDirect: boolean;
  readonly buffers: Set<Allocation>;
  way: Escape["way"];
  readonly reason: string;
}

export function findEscapes(
  solver: Solver,
  movable: ReadonlySet<Allocation>,
  index: EffectIndex,
  builtinAt: BuiltinAt,
): FoundEscape[] {
  const wanted = new Set([...movable].filter(({ escapes, isResident }) => escapes && !isResident));
  if (wanted.size === 0) return [];
  // A view starts with no fields, so whatever hangs on one has escaped where it was stored.
  const escaped = solver.escaped.values.filter(({ escapes, buffer }) => escapes && !buffer);
  const { ways, links } = orderEscapes(solver, index, builtinAt);
  const reach = new Reach(escaped, isShared, wanted, links);
  const byNode = new Map<ts.Node, FoundEscape[]>();
  const note = ({ node, value, reason }: Handover, buffer: Allocation, isDirect: boolean, way: Escape["way"]): void => {
    let found = byNode.get(node)?.find((other) => other.operand === value.node && other.isDirect === isDirect);
    if (!found) {
      found = { node, operand: value.node, isDirect, buffers: new Set(), way, reason };
      pushTo(byNode, node, found);
    }
    if (found.way !== way) found.way = "given";
    found.buffers.add(buffer);
  };
  for (const [handover, way] of ways) {
    for (const value of handover.value.cell.values) {
      if (value.buffer && wanted.has(value.buffer)) note(handover, value.buffer, true, way);
      for (const buffer of reach.buffersIn(value)) note(handover, buffer, false, way === "lent" ? "given" : way);
    }
  }
  return [...byNode.values()].flat();
}
