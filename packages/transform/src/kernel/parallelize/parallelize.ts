/**
 * Cuts a sequential kernel into a driver and stages. Every number is still an `f64` with JavaScript's meaning, and the
 * plan computes what the kernel does for any arguments, but for the regrouping of float reductions.
 */

import { branch, reference, unary } from "../../ir/build.ts";
import { not } from "../../ir/fold.ts";
import type { Kernel } from "../../ir/kernel.ts";
import type { Block, Expr, Stmt, Variable } from "../../ir/nodes.ts";
import type { Plan } from "../../ir/plan.ts";
import { arraysWritten, chainOf, exitsOf, isReferenceTo, loadsIn } from "../../ir/queries.ts";
import { allStatements, variablesIn } from "../../ir/walk.ts";
import { traceAccesses } from "./analysis/trace.ts";
import { indicesIn, isWhole, sourcesOf, wholeVariables } from "./analysis/wholeness.ts";
import { buildDriver } from "./driver/build-driver.ts";
import { placeScalars } from "./driver/place-scalars.ts";
import { workOf } from "./driver/work.ts";
import { reportLoops } from "./report-loops.ts";
import { normalize } from "./rewrites/normalize.ts";
import { confinedArrays } from "./rewrites/privatize-scratch.ts";
import { scheduleBlock } from "./schedule.ts";
import type { Context } from "./steps.ts";

export function parallelize(kernel: Kernel): Plan {
  const { span } = kernel;
  const scalars = kernel.inputs.flatMap((input) => (input.kind === "scalar" ? [input.variable] : []));
  const sizes = sizesAmong(scalars, kernel.body);
  const body = normalize(kernel, new Set(sizes));
  const inputs = kernel.inputs.flatMap((input) => (input.kind === "array" ? [input.array] : []));
  const written = arraysWritten(body);
  const context: Context = {
    precision: kernel.precision,
    inputs,
    scalars: new Set(scalars),
    seeds: seedsIn(body, scalars),
    rowOwners: new Map(inputs.flatMap((array) => (array.rowLengths ? [[array.rowLengths, array]] : []))),
    whole: new Set(sizes),
    mutable: new Set(),
    definitions: new Map(),
    assumptions: [],
    inHostLoop: false,
    readOnly: new Set(inputs.filter((array) => !written.has(array))),
    confined: confinedArrays(body, kernel.outputs),
  };

  const steps = scheduleBlock(body, context);
  const placed = placeScalars(steps, kernel.outputs, context);
  const guards = sizes.map((size): Stmt => {
    const bail: Stmt = { kind: "bail", reason: `the size \`${size.name}\` is not a whole number`, span };
    return branch(unary("not", unary("isInteger", reference(size, span))), [bail]);
  });
  return {
    driver: { ...kernel, body: [...guards, ...buildDriver(placed, span)], outputs: placed.outputs },
    work: workOf(body, traceAccesses(body, context), span),
    loops: reportLoops(body, steps, context),
  };
}

function seedsIn(body: Block, scalars: readonly Variable[]): Map<Variable, Expr> {
  const isSeed = (value: Expr): boolean =>
    loadsIn(value).length === 0 && [...variablesIn(value)].every((variable) => scalars.includes(variable));
  const declarations = allStatements(body).filter((stmt) => stmt.kind === "declare");
  return new Map(declarations.filter(({ value }) => isSeed(value)).map(({ variable, value }) => [variable, value]));
}

/** The scalar inputs that indices are built from, that loops count to, or that the kernel requires to be whole. */
function sizesAmong(scalars: readonly Variable[], body: Block): Variable[] {
  const among = (sources: readonly Expr[]): Variable[] =>
    scalars.filter((scalar) => sources.some((source) => isReferenceTo(source, scalar)));
  const indexing = sourcesOf(indicesIn(body), body, () => true);

  const whole = wholeVariables(body, new Set(among(indexing)));
  const ends = allStatements(body).flatMap((stmt) =>
    stmt.kind === "for" && isWhole(stmt.step, whole) && exitsOf(stmt.body).length === 0 ? [stmt.end] : [],
  );
  // In `i < n * share` or `i < Math.min(n, limit)`, a fraction or an infinity is no mistake.
  const isSum = (expr: Expr): boolean =>
    expr.kind === "variable" || (expr.kind === "binary" && (expr.op === "add" || expr.op === "sub"));
  const required = body
    .flatMap((stmt) =>
      stmt.kind === "if" && stmt.whenTrue[0]?.kind === "bail" ? chainOf("and", not(stmt.condition)) : [],
    )
    .flatMap((part) => (part.kind === "unary" && part.op === "isInteger" ? part.operand : []));
  return among([...indexing, ...sourcesOf(ends, body, isSum), ...required]);
}
