/** The state of one analysis: the heap, the frames, and the record of what was handed to outside code. */

import type { ts } from "ts-morph";
import type { SourceProject } from "../../../source/project.ts";
import type { BuiltinStore } from "../../facts.ts";
import { append } from "../../maps.ts";
import type { HostProgram, Routine } from "../instructions.ts";
import { ASSERTION_FIELDS, Heap } from "./heap.ts";
import {
  type Access,
  type Allocation,
  type Cell,
  Frame,
  type Handover,
  newCell,
  type Origin,
  Place,
  type Source,
  type Value,
} from "./values.ts";

export interface Module {
  readonly frame: Frame;
  readonly namespace: Value;
  /** CommonJS's `module`. */
  readonly commonjs: Value;
}

/** Picks the handovers that are recorded, but taken not to happen. */
export type HoldsBack = (node: ts.Node, operand: ts.Node | undefined) => boolean;

export class Solver extends Heap {
  readonly project: SourceProject;
  readonly program: HostProgram;
  readonly modules = new Map<ts.SourceFile, Module>();
  readonly frames = new Map<Routine, Frame[]>();
  readonly origins = new Map<ts.Node, Origin>();
  readonly handovers: Handover[] = [];
  readonly builtinStores = new Map<ts.Node, BuiltinStore[]>();
  /** Places that use the properties of objects, on which outside code may have put accessors. */
  readonly uses: { readonly place: Place; readonly objects: Cell }[] = [];
  /** Buffers from outside that `resident` claims. */
  readonly adopted: Allocation[] = [];
  /** Resident names that get a value from outside where there is no expression to mark it by. */
  readonly unclaimed = new Set<ts.Node>();
  readonly escaped = newCell();
  /** Objects that were dropped from a full cell. */
  readonly crowdedOut = newCell();
  readonly importedJson = this.createData();
  /** Everything that is printed, compared or cloned in depth. */
  readonly inspected = newCell();
  /** Objects that run the program's code when they are inspected. */
  readonly hooked = new Set<Value>();
  readonly outsideCode: Place;
  readonly inspection: Place;
  readonly eventLoop = new Frame(undefined, []);
  /** The instructions of all frames together. */
  instantiated = 0;
  readonly #holdsBack: HoldsBack | undefined;

  constructor(project: SourceProject, program: HostProgram, holdsBack?: HoldsBack) {
    super();
    this.#holdsBack = holdsBack;
    this.project = project;
    this.program = program;
    this.outsideCode = new Place(-1, project.entry, new Frame(undefined, []));
    this.inspection = new Place(-2, project.entry, new Frame(undefined, []));
    this.add(this.unknown, this.outside);
    this.escape(
      this.outsideCode,
      { cell: this.crowdedOut },
      "is in one of more objects than the analysis can tell apart",
    );
    for (const key of ASSERTION_FIELDS) this.flow(this.unknown, this.field(this.outside, key));
  }

  protected canOverflow(cell: Cell, { kind, buffer, builtin }: Value): boolean {
    if (cell === this.escaped || cell === this.inspected || cell === this.crowdedOut) return false;
    return builtin
      ? builtin.definition.isMadeByProgram === true
      : !buffer && kind !== "primitive" && kind !== "outside";
  }

  /** An object that no longer fits is followed as if it had gone through outside code, where all values are one. */
  protected overflow(value: Value): Cell {
    this.add(this.crowdedOut, value);
    return this.unknown;
  }

  /** Makes a value once for each place and tag. */
  once(place: Place, tag: unknown, make: () => Value): Value {
    place.memo ??= new Map();
    let value = place.memo.get(tag);
    if (!value) {
      value = make();
      place.memo.set(tag, value);
    }
    return value;
  }

  allocate(node: ts.Expression, frame: Frame): Allocation {
    let origin = this.origins.get(node);
    if (!origin) {
      origin = { node, buffers: [], makers: new Set(), mayView: undefined, obstacle: undefined };
      this.origins.set(node, origin);
    }
    const buffer: Allocation = { origin, frame, views: new Map(), escapes: false, isResident: false, isAdopted: false };
    origin.buffers.push(buffer);
    return buffer;
  }

  access(place: Place, access: Access): void {
    // No barrier can stand before a built-in that outside code or the event loop calls.
    if (!place.frame.routine && access.target.buffer) {
      this.escape(place, { cell: this.cellOf(access.target) }, "is given to a built-in that runs later");
    }
    place.accesses ??= [];
    place.accesses.push(access);
  }

  noteStore(store: BuiltinStore): void {
    const isSame = ({ object, member }: BuiltinStore): boolean => object === store.object && member === store.member;
    if (!this.builtinStores.get(store.node)?.some(isSame)) append(this.builtinStores, store.node, store);
  }

  /** Using a value from outside runs foreign code, unless it is a primitive or a typed array. */
  suspect(place: Place, source: Source): void {
    place.suspects ??= [];
    if (!place.suspects.some(({ cell, node }) => cell === source.cell && node === source.node))
      place.suspects.push(source);
  }

  escape(place: Place, value: Source, reason: string): void {
    if (!this.#holdsBack?.(place.node, value.node)) this.flow(value.cell, this.escaped);
    this.handovers.push({ node: place.node, value, holder: undefined, reason });
  }

  /** Stores into an object that other code may have seen already. */
  put(place: Place, holder: Value, key: string, value: Source): void {
    this.flow(value.cell, this.field(holder, key));
    if (value.cell.isConstant && value.cell.values.every(({ kind }) => kind === "primitive")) return;
    const reason = holder.kind === "namespace" ? "is exported" : "is put in an object that outside code can reach";
    this.handovers.push({ node: place.node, value, holder, reason });
  }

  connect(place: Place, callee: Frame): void {
    place.callees ??= new Set();
    place.callees.add(callee);
  }

  /** The place from which the event loop runs what `place` schedules. */
  afterwards(place: Place): Place {
    if (place.frame === this.eventLoop) return place;
    place.afterwards ??= new Place(place.id, place.node, this.eventLoop);
    return place.afterwards;
  }
}
