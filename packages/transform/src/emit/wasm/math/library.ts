/** The Math functions that WebAssembly lacks, good to a few units in the last place over their whole range. */
import type { MathFunction } from "../../../ir/nodes.ts";
import { convert } from "../conversions.ts";
import { laneByLane, Value } from "../value.ts";
import { cbrt, cosh, exp, expm1, hypot, pow, sinh, tanh } from "./exponentials.ts";
import { acosh, asinh, atanh, log, log1p, log2, log10 } from "./logarithms.ts";
import { remainder } from "./remainder.ts";
import { callFormula, type Formula } from "./routines.ts";
import { acos, asin, atan, atan2, cos, sin, tan } from "./trigonometry.ts";

/** Vector code is faster with formulas written out in place, until the function gets slow to compile. */
const INLINE_UP_TO_INSTRUCTIONS = 800;

function inDoubles(formula: Formula): Formula {
  return (...operands) =>
    convert(formula(...operands.map((operand) => convert(operand, "f64").keep())), operands[0].type);
}

const FORMULAS = {
  exp,
  expm1,
  pow,
  log,
  log1p,
  log2,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  atan2,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  log10: inDoubles(log10),
  cbrt: inDoubles(cbrt),
  hypot: inDoubles(hypot),
  remainder: inDoubles(remainder),
} satisfies Partial<Record<MathFunction | "remainder", Formula>>;

export type LibraryFunction = keyof typeof FORMULAS;

export function computeFunction(name: LibraryFunction, args: readonly Value[]): Value {
  const lanes = Math.max(...args.map((arg) => arg.lanes));
  const operands = args.map((arg) => arg.spread(lanes).keep());
  const formula: Formula = FORMULAS[name];
  const isInline = lanes > 1 && args[0].writer.size < INLINE_UP_TO_INSTRUCTIONS;
  return isInline ? formula(...operands) : callFormula(name, formula, operands);
}

/** Calls the host's own function, which alone has JavaScript's bits. */
export function importFunction(name: MathFunction, args: readonly Value[]): Value {
  const [{ writer, type }] = args;
  const routine = writer.module.importFunction("Math", name, `(param${" f64".repeat(args.length)}) (result f64)`);
  return laneByLane(args, (...scalars) => {
    const call = writer.call(routine, ...scalars.map((scalar) => convert(scalar, "f64").code));
    return convert(new Value(writer, "f64", 1, [call]), type);
  });
}
