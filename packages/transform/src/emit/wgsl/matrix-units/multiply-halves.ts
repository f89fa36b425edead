/** The pass on the matrix units. Three products of halves give 22 bits; that of the low ones is too small to count. */
import { reference } from "../../../ir/build.ts";
import { withPartials } from "../../../kernel/analysis/contraction.ts";
import type { EmittedShader } from "../emitted-shader.ts";
import { tileCountOf } from "../launch-shape.ts";
import { isLight } from "../light-code.ts";
import { pointFunction } from "../schedules/grid.ts";
import { Accumulation } from "./accumulate.ts";
import { finishCells, lineFacts } from "./finish-cells.ts";
import type { SplitLayout } from "./split-layout.ts";

const HEADER = `enable f16;
  enable subgroups;
  enable chromium_experimental_subgroup_matrix;
  diagnostic(off, chromium.subgroup_matrix_uniformity);
`;

/** `sign` is that of the products in the fold. */
export function multiplyHalves(layout: SplitLayout, sign: 1 | -1, applies: readonly string[]): EmittedShader {
  const { shader, printer, declarations, setup } = layout.open(false);
  const { stage, contraction, units, tile, rows, columns, cuts } = layout;
  const { names } = shader;
  const { side, lanes } = units;
  const [down, across] = tile.fragments;
  const corners = new Map([
    [rows.axis, "top"],
    [columns.axis, "left"],
  ]);
  const partial = reference(names.standIn("partial", "f32"), stage.span);
  const finish = withPartials(stage, contraction, () => partial);
  const accumulation = new Accumulation(layout);
  const facts = lineFacts(layout, accumulation.threads);
  return shader.finish({
    schedule: "matrix units",
    threads: accumulation.threads,
    header: HEADER,
    declarations: `${declarations}

      ${accumulation.declarations}

      ${pointFunction(shader)}

      fn finish_point(${shader.pointParameters.join(", ")}, partial: f32) {
        ${printer.block(finish)}
      }`,
    main: `${setup}
      if (group >= ${shader.tileCount(cuts)}) { return; }
      // What was split last is still in the cache.
      let tile = ${shader.tileCount(cuts)} - 1u - group;
      ${layout.judgeTile(shader, "tile")}
      if (is_inexact) { return; }
      ${shader.declareTile("tile", cuts, corners)}
      let subgroup = thread / ${lanes}u;
      let lane = thread % ${lanes}u;
      let rows_in = subgroup / ${tile.subgroups[1]}u * ${down * side}u;
      let columns_in = subgroup % ${tile.subgroups[1]}u * ${across * side}u;
      ${facts.load}
      ${accumulation.code()}
      ${facts.share}
      ${finishCells(layout, shader, sign, isLight(finish))}`,
    workgroups: tileCountOf(stage, cuts),
    applies,
    workgroupBytes: accumulation.workgroupBytes,
  });
}
