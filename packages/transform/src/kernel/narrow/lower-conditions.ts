/** Rewrites conditions in narrowed types, and drops the tests that the facts decide. */

import { binary, constant, isIntegerType, reference, truth, unary } from "../../ir/build.ts";
import { and, not, or } from "../../ir/fold.ts";
import type { Expr, ExprOf } from "../../ir/nodes.ts";
import type { Facts } from "./facts.ts";
import type { ExpressionLowering } from "./lower-expressions.ts";
import { isBounded, point, range, SAFE, UNBOUNDED } from "./ranges.ts";
import { anyNaN, type StageBuilder } from "./stage-builder.ts";
import { offset } from "./terms.ts";

export class ConditionLowering {
  constructor(
    private readonly builder: StageBuilder,
    private readonly numbers: ExpressionLowering,
  ) {}

  lower(expr: Expr): Expr {
    switch (expr.kind) {
      case "variable":
        if (this.builder.setting.prepared.uniforms.get(expr.variable)) return this.builder.uniformAs(expr, "bool");
        return reference(this.numbers.storageOf(expr.variable).value, expr.span);
      case "unary":
        return expr.op === "not" ? not(this.lower(expr.operand)) : this.#predicate(expr);
      case "binary":
        if (expr.op === "and" || expr.op === "or") return this.#logical(expr);
        if (expr.left.type === "bool") return binary(expr.op, this.lower(expr.left), this.lower(expr.right));
        return this.#comparison(expr);
      case "select": {
        const [whenTrue, whenFalse] = [expr.whenTrue, expr.whenFalse].map((arm) => () => [this.lower(arm)]);
        return this.builder.choose(this.lower(expr.condition), whenTrue, whenFalse)[0];
      }
      default:
        return expr;
    }
  }

  #logical({ op, left, right, span }: ExprOf<"binary">): Expr {
    const { builder } = this;
    const first = this.lower(left);
    if (first.kind === "const") return Boolean(first.value) === (op === "or") ? first : this.lower(right);
    const [needed, second] = builder.collect(() => this.lower(right));
    if (needed.length === 0) return op === "and" ? and(first, second) : or(first, second);
    const decided = (): Expr[] => [truth(op === "or", span)];
    const undecided = (): Expr[] => {
      builder.emit(...needed);
      return [second];
    };
    return (op === "and" ? builder.choose(first, undecided, decided) : builder.choose(first, decided, undecided))[0];
  }

  #comparison(expr: ExprOf<"binary">): Expr {
    // The operands are lowered in any case, since a load may bail.
    const { values } = this.numbers.inCommonType(expr);
    const outcome = this.#decide(expr.op, values[0].facts, values[1].facts);
    if (outcome !== undefined) return truth(outcome, expr.span);
    const result = binary(expr.op, values[0].expr, values[1].expr);
    const nan = anyNaN(...values);
    if (!nan) return result;
    return expr.op === "ne" ? or(nan, result) : and(not(nan), result);
  }

  #decide(op: string, a: Facts, b: Facts): boolean | undefined {
    const { assumptions } = this.builder.setting;
    const isPlain = (facts: Facts): boolean => facts.whole && !facts.nan && assumptions.proves(facts.range, SAFE);
    if (!isPlain(a) || !isPlain(b)) return undefined;
    const precedes = (lesser: Facts, greater: Facts, gap: number): boolean =>
      assumptions.proves(point(lesser.range.high), range(UNBOUNDED.low, offset(greater.range.low, -gap)));
    if (op === "eq" || op === "ne") return precedes(a, b, 1) || precedes(b, a, 1) ? op === "ne" : undefined;
    const [lesser, greater] = op === "lt" || op === "le" ? [a, b] : [b, a];
    const gap = op === "lt" || op === "gt" ? 1 : 0;
    return precedes(lesser, greater, gap) ? true : precedes(greater, lesser, 1 - gap) ? false : undefined;
  }

  #predicate({ op, operand, span }: ExprOf<"unary">): Expr {
    const value = this.numbers.number(operand);
    const { expr, nan, facts } = value;
    if (op !== "truthy" && facts.whole && !facts.nan && isBounded(facts.range)) return truth(op !== "isNaN", span);
    if (!isIntegerType(expr.type)) return unary(op, this.builder.toFloat(value, this.numbers.types.floatOf(operand)));
    const invalid = nan ?? truth(false, span);
    if (op === "isNaN") return invalid;
    return op === "truthy" ? and(not(invalid), binary("ne", expr, constant(0, span, expr.type))) : not(invalid);
  }
}
