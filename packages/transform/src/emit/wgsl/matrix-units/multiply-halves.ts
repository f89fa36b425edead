/** The pass on the matrix units. Three products of halves give 22 bits; that of the low ones is too small to count. */
import type { EmittedShader } from "../emitted-shader.ts";
import { tileCountOf } from "../launch-shape.ts";
import { pointFunction } from "../schedules/grid.ts";
import { Accumulation } from "./accumulate.ts";
import { Cells } from "./cells.ts";
import { finishCells, lineFacts } from "./finish-cells.ts";
import { MATRIX_HEADER } from "./product-tiles.ts";
import type { SplitLayout } from "./split-layout.ts";

export function multiplyHalves(layout: SplitLayout, applies: readonly string[]): EmittedShader {
  const { shader, declarations, setup } = layout.open(false);
  const { product, cuts, threads } = layout;
  const cells = new Cells(layout);
  const accumulation = new Accumulation(layout, cells);
  const facts = lineFacts(layout);
  const finishing = layout.finishing(shader);
  return shader.finish({
    schedule: "matrix units",
    threads,
    header: MATRIX_HEADER,
    declarations: [declarations, accumulation.declarations, pointFunction(shader), finishing.declaration].join("\n\n"),
    main: `${setup}
      if (group >= ${shader.tileCount(cuts)}) { return; }
      // What was split last is still in the cache.
      let tile = ${shader.tileCount(cuts)} - 1u - group;
      ${layout.judgeTile(shader, "tile")}
      if (is_inexact) { return; }
      ${layout.declarePlace(shader, "tile")}
      ${facts.load}
      ${accumulation.loop()}
      ${facts.share}
      ${accumulation.addLastSegment()}
      ${finishCells(cells, shader, finishing)}`,
    workgroups: tileCountOf(product.stage, cuts),
    applies,
    workgroupBytes: accumulation.workgroupBytes,
  });
}
