import type { ts } from "ts-morph";
import type { Kernel } from "../ir/kernel.ts";

/** Read before the region, since `--verify` builds its results once the original has assigned the variables. */
export const KEPT_OBJECTS = "$hompObjects";

/** Where one of a kernel's inputs comes from. */
export interface InputSource {
  /** As the user would write it: `a`, `bodies.mass`, `this.#x`. */
  readonly name: string;
  /** JavaScript that reads it with no side effect, at the start of the codelet's body or just before the region. */
  readonly code: string;
  /** An expression or declared name, in the codelet or a helper, that stands for this input. */
  readonly node: ts.Node;
  /** The position of the codelet's parameter that it is or comes out of, if any. */
  readonly parameter: number | undefined;
}

export type MethodOwner = ts.ClassDeclaration | ts.ObjectLiteralExpression;

/** A variable at the top of some module, which `InputSource.code` reads with `captured`. */
export interface Capture {
  readonly key: string;
  readonly declaration: ts.VariableDeclaration | ts.BindingElement | ts.ClassDeclaration;
}

export interface LoweredCodelet {
  /** One for each choice of array classes. All have the same inputs and outputs, in the same order. */
  readonly variants: readonly Kernel[];
  /** For a function: the parameter list in whose scope the inputs are read. It has no defaults and no patterns. */
  readonly parameters: string;
  readonly inputs: readonly InputSource[];
  readonly captures: readonly Capture[];
  /** Those whose methods or getters are inlined, which `InputSource.code` checks with `declaredMember`. */
  readonly methodOwners: readonly MethodOwner[];
  /** JavaScript that builds, from the list `outputs`, a function's result or the list of a region's new values. */
  readonly returns: string;
  /** For a region: the variable or field that each of those values is assigned to. */
  readonly assigns: readonly string[];
  /** For a region: JavaScript for each of the program's objects that `returns` or `assigns` names, as `KEPT_OBJECTS[n]`. */
  readonly objects: readonly string[];
}
