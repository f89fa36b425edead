/** Upper bounds on the absolute values of numbers that come from integers. A bound holds wherever the number is finite. */
import { constant } from "../../../ir/build.ts";
import { applyMath } from "../../../ir/fold.ts";
import { directionOf, type For, isLoop } from "../../../ir/loops.ts";
import type { Block, ElementType, Expr, ExprOf, Stmt, StmtOf, Variable } from "../../../ir/nodes.ts";
import { constantOf, isReferenceTo } from "../../../ir/queries.ts";
import { isRounding } from "../../../ir/value-facts.ts";
import { blocksOf, operandsOf, subexpressions } from "../../../ir/walk.ts";
import { plus, times } from "../syntax/build.ts";
import { contributionOf, foldOf } from "./reductions.ts";

/** Up to here, an integer may be added to one of 32 bits without rounding. */
export const GREATEST_TERM = 2 ** 52;

const LARGEST_BOUND = 200;
const SIZE_BITS: Partial<Record<ElementType, number>> = { i8: 7, u8: 8, u8c: 8, i16: 15, u16: 16, i32: 31, u32: 32 };

type Bound = Expr | undefined;

/** Bounds for what the block takes from outside. */
export interface Sources {
  variable(outer: ExprOf<"variable">): Bound;
  load(load: ExprOf<"load">): Bound;
}

interface Definition {
  readonly stmt: StmtOf<"declare" | "assign" | "for">;
  /** The loops around it, outermost first. */
  readonly loops: readonly Stmt[];
}

export function boundOfElement({ array, span }: ExprOf<"load">): Bound {
  const bits = SIZE_BITS[array.element];
  return bits === undefined ? undefined : constant(2 ** bits, span);
}

function combine(bounds: readonly Bound[], operation: (left: Expr, right: Expr) => Expr): Bound {
  if (bounds.length === 0 || !bounds.every((bound) => bound !== undefined)) return undefined;
  const result = bounds.reduce((left, right) => operation(left, right));
  return subexpressions(result).length <= LARGEST_BOUND ? result : undefined;
}

function greater(left: Expr, right: Expr): Expr {
  if (constantOf(left) === 0) return right;
  return applyMath("max", left, right);
}

export class Magnitudes {
  readonly #sources: Sources;
  readonly #definitions = new Map<Variable, Definition[]>();
  readonly #bounds = new Map<Variable, Bound>();

  constructor(block: Block, sources: Sources = { variable: () => undefined, load: boundOfElement }) {
    this.#sources = sources;
    this.#collect(block, []);
  }

  #collect(block: Block, loops: readonly Stmt[]): void {
    for (const stmt of block) {
      if (stmt.kind === "declare" || stmt.kind === "assign" || stmt.kind === "for") {
        const variable = stmt.kind === "for" ? stmt.counter : stmt.variable;
        this.#definitions.set(variable, [...(this.#definitions.get(variable) ?? []), { stmt, loops }]);
      }
      for (const inner of blocksOf(stmt)) this.#collect(inner, isLoop(stmt) ? [...loops, stmt] : loops);
    }
  }

  /** Whether the types alone keep the value within `GREATEST_TERM`. */
  isSmall(expr: Expr): boolean {
    const bound = this.of(expr);
    return bound !== undefined && (constantOf(bound) ?? Infinity) <= GREATEST_TERM;
  }

  of(expr: Expr): Bound {
    const { span } = expr;
    const ofOperands = (): Bound[] => operandsOf(expr).map((operand) => this.of(operand));
    if (expr.type === "bool") return constant(1, span);
    switch (expr.kind) {
      case "const":
        return Number.isInteger(expr.value) ? constant(Math.abs(expr.value), span) : undefined;
      case "variable":
        return this.#ofVariable(expr);
      case "load":
        return this.#sources.load(expr);
      case "extent":
        return expr;
      case "unary":
        return expr.op === "neg" ? this.of(expr.operand) : constant(2 ** 31, span);
      case "binary":
        return this.#ofBinary(expr);
      case "math":
        return this.#ofCall(expr);
      default:
        return combine(ofOperands(), greater);
    }
  }

  #ofBinary({ op, left, right, span }: ExprOf<"binary">): Bound {
    const known = constantOf(right);
    switch (op) {
      case "add":
      case "sub":
      case "mul":
        return combine([this.of(left), this.of(right)], op === "mul" ? times : plus);
      case "div":
        return undefined;
      case "rem":
        return this.of(right);
      case "bitAnd":
        return constant(known !== undefined && (known | 0) >= 0 ? known | 0 : 2 ** 31, span);
      case "shr":
      case "ushr":
        return constant(2 ** ((op === "shr" ? 31 : 32) - ((known ?? 0) & 31)), span);
      default:
        return constant(2 ** 31, span);
    }
  }

  #ofCall({ name, args, span }: ExprOf<"math">): Bound {
    const [first, second] = args;
    if (name === "imul") return constant(2 ** 31, span);
    if (name === "clz32" || name === "sign") return constant(32, span);
    if (name === "pow" && constantOf(second) === 2) return combine([this.of(first), this.of(first)], times);
    if (isRounding(name) && first.kind === "binary" && first.op === "div")
      return (constantOf(first.right) ?? 0) >= 1 ? this.of(first.left) : undefined;
    if (!isRounding(name) && name !== "abs" && name !== "min" && name !== "max") return undefined;
    return combine(
      args.map((arg) => this.of(arg)),
      greater,
    );
  }

  #ofVariable(expr: ExprOf<"variable">): Bound {
    const { variable } = expr;
    const definitions = this.#definitions.get(variable);
    if (!definitions) return this.#sources.variable(expr);
    if (definitions[0].stmt.kind === "assign") return undefined;
    if (!this.#bounds.has(variable)) {
      // A variable that depends on itself, other than as a sum does, has no bound.
      this.#bounds.set(variable, undefined);
      this.#bounds.set(variable, this.ofAssigned(variable));
    }
    return this.#bounds.get(variable);
  }

  /** Bounds all that the block puts into the variable: for a sum, every subtotal in any order. */
  ofAssigned(variable: Variable): Bound {
    const definitions = this.#definitions.get(variable) ?? [];
    const depth = definitions[0]?.stmt.kind === "declare" ? definitions[0].loops.length : 0;
    const isOld = (expr: Expr): boolean => isReferenceTo(expr, variable);
    const parts = definitions.map(({ stmt, loops }) => {
      if (stmt.kind === "for") return combine([this.of(stmt.start), this.of(stmt.end)], greater);
      if (foldOf(stmt.value, isOld) !== "add") return this.of(stmt.value);
      const counts = loops.slice(depth).map((loop) => (loop.kind === "for" ? this.#ofTrips(loop) : undefined));
      return combine([this.of(contributionOf(stmt.value, isOld)), ...counts], times);
    });
    return combine(parts, plus);
  }

  #ofTrips(loop: For): Bound {
    if ((constantOf(loop.step) ?? 0) * directionOf(loop) < 1) return undefined;
    return combine([this.of(loop.start), this.of(loop.end), constant(1, loop.span)], plus);
  }
}
