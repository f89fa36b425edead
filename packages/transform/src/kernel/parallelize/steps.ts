/** What scheduling makes of a kernel: a driver whose scalars have yet to be given a place, on the host or the device. */
import type { Precision } from "../../ir/kernel.ts";
import type { ArrayVariable, Block, Expr, Label, Stmt, Variable } from "../../ir/nodes.ts";
import type { LoopReport } from "../../ir/plan.ts";
import { loadsIn, mentions } from "../../ir/queries.ts";
import { assignedIn } from "../../ir/walk.ts";
import type { Span } from "../../source/span.ts";
import type { Scope } from "./analysis/trace.ts";
import { wholeVariables } from "./analysis/wholeness.ts";

/** A stage that still names the driver's variables. It may assign them only if it has no axes. */
export interface Grid {
  readonly kind: "grid";
  readonly span: Span;
  readonly axes: readonly Axis[];
  readonly body: Block;
  readonly sequential: boolean;
  readonly scope: Scope;
  /** How the source loops that became its axes run. */
  readonly roles: readonly Role[];
}

export interface Axis {
  readonly variable: Variable;
  readonly extent: Expr;
}

export interface Role {
  readonly span: Span;
  readonly runs: Exclude<LoopReport["runs"], "sequential">;
  readonly isFused?: boolean;
}

/** A statement that runs once, on the host if it can. One that has blocks has no `break` that leaves it. */
export interface Serial {
  readonly kind: "serial";
  readonly stmt: Stmt;
  readonly scope: Scope;
  /** It is long, or must be right when arrays overlap. */
  readonly sequential: boolean;
}

/** An `if`, loop or labelled block of the driver. `blocks` take the place of the statement's own. */
export interface Control {
  readonly kind: "control";
  readonly stmt: Stmt;
  readonly blocks: readonly Steps[];
  /** Set for an `if` that chooses between a nest's parallel and sequential forms: the parts of its condition. */
  readonly checks?: readonly Expr[];
}

export type Step = Grid | Serial | Control;
export type Steps = readonly Step[];

/** Where in the driver a nest stands. */
export interface Context extends Scope {
  readonly precision: Precision;
  readonly inputs: readonly ArrayVariable[];
  /** The first values of the variables that start from the scalar inputs alone. */
  readonly seeds: ReadonlyMap<Variable, Expr>;
  /** The variables that something assigns. */
  readonly mutable: ReadonlySet<Variable>;
  readonly inHostLoop: boolean;
  /** Set within a nest whose sums of integers the driver has checked. */
  readonly sumsAreBounded?: boolean;
  /** The nest is one of the two that follow a check of its labels. */
  readonly labelsAreChecked?: boolean;
  /** The inputs that the kernel never writes. The host has their elements, so the driver reads them without waiting. */
  readonly readOnly: ReadonlySet<ArrayVariable>;
  /** The arrays that the kernel allocates and uses within one loop alone. */
  readonly confined: ReadonlyMap<ArrayVariable, { readonly loop: Label; readonly length: Expr }>;
}

/** A nest in another form, which does the same provided that the conditions hold and its arrays don't overlap. */
export interface Rewrite {
  readonly block: Block;
  readonly conditions: readonly Expr[];
}

/** The context within or after a block of the driver. */
export function declaring(block: Block, context: Context): Context {
  const mutable = new Set([...context.mutable, ...assignedIn(block)]);
  const definitions = new Map(context.definitions);
  for (const stmt of block) {
    if (stmt.kind === "declare" && !mutable.has(stmt.variable) && isFixed(stmt.value, mutable)) {
      definitions.set(stmt.variable, stmt.value);
    }
  }
  return { ...context, mutable, definitions, whole: wholeVariables(block, context.whole) };
}

/** The expression has the same value wherever it is in scope. */
export function isFixed(expr: Expr, mutable: ReadonlySet<Variable>): boolean {
  return !mentions(expr, mutable) && loadsIn(expr).length === 0;
}

export function onHost(stmt: Stmt, scope: Scope): Serial {
  return { kind: "serial", stmt, scope, sequential: false };
}

/** Every step at any depth, parents first. */
export function allSteps(steps: Steps): Step[] {
  return steps.flatMap((step) => (step.kind === "control" ? [step, ...allSteps(step.blocks.flat())] : [step]));
}

export function gridsIn(steps: Steps): Grid[] {
  return allSteps(steps).filter((step) => step.kind === "grid");
}

/** The control statement with other blocks. */
export function withBlocks(stmt: Stmt, [first = [], second = []]: readonly Block[]): Stmt {
  if (stmt.kind === "if") return { ...stmt, whenTrue: first, whenFalse: second };
  return "body" in stmt ? { ...stmt, body: first } : stmt;
}
