/** Resolves names and collects instructions, with no help from the type checker. */
import { ts } from "ts-morph";
import type { SourceProject } from "../../../source/project.ts";
import {
  type Conversion,
  FIRST_FREE_SLOT,
  type HostProgram,
  isPrimitiveSlot,
  type Key,
  type Operand,
  type Operation,
  type Routine,
  type Slot,
} from "../instructions.ts";
import { CannotAnalyze, MAX_NESTING } from "../limits.ts";

/** What all scopes of a program share. */
export interface Lowering {
  readonly program: HostProgram;
  readonly resident: ReadonlySet<ts.Node>;
  readonly project: SourceProject;
  nesting: number;
}

export interface Binding {
  readonly owner: RoutineBuilder;
  readonly slot: Slot;
  /** For `#x`: its field's key. */
  key?: string;
  /** For what is declared `resident`: its name there. */
  residentName?: ts.Node;
  /** For a namespace: the names that its declarations export to each other. */
  members?: Scope;
}

/** Bindings that a program cannot name. */
export const HOME_OBJECT = "super";
export const OWN_CLASS = "class";

type Producer = Extract<Operation, { to: Slot }>;
type WithoutTarget<T> = T extends unknown ? Omit<T, "to"> : never;

export class RoutineBuilder {
  readonly routine: Routine;
  readonly #outer: RoutineBuilder | undefined;
  readonly #captured = new Map<Binding, Slot>();

  constructor(node: Routine["node"], kind: Routine["kind"], outer: RoutineBuilder | undefined) {
    this.#outer = outer;
    this.routine = {
      node,
      kind,
      isAsync: hasModifier(node, ts.SyntaxKind.AsyncKeyword),
      isGenerator: "asteriskToken" in node && node.asteriskToken !== undefined,
      instructions: [],
      parameters: [],
      captures: new Map(),
      lists: [],
      slotCount: FIRST_FREE_SLOT,
    };
  }

  slotOf(binding: Binding): Slot {
    if (binding.owner === this || !this.#outer) return binding.slot;
    let slot = this.#captured.get(binding);
    if (slot === undefined) {
      slot = this.routine.slotCount++;
      this.#captured.set(binding, slot);
      this.routine.captures.set(slot, this.#outer.slotOf(binding));
    }
    return slot;
  }
}

export function hasModifier(node: ts.Node, kind: ts.SyntaxKind): boolean {
  return ts.canHaveModifiers(node) && (node.modifiers?.some((modifier) => modifier.kind === kind) ?? false);
}

export class Scope {
  readonly lowering: Lowering;
  readonly builder: RoutineBuilder;
  readonly #parent: Scope | undefined;
  readonly #bindings: Map<string, Binding>;

  constructor(lowering: Lowering, builder: RoutineBuilder, parent?: Scope, bindings = new Map<string, Binding>()) {
    this.lowering = lowering;
    this.builder = builder;
    this.#parent = parent;
    this.#bindings = bindings;
  }

  block(): Scope {
    return new Scope(this.lowering, this.builder, this);
  }

  /** A block that shares its bindings with another. */
  reopen(other: Scope): Scope {
    return new Scope(this.lowering, this.builder, this, other.#bindings);
  }

  routine(node: Routine["node"], kind: Routine["kind"]): Scope {
    const builder = new RoutineBuilder(node, kind, this.builder);
    this.lowering.program.routines.set(node, builder.routine);
    return new Scope(this.lowering, builder, this);
  }

  /** A name declared twice in a scope is one variable. */
  declare(name: string, slot?: Slot): Binding {
    let binding = this.#bindings.get(name);
    if (!binding) {
      binding = { owner: this.builder, slot: slot ?? this.temporary() };
      this.#bindings.set(name, binding);
    }
    return binding;
  }

  find(name: string): Binding | undefined {
    for (let scope: Scope | undefined = this; scope; scope = scope.#parent) {
      const binding = scope.#bindings.get(name);
      if (binding) return binding;
    }
    return undefined;
  }

  variable(name: string): Slot | undefined {
    const binding = this.find(name);
    return binding && this.builder.slotOf(binding);
  }

  visibleVariables(): Slot[] {
    const own = [...this.#bindings.values()];
    for (let scope = this.#parent; scope; scope = scope.#parent) own.push(...scope.#bindings.values());
    return own.map((binding) => this.builder.slotOf(binding));
  }

  temporary(): Slot {
    return this.builder.routine.slotCount++;
  }

  emit(node: ts.Node, operation: Operation): void {
    this.builder.routine.instructions.push({ id: this.lowering.program.instructionCount++, node, operation });
  }

  /** Emits an operation whose result goes to a new temporary. */
  produce(node: ts.Node, operation: WithoutTarget<Producer>): Slot {
    const to = this.temporary();
    this.emit(node, Object.assign(operation, { to }));
    return to;
  }

  copy(node: ts.Node, to: Slot, from: Slot): void {
    this.emit(node, { op: "copy", to, from });
  }

  load(node: ts.Node, object: Operand, key: Key): Slot {
    return this.produce(node, { op: "load", member: { object, key } });
  }

  store(node: ts.Node, object: Slot, key: Key, value: Operand): void {
    this.emit(node, { op: "store", member: { object: { slot: object }, key }, value });
  }

  convert(node: ts.Node, value: Operand, into: Conversion = "number"): void {
    if (!isPrimitiveSlot(value.slot)) this.emit(node, { op: "convert", value, into });
  }

  union(node: ts.Node, first: Slot, second: Slot): Slot {
    if (first === second) return first;
    const to = this.produce(node, { op: "copy", from: first });
    this.copy(node, to, second);
    return to;
  }

  /** Notes where a node's value is, for later questions about it. */
  record(node: ts.Node, slot: Slot): void {
    if (!isPrimitiveSlot(slot)) this.lowering.program.slots.set(node, { routine: this.builder.routine, slot });
  }

  enter(node: ts.Node): void {
    if (++this.lowering.nesting <= MAX_NESTING) return;
    const cause = `this code is nested more than ${MAX_NESTING} levels deep`;
    throw new CannotAnalyze(node, cause, "split it into several statements or functions");
  }

  leave(): void {
    this.lowering.nesting--;
  }
}
