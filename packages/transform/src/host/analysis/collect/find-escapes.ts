/** Finds where buffers that may be on a device get into the hands of outside code. */

import { ts } from "ts-morph";
import type { Escape } from "../../facts.ts";
import { append } from "../../maps.ts";
import { withWrapping } from "../../syntax.ts";
import { isShared } from "../keys.ts";
import type { Solver } from "../solve/solver.ts";
import type { Allocation, Handover } from "../solve/values.ts";
import { Reach } from "./reach.ts";

export interface FoundEscape {
  readonly node: ts.Node;
  readonly operand: ts.Expression | undefined;
  readonly isDirect: boolean;
  readonly buffers: Set<Allocation>;
  readonly way: Escape["way"];
  readonly reason: string;
}

/** The name of the built-in that a call surely calls. */
type BuiltinAt = (node: ts.Node) => string | undefined;

const BORROWING_FUNCTIONS = /\.(write|append)File$/;

function isLoan({ node, value }: Handover, builtinAt: BuiltinAt): boolean {
  if (!ts.isCallExpression(node) || ts.isOptionalChain(node) || !ts.isAwaitExpression(withWrapping(node).parent))
    return false;
  const [, data, ...options] = node.arguments;
  const waits = (part: ts.Node): boolean =>
    ts.isAwaitExpression(part) || ts.isYieldExpression(part) || ts.forEachChild(part, waits) === true;
  return data === value.node && !options.some(waits) && BORROWING_FUNCTIONS.test(builtinAt(node) ?? "");
}

export function findEscapes(solver: Solver, movable: ReadonlySet<Allocation>, builtinAt: BuiltinAt): FoundEscape[] {
  const wanted = new Set([...movable].filter(({ escapes, isResident }) => escapes && !isResident));
  if (wanted.size === 0) return [];
  // A view starts with no fields, so whatever hangs on one has escaped where it was stored.
  const escaped = solver.escaped.values.filter(({ escapes, buffer }) => escapes && !buffer);
  const reach = new Reach(escaped, isShared, wanted);
  const byNode = new Map<ts.Node, FoundEscape[]>();
  const note = (handover: Handover, buffer: Allocation, isDirect: boolean): void => {
    const { node, value, reason } = handover;
    let found = byNode.get(node)?.find((other) => other.operand === value.node && other.isDirect === isDirect);
    if (!found) {
      const way = isDirect && isLoan(handover, builtinAt) ? "lent" : "given";
      found = { node, operand: value.node, isDirect, buffers: new Set(), way, reason };
      append(byNode, node, found);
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
