import type { ts } from "ts-morph";
import type { Report } from "../../diagnostics.ts";
import type { Annotations, Codelet } from "../../directives/annotations.ts";
import type { ArrayVariable, Label } from "../../ir/nodes.ts";
import type { SourceProject } from "../../source/project.ts";
import type { Span } from "../../source/span.ts";
import type { Inputs } from "../host/inputs.ts";
import type { RowCopy } from "../tidy/build-rows-in-place.ts";
import type { Undefineds } from "../tidy/guard-undefined.ts";
import type { Shared } from "../tidy/hoist-allocations.ts";
import type { Builder } from "./builder.ts";
import type { Cell } from "./cells.ts";
import type { GrowingLists } from "./growing-lists.ts";
import type { FunctionNode, Value } from "./values.ts";

/** A name stands for a fixed value, a mutable cell, or a parameter that becomes an input only if it is read. */
export type Binding = Value | Cell | { readonly kind: "lazy"; read(): Value };

export class Scope {
  readonly #parent: Scope | undefined;
  readonly #bindings = new Map<ts.Symbol, Binding>();

  constructor(parent?: Scope) {
    this.#parent = parent;
  }

  bind(symbol: ts.Symbol, binding: Binding): void {
    this.#bindings.set(symbol, binding);
  }

  find(symbol: ts.Symbol): Binding | undefined {
    return this.#bindings.get(symbol) ?? this.#parent?.find(symbol);
  }
}

/**
 * - `mutable`: a literal whose fields are assigned. `table`: a list of numbers that must live in memory.
 * - `carried`: a variable keeps an array from one iteration to the next.
 * - `unused`: nothing needs the value of this read of a row, which must still throw if the row is missing.
 * - `assigned`: a region assigns this host variable.
 * - `defaulted`, `optional`: the code has a default for a host value, or tests whether it is there.
 * - `stores`: the callback of this call stores to an array that it didn't make.
 * - `objects`: the code takes elements out of this array of objects.
 * - `pushed`, `indexed`: a literal's list grows by `push`, or by stores. `fixed`: but it can't on a device.
 * - `rows of ...`, `empty rows`, `holes`: what such a list is given, if not numbers.
 * - `number`, `array`, `rows`: how the code uses a host value whose type says nothing. A `map` may also make `rows`.
 */
export type Fact =
  | "mutable"
  | "table"
  | "carried"
  | "unused"
  | "defaulted"
  | "assigned"
  | "optional"
  | "stores"
  | "objects"
  | "pushed"
  | "indexed"
  | "fixed"
  | `rows of ${string}`
  | "empty rows"
  | "holes"
  | "number"
  | "array"
  | "rows";

/** What lowering finds out too late to act on. It then starts again, knowing it from the first. */
export class Hindsight {
  isNew = false;
  readonly #facts = new Map<ts.Node | string, Set<Fact>>();

  /** The subject is a node, a cell's place, or a host value's code. */
  knows(subject: ts.Node | string, fact: Fact): boolean {
    return this.#facts.get(subject)?.has(fact) === true;
  }

  learn(subject: ts.Node | string, fact: Fact): void {
    if (this.knows(subject, fact)) return;
    this.#facts.set(subject, new Set(this.#facts.get(subject)).add(fact));
    this.isNew = true;
  }
}

/** Where `break` and `continue` lead, for one loop, `switch` or labelled statement. */
export interface JumpTarget {
  readonly statement: ts.Statement;
  readonly exit: Label;
  readonly next?: Label;
  /** For a loop: to be called before any jump out of it. */
  readonly endIteration?: () => void;
}

export interface Context {
  readonly project: SourceProject;
  readonly annotations: Annotations;
  readonly codelet: Codelet;
  readonly report: Report;
  readonly code: Builder;
  readonly inputs: Inputs;
  readonly hindsight: Hindsight;
  readonly undefineds: Undefineds;
  /** The arrays that make the codelet compute in doubles, if it touches them. */
  readonly doubles: Set<ArrayVariable>;
  readonly shared: Shared;
  readonly rowCopies: RowCopy[];
  readonly lists: GrowingLists;
  /** The loads that stand in for a check that their row is there, by their spans. */
  readonly rowReads: Map<Span, ts.Node>;

  readonly scope: Scope;
  /** `this`, inside an inlined function that binds it. */
  readonly receiver: Value | undefined;
  /** The functions being inlined, outermost first. */
  readonly inlining: readonly FunctionNode[];
  /** The calls that led here, outermost first. */
  readonly calls: readonly ts.Node[];
  readonly jumpTargets: readonly JumpTarget[];
  /** Ends the current function. A region's own statements have none. */
  readonly leave: ((result: Value, node: ts.Node) => void) | undefined;
}

export function withScope(cx: Context): Context {
  return { ...cx, scope: new Scope(cx.scope) };
}
