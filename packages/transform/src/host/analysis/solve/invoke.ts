/** Calls: of the program's closures, of built-ins through their summaries, and of outside code. */

import { NEW_TARGET, THIS } from "../instructions.ts";
import { ANY, ELEMENTS, PROTOTYPE, positionKey } from "../keys.ts";
import { BuiltinCall } from "./builtin-call.ts";
import { frameFor } from "./frames.ts";
import type { Solver } from "./solver.ts";
import type { Cell, Closure, Frame, Place, Source, Value } from "./values.ts";

export interface Call {
  readonly place: Place;
  /** `super` constructs the receiver, which exists already. */
  readonly kind: "call" | "new" | "super";
  readonly receiver: Source;
  readonly args: readonly Source[];
  /** Any number of further arguments. */
  readonly spread?: Cell | undefined;
  readonly newTarget?: Cell | undefined;
  readonly result: Cell;
  /** 0 if the place's node spells this call; otherwise how many built-ins lie between. */
  readonly depth: number;
}

/** Built-ins can call each other without end, as in `f = f.bind(x)`. */
const MOST_NESTED_BUILTINS = 5;

export function invoke(solver: Solver, callee: Value, call: Call): void {
  // Such as `isFile` of what `statSync` gives.
  if (callee.isData) solver.flow(solver.field(callee, ANY), call.result);
  if (callee.kind !== "outside" && !callee.closure && !callee.builtin) return;
  if (call.depth === 0) {
    call.place.called ??= [];
    if (!call.place.called.includes(callee)) call.place.called.push(callee);
  }
  if (callee.closure) {
    invokeClosure(solver, callee, callee.closure, call);
    return;
  }
  const definition = callee.builtin?.definition;
  if (definition && !definition.call) return;
  const isKnown = call.depth <= MOST_NESTED_BUILTINS && (call.kind !== "super" || definition?.isExtensible);
  if (callee.builtin && isKnown) {
    definition?.call?.(new BuiltinCall(solver, callee.builtin.name, call));
  } else {
    solver.add(solver.escaped, callee);
    invokeOutside(solver, call);
  }
}

export function invokeAll(solver: Solver, callees: Cell, call: Call): void {
  solver.watch(callees, (callee) => invoke(solver, callee, call));
}

export function invokeOutside(solver: Solver, { place, kind, receiver, args, spread, result }: Call): void {
  const reason = "is passed to code outside the build";
  place.leaves = true;
  for (const arg of args) solver.escape(place, arg, reason);
  if (spread) solver.escape(place, { cell: spread }, reason);
  // An instance under construction is still empty, and what is stored in it later escapes there.
  if (kind === "super") solver.flow(receiver.cell, solver.escaped);
  else if (!isNamespace(receiver.cell)) solver.escape(place, receiver, reason);
  solver.flow(solver.unknown, result);
}

/** Calling a member of `process`, say, hands nothing over. */
function isNamespace({ isConstant, values }: Cell): boolean {
  return isConstant && values.every(({ builtin }) => builtin && !builtin.definition.isMadeByProgram);
}

function invokeClosure(solver: Solver, callee: Value, closure: Closure, call: Call): void {
  const { place, kind } = call;
  const { routine } = closure;
  const canConstruct = routine.kind === "class" || routine.kind === "function";
  if (kind === "call" ? routine.kind === "class" : !canConstruct) return;
  const frame = frameFor(solver, closure, place);
  solver.connect(place, frame);
  if (kind === "new" && place !== solver.outsideCode) {
    const instance = solver.once(place, closure, () => solver.create("object"));
    solver.flow(solver.lookup(callee, "prototype"), solver.field(instance, PROTOTYPE));
    solver.add(frame.cell(THIS), instance);
    solver.add(frame.cell(NEW_TARGET), callee);
    solver.add(call.result, instance);
  } else if (routine.kind !== "arrow") {
    solver.flow(call.receiver.cell, frame.cell(THIS));
    if (call.newTarget) solver.flow(call.newTarget, frame.cell(NEW_TARGET));
  }
  routine.parameters.forEach((slot, position) => {
    const argument = call.args[position]?.cell ?? call.spread;
    if (argument) solver.flow(argument, frame.cell(slot));
  });
  for (const { slot, from } of routine.lists) fillList(solver, frame, slot, call.args.slice(from), call.spread);
  solver.flow(frame.result, call.result);
}

function fillList(solver: Solver, frame: Frame, slot: number, args: readonly Source[], spread: Cell | undefined): void {
  let list = frame.lists.get(slot);
  if (!list) {
    list = solver.create("array", "array");
    frame.lists.set(slot, list);
    solver.add(frame.cell(slot), list);
  }
  for (const [position, { cell }] of args.entries()) solver.flow(cell, solver.field(list, positionKey(position)));
  if (spread) solver.flow(spread, solver.field(list, ELEMENTS));
}
