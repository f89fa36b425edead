/** Turns accesses into flat ones that are in bounds, behind whatever checks the facts leave open. */

import {
  allOf,
  binary,
  branch,
  constant,
  convert,
  isIntegerType,
  math,
  select,
  typeOfElement,
  unary,
} from "../../ir/build.ts";
import { not } from "../../ir/fold.ts";
import type { Access, ArrayVariable, Expr, ExprOf, StmtOf } from "../../ir/nodes.ts";
import { type Facts, rangeOfElement } from "./facts.ts";
import type { Findings } from "./infer-facts.ts";
import type { ExpressionLowering } from "./lower-expressions.ts";
import { lowerWideIndex } from "./lower-wide-index.ts";
import { between, I32, type Range } from "./ranges.ts";
import type { StageBuilder, Value } from "./stage-builder.ts";

interface Position {
  readonly index: Expr;
  /** Whether the access takes place. */
  readonly guard?: Expr;
}

/** Adding an integer this small to an element is exact, so that the order of such additions doesn't matter. */
const EXACTLY_ADDED = between(-(2 ** 52), 2 ** 52);

export class AccessLowering {
  /** The lengths of the stage's own arrays. */
  readonly lengths = new Map<ArrayVariable, Expr>();

  constructor(
    private readonly builder: StageBuilder,
    private readonly findings: Findings,
    private readonly expressions: ExpressionLowering,
  ) {}

  load(load: ExprOf<"load">, facts: Facts): Value {
    const { array, span } = load;
    const { index, guard } = this.#locate(load);
    const type = typeOfElement(array.element);
    const expr: Expr = { kind: "load", array, index, outside: "impossible", type, span };
    if (!guard) return { expr, facts };
    if (!isIntegerType(type)) return { expr: select(guard, expr, constant(Number.NaN, span, type)), facts };
    const inside = this.builder.share(guard, "inside");
    return { expr: select(inside, expr, constant(0, span, type)), nan: not(inside), facts };
  }

  write(stmt: StmtOf<"store" | "scatter">): void {
    const { index, guard } = this.#locate(stmt);
    const value = stmt.kind === "store" ? this.#stored(stmt) : this.#scattered(stmt, guard);
    const write = { ...stmt, row: undefined, index, value, outside: "impossible" } as const;
    this.builder.emit(guard ? branch(guard, [write]) : write);
  }

  #locate(access: Access & { readonly span: Expr["span"] }): Position {
    const { builder } = this;
    const { array, row, span } = access;
    const safety = this.findings.safety.get(access);
    const insist = ({ index, guard }: Position, reason: string): Expr => {
      if (guard) builder.emit(branch(not(guard), builder.bail(reason, span)));
      return index;
    };

    let length = (): Expr => this.lengths.get(array) ?? builder.extent(array, "length", span);
    let rowStart: Expr | undefined;
    if (row && array.rowLengths) {
      const table = array.rowLengths;
      const at = insist(
        this.#position(row, safety?.row ? undefined : length()),
        `a row of \`${array.name}\` is missing`,
      );
      length = () => ({ kind: "load", array: table, index: at, outside: "impossible", type: "i32", span });
      rowStart = binary("mul", at, builder.extent(array, "longestRow", span));
    }
    const position = this.#position(access.index, safety?.index ? undefined : length());
    const index = rowStart ? binary("add", rowStart, position.index) : position.index;
    if (access.outside !== "bail") return { index, guard: position.guard };
    return { index: insist({ index, guard: position.guard }, `an index is outside \`${array.name}\``) };
  }

  /** With no length, the position is known to be valid. */
  #position(position: Expr, length: Expr | undefined): Position {
    const { builder } = this;
    const value = (length && lowerWideIndex(position, builder, this.expressions)) ?? this.expressions.number(position);
    if (!length) {
      const facts = { ...value.facts, whole: true, nan: false, range: I32 };
      return { index: builder.toInteger({ expr: value.expr, facts }, "i32").expr };
    }
    const { expr, nan } = isIntegerType(value.expr.type)
      ? builder.toInteger(value, "i32")
      : this.#floatPosition(position, value);
    const index = builder.share(expr, "index");
    const isSigned = value.facts.range.low.min < 0 || value.expr.type !== "i32";
    const below = isSigned ? binary("lt", convert(index, "u32"), convert(length, "u32")) : binary("lt", index, length);
    return { index, guard: nan ? binary("and", not(nan), below) : below };
  }

  /** The number as an `i32` if it can be an index, and else -1. */
  #floatPosition(position: Expr, value: Value): { expr: Expr; nan?: Expr } {
    const { builder } = this;
    const integer = builder.isFloat(value) ? undefined : this.expressions.types.integerOf(position);
    if (integer) return builder.toInteger(value, "i32");
    const float = builder.share(builder.isFloat(value) ? value.expr : builder.toFloat(value, "f64"), "position");
    const isIndex = allOf(isWholeBetween(float, value.facts, 0, 2 ** 31), position.span);
    return { expr: select(isIndex, convert(float, "i32", true), constant(-1, position.span, "i32")) };
  }

  #stored({ array, value }: StmtOf<"store" | "scatter">): Expr {
    const type = typeOfElement(array.element);
    if (array.element === "u8c") return this.#clampedByte(value);
    if (type === "i32" || type === "u32") return this.expressions.bits(value, type);
    return this.builder.toFloat(this.expressions.number(value), array.element === "f32" ? "f32" : "f64");
  }

  #clampedByte(source: Expr): Expr {
    const { builder } = this;
    const { span } = source;
    const quotient = this.expressions.clampedQuotient(source);
    if (quotient) return quotient;
    const value = this.expressions.number(source);
    if (isIntegerType(value.expr.type)) {
      const { type } = value.expr;
      const { low, high } = value.facts.range;
      const bits = builder.toBits(value, type);
      const raised = low.min >= 0 ? bits : math("max", bits, constant(0, span, type));
      return convert(high.max <= 255 ? raised : math("min", raised, constant(255, span, type)), "i32");
    }
    const float = builder.share(
      builder.isFloat(value) ? value.expr : builder.toFloat(value, this.expressions.types.floatOf(source)),
      "level",
    );
    const number = (n: number): Expr => constant(n, span, float.type);
    const clamped = builder.share(
      select(binary("gt", float, number(0)), math("min", float, number(255)), number(0)),
      "clamped",
    );
    const truncated = builder.share(convert(clamped, "i32", true), "byte");
    if (value.facts.whole) return truncated;
    const half = builder.share(binary("add", convert(truncated, float.type), number(0.5)), "half");
    const odd = binary("bitAnd", truncated, constant(1, span, "i32"));
    return binary(
      "add",
      truncated,
      select(binary("eq", clamped, half), odd, convert(binary("gt", clamped, half), "i32")),
    );
  }

  /** Integer updates commute only for some values. For any other, the call is given up. */
  #scattered(stmt: StmtOf<"scatter">, guard: Expr | undefined): Expr {
    const { builder } = this;
    const allowed = commutingValues(stmt);
    if (!allowed) return this.#stored(stmt);
    const { span, array } = stmt;
    const value = this.expressions.number(stmt.value);
    const { facts } = value;
    const isInRange = facts.whole && builder.setting.assumptions.within(facts.range, allowed, "data");
    const type = array.element === "u32" ? "u32" : "i32";
    let [bits, commutes]: [Expr, Expr[]] = [value.expr, []];
    if (isInRange) {
      const integer = builder.toInteger(value, type);
      [bits, commutes] = [integer.expr, integer.nan ? [not(integer.nan)] : []];
    } else {
      const float = builder.share(builder.toFloat(value, "f64"), "update");
      [bits, commutes] = [convert(float, type), isWholeBetween(float, facts, allowed.low.min, allowed.high.max + 1)];
    }
    if (commutes.length > 0) {
      const fails = not(allOf(commutes, span));
      const reason = `the order of the updates of \`${array.name}\` matters`;
      builder.emit(branch(guard ? binary("and", guard, fails) : fails, [builder.raiseFlag(reason, span)]));
    }
    return bits;
  }
}

function commutingValues({ array, op }: StmtOf<"scatter">): Range | undefined {
  const elements = rangeOfElement(array.element);
  if (op === "min" || op === "max") return elements;
  return op === "add" && elements ? EXACTLY_ADDED : undefined;
}

/** The tests that a float is a whole number from `low` up to, but not, `end`. */
function isWholeBetween(float: Expr, facts: Facts, low: number, end: number): Expr[] {
  const [from, to] = [low, end].map((limit) => constant(limit, float.span, float.type));
  return [binary("ge", float, from), binary("lt", float, to), ...(facts.whole ? [] : [unary("isInteger", float)])];
}
