/** For schedules that copy what a workgroup reads into its memory, and read it from there. */

import type { ArrayVariable, Block, Expr, ExprOf, Stmt } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import { writesIn } from "../../../ir/queries.ts";
import { replaceLargestIn, subexpressions } from "../../../ir/walk.ts";
import type { Definitions } from "../../../kernel/analysis/definitions.ts";
import { StatementPrinter } from "../print-statements.ts";
import type { ShaderBuilder } from "../shader-builder.ts";

/** Makes a test of whether a load gives the same value anywhere in the stage, for the same axes and counters. */
export function movableLoads(stage: Stage, definitions: Definitions): (load: Expr) => boolean {
  const written = new Set(writesIn(stage.body).map((write) => write.array));
  const isReadOnly = (part: Expr): boolean =>
    part.kind !== "load" || (stage.arrays.includes(part.array) && !written.has(part.array));
  return (load) => {
    const moved = definitions.inline(load);
    return !definitions.hasTemporaries(moved) && subexpressions(moved).every(isReadOnly);
  };
}

/** An array in workgroup memory for the values of a load; nothing for doubles. */
export function stagedArrayFor({ array, type }: ExprOf<"load">): ArrayVariable | undefined {
  return type === "f32" || type === "i32" || type === "u32"
    ? { name: `staged_${array.name}`, element: type }
    : undefined;
}

export function declareStaged({ names }: ShaderBuilder, array: ArrayVariable, length: number): string {
  return `var<workgroup> ${names.of(array, "a")}: array<${array.element}, ${length}>;`;
}

export function storeStaged(array: ArrayVariable, index: Expr, value: Expr): Stmt {
  return { kind: "store", array, index, value, outside: "impossible", span: value.span };
}

/** Prints loads that the original may never perform, and keeps them within their buffers. */
export function speculativePrinter({ names, bindings, unsafeFolds }: ShaderBuilder): StatementPrinter {
  return new StatementPrinter({ names, bindings, unsafeFolds, speculative: true });
}

/** Loads are told apart by identity. */
export function replaceLoads(block: Block, replacements: ReadonlyMap<Expr, Expr>): Block {
  return replaceLargestIn(block, (expr) => replacements.get(expr));
}
