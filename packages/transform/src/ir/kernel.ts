import type { ArrayLayout } from "@homp/runtime/abi/kernel";
import type { Span } from "../source/span.ts";
import type { ArrayVariable, Block, Expr, Variable } from "./nodes.ts";

/** What floats may be computed in. `exact` is `f64` with no regrouping, and with JavaScript's own `Math`. */
export type Precision = "f32" | "df64" | "f64" | "exact";

export type KernelInput =
  | { readonly kind: "scalar"; readonly variable: Variable }
  /** `unread` is for a `number[]` that is stored to, and whose elements the source never looks at. */
  | { readonly kind: "array"; readonly array: ArrayVariable; readonly layout: ArrayLayout; readonly unread?: boolean };

export type KernelOutput =
  /** Evaluated after the body, in the scope of the body's outermost declarations. */
  | { readonly kind: "scalar"; readonly value: Expr }
  /** An input, or an array that the body's outermost block allocates. */
  | { readonly kind: "array"; readonly array: ArrayVariable; readonly layout: "typed" | "plain" };

/** A codelet or region as one sequential program, helpers inlined, for one choice of array classes. */
export interface Kernel {
  readonly name: string;
  readonly span: Span;
  readonly precision: Precision;
  /** Any two input arrays may overlap. The body never assigns an input scalar. */
  readonly inputs: readonly KernelInput[];
  readonly body: Block;
  readonly outputs: readonly KernelOutput[];
}
