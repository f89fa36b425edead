/** Collects the statements and uniforms of a narrowed stage, and converts values between types. */
import {
  assign,
  binary,
  branch,
  constant,
  convert,
  declare,
  isIntegerType,
  reference,
  select,
  unary,
} from "../../ir/build.ts";
import type { ArrayVariable, Block, Expr, ExprOf, Label, ScalarType, Stmt, Variable } from "../../ir/nodes.ts";
import type { Span } from "../../source/span.ts";
import type { FloatType, IntegerType } from "./choose-types.ts";
import type { Facts } from "./facts.ts";
import type { Uniform } from "./hoist-uniforms.ts";
import { I32, U32 } from "./ranges.ts";
import type { Setting } from "./setting.ts";

const MOST_REASONS = 3;

/** A number in a narrowed stage. A constant or a uniform stays an `f64` until its user picks a type. */
export interface Value {
  readonly expr: Expr;
  /** Where this is true the number is NaN, and an integer `expr` is arbitrary. It names only `bool` variables. */
  readonly nan?: Expr;
  readonly facts: Facts;
}

/** Where a bail goes on from. */
interface Escape {
  readonly label: Label;
  isUsed: boolean;
}

export class StageBuilder {
  /** Each narrowed uniform, with its value on the host. */
  readonly args = new Map<Variable, Expr>();
  readonly #bailReasons = new Set<string>();
  readonly #copies = new Map<Uniform, Map<ScalarType, Variable>>();
  #statements: Stmt[] = [];
  #escape: Escape | undefined;

  /** `flag` is the array in which a stage tells the driver to bail. */
  constructor(
    readonly setting: Setting,
    readonly flag: ArrayVariable,
  ) {}

  emit(...statements: Stmt[]): void {
    this.#statements.push(...statements);
  }

  hasJumped(): boolean {
    return this.#statements.at(-1)?.kind === "break";
  }

  /** Runs `build`, and returns what it emits in place of emitting it. */
  collect<T>(build: () => T): [Stmt[], T] {
    const outer = this.#statements;
    this.#statements = [];
    const result = build();
    const inner = this.#statements;
    this.#statements = outer;
    return [inner, result];
  }

  /** Collects a body that a bail leaves. No jump may leave a parallel loop, so each of those has its own. */
  collectEscapable(span: Span, build: () => void): Block {
    const outer = this.#escape;
    const own: Escape = { label: { name: "point" }, isUsed: false };
    this.#escape = own;
    const [body] = this.collect(build);
    this.#escape = outer;
    return own.isUsed ? [{ kind: "block", label: own.label, body, span }] : body;
  }

  /** One flag stands for them all, so the host can't tell which it was. */
  get bailReason(): string | undefined {
    const reasons = [...this.#bailReasons];
    const named = reasons.length > MOST_REASONS ? [...reasons.slice(0, MOST_REASONS), "the like"] : reasons;
    return named.join(", or ") || undefined;
  }

  raiseFlag(reason: string, span: Span): Stmt {
    this.#bailReasons.add(reason);
    const [index, value] = [constant(0, span, "i32"), constant(1, span, "i32")];
    return { kind: "store", array: this.flag, index, value, outside: "impossible", span };
  }

  bail(reason: string, span: Span): Block {
    if (!this.#escape) throw new Error("homp has a bug: a bail has nowhere to go");
    this.#escape.isUsed = true;
    return [this.raiseFlag(reason, span), { kind: "break", label: this.#escape.label, span }];
  }

  /** The same value, in a form that is cheap to repeat. */
  share(expr: Expr, name: string): Expr {
    if (expr.kind === "const" || expr.kind === "variable") return expr;
    const variable = { name, type: expr.type };
    this.emit(declare(variable, expr));
    return reference(variable, expr.span);
  }

  /** Builds results from one of two arms, running only the statements that the chosen arm needs. */
  choose(condition: Expr, whenTrue: () => Expr[], whenFalse: () => Expr[]): Expr[] {
    if (condition.kind === "const") return condition.value ? whenTrue() : whenFalse();
    const [[trueBlock, a], [falseBlock, b]] = [this.collect(whenTrue), this.collect(whenFalse)];
    if (trueBlock.length === 0 && falseBlock.length === 0) {
      const test = a.length > 1 ? this.share(condition, "condition") : condition;
      return a.map((value, at) => select(test, value, b[at]));
    }
    const results = a.map(({ type }): Variable => ({ name: "chosen", type }));
    const keep = (values: Expr[]): Stmt[] => values.map((value, at) => assign(results[at], value));
    this.emit(...results.map((result) => declare(result, constant(0, condition.span, result.type))));
    this.emit(branch(condition, [...trueBlock, ...keep(a)], [...falseBlock, ...keep(b)]));
    return results.map((result) => reference(result, condition.span));
  }

  /** Whether the value has been computed as a float, and isn't a constant or a uniform. */
  isFloat({ expr }: Value): boolean {
    return !isIntegerType(expr.type) && !this.setting.prepared.uniforms.hostOf(expr);
  }

  /** A constant or a uniform in the given type, as `x | 0` makes an integer. The host converts it. */
  uniformAs(expr: Expr, type: ScalarType): Expr {
    const uniform = expr.kind === "variable" ? this.setting.prepared.uniforms.get(expr.variable) : undefined;
    if (!uniform) return constant(represent((expr as ExprOf<"const">).value, type), expr.span, type);
    const copies = this.#copies.get(uniform) ?? new Map<ScalarType, Variable>();
    const copy = copies.get(type) ?? { name: uniform.variable.name, type };
    this.#copies.set(uniform, copies.set(type, copy));
    const wraps = isIntegerType(type) && uniform.host.kind !== "extent";
    const zero = constant(0, expr.span);
    this.args.set(copy, wraps ? binary(type === "i32" ? "bitOr" : "ushr", uniform.host, zero) : uniform.host);
    return reference(copy, expr.span);
  }

  extent(array: ArrayVariable, of: ExprOf<"extent">["of"], span: Span): Expr {
    return this.uniformAs(this.setting.prepared.uniforms.extent(array, of, span), "i32");
  }

  toFloat({ expr, nan }: Value, type: FloatType): Expr {
    const converted = this.setting.prepared.uniforms.hostOf(expr) ? this.uniformAs(expr, type) : convert(expr, type);
    return nan ? select(nan, constant(Number.NaN, expr.span, type), converted) : converted;
  }

  /** The low 32 bits of a whole number, and whether it is NaN. */
  toInteger(value: Value, type: IntegerType): Value {
    const { expr, facts } = value;
    if (isIntegerType(expr.type)) return { ...value, expr: reinterpret(expr, type) };
    const { uniforms } = this.setting.prepared;
    const host = uniforms.hostOf(expr);
    if (host) {
      const nan = facts.nan ? this.uniformAs(uniforms.of(unary("isNaN", host)), "bool") : undefined;
      return { expr: this.uniformAs(expr, type), nan, facts };
    }
    const fits = facts.whole && this.setting.assumptions.proves(facts.range, type === "i32" ? I32 : U32);
    if (!facts.nan) return { expr: convert(expr, type, fits), facts };
    const float = this.share(expr, "number");
    const nan = this.share(unary("isNaN", float), "isNaN");
    const finite = fits ? select(nan, constant(0, expr.span, expr.type), float) : float;
    return { expr: convert(finite, type, fits), nan, facts };
  }

  /** What `x | 0` or `x >>> 0` gives. */
  toBits(value: Value, type: IntegerType): Expr {
    const { expr, nan, facts } = value;
    if (isIntegerType(expr.type))
      return reinterpret(nan ? select(nan, constant(0, expr.span, expr.type), expr) : expr, type);
    return this.toInteger({ ...value, facts: { ...facts, whole: facts.whole && !facts.nan, nan: false } }, type).expr;
  }
}

export function anyNaN(...values: Pick<Value, "nan">[]): Expr | undefined {
  const flags = values.flatMap(({ nan }) => nan ?? []);
  const distinct = flags.filter((flag, at) => flags.findIndex((other) => isSameFlag(flag, other)) === at);
  return distinct.length > 0 ? distinct.reduce((a, b) => binary("or", a, b)) : undefined;
}

function isSameFlag(a: Expr, b: Expr): boolean {
  return a === b || (a.kind === "variable" && b.kind === "variable" && a.variable === b.variable);
}

function reinterpret(expr: Expr, type: IntegerType): Expr {
  if (expr.kind === "const") return constant(represent(expr.value, type), expr.span, type);
  return expr.kind === "convert" && expr.operand.type === type ? expr.operand : convert(expr, type);
}

function represent(value: number, type: ScalarType): number {
  if (type === "i32") return value | 0;
  if (type === "u32") return value >>> 0;
  return type === "f32" ? Math.fround(value) : value;
}
