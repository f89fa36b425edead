/** Operands that can be loaded as quads: four neighbouring elements in one aligned access. */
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

export interface QuadOperand {
  readonly load: ExprOf<"load">;
  /** The operand in terms of what was loaded, uniforms and batch axes. */
  valueFrom(element: Expr): Expr;
  /** Whether a quad holds four iterations of one line, rather than one iteration of four lines. */
  readonly isAlongLoop: boolean;
  /** JavaScript for whether the launch's elements make whole, aligned quads. */
  readonly conditions: readonly string[];
}

export function asQuads(product: Product, operand: Operand, axis: Variable): QuadOperand | undefined {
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
  const conditions = [
    `${isAlongLoop ? product.iterations : extentOf(stage, axis)} % 4 === 0`,
    ...alignment(product, load, isAlongLoop ? counter : axis),
  ];
  return { load, valueFrom, isAlongLoop, conditions };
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

/** The first element starts a quad, a step of `run` moves to the next element, and a step of any other variable moves by whole quads. */
function alignment({ stage, contraction }: Product, { array, index }: ExprOf<"load">, run: Variable): string[] {
  const { counter, start, step } = contraction.head;
  const corner = new Map(stage.axes.map((axis, at) => [axis, `shape.from[${at}]`]));
  corner.set(counter, `${estimate(start, stage)}`);
  const first = estimate(index, stage, corner);
  const strideOf = (variable: Variable): string => {
    const next = `(${corner.get(variable)} + ${variable === counter ? estimate(step, stage) : 1})`;
    return `(${estimate(index, stage, new Map([...corner, [variable, next]]))} - ${first})`;
  };
  const others = [...corner.keys()].filter((variable) => variable !== run && mentions(index, new Set([variable])));
  return [
    `(shape.origins[${stage.arrays.indexOf(array)}] + ${first}) % 4 === 0`,
    `${strideOf(run)} === 1`,
    ...others.map((variable) => `${strideOf(variable)} % 4 === 0`),
  ];
}
