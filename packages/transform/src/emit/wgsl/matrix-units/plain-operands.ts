/** Operands that a tile can split as it goes: one element of an array each, at positions that it finds by adding. */
import { constant } from "../../../ir/build.ts";
import type { Expr, ExprOf, Variable } from "../../../ir/nodes.ts";
import { arraysWritten, loadsIn, mentions } from "../../../ir/queries.ts";
import { operandsOf, replaceLargest, subexpressions } from "../../../ir/walk.ts";
import type { Operand } from "../../../kernel/analysis/contraction.ts";
import { estimate, extentOf } from "../launch-shape.ts";
import { liesAlongLoop } from "../schedules/tile-side.ts";
import type { Product } from "./product-tiles.ts";

/** More work on each element would crowd the registers. */
const MOST_SUBEXPRESSIONS = 8;

export interface PlainOperand {
  readonly load: ExprOf<"load">;
  /** The operand in terms of what was loaded, uniforms and batch axes. */
  valueFrom(element: Expr): Expr;
  /** Whether a line's iterations are neighbours in memory, rather than an iteration's lines. */
  readonly isAlongLoop: boolean;
  /** JavaScript for whether they are so in the launch, and lines come in ascending order. */
  readonly order: readonly string[];
  /** And for whether its elements then make quads: whole runs of four, each of which one aligned access loads. */
  readonly alignment: readonly string[];
}

export function asPlainOperand(product: Product, operand: Operand, axis: Variable): PlainOperand | undefined {
  const { stage, contraction } = product;
  const { counter } = contraction.head;
  const [load, ...others] = loadsIn(operand.value);
  if (!load || others.length > 0 || load.array.element !== "f32") return undefined;
  if (!stage.arrays.includes(load.array) || arraysWritten(stage.body).has(load.array)) return undefined;
  const valueFrom = (element: Expr): Expr =>
    replaceLargest(operand.value, (part) => (part === load ? element : undefined));
  const rest = valueFrom(constant(0, load.span, "f32"));
  if (mentions(rest, new Set([axis, counter])) || subexpressions(rest).length > MOST_SUBEXPRESSIONS) return undefined;
  if (!isAffine(load.index, new Set([...stage.axes, counter]))) return undefined;
  const isAlongLoop = liesAlongLoop(contraction, operand, axis);
  const run = isAlongLoop ? counter : axis;
  const { first, strides } = layoutOf(product, load);
  const inFours = [
    isAlongLoop ? product.iterations : extentOf(stage, axis),
    first,
    ...[...strides].filter(([variable]) => variable !== run).map(([, stride]) => stride),
  ];
  const alignment = inFours.map((count) => `${count} % 4 === 0`);
  const order = [`${strides.get(run) ?? 0} === 1`, ...(isAlongLoop ? [`${strides.get(axis) ?? 0} >= 0`] : [])];
  return { load, valueFrom, isAlongLoop, order, alignment };
}

/** Whether it is a sum of `i32`s in which no two of the variables multiply each other. */
function isAffine(index: Expr, variables: ReadonlySet<Variable>): boolean {
  if (index.type !== "i32") return false;
  if (index.kind === "const" || index.kind === "variable") return true;
  const operands = operandsOf(index);
  const varying = operands.filter((operand) => mentions(operand, variables));
  const isLinear =
    (index.kind === "unary" && index.op === "neg") ||
    (index.kind === "binary" &&
      (index.op === "add" || index.op === "sub" || (index.op === "mul" && varying.length < 2)));
  return isLinear && operands.every((operand) => isAffine(operand, variables));
}

/** JavaScript for the position of the launch's first element, and for how far a step of each variable in the index moves it. */
function layoutOf(
  { stage, contraction }: Product,
  { array, index }: ExprOf<"load">,
): { first: string; strides: Map<Variable, string> } {
  const { counter, start, step } = contraction.head;
  const corner = new Map(stage.axes.map((axis, at) => [axis, `shape.from[${at}]`]));
  corner.set(counter, `${estimate(start, stage)}`);
  const first = estimate(index, stage, corner);
  const strideOf = (variable: Variable): string => {
    const next = `(${corner.get(variable)} + ${variable === counter ? estimate(step, stage) : 1})`;
    return `(${estimate(index, stage, new Map([...corner, [variable, next]]))} - ${first})`;
  };
  const variables = [...corner.keys()].filter((variable) => mentions(index, new Set([variable])));
  return {
    first: `(shape.origins[${stage.arrays.indexOf(array)}] + ${first})`,
    strides: new Map(variables.map((variable) => [variable, strideOf(variable)])),
  };
}
