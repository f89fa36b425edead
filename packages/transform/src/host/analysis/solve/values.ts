/** What the solver computes with: abstract values, the activations of routines, and what happens in them. */
import type { ts } from "ts-morph";
import type { Builtin } from "../builtins/summary.ts";
import type { Routine, Slot } from "../instructions.ts";
import { ANY, isPrivate } from "../keys.ts";
import { SetCell } from "./cells.ts";

export type Cell = SetCell<Value>;

export function newCell(): Cell {
  return new SetCell<Value>();
}

/** A cell, with the expression that gives exactly its value where there is one. */
export interface Source {
  readonly cell: Cell;
  readonly node?: ts.Expression | undefined;
}

export type ViewKind = "typedArray" | "nodeBuffer" | "dataView" | "arrayBuffer";

export type ValueKind =
  | "primitive"
  | "outside"
  | "builtin"
  | "closure"
  | "namespace"
  | "object"
  | "array"
  | "map"
  | "set"
  | "promise"
  | "iterator"
  | ViewKind;

/** An expression that makes buffers. */
export interface Origin {
  readonly node: ts.Expression;
  readonly buffers: Allocation[];
  /** Names of the built-ins that make them. */
  readonly makers: Set<string>;
  mayView: ts.Expression | undefined;
  /** Why the runtime cannot be told that they are private, if so. */
  obstacle: string | undefined;
}

/** The buffers of one origin in one activation. All views of one kind on them are a single value. */
export interface Allocation {
  readonly origin: Origin;
  readonly frame: Frame;
  readonly views: Map<ViewKind, Value>;
  escapes: boolean;
  isResident: boolean;
  /** It came from outside, and `resident` claims it. */
  isAdopted: boolean;
}

/** Stands for every run-time value that one place makes. */
export class Value {
  readonly kind: ValueKind;
  readonly fields = new Map<string, Cell>();
  /** Cells derived from the fields, such as what reading a key gives, inherited values included. */
  derived: Map<string, Cell> | undefined;
  fieldObservers: ((key: string, cell: Cell) => void)[] | undefined;
  /** Keys that it has from the start, and which therefore hide its prototypes'. */
  ownKeys: Set<string> | undefined;
  /** Keys that it may get without an assignment, and so whatever accessors its prototypes have. */
  definedKeys: Set<string> | undefined;
  /** Keys that it may lose. `ANY` stands for all but the private ones. */
  deletedKeys: Set<string> | undefined;
  mayLosePrototype = false;
  escapes = false;
  /** It stands for parsed JSON or the like: arrays and records at once. */
  isData = false;
  /** A cell that holds just this value. */
  self: Cell | undefined;
  buffer: Allocation | undefined;
  closure: Closure | undefined;
  builtin: { readonly name: string; readonly definition: Builtin } | undefined;
  /** For a generator, the activation that it resumes. */
  frame: Frame | undefined;
  /** For an iterator, the call that made it and that call's receiver. */
  madeBy: { readonly node: ts.Node; readonly receiver: ts.Expression | undefined } | undefined;

  constructor(kind: ValueKind) {
    this.kind = kind;
  }

  declare(key: string): void {
    this.ownKeys ??= new Set();
    this.ownKeys.add(key);
  }

  /** Whether it has the key from the start, and for good. */
  keeps(key: string): boolean {
    const { ownKeys, deletedKeys } = this;
    return ownKeys?.has(key) === true && (isPrivate(key) || !(deletedKeys?.has(key) || deletedKeys?.has(ANY)));
  }
}

export interface Closure {
  readonly routine: Routine;
  readonly environment: Frame;
  /** By context. */
  readonly frames: Map<string, Frame>;
}

/** A routine as it runs in one context. Outside code, the event loop and printing have frames with no routine. */
export class Frame {
  readonly routine: Routine | undefined;
  /** The ids of the last few calls that led here, the latest first. */
  readonly context: readonly number[];
  readonly cells: (Cell | undefined)[] = [];
  readonly places: Place[] = [];
  /** What a call gives: what is returned, or else the promise or generator. */
  readonly result = newCell();
  /** The promise or generator that receives what is returned. */
  holder: Value | undefined;
  /** The arrays of a rest parameter and of `arguments`. */
  readonly lists = new Map<Slot, Value>();
  isCalledFromOutside = false;

  constructor(routine: Routine | undefined, context: readonly number[]) {
    this.routine = routine;
    this.context = context;
  }

  cell(slot: Slot): Cell {
    this.cells[slot] ??= newCell();
    return this.cells[slot];
  }
}

export interface Access {
  /** A view, or the value from outside. */
  readonly target: Value;
  readonly subject: ts.Expression | undefined;
  readonly mode: "read" | "write" | "update";
  readonly lasting: boolean;
  readonly converts?: boolean;
}

/** One instruction in one frame, and what it was found to do. */
export class Place {
  readonly id: number;
  readonly node: ts.Node;
  readonly frame: Frame;
  /** The functions that the node itself calls, as opposed to callbacks. */
  called: Value[] | undefined;
  callees: Set<Frame> | undefined;
  accesses: Access[] | undefined;
  /** What it prints, compares or clones, to any depth. */
  inspected: Source[] | undefined;
  /** Values from outside that run code here unless they are primitives or typed arrays. */
  suspects: Source[] | undefined;
  leaves = false;
  suspends = false;
  /** It may give a new view of an old buffer. */
  makesView = false;
  /** What built-ins made here, and the values that were converted, so that neither happens without end. */
  memo: Map<unknown, Value> | undefined;
  /** Where the callbacks that it schedules run. */
  afterwards: Place | undefined;

  constructor(id: number, node: ts.Node, frame: Frame) {
    this.id = id;
    this.node = node;
    this.frame = frame;
    frame.places.push(this);
  }
}

/** A place that hands a value to outside code: directly, or by putting it in `holder` if that escapes. */
export interface Handover {
  readonly node: ts.Node;
  readonly value: Source;
  readonly holder: Value | undefined;
  readonly reason: string;
}
