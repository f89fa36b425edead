/**
 * Typed WebAssembly expressions of any number of lanes, so that each operation is written once for scalar and for SIMD
 * code, and gives the same bits in both. A value of one lane is a scalar; any other is a list of `v128` parts.
 */
import type { FunctionWriter, WasmType } from "./wat-writer.ts";

export type FloatType = "f32" | "f64";
/** A scalar `bool` is 0 or 1. In a vector it is a mask of 32-bit lanes, and a `bool64` one of 64-bit lanes. */
export type ValueType = "bool" | "bool64" | "i32" | "u32" | "i64" | FloatType;
/** A number takes the type of the other operand, and a scalar is repeated in each of the other's lanes. */
export type Operand = Value | number | bigint;
type Comparison = "lt" | "le" | "gt" | "ge" | "eq" | "ne";

const SCALAR_TYPES = {
  bool: "i32",
  bool64: "i64",
  i32: "i32",
  u32: "i32",
  i64: "i64",
  f32: "f32",
  f64: "f64",
} as const;
const SHAPES = { i32: "i32x4", i64: "i64x2", f32: "f32x4", f64: "f64x2" } as const;

export function lanesPerPart(type: ValueType): 2 | 4 {
  return SCALAR_TYPES[type].endsWith("64") ? 2 : 4;
}

export function wasmTypeOf(type: ValueType, lanes: number): WasmType {
  return lanes === 1 ? SCALAR_TYPES[type] : "v128";
}

export function range(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

/** The immediates of an `i8x16.shuffle` that picks these 32-bit lanes. */
export function shuffleOf(...lanes: number[]): string {
  return lanes.flatMap((lane) => range(4).map((byte) => 4 * lane + byte)).join(" ");
}

function literal(value: number | bigint, type: ValueType): string {
  if (typeof value === "bigint" || !type.startsWith("f")) return String(value);
  const rounded = type === "f32" ? Math.fround(value) : value;
  if (Number.isNaN(rounded)) return "nan";
  if (!Number.isFinite(rounded)) return rounded > 0 ? "inf" : "-inf";
  return Object.is(rounded, -0) ? "-0" : String(rounded);
}

export class Value {
  constructor(
    readonly writer: FunctionWriter,
    readonly type: ValueType,
    readonly lanes: number,
    readonly parts: readonly string[],
    /** What it is, if it is the same constant in every lane. */
    readonly known?: number | bigint,
  ) {}

  static constant(writer: FunctionWriter, type: ValueType, value: number | bigint): Value {
    return new Value(writer, type, 1, [`(${SCALAR_TYPES[type]}.const ${literal(value, type)})`], value);
  }

  static constants(writer: FunctionWriter, type: ValueType, values: readonly (number | bigint)[]): Value {
    const size = lanesPerPart(type);
    const texts = values.map((value) => literal(type === "bool" && value ? -1 : value, type));
    const part = (index: number): string =>
      `(v128.const ${SHAPES[SCALAR_TYPES[type]]} ${texts.slice(index * size, (index + 1) * size).join(" ")})`;
    return new Value(writer, type, values.length, range(values.length / size).map(part));
  }

  /** A vector of scalars. */
  static gather(scalars: readonly Value[]): Value {
    const [{ writer, type }] = scalars;
    const size = lanesPerPart(type);
    const shape = SHAPES[SCALAR_TYPES[type]];
    const parts = range(scalars.length / size).map((part) => {
      const [first, ...rest] = scalars.slice(part * size, (part + 1) * size);
      return rest.reduce(
        (vector, next, index) => writer.instruction(`${shape}.replace_lane`, `${index + 1}`, vector, next.code),
        writer.instruction(`${shape}.splat`, first.code),
      );
    });
    return new Value(writer, type, scalars.length, parts);
  }

  /** The text of a scalar. */
  get code(): string {
    return this.parts[0];
  }

  get isFloat(): boolean {
    return this.type === "f32" || this.type === "f64";
  }

  /** The start of the names of its instructions. */
  get prefix(): string {
    return this.lanes === 1 ? SCALAR_TYPES[this.type] : SHAPES[SCALAR_TYPES[this.type]];
  }

  like(operand: Operand): Value {
    return operand instanceof Value ? operand : Value.constant(this.writer, this.type, operand);
  }

  /** The same bits as another type of the same size. */
  as(type: ValueType): Value {
    const [from, to] = [SCALAR_TYPES[this.type], SCALAR_TYPES[type]];
    if (this.lanes === 1 && from !== to) return this.apply(`${to}.reinterpret_${from}`, type);
    return new Value(this.writer, type, this.lanes, this.parts, from === to ? this.known : undefined);
  }

  /** Computes it here, once. Needed before a value is used twice, or after what it reads has changed. */
  keep(hint = "t"): Value {
    return this.known === undefined ? this.copy(hint) : this;
  }

  copy(hint: string): Local {
    const local = Local.declare(this.writer, hint, this.type, this.lanes);
    local.set(this);
    return local;
  }

  spread(lanes: number): Value {
    if (this.lanes === lanes) return this;
    const { writer, type, known } = this;
    if (known !== undefined) {
      return new Value(writer, type, lanes, Value.constants(writer, type, Array(lanes).fill(known)).parts, known);
    }
    const size = lanesPerPart(type);
    const part = new Value(writer, type, size, [this.splat()]);
    return new Value(writer, type, lanes, Array(lanes / size).fill((lanes > size ? part.keep() : part).code));
  }

  lane(index: number): Value {
    if (this.lanes === 1) return this;
    const size = lanesPerPart(this.type);
    const part = this.parts[Math.floor(index / size)];
    const code = this.writer.instruction(`${this.prefix}.extract_lane`, `${index % size}`, part);
    const lane = new Value(this.writer, this.type, 1, [code]);
    return this.type === "bool" ? lane.and(1) : lane;
  }

  /** Applies an instruction, given in full, to each part. */
  apply(name: string, type: ValueType = this.type): Value {
    const parts = this.parts.map((part) => this.writer.instruction(name, part));
    return new Value(this.writer, type, this.lanes, parts);
  }

  unary(op: "abs" | "sqrt" | "floor" | "ceil" | "trunc" | "nearest" | "clz"): Value {
    return this.apply(`${this.prefix}.${op}`);
  }

  binary(op: string, other: Operand): Value {
    const [left, right] = this.alignedWith(other);
    const isBitwise = left.lanes > 1 && (op === "and" || op === "or" || op === "xor");
    const name = `${isBitwise ? "v128" : left.prefix}.${op}`;
    const parts = left.parts.map((part, index) => this.writer.instruction(name, part, right.parts[index]));
    return new Value(this.writer, left.type, left.lanes, parts);
  }

  add(other: Operand): Value {
    return this.binary("add", other);
  }

  sub(other: Operand): Value {
    return this.binary("sub", other);
  }

  mul(other: Operand): Value {
    return this.binary("mul", other);
  }

  div(other: Operand): Value {
    return this.binary("div", other);
  }

  and(other: Operand): Value {
    return this.binary("and", other);
  }

  or(other: Operand): Value {
    return this.binary("or", other);
  }

  xor(other: Operand): Value {
    return this.binary("xor", other);
  }

  abs(): Value {
    return this.unary("abs");
  }

  neg(): Value {
    return this.isFloat || this.lanes > 1 ? this.apply(`${this.prefix}.neg`) : this.like(0).sub(this);
  }

  not(): Value {
    if (this.lanes > 1) return this.apply("v128.not");
    return this.type === "bool" ? this.apply("i32.eqz") : this.xor(-1);
  }

  /** `count` is a scalar. */
  shift(op: "shl" | "shr_s" | "shr_u", count: Value | number): Value {
    if (this.lanes === 1) return this.binary(op, count);
    const { code } = typeof count === "number" ? Value.constant(this.writer, "i32", count) : count.keep();
    const parts = this.parts.map((part) => this.writer.instruction(`${this.prefix}.${op}`, part, code));
    return new Value(this.writer, this.type, this.lanes, parts);
  }

  is(op: Comparison, other: Operand): Value {
    const sign = this.isFloat || op === "eq" || op === "ne" ? "" : this.type === "u32" ? "_u" : "_s";
    const { lanes, parts, type } = this.binary(op + sign, other);
    return new Value(this.writer, lanes > 1 && lanesPerPart(type) === 2 ? "bool64" : "bool", lanes, parts);
  }

  /** Picks by this condition. Both sides are computed. */
  select(whenTrue: Value, whenFalse: Operand): Value {
    const lanes = Math.max(this.lanes, whenTrue.lanes, whenTrue.like(whenFalse).lanes);
    const [first, second] = whenTrue.spread(lanes).alignedWith(whenFalse);
    const conditions =
      this.lanes === 1
        ? Array(first.parts.length).fill((first.parts.length > 1 ? this.keep() : this).code)
        : this.maskFor(first.type).parts;
    const name = this.lanes === 1 ? "select" : "v128.bitselect";
    const parts = first.parts.map((part, n) => this.writer.instruction(name, part, second.parts[n], conditions[n]));
    return new Value(this.writer, first.type, lanes, parts);
  }

  /** Whether this condition holds in any lane, as a scalar. */
  any(): Value {
    return this.across("v128.or", "v128.any_true");
  }

  all(): Value {
    return this.across("v128.and", "i32x4.all_true");
  }

  /** This condition with lanes as wide as those of `type`. */
  maskFor(type: ValueType): Value {
    if (this.lanes === 1 || lanesPerPart(this.type) === lanesPerPart(type)) return this;
    if (this.type === "bool64") return this.narrowed("bool", shuffleOf(0, 2, 4, 6));
    const parts = this.keep().parts.flatMap((part) =>
      [shuffleOf(0, 0, 1, 1), shuffleOf(2, 2, 3, 3)].map((order) =>
        this.writer.instruction("i8x16.shuffle", order, part, part),
      ),
    );
    return new Value(this.writer, "bool64", this.lanes, parts);
  }

  /** Merges each pair of parts into one, by a shuffle. */
  narrowed(type: ValueType, order: string): Value {
    const parts = range(this.parts.length / 2).map((pair) =>
      this.writer.instruction("i8x16.shuffle", order, this.parts[2 * pair], this.parts[2 * pair + 1]),
    );
    return new Value(this.writer, type, this.lanes, parts);
  }

  /** One part, with this scalar in each lane. */
  protected splat(): string {
    const scalar = this.type === "bool" ? this.as("i32").neg() : this;
    return this.writer.instruction(`${SHAPES[SCALAR_TYPES[this.type]]}.splat`, scalar.code);
  }

  private across(merge: string, test: string): Value {
    if (this.lanes === 1) return this;
    const merged = this.parts.reduce((left, right) => this.writer.instruction(merge, left, right));
    return new Value(this.writer, "bool", 1, [this.writer.instruction(test, merged)]);
  }

  private alignedWith(operand: Operand): [Value, Value] {
    const other = this.like(operand);
    const lanes = Math.max(this.lanes, other.lanes);
    const mixesMasks = this.type !== other.type && (this.type === "bool64" || other.type === "bool64");
    if (mixesMasks) return [this.maskFor("bool").spread(lanes), other.maskFor("bool").spread(lanes)];
    return [this.spread(lanes), other.spread(lanes)];
  }
}

/** A value that can be changed. */
export abstract class Place extends Value {
  set(operand: Operand): void {
    const value = this.like(operand).spread(this.lanes);
    const { parts } = this.type.startsWith("bool") ? value.maskFor(this.type) : value;
    for (const [index, part] of parts.entries()) this.writer.line(this.assignment(index, part));
  }

  protected abstract assignment(index: number, part: string): string;
}

export function partCount(type: ValueType, lanes: number): number {
  return lanes === 1 ? 1 : lanes / lanesPerPart(type);
}

export class Local extends Place {
  private constructor(
    writer: FunctionWriter,
    type: ValueType,
    lanes: number,
    readonly names: readonly string[],
  ) {
    const reads = names.map((name) => `(local.get ${name})`);
    super(writer, type, lanes, reads);
  }

  static declare(writer: FunctionWriter, hint: string, type: ValueType, lanes: number): Local {
    const names = range(partCount(type, lanes)).map(() => writer.local(hint, wasmTypeOf(type, lanes)));
    return new Local(writer, type, lanes, names);
  }

  static parameter(writer: FunctionWriter, hint: string, type: ValueType, lanes: number): Local {
    const names = range(partCount(type, lanes)).map(() => writer.parameter(hint, wasmTypeOf(type, lanes)));
    return new Local(writer, type, lanes, names);
  }

  override keep(): Value {
    return this;
  }

  protected assignment(index: number, part: string): string {
    return `(local.set ${this.names[index]} ${part})`;
  }
}

/** Applies a scalar operation to each lane in turn, where SIMD has no such instruction. */
export function laneByLane(operands: readonly Value[], operation: (...scalars: Value[]) => Value): Value {
  const lanes = Math.max(...operands.map((operand) => operand.lanes));
  if (lanes === 1) return operation(...operands);
  const kept = operands.map((operand) => operand.keep());
  return Value.gather(range(lanes).map((lane) => operation(...kept.map((operand) => operand.lane(lane)))));
}
