import { Local, type Value, wasmTypeOf } from "../value.ts";

/** Its operands have one type and one number of lanes, and may be used many times. Its result is of the same form. */
export type Formula = (...operands: Value[]) => Value;

/** Computes a formula in a function of its own, which all its uses of this form share. */
export function callFormula(name: string, formula: Formula, operands: readonly Value[]): Value {
  const [{ writer, type, lanes }] = operands;
  const routine = writer.module.routine(`${name}.${type}${lanes === 1 ? "" : `x${lanes}`}`, (callee) => {
    const result = formula(...operands.map((_, n) => Local.parameter(callee, "xy"[n], type, lanes)));
    callee.returns(wasmTypeOf(type, lanes), result.parts);
  });
  const result = Local.declare(writer, name, type, lanes);
  writer.line(writer.call(routine, ...operands.flatMap((operand) => operand.parts)));
  for (const part of result.names.toReversed()) writer.line(`(local.set ${part})`);
  return result;
}
