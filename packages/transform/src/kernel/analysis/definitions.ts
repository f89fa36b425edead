/** Sees through a stage's temporaries, so that an index can be judged by the axes and counters that it comes from. */

import type { Block, Expr, StmtOf, Variable } from "../../ir/nodes.ts";
import { substituteEach } from "../../ir/substitute.ts";
import { allStatements, assignedIn, subexpressions, variablesIn } from "../../ir/walk.ts";

/** Inlining can double an expression at each level, so larger definitions stay as variables. */
const LARGEST_INLINED = 200;

/** The loops whose head tells all the values of their counter, since no other loop counts with that variable. */
export function loopsWithOwnCounters(block: Block): StmtOf<"for">[] {
  const loops = allStatements(block).filter((stmt) => stmt.kind === "for");
  return loops.filter((loop) => loops.every((other) => other === loop || other.counter !== loop.counter));
}

export class Definitions {
  readonly #values = new Map<Variable, Expr>();
  readonly #declared = new Set<Variable>();

  /** Takes in the variables that never change and depend on none that does, as far as `wanted` agrees. */
  constructor(body: Block, wanted: (value: Expr) => boolean = () => true) {
    const changing = assignedIn(body);
    const declarations = allStatements(body).filter((stmt) => stmt.kind === "declare");
    for (const { variable } of declarations) {
      if (this.#declared.has(variable)) changing.add(variable);
      this.#declared.add(variable);
    }
    for (const { variable, value: written } of declarations) {
      const value = this.inline(written);
      const isSettled = !changing.has(variable) && !this.hasTemporaries(value);
      if (isSettled && subexpressions(value).length <= LARGEST_INLINED && wanted(value))
        this.#values.set(variable, value);
    }
  }

  has(variable: Variable): boolean {
    return this.#values.has(variable);
  }

  /** A load moves with the rest, so the result has the same value only if nothing has stored to it since. */
  inline(expr: Expr): Expr {
    return substituteEach(expr, this.#values);
  }

  /** Whether it names anything but uniforms, axes and counters. */
  hasTemporaries(expr: Expr): boolean {
    return [...variablesIn(expr)].some((variable) => this.#declared.has(variable));
  }
}
