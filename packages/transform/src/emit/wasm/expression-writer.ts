/** Writes the IR's expressions, for one point or, within a vector loop, for all its lanes. */
import { isIntegerType } from "../../ir/build.ts";
import type { Access, ArrayVariable, Expr, ExprOf, ScalarType, Variable } from "../../ir/nodes.ts";
import { subexpressions } from "../../ir/walk.ts";
import { unreachable } from "../../unreachable.ts";
import { convert } from "./conversions.ts";
import type { LaneAnalysis } from "./lane-analysis.ts";
import { type Address, ELEMENTS, LOW_MARGIN_BYTES, load, withinMemory } from "./memory.ts";
import { applyBinary, applyMath, applyUnary } from "./operations.ts";
import { Local, type Place, range, Value, type ValueType } from "./value.ts";
import type { FunctionWriter } from "./wat-writer.ts";

export interface Binding {
  /** For a variable with a stride, its first lane. */
  readonly local: Place;
  /** The lanes that were active where it was declared. */
  readonly mask?: Value;
  /** The number of loops around its last change. */
  readonly depth: number;
}

/** The vector loop being written. */
export interface Lanes {
  readonly count: number;
  readonly analysis: LaneAnalysis;
}

export function valueTypeOf(type: ScalarType): ValueType {
  return type === "df64" ? "f64" : type;
}

/** Whether it can't trap or read memory, so that it may be evaluated where the program wouldn't. */
export function isHarmless(expr: Expr): boolean {
  const divides = (part: Expr): boolean =>
    part.kind === "binary" && (part.op === "div" || part.op === "rem") && isIntegerType(part.type);
  return !subexpressions(expr).some((part) => part.kind === "load" || divides(part));
}

/** Below this many nodes, computing a value that may not be needed is cheaper than a branch. */
const EAGER_NODES = 12;

function isWorthSkipping(expr: Expr): boolean {
  const parts = subexpressions(expr);
  return !isHarmless(expr) || parts.length > EAGER_NODES || parts.some((part) => part.kind === "math");
}

/** The assembler's stack is small, so a deeper expression is cut into statements. */
const MOST_NESTED_OPERATIONS = 12;

interface Term {
  readonly expr: Expr;
  readonly op: "add" | "sub";
}

function termsOf(expr: Expr, op: Term["op"] = "add"): Term[] {
  if (expr.kind !== "binary" || (expr.op !== "add" && expr.op !== "sub")) return [{ expr, op }];
  return [...termsOf(expr.left, op), ...termsOf(expr.right, expr.op === op ? "add" : "sub")];
}

export class ExpressionWriter {
  readonly variables = new Map<Variable, Binding>();
  /** The address of each array's element 0. */
  readonly arrays = new Map<ArrayVariable, Value>();
  lanes: Lanes | undefined;
  /** The active lanes, of which there is always one. Absent if all are. */
  mask: Value | undefined;
  private nesting = 0;

  constructor(
    readonly writer: FunctionWriter,
    private readonly exact: boolean,
  ) {}

  varies(expr: Expr): boolean {
    return this.lanes?.analysis.varies(expr) ?? false;
  }

  value(expr: Expr): Value {
    const stride = this.varies(expr) ? this.lanes?.analysis.strideOf(expr) : undefined;
    if (!stride || !this.lanes) return this.compute(expr, (operand) => this.value(operand));
    const first = this.firstLane(expr);
    const steps = (size: number): Value =>
      Value.constants(
        this.writer,
        "i32",
        range(this.lanes?.count ?? 1).map((lane) => Math.imul(lane, size)),
      );
    return first.add(stride.kind === "const" ? steps(stride.value) : steps(1).mul(this.value(stride)));
  }

  /** For an expression that has a stride. */
  firstLane(expr: Expr): Value {
    return this.varies(expr) ? this.compute(expr, (operand) => this.firstLane(operand)) : this.value(expr);
  }

  /** Writes `body` for those of the active lanes where `condition` holds. With `guarded`, not at all if there is none. */
  under(condition: Value, guarded: boolean, body: () => void): void {
    const outer = this.mask;
    const mask = (outer ? outer.and(condition) : condition).maskFor("bool").copy("mask");
    this.mask = mask;
    if (guarded) this.writer.when(mask.any().code, body);
    else body();
    this.mask = outer;
  }

  /**
   * Adds the index's terms from the least to the most changeable, so that V8 lifts the partial sums out of loops, and
   * leaves a constant to the instruction's offset.
   */
  address({ array, index }: Access, lanes: number): Address {
    const { bytes } = ELEMENTS[array.element];
    const scale = (value: Value): Value => (bytes === 1 ? value : value.shift("shl", Math.log2(bytes)));
    const stride = this.varies(index) ? this.lanes?.analysis.strideOf(index) : undefined;
    const terms = termsOf(index);
    const constant = terms.reduce(
      (sum, { expr, op }) => (expr.kind === "const" ? sum + (op === "add" ? bytes : -bytes) * expr.value : sum),
      0,
    );
    const offset = constant >= 0 && constant < LOW_MARGIN_BYTES / 2 ? constant : 0;

    let start = this.arrays.get(array) as Value;
    if (offset !== constant) start = start.add(constant | 0);
    const rank = (expr: Expr): number => (!stride && this.varies(expr) ? Number.MAX_VALUE : this.depthOf(expr));
    const changing = terms.filter(({ expr }) => expr.kind !== "const").sort((a, b) => rank(a.expr) - rank(b.expr));
    for (const [count, { expr, op }] of changing.entries()) {
      if ((count + 1) % MOST_NESTED_OPERATIONS === 0) start = start.keep();
      start = start[op](scale(stride ? this.firstLane(expr) : this.value(expr)));
    }

    const step = !stride ? 0 : stride.kind === "const" ? (stride.value | 0) * bytes : scale(this.value(stride));
    return { element: array.element, lanes, start, offset, stride: step };
  }

  binding(variable: Variable): Binding {
    const binding = this.variables.get(variable);
    if (!binding) throw new Error(`homp has a bug: \`${variable.name}\` is not in scope`);
    return binding;
  }

  private depthOf(expr: Expr): number {
    const depths = subexpressions(expr).map((part) => {
      if (part.kind === "variable") return this.binding(part.variable).depth;
      return part.kind === "load" ? Number.MAX_SAFE_INTEGER : 0;
    });
    return Math.max(...depths);
  }

  private lanesFor(expr: Expr): number {
    return this.lanes && this.varies(expr) ? this.lanes.count : 1;
  }

  private compute(expr: Expr, operand: (expr: Expr) => Value): Value {
    const isDeep = ++this.nesting % MOST_NESTED_OPERATIONS === 0;
    const value = this.computeNode(expr, operand);
    this.nesting--;
    return isDeep ? value.keep() : value;
  }

  private computeNode(expr: Expr, operand: (expr: Expr) => Value): Value {
    const type = valueTypeOf(expr.type);
    switch (expr.kind) {
      case "const":
        return Value.constant(this.writer, type, expr.value);
      case "variable":
        return this.binding(expr.variable).local;
      case "load": {
        const address = this.address(expr, this.lanesFor(expr));
        // Only a contraction's operands are read where the program might not, and there any value will do.
        return load(expr.outside === "impossible" ? address : withinMemory(address), this.mask);
      }
      case "unary":
        return applyUnary(expr.op, operand(expr.operand));
      case "binary":
        if ((expr.op === "and" || expr.op === "or") && isWorthSkipping(expr.right)) return this.shortCircuit(expr);
        return applyBinary(expr.op, operand(expr.left), operand(expr.right));
      case "math":
        return applyMath(expr.name, expr.args.map(operand), this.exact);
      case "select":
        return this.choose(expr);
      case "convert":
        return convert(operand(expr.operand), type, expr.fits);
      case "extent":
      case "distance":
        throw new Error(`homp has a bug: a stage asks for an array's ${expr.kind}`);
      default:
        return unreachable(expr);
    }
  }

  private shortCircuit(expr: ExprOf<"binary">): Value {
    const { op, left, right, type, span } = expr;
    const decided: Expr = { kind: "const", value: Number(op === "or"), type, span };
    const [whenTrue, whenFalse] = op === "and" ? [right, decided] : [decided, right];
    return this.choose({ kind: "select", condition: left, whenTrue, whenFalse, type, span });
  }

  private choose(expr: ExprOf<"select">): Value {
    const { whenTrue, whenFalse } = expr;
    const condition = this.value(expr.condition);
    if (!isWorthSkipping(whenTrue) && !isWorthSkipping(whenFalse)) {
      return condition.select(this.value(whenTrue), this.value(whenFalse));
    }
    const declare = (): Local => Local.declare(this.writer, "arm", valueTypeOf(expr.type), this.lanesFor(expr));
    if (condition.lanes === 1) {
      const result = declare();
      const take = (arm: Expr) => () => result.set(this.value(arm));
      this.writer.when(condition.code, take(whenTrue), take(whenFalse));
      return result;
    }
    const chosen = condition.keep("chosen");
    const armOf = (arm: Expr, where: () => Value): Value => {
      if (isHarmless(arm)) return this.value(arm);
      const result = declare();
      result.set(0);
      this.under(where(), true, () => result.set(this.value(arm)));
      return result;
    };
    return chosen.select(
      armOf(whenTrue, () => chosen),
      armOf(whenFalse, () => chosen.not()),
    );
  }
}
