/**
 * Finds the float operations that a driver may simplify as if there were no NaN or infinity: sums in which a term
 * cancels, however it is spelled, and products with a factor that it can see to be zero.
 */
import { constant, reference } from "../../ir/build.ts";
import { isLoop } from "../../ir/loops.ts";
import type { ArrayVariable, Block, Expr, ExprOf, Variable } from "../../ir/nodes.ts";
import { blocksOf, operandsOf } from "../../ir/walk.ts";

/** A coefficient times a product of values that aren't taken apart, which are numbered and in order. */
type Term = readonly [coefficient: number, factors: readonly number[]];

const MOST_TERMS = 32;

const negated = (terms: readonly Term[]): Term[] => terms.map(([coefficient, factors]) => [-coefficient, factors]);

/** The same text for sums that differ only in their order and grouping; empty for zero. */
function spell(terms: readonly Term[]): string {
  const totals = new Map<string, number>();
  for (const [coefficient, factors] of terms) totals.set(`${factors}`, (totals.get(`${factors}`) ?? 0) + coefficient);
  return [...totals]
    .filter(([, total]) => total !== 0)
    .sort()
    .join(" ");
}

export class UnsafeFolds {
  readonly #definitions = new Map<Variable | ArrayVariable, Expr[]>();
  readonly #numbers = new Map<object | string, number>();
  readonly #terms = new Map<Expr | Variable, readonly Term[]>();

  constructor(body: Block) {
    this.#collect(body, new Set());
  }

  /** A schedule may print a copy of a block, whose variables are new. */
  learn(block: Block): void {
    const isNew = block.some((stmt) =>
      stmt.kind === "declare"
        ? !this.#definitions.has(stmt.variable)
        : stmt.kind === "allocate" && !this.#definitions.has(stmt.array),
    );
    if (isNew) this.#collect(block, new Set());
  }

  /** `local` has the variables that were declared in the same loop. */
  #collect(block: Block, local: Set<Variable>): void {
    for (const stmt of block) {
      if (stmt.kind === "declare") local.add(stmt.variable);
      if (stmt.kind === "declare" || stmt.kind === "assign") {
        // What a loop carries is beyond a driver's sight.
        const value = local.has(stmt.variable) ? stmt.value : reference(stmt.variable, stmt.span);
        this.#definitions.set(stmt.variable, [...(this.#definitions.get(stmt.variable) ?? []), value]);
      }
      if (stmt.kind === "allocate") this.#definitions.set(stmt.array, []);
      if (stmt.kind === "store") this.#definitions.get(stmt.array)?.push(stmt.value);
      const repeats = isLoop(stmt);
      for (const inner of blocksOf(stmt)) this.#collect(inner, repeats ? new Set() : local);
    }
  }

  mayCancel(op: "add" | "sub", left: Expr, right: Expr): boolean {
    const added = op === "add" ? this.#termsOf(right) : negated(this.#termsOf(right));
    return this.#termsOf(left).some(
      ([coefficient, factors]) =>
        factors.length > 0 && added.some(([other, same]) => coefficient * other < 0 && `${same}` === `${factors}`),
    );
  }

  /** Whether it is one of a few constants, zero among them, as a mask or a filter's weight is. */
  mayBeZero(factor: Expr): boolean {
    const choices = this.#choicesOf(factor, new Set()).map((choice) => this.#termsOf(choice));
    const isConstant = (terms: readonly Term[]): boolean =>
      spell(terms.filter(([, factors]) => factors.length > 0)) === "";
    return choices.every(isConstant) && choices.some((terms) => spell(terms) === "");
  }

  #choicesOf(expr: Expr, seen: Set<object>): Expr[] {
    if (expr.type === "bool") return [constant(0, expr.span)];
    let arms: readonly Expr[] | undefined;
    if (expr.kind === "select") arms = [expr.whenTrue, expr.whenFalse];
    if (expr.kind === "convert") arms = [expr.operand];
    const holder = expr.kind === "variable" ? expr.variable : expr.kind === "load" && expr.array;
    if (holder && !seen.has(holder)) {
      seen.add(holder);
      arms = this.#definitions.get(holder);
    }
    return arms?.flatMap((arm) => this.#choicesOf(arm, seen)) ?? [expr];
  }

  #numberOf(identity: object | string): number {
    if (!this.#numbers.has(identity)) this.#numbers.set(identity, this.#numbers.size);
    return this.#numbers.get(identity) as number;
  }

  #whole(identity: object | string): Term[] {
    return [[1, [this.#numberOf(identity)]]];
  }

  /** Of a value that has several definitions or arms, the terms of them all. */
  #termsOf(expr: Expr): readonly Term[] {
    const key = expr.kind === "variable" ? expr.variable : expr;
    let terms = this.#terms.get(key);
    if (terms) return terms;
    // A variable may depend on itself.
    this.#terms.set(key, this.#whole(key));
    terms = this.#expand(expr).slice(-MOST_TERMS);
    this.#terms.set(key, terms);
    return terms;
  }

  #expand(expr: Expr): readonly Term[] {
    if (expr.kind === "const") return [[expr.value, []]];
    if (expr.kind === "variable") {
      const definitions = this.#definitions.get(expr.variable) ?? [];
      const terms = definitions.flatMap((value) => this.#termsOf(value));
      return definitions.length === 1 ? terms : [...terms, ...this.#whole(expr.variable)];
    }
    const operands = operandsOf(expr).map((operand) => this.#termsOf(operand));
    if (expr.kind === "convert") return operands[0];
    if (expr.kind === "unary" && expr.op === "neg") return negated(operands[0]);
    const name =
      expr.kind === "load" ? this.#numberOf(expr.array) : "op" in expr ? expr.op : expr.kind === "math" && expr.name;
    const whole = this.#whole(`${expr.kind} ${name}(${operands.map(spell).join(";")})`);
    if (expr.kind === "select") return [...operands[1], ...operands[2], ...whole];
    return (expr.kind === "binary" && combine(expr, operands[0], operands[1])) || whole;
  }
}

function combine(
  { op, right: divisor }: ExprOf<"binary">,
  left: readonly Term[],
  right: readonly Term[],
): Term[] | undefined {
  if (op === "add" || op === "sub") return [...left, ...(op === "add" ? right : negated(right))];
  if (op === "div" && divisor.kind === "const" && divisor.type === "f32")
    return left.map(([coefficient, factors]) => [coefficient / divisor.value, factors]);
  if (op !== "mul") return undefined;
  const products = left.flatMap(([a, first]) =>
    right.map(([b, second]): Term => [a * b, [...first, ...second].sort()]),
  );
  return products.length <= MOST_TERMS && products.every(([, factors]) => factors.length <= MOST_TERMS)
    ? products
    : undefined;
}
