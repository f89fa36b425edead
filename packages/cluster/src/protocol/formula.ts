/** Arithmetic on a launch's shape, such as a shader's number of workgroups. It has no names, calls or loops. */
import type { LaunchShape } from "@homp/runtime/abi/kernel";
import * as v from "valibot";

export const FIELDS = ["from", "to", "origins", "uniforms"] as const;

/** Truth is 0 or 1. */
export const OPERATIONS = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
  "|": (a, b) => a | b,
  "<": (a, b) => Number(a < b),
  "<=": (a, b) => Number(a <= b),
  ">": (a, b) => Number(a > b),
  ">=": (a, b) => Number(a >= b),
  "===": (a, b) => Number(a === b),
  "&&": (a, b) => a && b,
  "||": (a, b) => a || b,
  "?": (test, a, b) => (test ? a : b),
  abs: Math.abs,
  ceil: Math.ceil,
  floor: Math.floor,
  trunc: Math.trunc,
  imul: Math.imul,
  max: Math.max,
  min: Math.min,
} satisfies Record<string, (...operands: number[]) => number>;

export type Operation = keyof typeof OPERATIONS;

export type Formula =
  | number
  | { readonly field: (typeof FIELDS)[number]; readonly index: number }
  | { readonly operation: Operation; readonly operands: readonly Formula[] };

export const FormulaSchema: v.GenericSchema<Formula> = v.union([
  v.number(),
  v.object({ field: v.picklist(FIELDS), index: v.number() }),
  v.object({
    operation: v.picklist(Object.keys(OPERATIONS) as Operation[]),
    operands: v.array(v.lazy(() => FormulaSchema)),
  }),
]);

export function evaluate(formula: Formula, shape: LaunchShape): number {
  if (typeof formula === "number") return formula;
  if ("field" in formula) return shape[formula.field][formula.index];
  const apply: (...operands: number[]) => number = OPERATIONS[formula.operation];
  return apply(...formula.operands.map((operand) => evaluate(operand, shape)));
}
