/**
 * Moves to the host whatever is the same at every point of a launch, so that JavaScript itself computes it.
 * Afterwards the body has no `extent`, and no operation whose operands are all uniforms or constants.
 */
import { binary, constant, math, reference } from "../../ir/build.ts";
import { evaluate } from "../../ir/evaluate.ts";
import type { ArrayVariable, Block, Expr, ExprOf, Stmt, Variable } from "../../ir/nodes.ts";
import type { Launch } from "../../ir/plan.ts";
import {
  assignedIn,
  mapBlocks,
  mapExpressions,
  mapOperands,
  operandsOf,
  rewriteExpr,
  subexpressions,
} from "../../ir/walk.ts";
import type { Span } from "../../source/span.ts";
import { ANYTHING, type Facts, rangeOfElement } from "./facts.ts";
import type { HostValues } from "./host-values.ts";

export interface Uniform {
  readonly variable: Variable;
  /** Its value, in the driver's scope. */
  readonly host: Expr;
  /** What holds in every call. */
  readonly facts: Facts;
}

/** The uniforms of one launch, one for each distinct host expression. */
export class Uniforms {
  readonly #byKey = new Map<string, Uniform>();
  readonly #byVariable = new Map<Variable, Uniform>();

  constructor(private readonly values: HostValues) {}

  get(variable: Variable): Uniform | undefined {
    return this.#byVariable.get(variable);
  }

  /** A constant, or a reference to the uniform with this value. */
  of(hostExpr: Expr): Expr {
    const host = this.values.resolve(hostExpr);
    if (
      subexpressions(host).every(
        (part) => part.kind === "const" || (operandsOf(part).length > 0 && part.kind !== "load"),
      )
    ) {
      return constant(
        evaluate(host, () => Number.NaN),
        host.span,
        host.type,
      );
    }
    const key = this.values.keyOf(host);
    const uniform = this.#byKey.get(key) ?? {
      variable: { name: nameFor(host), type: host.type },
      host,
      facts: host.type === "bool" ? ANYTHING : this.values.factsOf(host),
    };
    this.#byKey.set(key, uniform);
    this.#byVariable.set(uniform.variable, uniform);
    return reference(uniform.variable, host.span);
  }

  extent(array: ArrayVariable, of: ExprOf<"extent">["of"], span: Span): Expr {
    return this.of({ kind: "extent", array, of, type: "f64", span });
  }

  /** The host's expression for a constant or a uniform. */
  hostOf(expr: Expr): Expr | undefined {
    return expr.kind === "const" ? expr : expr.kind === "variable" ? this.get(expr.variable)?.host : undefined;
  }
}

function isPlainNumber(facts: Facts | undefined): boolean {
  return facts?.exactIf !== undefined && facts.quotient === "no";
}

function nameFor(host: Expr): string {
  if (host.kind === "variable") return host.variable.name;
  if (host.kind === "extent") return `${host.array.name}_${host.of}`;
  const leaf = subexpressions(host).find((part) => part.kind === "variable" || part.kind === "extent");
  const operation = "op" in host ? host.op : "name" in host ? host.name : host.kind;
  return leaf ? `${nameFor(leaf)}_${operation}` : operation;
}

export function hoistUniforms(launch: Launch, uniforms: Uniforms): Block {
  const { stage } = launch;
  const changing = assignedIn(stage.body);
  const replacements = new Map(stage.uniforms.map((uniform, at) => [uniform, uniforms.of(launch.args[at])]));
  const allocations = new Map<ArrayVariable, Expr>();
  const whole = new Set(stage.axes);

  function isAlwaysWhole(expr: Expr): boolean {
    switch (expr.kind) {
      case "const":
        return Number.isInteger(expr.value);
      case "variable":
        return whole.has(expr.variable) || uniforms.get(expr.variable)?.facts.whole === true;
      case "load":
        return rangeOfElement(expr.array.element) !== undefined;
      case "binary":
        if (expr.op === "div") return false;
        return !["add", "sub", "mul", "rem"].includes(expr.op) || operandsOf(expr).every(isAlwaysWhole);
      default:
        return false;
    }
  }

  /** For a whole `i`, `i < x` is `i < Math.ceil(x)`: then `x` may be a fraction, like `n / 2`, at no cost. */
  function roundedLimit(test: string, limit: Expr): Expr {
    const host = uniforms.hostOf(limit);
    if (!host || !["lt", "le", "gt", "ge"].includes(test) || isAlwaysWhole(limit)) return limit;
    const isSize = limit.kind === "variable" && isPlainNumber(uniforms.get(limit.variable)?.facts);
    return isSize ? limit : uniforms.of(math(test === "lt" || test === "ge" ? "ceil" : "floor", host));
  }

  function hoist(expr: Expr): Expr {
    if (expr.kind === "variable") return { ...(replacements.get(expr.variable) ?? expr), span: expr.span };
    if (expr.kind === "extent") return allocations.get(expr.array) ?? uniforms.of(expr);
    if (expr.kind === "const" || expr.kind === "load") return expr;
    if (operandsOf(expr).every((operand) => uniforms.hostOf(operand))) {
      return uniforms.of(mapOperands(expr, (operand) => uniforms.hostOf(operand) ?? operand));
    }
    if (expr.kind === "binary" && isAlwaysWhole(expr.left))
      return binary(expr.op, expr.left, roundedLimit(expr.op, expr.right));
    return expr;
  }

  function hoistStatement(original: Stmt): Stmt[] {
    let stmt = mapExpressions(original, (expr) => rewriteExpr(expr, hoist));
    if (stmt.kind === "allocate") allocations.set(stmt.array, stmt.length);
    if (stmt.kind === "declare" && !changing.has(stmt.variable)) {
      replacements.delete(stmt.variable);
      whole.delete(stmt.variable);
      if (uniforms.hostOf(stmt.value)) {
        replacements.set(stmt.variable, stmt.value);
        return [];
      }
      if (isAlwaysWhole(stmt.value)) whole.add(stmt.variable);
    }
    if (stmt.kind === "for") whole.delete(stmt.counter);
    if (stmt.kind === "for" && isAlwaysWhole(stmt.start) && isAlwaysWhole(stmt.step)) {
      whole.add(stmt.counter);
      stmt = { ...stmt, end: roundedLimit(stmt.test, stmt.end) };
    }
    return [mapBlocks(stmt, (block) => block.flatMap(hoistStatement))];
  }

  return stage.body.flatMap(hoistStatement);
}
