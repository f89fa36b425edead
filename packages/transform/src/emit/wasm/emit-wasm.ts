/** Turns a narrowed stage into a WebAssembly module that runs any box of its points on one thread. */

import type { ScatteredArray, WasmDefinition } from "@homp/runtime/abi/kernel";
import { BuildError } from "../../diagnostics.ts";
import { reference } from "../../ir/build.ts";
import type { Precision } from "../../ir/kernel.ts";
import { countUp } from "../../ir/loops.ts";
import type { Block, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { allExpressions, allStatements } from "../../ir/walk.ts";
import { findContraction } from "../../kernel/analysis/contraction.ts";
import { assemble } from "./assemble.ts";
import { chooseVectors } from "./choose-vectors.ts";
import { type Bounds, inParallel } from "./loops.ts";
import { suitsTiles, tileContraction } from "./tile-contraction.ts";
import { findTransposedAxis, tileTranspose } from "./tile-transpose.ts";
import { NestingError } from "./wat-writer.ts";
import { widenSums } from "./widen-sums.ts";
import { type Program, writeModule } from "./write-module.ts";

/** A `WasmDefinition` with its code as text. */
export interface WrittenStage extends Omit<WasmDefinition, "code"> {
  readonly text: string;
}

type Code = Pick<Program, "body" | "scratch">;

export async function emitWasm(stage: Stage, precision: Precision): Promise<WasmDefinition> {
  try {
    const { text, ...layout } = writeWat(stage, precision);
    return { code: Buffer.from(await assemble(text)).toString("base64"), ...layout };
  } catch (error) {
    if (!(error instanceof NestingError)) throw error;
    const cause = "more than about 20 loops are nested here, counting those of the functions that it calls";
    const fix = "merge some of the loops, or move the outer ones out of the codelet";
    throw new BuildError([{ severity: "error", code: "codelet-too-large", span: stage.span, cause, fix }]);
  }
}

export function writeWat(stage: Stage, precision: Precision): WrittenStage {
  const { arrays, uniforms, axes, span } = stage;
  const exact = precision === "exact";
  const bounds = axes.flatMap(({ name }) =>
    ["from", "to"].map((end): Variable => ({ name: `${name}_${end}`, type: "i32" })),
  );
  const boundsOf = (axis: Variable): Bounds => {
    const at = 2 * axes.indexOf(axis);
    return { from: reference(bounds[at], span), to: reference(bounds[at + 1], span) };
  };
  const nest = (outer: readonly Variable[], innermost: Block): Block =>
    outer.reduceRight((body, axis) => [countUp(axis, boundsOf(axis).from, boundsOf(axis).to, body)], innermost);
  const optimise = (block: Block): Block =>
    exact ? chooseVectors(block, exact) : widenSums(chooseVectors(block, exact));
  const scattered = scatteredArrays(stage);
  const finish = (code: Code, tiling: WasmDefinition["tiling"]): WrittenStage => {
    const { print, workspaceBytes } = writeModule({ arrays, uniforms, bounds, exact, ...code });
    return { text: print(), workspaceBytes, tiling: scattered ? tiling : "whole", scattered: scattered ?? [] };
  };

  const last = axes.at(-1);
  if (!last) return finish({ body: optimise(stage.body) }, "whole");
  const inBlocks = (row: Variable, column: Variable, { body, scratch }: Code): WrittenStage => {
    const batch = axes.filter((axis) => axis !== row && axis !== column);
    return finish({ body: nest(batch, body), scratch }, { blocks: [axes.indexOf(row), axes.indexOf(column)] });
  };
  const contraction = findContraction(stage);
  if (contraction && suitsTiles(contraction)) {
    return inBlocks(contraction.row, contraction.column, tileContraction(stage, contraction, boundsOf, optimise));
  }
  const across = findTransposedAxis(stage);
  if (across) return inBlocks(across, last, { body: optimise(tileTranspose(stage, across, last, boundsOf)) });
  const points = inParallel(countUp(last, boundsOf(last).from, boundsOf(last).to, stage.body));
  return finish({ body: nest(axes.slice(0, -1), optimise([points])) }, "slabs");
}

/** Nothing if one of them is also used in another way, so that threads can't each have a copy of it. */
function scatteredArrays({ arrays, body }: Stage): ScatteredArray[] | undefined {
  const accesses = [...allStatements(body), ...allExpressions(body)].filter((node) => "index" in node);
  const scattered: ScatteredArray[] = [];
  for (const [index, array] of arrays.entries()) {
    const uses = accesses.filter((access) => access.array === array);
    const first = uses.find((use) => use.kind === "scatter");
    if (!first) continue;
    if (!uses.every((use) => use.kind === "scatter" && use.op === first.op)) return undefined;
    scattered.push({ array: index, op: first.op });
  }
  return scattered;
}
