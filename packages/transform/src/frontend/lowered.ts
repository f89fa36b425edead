import type { ts } from "ts-morph";
import type { Kernel } from "../ir/kernel.ts";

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

/** A variable of another scope, which `InputSource.code` reads with `captured(key)`. */
export interface Capture {
  readonly key: string;
  readonly declaration: ts.VariableDeclaration | ts.BindingElement;
}

export interface LoweredCodelet {
  /** One for each choice of array classes. All have the same inputs and outputs, in the same order. */
  readonly variants: readonly Kernel[];
  readonly inputs: readonly InputSource[];
  readonly captures: readonly Capture[];
  /** For a function: JavaScript that builds its return value from the list `outputs`. */
  readonly returns: string;
  /** For a region: the variable that each output is assigned to. */
  readonly assigns: readonly string[];
}
