import { type FloatType, shuffleOf, Value, type ValueType } from "./value.ts";

const TWO_TO_32 = 2 ** 32;
const TRUNCATE_F32S = "i32x4.trunc_sat_f32x4_s";
/** Adding this to a whole `f64` of up to 51 bits leaves it, in two's complement, in the low bits. */
const ALIGN_AT_UNITS = 1.5 * 2 ** 52;

/** As the IR's `convert`: a float becomes an integer as in `x | 0`, or by truncation if it `fits`. */
export function convert(value: Value, type: ValueType, fits = false): Value {
  if (value.type === type) return value;
  if (value.type === "bool64") return convert(value.maskFor("bool"), type);
  if (type === "bool") return value.is("ne", 0);
  if (value.type === "bool") return convert(value.lanes === 1 ? value.as("i32") : value.as("i32").neg(), type);
  if (type === "f32" || type === "f64") return value.isFloat ? resize(value, type) : integerToFloat(value, type);
  if (!value.isFloat) return value.as(type);
  if (fits && type === "i32" && value.type === "f32" && value.lanes > 1) return value.apply(TRUNCATE_F32S, type);
  return floatToInteger(value, fits).as(type);
}

function resize(value: Value, type: FloatType): Value {
  if (type === "f64") {
    return value.lanes === 1 ? value.apply("f64.promote_f32", type) : widen(value, "f64x2.promote_low_f32x4");
  }
  if (value.lanes === 1) return value.apply("f32.demote_f64", type);
  return value.apply("f32x4.demote_f64x2_zero").narrowed(type, shuffleOf(0, 1, 4, 5));
}

function integerToFloat(value: Value, type: FloatType): Value {
  const sign = value.type === "u32" ? "u" : "s";
  if (value.lanes === 1) return value.apply(`${type}.convert_i32_${sign}`, type);
  if (type === "f64") return widen(value, `f64x2.convert_low_i32x4_${sign}`);
  return value.apply(`f32x4.convert_i32x4_${sign}`, type);
}

/** Applies an instruction that reads two lanes to both halves of each part. */
function widen(value: Value, name: string): Value {
  const { writer } = value;
  const halves = value
    .keep()
    .parts.flatMap((part) => [part, writer.instruction("i8x16.shuffle", shuffleOf(2, 3, 2, 3), part, part)]);
  return new Value(writer, "f64", value.lanes, halves).apply(name);
}

/** The value less the nearest multiple of 2^32, exactly. An infinity becomes NaN. */
function wrap(value: Value): Value {
  const whole = value.keep();
  const turns = whole.mul(1 / TWO_TO_32).unary("nearest");
  return whole.sub(turns.mul(TWO_TO_32));
}

/** WebAssembly's own conversions saturate, and V8 spends several instructions and a branch on that. */
function floatToInteger(value: Value, fits: boolean): Value {
  if (value.type === "f32" && value.lanes > 1) {
    const wrapped = (fits ? value : wrap(value)).keep();
    const signed = wrapped.is("ge", TWO_TO_32 / 2).select(wrapped.sub(TWO_TO_32), wrapped);
    return signed.apply(TRUNCATE_F32S, "i32");
  }
  const whole = convert(value, "f64").unary("trunc");
  if (fits) return lowWord(whole.add(ALIGN_AT_UNITS));
  const aligned = wrap(whole).add(ALIGN_AT_UNITS).keep();
  return lowWord(aligned.is("eq", aligned).select(aligned, 0));
}

function lowWord(value: Value): Value {
  return value.lanes === 1
    ? value.as("i64").apply("i32.wrap_i64", "i32")
    : value.narrowed("i32", shuffleOf(0, 2, 4, 6));
}
