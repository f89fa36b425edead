/** Reading, writing and copying properties, with the accessors that it runs and the bytes that it touches. */
import { isMemberAccess } from "../../../source/syntax.ts";
import { UNKNOWN_METHOD } from "../builtins/summary.ts";
import {
  ANY,
  ELEMENTS,
  GETTERS,
  getterKey,
  isIndex,
  isPrivate,
  PROTOTYPE,
  SETTERS,
  setterKey,
  symbolKey,
} from "../keys.ts";
import { CannotAnalyze } from "../limits.ts";
import { isEnumerable } from "./heap.ts";
import { invokeAll } from "./invoke.ts";
import { convert } from "./protocols.ts";
import type { Solver } from "./solver.ts";
import { type Cell, newCell, type Place, type Source, type Value } from "./values.ts";

/** A name, or the cell of a computed key. */
export type PropertyKey = string | Cell;

export interface Property {
  readonly object: Value;
  /** The expression that gave the object. */
  readonly node: Source["node"];
  readonly key: PropertyKey;
  /** The `this` of accessors, if it is not the object. */
  readonly receiver?: Cell | undefined;
}

export const SIZES = new Set(["length", "byteLength", "byteOffset"]);

export function hasElements({ kind }: Value): boolean {
  return kind === "typedArray" || kind === "nodeBuffer";
}

/** Calls `handle` once the key may be a string, and again once it may be the name of a built-in member. */
function whenText(solver: Solver, key: Cell, handle: (namesBuiltin: boolean) => void): void {
  let reached = 0;
  solver.watch(key, (value) => {
    const level = value === solver.number ? 0 : value === solver.label ? 1 : 2;
    for (; reached < level; reached++) handle(reached === 1);
  });
}

function callAccessors(solver: Solver, place: Place, from: Property, key: string, args: Source[], result: Cell): void {
  const receiver = from.receiver ? { cell: from.receiver } : { cell: solver.cellOf(from.object), node: from.node };
  // What outside code has for accessors is covered by the access itself.
  const accessors = newCell();
  solver.watch(solver.lookup(from.object, key), (value) => value.closure && solver.add(accessors, value));
  invokeAll(solver, accessors, { place, kind: "call", receiver, args, result, depth: 1 });
}

function useOutside(solver: Solver, place: Place, { object, node, key }: Property, mode: "read" | "write"): void {
  if (typeof key === "string" && isPrivate(key)) return;
  const isElement = typeof key !== "string" || isIndex(key);
  if (isElement) solver.access(place, { target: object, subject: node, mode, lasting: false });
  if (isElement || (mode === "read" && SIZES.has(key))) solver.suspect(place, { cell: solver.unknown, node });
  else place.leaves = true;
}

export function load(solver: Solver, place: Place, property: Property, result: Cell): void {
  const { object, node, key } = property;
  const name = typeof key === "string" ? key : ELEMENTS;
  const mayBeElement = isIndex(name);
  if (object.kind === "outside") useOutside(solver, place, property, "read");
  if (mayBeElement && hasElements(object)) {
    solver.access(place, { target: object, subject: node, mode: "read", lasting: false });
    solver.add(result, solver.number);
  } else if (mayBeElement && object.kind === "primitive") {
    if (object !== solver.number) solver.add(result, solver.text);
  } else {
    solver.flow(solver.lookup(object, name), result);
  }
  if (solver.program.accessorNames.has(name)) callAccessors(solver, place, property, getterKey(name), [], result);
  if (typeof key === "string" || object.kind === "outside") return;
  whenText(solver, key, (namesBuiltin) => {
    if (!namesBuiltin) {
      solver.flow(solver.members(object), result);
      callAccessors(solver, place, property, GETTERS, [], result);
    }
    // Only the members of DataView and Buffer have digits in their names.
    const namesMember = namesBuiltin || object.kind === "dataView" || object.kind === "nodeBuffer";
    if (!namesMember || !hasBuiltinMembers(object)) return;
    solver.add(result, solver.number);
    solver.add(result, solver.builtin(UNKNOWN_METHOD, ""));
    if (object.buffer && namesBuiltin) solver.add(result, solver.view(object.buffer, "arrayBuffer"));
  });
}

/** A computed key is not taken to name a member of `Object.prototype`. */
function hasBuiltinMembers({ kind, closure }: Value): boolean {
  return kind !== "object" && kind !== "namespace" && kind !== "primitive" && closure?.routine.kind !== "class";
}

/** Members of built-in prototypes that the language and other built-ins use unseen. */
const IMPLICIT_MEMBER = /^(@@.*|toString|valueOf|toJSON|then|next|join|constructor)$/;

export function store(solver: Solver, place: Place, property: Property, value: Source): void {
  const { object, node, key } = property;
  if (object.kind === "primitive") return;
  const name = typeof key === "string" ? key : ELEMENTS;
  if (solver.program.accessorNames.has(name)) {
    noteDefinition(place, object, name);
    callAccessors(solver, place, property, setterKey(name), [value], newCell());
  }
  if (object.kind === "outside") useOutside(solver, place, property, "write");
  if (isPrivate(name)) {
    solver.flow(value.cell, solver.field(object, name));
  } else if (object.kind === "outside") {
    solver.escape(place, value, "is stored in an object from outside the build");
    if (isIndex(name)) convert(solver, place, value, "number");
  } else if (object.builtin && !object.builtin.definition.isMadeByProgram) {
    patchBuiltin(solver, place, object, typeof key === "string" ? name : ANY, value);
  } else if (isIndex(name) && hasElements(object)) {
    solver.access(place, { target: object, subject: node, mode: "write", lasting: false });
    convert(solver, place, value, "number");
  } else {
    solver.put(place, object, name, value);
    if (name.startsWith(symbolKey("")) && hasBuiltinMembers(object) && !object.closure) {
      // Iteration does not look for overrides on arrays and collections.
      for (const cell of [value.cell, solver.cellOf(object)]) solver.escape(place, { cell }, "overrides a built-in");
    }
    if (name === PROTOTYPE) guardPrototype(solver, object, value.cell);
  }
  if (typeof key === "string" || object.kind === "outside" || object.builtin) return;
  whenText(solver, key, (namesBuiltin) => {
    if (namesBuiltin) return;
    solver.put(place, object, ANY, value);
    noteDefinition(place, object, ANY);
    callAccessors(solver, place, property, SETTERS, [value], newCell());
  });
}

/** A class's field, or `Object.defineProperty`, hides an accessor that an assignment would run. */
function noteDefinition({ node }: Place, object: Value, key: string): void {
  if (isMemberAccess(node)) return;
  object.definedKeys ??= new Set();
  object.definedKeys.add(key);
}

/**
 * An object that inherits from outside code's is the `this` of its methods and accessors. And the iteration of an array
 * or a collection does not look for overrides.
 */
function guardPrototype(solver: Solver, object: Value, prototypes: Cell): void {
  if (object.kind === "namespace") return;
  // The new one may be `null`, which is no value to the analysis.
  object.mayLosePrototype = true;
  solver.watch(prototypes, (prototype) => {
    if (prototype.kind === "outside" || prototype.buffer || (hasBuiltinMembers(object) && !object.closure)) {
      solver.escape(solver.outsideCode, { cell: solver.cellOf(object) }, "is in an object with a foreign prototype");
      solver.escape(solver.outsideCode, { cell: solver.cellOf(prototype) }, "is used as a prototype");
    }
  });
}

function patchBuiltin(solver: Solver, place: Place, object: Value, key: string, value: Source): void {
  if (object.builtin?.definition.real && (key === ANY || IMPLICIT_MEMBER.test(key))) {
    const cause = "this changes a built-in that the language calls unseen";
    throw new CannotAnalyze(place.node, cause, "use a subclass or a function of your own");
  }
  solver.flow(value.cell, solver.field(object, key));
  solver.escape(place, value, "is stored in a global object");
}

/** What a module passes on with `export *`, or exports through CommonJS, is kept as its prototype. */
export function ownsWhatItInherits({ kind }: Value): boolean {
  return kind === "namespace";
}

/** Reads an object's own enumerable properties, as spreading does, and passes each on. */
export function readOwn(solver: Solver, place: Place, from: Source, take: (key: string, value: Cell) => void): void {
  solver.uses.push({ place, objects: from.cell });
  const owners = newCell();
  solver.flow(from.cell, owners);
  solver.watch(owners, (object) => {
    if (ownsWhatItInherits(object)) solver.flow(solver.field(object, PROTOTYPE), owners);
    if (object.kind === "outside" || object.builtin) {
      if (!object.builtin) useOutside(solver, place, { object, node: from.node, key: ELEMENTS }, "read");
      take(ANY, solver.unknown);
      return;
    }
    if (object.kind === "primitive") {
      if (object !== solver.number) take(ELEMENTS, solver.cellOf(solver.text));
      return;
    }
    if (hasElements(object)) {
      solver.access(place, { target: object, subject: from.node, mode: "read", lasting: false });
      take(ELEMENTS, solver.cellOf(solver.number));
    }
    solver.forEachField(object, (key, cell) => {
      if (isEnumerable(key)) take(key, cell);
      if (key !== GETTERS) return;
      const result = newCell();
      const receiver = { cell: solver.cellOf(object), node: from.node };
      invokeAll(solver, cell, { place, kind: "call", receiver, args: [], result, depth: 1 });
      take(ANY, result);
    });
  });
}

/** Reads a property of everything in a cell. */
export function loadAll(solver: Solver, place: Place, from: Source, key: PropertyKey, result = newCell()): Cell {
  solver.uses.push({ place, objects: from.cell });
  solver.watch(from.cell, (object) => load(solver, place, { object, node: from.node, key }, result));
  return result;
}
