/** `resident` arrays stay on their device when they escape, so a value from outside may be one, and needs its barriers. */
import { hasElements } from "./properties.ts";
import type { Solver } from "./solver.ts";
import type { Allocation, Cell, Place, Source, Value } from "./values.ts";

export function expectBack(solver: Solver, buffer: Allocation): void {
  for (const kind of ["typedArray", "nodeBuffer", "dataView", "arrayBuffer"] as const) {
    solver.add(solver.unknown, solver.view(buffer, kind));
  }
}

/** Marks the buffers that are assigned to a resident name, and passes them on to `result`. */
export function markResident(solver: Solver, place: Place, source: Source, isTypedArray: boolean, result: Cell): void {
  const seen = new Set<Value>();
  const mark = (value: Value): void => {
    if (seen.has(value)) return;
    seen.add(value);
    if (value.kind === "array") solver.watch(solver.items(value), mark);
    if (!value.buffer || value.buffer.isResident) return;
    value.buffer.isResident = true;
    if (value.buffer.escapes) expectBack(solver, value.buffer);
  };
  solver.watch(source.cell, (value) => {
    if (value.kind !== "outside") {
      mark(value);
      if (isTypedArray && value.buffer && !hasElements(value) && source.cell.values.includes(solver.outside)) return;
    } else if (!source.node) {
      solver.unclaimed.add(place.node);
    } else {
      const buffer = solver.allocate(source.node, place.frame);
      buffer.isResident = true;
      buffer.isAdopted = true;
      solver.adopted.push(buffer);
      const views = [solver.view(buffer, "typedArray"), solver.view(buffer, "nodeBuffer")];
      solver.add(solver.escaped, views[0]);
      // The promise is about an array, so its type is believed: indexing it runs no foreign code.
      if (isTypedArray) {
        for (const view of views) solver.add(result, view);
        return;
      }
    }
    solver.add(result, value);
  });
}
