/** Host code reduced to how references flow. A routine's instructions have no order and no conditions. */
import type { ts } from "ts-morph";

/** A variable or temporary of a routine. The first few are constants, and never assigned. */
export type Slot = number;

/** `undefined` and `null`. */
export const NOTHING: Slot = 0;
/** Numbers and booleans. */
export const NUMBER: Slot = 1;
/** Strings with a number in them, which name no member of an array. */
export const LABEL: Slot = 2;
/** Other strings, and symbols. */
export const TEXT: Slot = 3;
/** Whatever outside code can make or has been given. */
export const OUTSIDE: Slot = 4;
export const THIS: Slot = 5;
export const NEW_TARGET: Slot = 6;
export const FIRST_FREE_SLOT: Slot = 7;

export function isPrimitiveSlot(slot: Slot): boolean {
  return slot <= TEXT;
}

export interface Operand {
  readonly slot: Slot;
  /** The expression that gives exactly this value, if there is one that a barrier could wrap. */
  readonly node?: ts.Expression | undefined;
}

/** A name, or the operand that computes one. */
export type Key = string | Operand;

export interface Member {
  readonly object: Operand;
  readonly key: Key;
  /** The `this` of `super.key`. */
  readonly receiver?: Slot;
}

export interface ArgumentList {
  readonly fixed: readonly Operand[];
  /** Everything from the first spread on. */
  readonly spread?: Slot | undefined;
}

export type Conversion = "number" | "text";

export type Operation =
  | { readonly op: "copy"; readonly to: Slot; readonly from: Slot }
  | { readonly op: "add"; readonly to: Slot; readonly left: Slot; readonly right: Slot }
  | { readonly op: "allocate"; readonly to: Slot; readonly shape: "object" | "array" | "regexp" }
  | { readonly op: "closure"; readonly to: Slot; readonly routine: Routine }
  | { readonly op: "global"; readonly to: Slot }
  /** Without a specifier it is the routine's own module. */
  | { readonly op: "module"; readonly to: Slot; readonly part: "namespace" | "commonjs"; readonly specifier?: string }
  | { readonly op: "load"; readonly to: Slot; readonly member: Member }
  | { readonly op: "store"; readonly member: Member; readonly value: Operand }
  | { readonly op: "delete"; readonly member: Member }
  /** Fills in an object that nothing else has seen yet. */
  | { readonly op: "define"; readonly object: Slot; readonly key: Key; readonly value: Slot }
  | { readonly op: "spread"; readonly object: Slot; readonly from: Operand }
  | { readonly op: "call"; readonly to: Slot; readonly callee: Slot | Member; readonly args: ArgumentList }
  | { readonly op: "new"; readonly to: Slot; readonly callee: Slot; readonly args: ArgumentList }
  | {
      readonly op: "super";
      readonly to: Slot;
      readonly callee: Slot;
      readonly args: ArgumentList;
      readonly instance: Slot;
      readonly newTarget: Slot;
    }
  | { readonly op: "import"; readonly to: Slot; readonly specifier: string | undefined }
  | { readonly op: "convert"; readonly value: Operand; readonly into: Conversion }
  /** With a `position`, only that item is wanted. */
  | {
      readonly op: "iterate";
      readonly to: Slot;
      readonly source: Operand;
      readonly lasting: boolean;
      readonly awaits?: boolean;
      readonly position?: number;
    }
  | { readonly op: "await"; readonly to: Slot; readonly value: Operand }
  | { readonly op: "yield"; readonly to: Slot; readonly value: Operand }
  | { readonly op: "return"; readonly value: Operand }
  /** With no reason, the value is a new object whose contents are all stored later. */
  | { readonly op: "escape"; readonly value: Operand; readonly reason: string | undefined }
  | { readonly op: "resident"; readonly to: Slot; readonly value: Operand; readonly isTypedArray: boolean };

export interface Instruction {
  readonly id: number;
  readonly node: ts.Node;
  readonly operation: Operation;
}

/** A module's top level, a function, or a class's constructor together with its field initializers. */
export interface Routine {
  readonly node: ts.SourceFile | ts.FunctionLikeDeclaration | ts.ClassLikeDeclaration;
  readonly kind: "module" | "function" | "method" | "arrow" | "class";
  readonly isAsync: boolean;
  readonly isGenerator: boolean;
  readonly instructions: Instruction[];
  readonly parameters: Slot[];
  /** Slots that stand for a slot of the enclosing routine. */
  readonly captures: Map<Slot, Slot>;
  /** The arrays of a rest parameter and of `arguments`, with the position of their first argument. */
  readonly lists: { readonly slot: Slot; readonly from: number }[];
  slotCount: number;
}

export interface HostProgram {
  readonly modules: Map<ts.SourceFile, Routine>;
  /** By the node of a routine, and of each field initializer that it runs. */
  readonly routines: Map<ts.Node, Routine>;
  /** Where the value of each expression and declared name is, unless it is a constant primitive. */
  readonly slots: Map<ts.Node, { readonly routine: Routine; readonly slot: Slot }>;
  /** Names for which some class or literal has an accessor. */
  readonly accessorNames: Set<string>;
  instructionCount: number;
}
