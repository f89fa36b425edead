/**
 * Decides how many times a routine is analysed. A frame for each chain of up to three calls keeps apart the arrays of
 * factories and generic helpers; a budget keeps the total in proportion to the program.
 */

import { ts } from "ts-morph";
import { append } from "../../maps.ts";
import { LABEL, NOTHING, NUMBER, OUTSIDE, type Routine, TEXT } from "../instructions.ts";
import { CROWDED_CAPACITY } from "../limits.ts";
import { execute } from "./execute.ts";
import type { Solver } from "./solver.ts";
import { type Closure, Frame, type Place } from "./values.ts";

const LONGEST_CONTEXT = 3;
/** Until frames hold this many instructions, every routine gets the longest contexts. */
const GENEROUS_INSTRUCTIONS = 60_000;
/** After that, a routine this small still gets a frame for each call, and a larger one for its first few. */
const SMALL_ROUTINE = 48;
const FRAMES_OF_LARGE_ROUTINE = 4;

const PRIMITIVE_TYPES = new Set([
  ts.SyntaxKind.NumberKeyword,
  ts.SyntaxKind.StringKeyword,
  ts.SyntaxKind.BooleanKeyword,
  ts.SyntaxKind.VoidKeyword,
]);

/** Types may lie, but a wrong answer here only merges what could have been kept apart. */
function seemsToPassOnlyPrimitives({ node, kind }: Routine): boolean {
  if (kind === "method" || !ts.isFunctionLike(node)) return false;
  return [node, ...node.parameters].every(({ type }) => type && PRIMITIVE_TYPES.has(type.kind));
}

function contextLength(solver: Solver, { routine, frames }: Closure): number {
  if (seemsToPassOnlyPrimitives(routine) || solver.capacity === CROWDED_CAPACITY) return 0;
  if (solver.instantiated < GENEROUS_INSTRUCTIONS) return LONGEST_CONTEXT;
  return routine.instructions.length <= SMALL_ROUTINE || frames.size < FRAMES_OF_LARGE_ROUTINE ? 1 : 0;
}

/** The frame in which a closure runs when `place` calls it. */
export function frameFor(solver: Solver, closure: Closure, place: Place): Frame {
  const isCalledFromOutside = place === solver.outsideCode;
  const length = isCalledFromOutside ? 1 : contextLength(solver, closure);
  const context = [place.id, ...place.frame.context].slice(0, length);
  const key = context.join();
  let frame = closure.frames.get(key);
  if (!frame) {
    frame = openFrame(solver, closure.routine, context);
    frame.isCalledFromOutside = isCalledFromOutside;
    closure.frames.set(key, frame);
    for (const [slot, outer] of closure.routine.captures) frame.cells[slot] = closure.environment.cell(outer);
  }
  return frame;
}

export function openFrame(solver: Solver, routine: Routine, context: readonly number[]): Frame {
  const frame = new Frame(routine, context);
  frame.cells.length = routine.slotCount;
  frame.cells[NOTHING] = solver.nothing;
  frame.cells[NUMBER] = solver.cellOf(solver.number);
  frame.cells[LABEL] = solver.cellOf(solver.label);
  frame.cells[TEXT] = solver.cellOf(solver.text);
  frame.cells[OUTSIDE] = solver.unknown;
  if (routine.isGenerator || routine.isAsync) {
    const holder = routine.isGenerator ? solver.create("iterator", "iterator") : solver.create("promise", "promise");
    if (routine.isGenerator) holder.frame = frame;
    frame.holder = holder;
    solver.add(frame.result, holder);
  }
  append(solver.frames, routine, frame);
  solver.instantiated += routine.instructions.length;
  solver.later(() => {
    for (const instruction of routine.instructions) execute(solver, frame, instruction);
  });
  return frame;
}
