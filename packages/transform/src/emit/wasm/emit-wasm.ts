/** Turns a narrowed stage into a WebAssembly module that runs any box of its points on one thread. */
import type { ScatteredArray, WasmDefinition } from "@homp/runtime/abi/kernel";
import { reference } from "../../ir/build.ts";
import type { Precision } from "../../ir/kernel.ts";
import type { Block, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { allExpressions, allStatements } from "../../ir/walk.ts";
import { assemble } from "./assemble.ts";
import { chooseVectors } from "./choose-vectors.ts";
import { countUp, inParallel } from "./loops.ts";
import { widenSums } from "./widen-sums.ts";
import { writeModule } from "./write-module.ts";

/** A `WasmDefinition` with its code as text. */
export interface WrittenStage extends Omit<WasmDefinition, "code"> {
  readonly text: string;
}

export async function emitWasm(stage: Stage, precision: Precision): Promise<WasmDefinition> {
  const { text, ...layout } = writeWat(stage, precision);
  return { code: Buffer.from(await assemble(text)).toString("base64"), ...layout };
}

export function writeWat(stage: Stage, precision: Precision): WrittenStage {
  const { arrays, uniforms, axes, span } = stage;
  const exact = precision === "exact";
  const bounds = axes.flatMap(({ name }) =>
    ["from", "to"].map((end): Variable => ({ name: `${name}_${end}`, type: "i32" })),
  );
  const loops = axes.reduceRight((body: Block, axis, index) => {
    const loop = countUp(axis, reference(bounds[2 * index], span), reference(bounds[2 * index + 1], span), body);
    return [index === axes.length - 1 ? inParallel(loop) : loop];
  }, stage.body);
  const vectorised = chooseVectors(loops, exact);
  const body = exact ? vectorised : widenSums(vectorised);
  const { print, workspaceBytes } = writeModule({ arrays, uniforms, bounds, body, exact });

  const scattered = scatteredArrays(stage);
  const tiling = scattered && axes.length > 0 ? "slabs" : "whole";
  return { text: print(), workspaceBytes, tiling, scattered: scattered ?? [] };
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
