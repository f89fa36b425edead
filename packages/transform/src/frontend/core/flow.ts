/** What is known at one point of the codelet, on every path that reaches it. */
import type { Variable } from "../../ir/nodes.ts";
import type { Cell, Slot } from "./cells.ts";

export interface Flow {
  /** The kinds of value that each mutable variable may hold. One that isn't listed holds its first. */
  readonly slots: ReadonlyMap<Cell, ReadonlySet<Slot>>;
  /** Booleans that never change, and that the branches taken have tested. */
  readonly truths: ReadonlyMap<Variable, boolean>;
}

export function slotsOf(flow: Flow, cell: Cell): ReadonlySet<Slot> {
  return flow.slots.get(cell) ?? cell.initial;
}

/** Where two paths meet. `undefined` is a point that nothing reaches. */
export function joinFlows(a: Flow | undefined, b: Flow | undefined): Flow | undefined {
  if (!a || !b || a === b) return a ?? b;
  const slots = new Map<Cell, ReadonlySet<Slot>>();
  for (const cell of new Set([...a.slots.keys(), ...b.slots.keys()])) {
    if (!cell.home.isOpen) continue;
    const [first, second] = [slotsOf(a, cell), slotsOf(b, cell)];
    slots.set(cell, first === second ? first : new Set([...first, ...second]));
  }
  const truths = new Map([...a.truths].filter(([variable, value]) => b.truths.get(variable) === value));
  return { slots, truths };
}

/** Whether `known` already allows for all that `other` may hold in its variables. */
export function covers(known: Flow, other: Flow): boolean {
  return [...other.slots].every(
    ([cell, slots]) => !cell.home.isOpen || [...slots].every((slot) => slotsOf(known, cell).has(slot)),
  );
}
