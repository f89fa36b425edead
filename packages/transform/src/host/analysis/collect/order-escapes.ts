/**
 * The solver knows no order, so to it an object that ever escapes has escaped from the start: any of its fields and
 * methods may be outside code's, and so nearly every use of it hands its arrays over. Solving again, with such objects
 * held back, describes the run until the first of them goes. What escapes only in the full solution can wait for that.
 */

import type { ts } from "ts-morph";
import { append } from "../../maps.ts";
import { solve } from "../solve/solve.ts";
import type { Solver } from "../solve/solver.ts";
import { type FoundEscape, findEscapes } from "./find-escapes.ts";

/** Operands, by the nodes that hand them over. */
class Handovers {
  readonly #operands = new Map<ts.Node, (ts.Node | undefined)[]>();

  add(node: ts.Node, operand: ts.Node | undefined): void {
    append(this.#operands, node, operand);
  }

  has(node: ts.Node, operand: ts.Node | undefined): boolean {
    return this.#operands.get(node)?.includes(operand) ?? false;
  }
}

export function orderEscapes(solver: Solver, escapes: readonly FoundEscape[]): readonly FoundEscape[] {
  const ofObjects = escapes.filter(({ operand, isDirect }) => operand && !isDirect);
  if (ofObjects.length === 0) return escapes;
  const heldBack = new Handovers();
  for (const { node, operand } of ofObjects) heldBack.add(node, operand);
  const before = solve(solver.project, solver.program, (node, operand) => heldBack.has(node, operand));

  const early = new Handovers();
  const buffers = new Set([...before.origins.values()].flatMap((origin) => origin.buffers));
  for (const { node, operand } of findEscapes(before, buffers, () => undefined)) early.add(node, operand);
  for (const { node, value, holder } of before.handovers) {
    const givesAny = value.cell.values.some(({ kind }) => kind !== "primitive" && kind !== "outside");
    if (!holder && givesAny && heldBack.has(node, value.node)) early.add(node, value.node);
  }
  return escapes.map((found) => (early.has(found.node, found.operand) ? found : { ...found, way: "later" }));
}
