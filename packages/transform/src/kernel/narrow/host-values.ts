/** What the driver's own code says about the numbers that it passes to stages. */
import { evaluate } from "../../ir/evaluate.ts";
import type { Kernel } from "../../ir/kernel.ts";
import type { ArrayVariable, Expr, Variable } from "../../ir/nodes.ts";
import { allStatements, operandsOf, rewriteExpr } from "../../ir/walk.ts";
import { sampleSizes } from "./assumptions.ts";
import { SAMPLE_COUNT } from "./terms.ts";

/** A `number` must be exact if it is whole. A `quotient` must be exact even if not, where it is rounded or compared. */
export type Origin = "float" | "number" | "quotient";

const ORIGINS: readonly Origin[] = ["float", "number", "quotient"];
const KEEP_ORIGIN: ReadonlySet<string> = new Set(["neg", "add", "sub", "mul", "rem", "abs", "min", "max", "fround"]);
const MAY_DIVIDE: ReadonlySet<string> = new Set(["div", "pow", "sqrt"]);
const GIVE_WHOLE: ReadonlySet<string> = new Set(["floor", "ceil", "round", "trunc", "sign", "imul", "clz32"]);

export class HostValues {
  /** The first value of each variable, then those assigned to it. */
  readonly #values = new Map<Variable, Expr[]>();
  readonly #allocated = new Set<ArrayVariable>();
  readonly #origins = new Map<Variable, Origin>();
  readonly #samples = new Map<Variable | ArrayVariable, readonly number[]>();

  constructor(driver: Kernel) {
    for (const stmt of allStatements(driver.body)) {
      if (stmt.kind === "declare") this.#values.set(stmt.variable, [stmt.value]);
      if (stmt.kind === "assign") this.#values.get(stmt.variable)?.push(stmt.value);
      if (stmt.kind === "for") this.#values.set(stmt.counter, [stmt.start, stmt.step]);
      if (stmt.kind === "allocate") this.#allocated.add(stmt.array);
    }
  }

  /** Replaces the variables that only name a constant or a length. */
  resolve(expr: Expr): Expr {
    return rewriteExpr(expr, (part) => {
      const values = part.kind === "variable" ? this.#values.get(part.variable) : undefined;
      if (values?.length !== 1 || operandsOf(values[0]).length > 0) return part;
      const value = this.resolve(values[0]);
      return value.kind === "const" || value.kind === "extent" ? value : part;
    });
  }

  originOf(expr: Expr): Origin {
    if (expr.type === "bool") return "number";
    switch (expr.kind) {
      case "const":
        return Math.floor(expr.value) === expr.value ? "number" : "float";
      case "variable":
        return this.#originOfVariable(expr.variable);
      case "load":
        if (this.#allocated.has(expr.array) && expr.array.element === "f64") return "quotient";
        return expr.array.element === "f32" || expr.array.element === "f64" ? "float" : "number";
      case "select":
        return this.#strongest([expr.whenTrue, expr.whenFalse]);
      case "unary":
      case "binary":
      case "math": {
        const op = expr.kind === "math" ? expr.name : expr.op;
        if (!KEEP_ORIGIN.has(op) && !MAY_DIVIDE.has(op)) {
          return expr.kind !== "math" || GIVE_WHOLE.has(op) ? "number" : "float";
        }
        const origins = operandsOf(expr).map((operand) => this.originOf(operand));
        if (origins.includes("float")) return "float";
        return MAY_DIVIDE.has(op) || origins.includes("quotient") ? "quotient" : "number";
      }
      default:
        return "number";
    }
  }

  /** The expression's values in the made-up calls. */
  samplesOf(expr: Expr): number[] {
    return Array.from({ length: SAMPLE_COUNT }, (_, at) => {
      const value = evaluate(expr, (leaf) => this.#samplesOfLeaf(leaf)[at]);
      return Number.isFinite(value) ? Math.round(value) : sampleSizes(0)[at];
    });
  }

  #samplesOfLeaf(leaf: Expr): readonly number[] {
    const key = leaf.kind === "variable" ? leaf.variable : "array" in leaf ? leaf.array : undefined;
    if (!key) return sampleSizes(0);
    const values = leaf.kind === "variable" ? this.#values.get(leaf.variable) : undefined;
    const samples = this.#samples.get(key) ?? (values ? this.samplesOf(values[0]) : sampleSizes(this.#samples.size));
    this.#samples.set(key, samples);
    return samples;
  }

  #originOfVariable(variable: Variable): Origin {
    const known = this.#origins.get(variable);
    if (known) return known;
    const values = this.#values.get(variable);
    // A variable that depends on itself is first taken for a plain number; a division among its values overrules that.
    this.#origins.set(variable, "number");
    const origin = values ? this.#strongest(values) : "number";
    this.#origins.set(variable, origin);
    return origin;
  }

  #strongest(exprs: readonly Expr[]): Origin {
    return ORIGINS[Math.max(...exprs.map((expr) => ORIGINS.indexOf(this.originOf(expr))))];
  }
}
