/** The calls and reads that the language makes unseen: conversion, iteration, awaiting, and inspection in depth. */

import type { Conversion } from "../instructions.ts";
import {
  GETTERS,
  getterKey,
  isPrivate,
  KEYS,
  PROTOTYPE,
  positionKey,
  SHOWN,
  SOURCES,
  symbolKey,
  VALUES,
} from "../keys.ts";
import { invoke } from "./invoke.ts";
import { hasElements, load, loadAll, ownsWhatItInherits } from "./properties.ts";
import type { Solver } from "./solver.ts";
import { type Cell, newCell, type Place, type Source, type Value } from "./values.ts";

const CONVERTERS = [symbolKey("toPrimitive"), "valueOf", "toString"];

/** What the built-in `toString` of an object or an error reads. */
const DESCRIPTIONS = [symbolKey("toStringTag"), "name", "message"];

const INSPECTION_HOOKS = [...CONVERTERS, "toJSON", getterKey(symbolKey("toStringTag"))];

/** Calls a method that may or may not exist. */
function callMethod(solver: Solver, place: Place, object: Value, key: string, result: Cell, from?: Source): void {
  const receiver = { cell: solver.cellOf(object), node: from?.node };
  const methods = newCell();
  load(solver, place, { object, node: undefined, key }, methods);
  const call = {
    place,
    kind: "call",
    receiver,
    args: [],
    spread: solver.cellOf(solver.text),
    result,
    depth: 1,
  } as const;
  solver.watch(methods, (method) => {
    // The built-in converters of objects with no bytes of their own do nothing that matters.
    if (!method.builtin || method.builtin.definition.isMadeByProgram || !CONVERTERS.includes(key)) {
      invoke(solver, method, call);
    }
  });
}

/** To a number or a string. */
export function convert(solver: Solver, place: Place, source: Source, into: Conversion): void {
  solver.watch(source.cell, (value) => {
    // Arithmetic on a value from outside is not taken to be done on a resident array that has come back.
    if (into === "number" && value.buffer?.isResident && source.cell.values.includes(solver.outside)) return;
    if (value.kind !== "primitive") convertObject(solver, place, value, source);
  });
}

function convertObject(solver: Solver, place: Place, value: Value, source: Source): void {
  if (value.kind === "outside" || hasElements(value)) {
    solver.access(place, { target: value, subject: source.node, mode: "read", lasting: false, converts: true });
    if (value.kind === "outside") solver.suspect(place, source);
  }
  if (value.kind === "outside" || value.builtin) return;
  place.memo ??= new Map();
  if (place.memo.has(value)) return;
  place.memo.set(value, value);
  if (value.kind === "array") convert(solver, place, { cell: solver.items(value) }, "text");
  for (const key of CONVERTERS) callMethod(solver, place, value, key, newCell(), source);
  for (const key of DESCRIPTIONS) runGetters(solver, place, { cell: solver.cellOf(value) }, key);
}

/** Reads a property for the sake of its getters alone. */
export function runGetters(solver: Solver, place: Place, objects: Source, key: string): void {
  if (solver.program.accessorNames.has(key)) loadAll(solver, place, objects, key);
}

export interface Iteration {
  readonly lasting: boolean;
  readonly awaits?: boolean | undefined;
  readonly position?: number | undefined;
}

export function iterate(solver: Solver, place: Place, source: Source, how: Iteration, result = newCell()): Cell {
  const items = how.awaits ? newCell() : result;
  if (how.awaits) solver.flow(awaited(solver, place, { cell: items }), result);
  solver.watch(source.cell, (value) => {
    switch (value.kind) {
      case "primitive":
        if (value !== solver.number) solver.add(items, solver.text);
        break;
      case "outside":
      case "typedArray":
      case "nodeBuffer":
        solver.access(place, { target: value, subject: source.node, mode: "read", lasting: how.lasting });
        if (value.kind === "outside") solver.suspect(place, source);
        solver.flow(value.kind === "outside" ? solver.unknown : solver.cellOf(solver.number), items);
        break;
      case "array":
        solver.flow(how.position === undefined ? solver.items(value) : itemAt(solver, value, how.position), items);
        break;
      case "set":
        solver.flow(solver.field(value, VALUES), items);
        break;
      case "map":
        solver.add(items, pair(solver, place, solver.field(value, KEYS), solver.field(value, VALUES)));
        break;
      case "iterator":
        advance(solver, place, value, how.lasting, items, source);
        break;
      default:
        iterateByProtocol(solver, place, value, how, items, source);
    }
  });
  solver.uses.push({ place, objects: source.cell });
  return result;
}

function itemAt(solver: Solver, array: Value, position: number): Cell {
  return solver.lookup(array, positionKey(position));
}

export function pair(solver: Solver, place: Place, first: Cell, second: Cell): Value {
  const tuple = solver.once(place, "pair", () => solver.create("array", "array"));
  solver.flow(first, solver.field(tuple, "0"));
  solver.flow(second, solver.field(tuple, "1"));
  return tuple;
}

/** Takes items from a generator or a built-in iterator. */
export function advance(
  solver: Solver,
  place: Place,
  iterator: Value,
  lasting: boolean,
  to: Cell,
  from?: Source,
): void {
  solver.flow(solver.field(iterator, VALUES), to);
  if (iterator.frame) {
    solver.connect(place, iterator.frame);
    return;
  }
  // In `for (const x of a.entries())` there is an expression for the array after all.
  const subject = from?.node && iterator.madeBy?.node === from.node ? iterator.madeBy.receiver : undefined;
  solver.watch(solver.field(iterator, SOURCES), (target) => {
    if (hasElements(target)) solver.access(place, { target, subject, mode: "read", lasting });
  });
}

function iterateByProtocol(solver: Solver, place: Place, object: Value, how: Iteration, to: Cell, from: Source): void {
  const iterators = newCell();
  callMethod(solver, place, object, symbolKey("iterator"), iterators, from);
  if (how.awaits) callMethod(solver, place, object, symbolKey("asyncIterator"), iterators, from);
  const steps = newCell();
  solver.watch(iterators, (iterator) => {
    if (iterator.kind === "iterator") {
      advance(solver, place, iterator, how.lasting, to);
      return;
    }
    for (const key of ["next", "return", "throw"]) callMethod(solver, place, iterator, key, steps);
  });
  const step = { cell: how.awaits ? awaited(solver, place, { cell: steps }) : steps };
  loadAll(solver, place, step, "done");
  loadAll(solver, place, step, "value", to);
}

/** What a promise resolved with the source is fulfilled with. */
export function settled(solver: Solver, place: Place, source: Source): Cell {
  const result = newCell();
  solver.watch(source.cell, (value) => {
    if (value.kind === "promise") {
      solver.flow(solver.field(value, VALUES), result);
      return;
    }
    solver.add(result, value);
    if (value.kind === "outside") solver.suspect(place, source);
    if (value.kind !== "object" && value.kind !== "closure") return;
    solver.watch(loadAll(solver, place, { cell: solver.cellOf(value) }, "then"), (then) => {
      if (!then.closure && !then.builtin && then.kind !== "outside") return;
      if (then.closure) solver.escape(place, { cell: solver.cellOf(value), node: source.node }, "is in a thenable");
      solver.flow(solver.unknown, result);
    });
  });
  return result;
}

export function awaited(solver: Solver, place: Place, source: Source): Cell {
  place.suspends = true;
  return settled(solver, place, source);
}

export function resolve(solver: Solver, place: Place, promise: Value, source: Source): void {
  solver.flow(settled(solver, place, source), solver.field(promise, VALUES));
  solver.put(place, promise, SOURCES, source);
}

/** Reads a value to any depth, as printing and cloning do. */
export function inspect(solver: Solver, place: Place, source: Source): void {
  if (!place.frame.routine) {
    solver.escape(place, { cell: source.cell }, "is given to a built-in that runs later");
    return;
  }
  place.inspected ??= [];
  place.inspected.push(source);
  solver.flow(source.cell, solver.inspected);
}

export function isInspectable(key: string, object: Value): boolean {
  return key === PROTOTYPE ? ownsWhatItInherits(object) : !isPrivate(key);
}

/** Runs each inspected object's hooks once, rather than once for each place that may print it. */
export function followInspection(solver: Solver): void {
  const { inspection: place } = solver;
  solver.watch(solver.inspected, (object) => {
    if (object.kind === "primitive" || object.kind === "outside" || object.builtin) return;
    solver.forEachField(object, (key, cell) => {
      if (isInspectable(key, object)) solver.flow(cell, solver.inspected);
    });
    const runHook = (hook: Value): void => {
      if (!hook.closure) return;
      solver.hooked.add(object);
      // A custom inspector gets a depth, options and Node's `inspect`.
      const [receiver, result] = [{ cell: solver.cellOf(object) }, solver.field(object, SHOWN)];
      invoke(solver, hook, { place, kind: "call", receiver, args: [], spread: solver.unknown, result, depth: 1 });
    };
    solver.watch(solver.field(object, GETTERS), runHook);
    // A method under a computed key, such as `inspect.custom`, is found under any name.
    for (const key of INSPECTION_HOOKS) solver.watch(solver.lookup(object, key), runHook);
  });
}
