/** How far apart the elements are that neighbouring iterations touch. It guides speed, and proves nothing. */

import type { Access, Block, Expr, Variable } from "../../ir/nodes.ts";
import { writesIn } from "../../ir/queries.ts";
import { allExpressions, allStatements, operandsOf } from "../../ir/walk.ts";

/** Elements this close mostly share a line of cache. */
const NEAR = 4;

export function accessesIn(block: Block): Access[] {
  return [...allExpressions(block).filter((expr) => expr.kind === "load"), ...writesIn(block)];
}

export class Strides {
  /** What each variable and counter of the body starts as. */
  readonly #starts = new Map<Variable, Expr>();
  readonly #known = new Map<Variable, Map<Variable, number>>();

  constructor(body: Block) {
    for (const stmt of allStatements(body)) {
      if (stmt.kind === "declare") this.#starts.set(stmt.variable, stmt.value);
      if (stmt.kind === "for") this.#starts.set(stmt.counter, stmt.start);
    }
  }

  /** How many of the accesses jump far through memory as the variable steps. */
  countJumps(accesses: readonly Access[], along: Variable): number {
    return accesses.filter(({ index }) => !(Math.abs(this.of(index, along)) <= NEAR)).length;
  }

  /** How much the index usually grows when the variable grows by 1; NaN if that isn't a constant. Clamps don't count. */
  of(index: Expr, along: Variable): number {
    if (index.kind === "variable") return this.#ofVariable(index.variable, along);
    const strides = operandsOf(index).map((operand) => this.of(operand, along));
    if (strides.every((stride) => stride === 0)) return 0;
    const [first, second, third] = strides;
    if (index.kind === "convert") return first;
    if (index.kind === "unary" && index.op === "neg") return -first;
    if (index.kind === "math" && (index.name === "min" || index.name === "max")) return first === 0 ? second : first;
    if (index.kind === "select") return second === 0 ? third : second;
    if (index.kind !== "binary") return NaN;
    if (index.op === "add") return first + second;
    if (index.op === "sub") return first - second;
    if ((index.op === "rem" || index.op === "div" || index.op === "bitAnd") && second === 0) return first;
    if (index.op === "mul" && index.left.kind === "const") return index.left.value * second;
    if (index.op === "mul" && index.right.kind === "const") return first * index.right.value;
    return NaN;
  }

  #ofVariable(variable: Variable, along: Variable): number {
    const start = this.#starts.get(variable);
    if (variable === along || !start) return Number(variable === along);
    const known = this.#known.get(along) ?? new Map<Variable, number>();
    this.#known.set(along, known);
    const stride = known.get(variable) ?? this.of(start, along);
    known.set(variable, stride);
    return stride;
  }
}
