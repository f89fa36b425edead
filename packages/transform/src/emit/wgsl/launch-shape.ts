/** JavaScript expressions over a `LaunchShape` named `shape`, from which `applies` and `workgroups` are made. */
import type { Expr, ForLoop, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { operandsOf, subexpressions } from "../../ir/walk.ts";
import type { Definitions } from "../../kernel/analysis/definitions.ts";
import type { Cut } from "./shader-builder.ts";

const OPERATORS: Readonly<Record<string, string>> = { add: "+", sub: "-", mul: "*", div: "/" };

export function extentOf(stage: Stage, axis: Variable): string {
  const position = stage.axes.indexOf(axis);
  return `(shape.to[${position}] - shape.from[${position}])`;
}

export function tileCountOf(stage: Stage, cuts: readonly Cut[]): string {
  const counts = cuts.map(({ axis, size, lead }) => {
    const extent = lead ? `(${extentOf(stage, axis)} + ${lead})` : extentOf(stage, axis);
    return size === 1 ? extent : `Math.ceil(${extent} / ${size})`;
  });
  return counts.join(" * ") || "1";
}

export function pointCountOf(stage: Stage): string {
  return tileCountOf(stage, eachPoint(stage.axes));
}

export function eachPoint(axes: readonly Variable[]): Cut[] {
  return axes.map((axis) => ({ axis, size: 1 }));
}

/**
 * Roughly the expression's value, in the middle of the launch for any axis that isn't `given`; nothing if that depends
 * on data. Exact for sums and products of `i32` uniforms and given values.
 */
export function estimate(expr: Expr, stage: Stage, given?: ReadonlyMap<Variable, string>): string | undefined {
  if (expr.kind === "const") return `(${expr.value})`;
  if (expr.kind === "variable") {
    if (given?.has(expr.variable)) return given.get(expr.variable);
    const axis = stage.axes.indexOf(expr.variable);
    if (axis >= 0) return `((shape.from[${axis}] + shape.to[${axis}] - 1) / 2)`;
    const uniform = stage.uniforms.indexOf(expr.variable);
    return uniform < 0 ? undefined : `shape.uniforms[${uniform}]`;
  }
  const operands = operandsOf(expr).map((operand) => estimate(operand, stage, given));
  if (operands.includes(undefined)) return undefined;
  if (expr.kind === "convert") return operands[0];
  if (expr.kind === "unary" && expr.op === "neg") return `(-${operands[0]})`;
  if (expr.kind === "math") return `Math.${expr.name}(${operands.join(", ")})`;
  if (expr.kind !== "binary" || !(expr.op in OPERATORS)) return undefined;
  if (expr.type === "i32" && expr.op === "mul") return `Math.imul(${operands.join(", ")})`;
  return `(${operands.join(` ${OPERATORS[expr.op]} `)}${expr.type === "i32" ? " | 0" : ""})`;
}

/** Roughly how many iterations the loop has; nothing if that depends on data. */
export function iterationsOf(loop: ForLoop, stage: Stage, definitions: Definitions): string | undefined {
  const [start, end, step] = [loop.start, loop.end, loop.step].map((expr) => estimate(definitions.inline(expr), stage));
  return start && end && step && `((${end} - ${start}) / ${step})`;
}

/** Exactly how many iterations the loop has; nothing unless its head is worked out from `i32` uniforms alone. */
export function exactIterationsOf(loop: ForLoop, stage: Stage, definitions: Definitions): string | undefined {
  const head = [loop.start, loop.end, loop.step].map((expr) => definitions.inline(expr));
  const isExact = (part: Expr): boolean =>
    part.type === "i32" && (part.kind !== "variable" || stage.uniforms.includes(part.variable));
  const steps = head.flatMap((expr) => subexpressions(expr)).every(isExact) && iterationsOf(loop, stage, definitions);
  if (!steps) return undefined;
  return `Math.max(0, ${loop.test === "lt" || loop.test === "gt" ? `Math.ceil(${steps})` : `Math.floor(${steps}) + 1`})`;
}
