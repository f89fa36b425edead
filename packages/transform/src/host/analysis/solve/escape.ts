/**
 * What outside code does with a value that it gets: it calls functions, and reads and writes whatever is not private.
 * It is trusted to leave the built-ins as they are, and not to put accessors on the program's prototypes.
 */
import { ANY, ELEMENTS, isPrivate, isShared, KEYS, SENT, VALUES } from "../keys.ts";
import { invoke } from "./invoke.ts";
import { expectBack } from "./resident.ts";
import type { Solver } from "./solver.ts";
import { type Allocation, newCell, type Value } from "./values.ts";

export function followEscapes(solver: Solver): void {
  solver.watch(solver.escaped, (value) => {
    if (value.kind === "primitive" || value.kind === "outside") return;
    if (value.builtin && !value.builtin.definition.isMadeByProgram) {
      // A namespace such as `console` that is handed over on purpose may come back patched.
      const { call, real, isGlobal } = value.builtin.definition;
      if (!call && !real && !isGlobal) solver.flow(solver.unknown, solver.field(value, ANY));
      return;
    }
    value.escapes = true;
    share(solver, value);
    if (value.buffer) escapeBuffer(solver, value.buffer);
    if (value.frame) solver.connect(solver.outsideCode, value.frame);
    if (value.closure || value.builtin) callFromOutside(solver, value);
  });
}

function share(solver: Solver, object: Value): void {
  if (object.closure?.routine.kind === "class" || object.closure?.routine.kind === "function") {
    solver.field(object, "prototype");
  }
  solver.forEachField(object, (key, cell) => {
    if (isPrivate(key)) {
      // The program may meet the object again as a value from outside, and then use its private fields.
      const shared = solver.field(solver.outside, key);
      solver.flow(cell, shared);
      solver.flow(shared, cell);
    } else if (isShared(key)) {
      solver.flow(cell, solver.escaped);
    }
  });
  if (object.kind === "namespace") return;
  const hasInternals = object.kind !== "array" && object.kind !== "closure" && !object.buffer;
  for (const key of hasInternals ? [ANY, ELEMENTS, KEYS, VALUES, SENT] : [ANY]) {
    solver.flow(solver.unknown, solver.field(object, key));
  }
}

function escapeBuffer(solver: Solver, buffer: Allocation): void {
  if (buffer.escapes) return;
  buffer.escapes = true;
  if (buffer.isResident) expectBack(solver, buffer);
}

function callFromOutside(solver: Solver, callee: Value): void {
  const { outsideCode: place, unknown } = solver;
  const result = newCell();
  const kind = callee.closure?.routine.kind === "class" ? "new" : "call";
  const call = { place, kind, receiver: { cell: unknown }, args: [], spread: unknown, result, depth: 1 } as const;
  invoke(solver, callee, { ...call, newTarget: unknown });
  // A closure's own `return` statements are the places where its results escape.
  if (callee.closure) solver.flow(result, solver.escaped);
  else solver.escape(place, { cell: result }, "is returned to outside code by a bound function");
}
