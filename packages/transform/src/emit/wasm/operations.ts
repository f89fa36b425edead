/** The IR's operators, with JavaScript's meaning, on values that are already computed. */
import type { BinaryOp, FoldOp, MathFunction, UnaryOp } from "../../ir/nodes.ts";
import { unreachable } from "../../unreachable.ts";
import { convert } from "./conversions.ts";
import { computeFunction, importFunction } from "./math/library.ts";
import { laneByLane, type Value } from "./value.ts";

const SHIFTS = { shl: "shl", shr: "shr_s", ushr: "shr_u" } as const;

export function applyUnary(op: UnaryOp, operand: Value): Value {
  switch (op) {
    case "neg":
      return operand.neg();
    case "not":
    case "bitNot":
      return operand.not();
    case "truthy":
      return operand.abs().is("gt", 0);
    case "isNaN": {
      const x = operand.keep();
      return x.is("ne", x);
    }
    case "isFinite":
    case "isInteger": {
      const x = operand.keep();
      return x.sub(op === "isInteger" ? x.unary("trunc") : x).is("eq", 0);
    }
    default:
      return unreachable(op);
  }
}

export function applyBinary(op: BinaryOp, left: Value, right: Value): Value {
  switch (op) {
    case "add":
    case "sub":
    case "mul":
      return left.binary(op, right);
    case "div":
      return left.isFloat ? left.div(right) : divideIntegers(op, left, right);
    case "rem":
      return left.isFloat ? computeFunction("remainder", [left, right]) : divideIntegers(op, left, right);
    case "and":
    case "bitAnd":
      return left.and(right);
    case "or":
    case "bitOr":
      return left.or(right);
    case "bitXor":
      return left.xor(right);
    case "shl":
    case "shr":
    case "ushr":
      if (right.lanes === 1) return left.shift(SHIFTS[op], right);
      return laneByLane([left, right], (value, count) => value.shift(SHIFTS[op], count));
    default:
      return left.type.startsWith("bool") ? convert(left, "i32").is(op, convert(right, "i32")) : left.is(op, right);
  }
}

export function applyFoldOp(op: FoldOp, left: Value, right: Value): Value {
  return op === "min" || op === "max" ? extreme(op, left, right) : applyBinary(op, left, right);
}

function divideIntegers(op: "div" | "rem", left: Value, right: Value): Value {
  const [dividend, divisor] = [left.keep(), right.keep()];
  if (dividend.lanes > 1 || divisor.lanes > 1) {
    const quotient = vectorQuotient(dividend, divisor);
    return op === "div" ? quotient : dividend.sub(quotient.mul(divisor));
  }
  return dividend.binary(`${op}_${left.type === "u32" ? "u" : "s"}`, divisor);
}

function vectorQuotient(dividend: Value, divisor: Value): Value {
  const bits = Math.log2(Number(divisor.known ?? 0));
  if (!Number.isInteger(bits)) {
    // A double holds enough of the quotient for truncation to be exact, and idle lanes can't trap.
    return convert(convert(dividend, "f64").div(convert(divisor, "f64")), dividend.type, true);
  }
  if (dividend.type === "u32") return dividend.shift("shr_u", bits);
  const towardZero = dividend.shift("shr_s", 31).and(2 ** bits - 1);
  return dividend.add(towardZero).shift("shr_s", bits);
}

/** With `exact`, functions that engines compute in ways of their own are the host's. */
export function applyMath(name: MathFunction, args: readonly Value[], exact: boolean): Value {
  const [x, y] = args;
  switch (name) {
    case "abs":
      return absolute(x.keep());
    case "sign":
      return sign(x.keep());
    case "min":
    case "max":
      return extreme(name, x, y);
    case "floor":
    case "ceil":
    case "trunc":
    case "sqrt":
      return x.unary(name);
    case "round":
      return round(x.keep());
    case "clz32":
      return laneByLane([x], (word) => word.unary("clz"));
    case "fround":
    case "imul":
      throw new Error(`homp has a bug: a narrowed stage has \`${name}\``);
    case "pow":
      return exact ? importFunction(name, args) : (smallPower(x, y) ?? computeFunction(name, args));
    default:
      return exact ? importFunction(name, args) : computeFunction(name, args);
  }
}

function absolute(x: Value): Value {
  if (x.type === "u32") return x;
  return x.isFloat || x.lanes > 1 ? x.abs() : extreme("max", x, x.neg());
}

function sign(x: Value): Value {
  return x.is("gt", 0).select(x.like(1), x.is("lt", 0).select(x.like(-1), x));
}

function extreme(name: "min" | "max", x: Value, y: Value): Value {
  const isVector = x.lanes > 1 || y.lanes > 1;
  if (x.isFloat && isVector && y.known !== undefined) return boundByConstant(name, x, Number(y.known));
  if (x.isFloat && isVector && x.known !== undefined) return boundByConstant(name, y, Number(x.known));
  if (x.isFloat) return x.binary(name, y);
  if (isVector) return x.binary(`${name}_${x.type === "u32" ? "u" : "s"}`, y);
  const [a, b] = [x.keep(), y.keep()];
  return a.is(name === "min" ? "lt" : "gt", b).select(a, b);
}

/** `pmin` and `pmax` are one machine instruction, not eight. They keep a NaN in `x`, but don't put -0 below 0. */
function boundByConstant(name: "min" | "max", x: Value, bound: number): Value {
  if (Number.isNaN(bound) || Object.is(bound, -0)) return x.binary(name, bound);
  const bounded = x.binary(`p${name}`, bound);
  return name === "max" && bound === 0 ? bounded.add(0) : bounded;
}

/** Ties go up. Adding a half first would round twice. */
function round(x: Value): Value {
  const above = x.unary("ceil").keep();
  return above.sub(0.5).is("gt", x).select(above.sub(1), above);
}

/** The commonest constant exponents, by a multiplication or a root. */
function smallPower(base: Value, exponent: Value): Value | undefined {
  const powers: Record<number, (x: Value) => Value> = {
    2: (x) => x.mul(x),
    3: (x) => x.mul(x).mul(x),
    0.5: powerOfHalf,
    1.5: (x) => powerOfHalf(x).mul(x.abs()),
    [-0.5]: (x) => x.like(1).div(powerOfHalf(x)),
    [-1]: (x) => x.like(1).div(x),
  };
  return powers[Number(exponent.known)]?.(base.keep());
}

/** Unlike a square root, it is 0 at -0 and Infinity at -Infinity. */
function powerOfHalf(x: Value): Value {
  return x.is("eq", -Infinity).select(x.like(Infinity), x.add(0).unary("sqrt"));
}
