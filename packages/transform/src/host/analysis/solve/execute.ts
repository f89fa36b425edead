/** Turns one instruction of one frame into constraints. */
import { ts } from "ts-morph";
import { unreachable } from "../../../unreachable.ts";
import { GLOBALS } from "../builtins/globals.ts";
import type { ArgumentList, Instruction, Key, Member, Operand, Operation, Slot } from "../instructions.ts";
import { ANY, ELEMENTS, GETTERS, PROTOTYPE, SENT, SETTERS, VALUES } from "../keys.ts";
import { type Call, invoke, invokeAll } from "./invoke.ts";
import { importModule, moduleOf, namespaceOf } from "./modules.ts";
import { load, type Property, readOwn, store } from "./properties.ts";
import { awaited, convert, iterate, resolve } from "./protocols.ts";
import { markResident } from "./resident.ts";
import type { Solver } from "./solver.ts";
import { type Cell, type Frame, newCell, Place, type Source, type Value } from "./values.ts";

function sourceOf(frame: Frame, { slot, node }: Operand): Source {
  return { cell: frame.cell(slot), node };
}

export function execute(solver: Solver, frame: Frame, { id, node, operation }: Instruction): void {
  switch (operation.op) {
    case "copy":
      solver.flow(frame.cell(operation.from), frame.cell(operation.to));
      break;
    case "add":
      add(solver, frame.cell(operation.left), frame.cell(operation.right), frame.cell(operation.to));
      break;
    case "allocate": {
      const { shape } = operation;
      solver.add(frame.cell(operation.to), solver.create(shape === "array" ? "array" : "object", shape));
      break;
    }
    case "closure": {
      const closure = solver.create("closure", "function");
      closure.closure = { routine: operation.routine, environment: frame, frames: new Map() };
      solver.add(frame.cell(operation.to), closure);
      break;
    }
    case "global":
      frame.cells[operation.to] = solver.cellOf(solver.builtin(GLOBALS, ""));
      break;
    case "module": {
      const file = node.getSourceFile();
      const to = frame.cell(operation.to);
      if (operation.specifier === undefined) solver.add(to, moduleOf(solver, file)[operation.part]);
      else solver.flow(namespaceOf(solver, operation.specifier, file), to);
      break;
    }
    case "define":
      define(solver, frame, operation.object, operation.key, frame.cell(operation.value));
      break;
    case "delete": {
      const { object, key } = operation.member;
      const name = typeof key === "string" && key !== ELEMENTS ? key : ANY;
      solver.watch(frame.cell(object.slot), (value) => solver.remove(value, name));
      break;
    }
    case "convert": {
      // Most operands are only ever numbers, and need no place.
      const source = sourceOf(frame, operation.value);
      let isConverted = false;
      solver.watch(source.cell, ({ kind }) => {
        if (kind === "primitive" || isConverted) return;
        isConverted = true;
        convert(solver, new Place(id, node, frame), source, operation.into);
      });
      break;
    }
    default:
      executeAt(solver, new Place(id, node, frame), operation);
  }
}

type Effectful = Exclude<
  Operation,
  { op: "copy" | "add" | "allocate" | "closure" | "global" | "module" | "define" | "delete" | "convert" }
>;

function executeAt(solver: Solver, place: Place, operation: Effectful): void {
  const { frame } = place;
  switch (operation.op) {
    case "load": {
      const result = frame.cell(operation.to);
      forEachProperty(solver, place, operation.member, (property) => load(solver, place, property, result));
      break;
    }
    case "store": {
      const value = sourceOf(frame, operation.value);
      forEachProperty(solver, place, operation.member, (property) => store(solver, place, property, value));
      break;
    }
    case "spread": {
      const from = sourceOf(frame, operation.from);
      solver.watch(frame.cell(operation.object), (copy) =>
        readOwn(solver, place, from, (key, value) => solver.flow(value, solver.field(copy, key))),
      );
      break;
    }
    case "call":
    case "new":
    case "super":
      call(solver, place, operation);
      break;
    case "import":
      importModule(solver, place, operation.specifier, frame.cell(operation.to));
      break;
    case "iterate":
      iterate(solver, place, sourceOf(frame, operation.source), operation, frame.cell(operation.to));
      break;
    case "await":
      solver.flow(awaited(solver, place, sourceOf(frame, operation.value)), frame.cell(operation.to));
      break;
    case "yield":
      place.suspends = true;
      handBack(solver, place, sourceOf(frame, operation.value));
      if (frame.holder) solver.flow(solver.field(frame.holder, SENT), frame.cell(operation.to));
      break;
    case "return":
      handBack(solver, place, sourceOf(frame, operation.value));
      break;
    case "escape":
      if (operation.reason) solver.escape(place, sourceOf(frame, operation.value), operation.reason);
      else solver.flow(frame.cell(operation.value.slot), solver.escaped);
      break;
    case "resident":
      markResident(solver, place, sourceOf(frame, operation.value), operation.isTypedArray, frame.cell(operation.to));
      break;
    default:
      unreachable(operation);
  }
}

/** A sum can be the name of a built-in member only if neither side is a number. */
function add(solver: Solver, left: Cell, right: Cell, result: Cell): void {
  solver.add(result, solver.number);
  const mayBeText = [false, false];
  for (const [side, operand] of [left, right].entries()) {
    solver.watch(operand, (value) => {
      if (value === solver.number) return;
      solver.add(result, solver.label);
      mayBeText[side] ||= value !== solver.label;
      if (mayBeText[0] && mayBeText[1]) solver.add(result, solver.text);
    });
  }
}

/** Each stands for many keys, so it hides none of a prototype's. */
const GATHERING_KEYS = new Set([ELEMENTS, GETTERS, SETTERS]);

function define(solver: Solver, frame: Frame, slot: Slot, key: Key, value: Cell): void {
  solver.watch(frame.cell(slot), (object) => {
    if (object.kind === "outside" || object.buffer) return;
    solver.flow(value, solver.field(object, typeof key === "string" ? key : ANY));
    if (key === PROTOTYPE) {
      // Such an object is the `this` of foreign accessors. A class's instances escape in its `super` call.
      solver.watch(value, ({ kind }) => kind === "outside" && escapeInheritor(solver, frame, object));
    } else if (typeof key === "string" && !GATHERING_KEYS.has(key) && object.kind !== "array") {
      object.declare(key);
    }
  });
}

function escapeInheritor(solver: Solver, frame: Frame, object: Value): void {
  const node = frame.routine?.node ?? solver.project.entry;
  const reason = "is in an object with a foreign prototype";
  solver.handovers.push({ node, value: { cell: solver.cellOf(object) }, holder: undefined, reason });
  solver.add(solver.escaped, object);
}

function forEachProperty(solver: Solver, place: Place, member: Member, use: (property: Property) => void): void {
  const { frame } = place;
  const key = typeof member.key === "string" ? member.key : frame.cell(member.key.slot);
  const receiver = member.receiver === undefined ? undefined : frame.cell(member.receiver);
  const objects = frame.cell(member.object.slot);
  if (!isPrivateAccess(place.node)) solver.uses.push({ place, objects });
  solver.watch(objects, (object) => use({ object, node: member.object.node, key, receiver }));
}

function isPrivateAccess(node: ts.Node): boolean {
  return ts.isPropertyAccessExpression(node) && ts.isPrivateIdentifier(node.name);
}

function argumentsOf(frame: Frame, { fixed, spread }: ArgumentList): Pick<Call, "args" | "spread"> {
  return {
    args: fixed.map((operand) => sourceOf(frame, operand)),
    spread: spread === undefined ? undefined : frame.cell(spread),
  };
}

function call(solver: Solver, place: Place, operation: Extract<Operation, { args: ArgumentList }>): void {
  const { frame } = place;
  const { callee, op: kind } = operation;
  const { args, spread } = argumentsOf(frame, operation.args);
  const result = frame.cell(operation.to);
  if (typeof callee === "number") {
    const receiver = { cell: kind === "super" ? frame.cell(operation.instance) : solver.nothing };
    const newTarget = kind === "super" ? frame.cell(operation.newTarget) : undefined;
    invokeAll(solver, frame.cell(callee), { place, kind, receiver, args, spread, newTarget, result, depth: 0 });
    return;
  }
  // Each method gets only the receivers that it was found on.
  forEachProperty(solver, place, callee, (property) => {
    const methods = newCell();
    load(solver, place, property, methods);
    const { object, node } = property;
    const receiver = property.receiver ? { cell: property.receiver } : { cell: solver.cellOf(object), node };
    const methodCall = { place, kind, receiver, args, spread, newTarget: undefined, result, depth: 0 };
    solver.watch(methods, (method) => invoke(solver, method, methodCall));
  });
}

/** Returns or yields. */
function handBack(solver: Solver, place: Place, value: Source): void {
  const { holder, routine, result, isCalledFromOutside } = place.frame;
  if (!holder) {
    solver.flow(value.cell, result);
    if (isCalledFromOutside) solver.escape(place, value, "is returned to code outside the build");
  } else if (routine?.isAsync) {
    resolve(solver, place, holder, value);
  } else {
    solver.put(place, holder, VALUES, value);
  }
}
