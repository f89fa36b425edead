/**
 * A product whose loop is several blocks long. No registers are left for their running totals, so those go to scratch, and a
 * second pass finishes them. Where tiles are few, several workgroups take a part of each one's blocks.
 */
import type { EmittedPass, EmittedShader } from "../emitted-shader.ts";
import { tileCountOf } from "../launch-shape.ts";
import { StatementPrinter } from "../print-statements.ts";
import { ShaderBuilder } from "../shader-builder.ts";
import { repeat } from "../text.ts";
import { Cells } from "./cells.ts";
import { finishTile } from "./finish-tile.ts";
import { MATRIX_HEADER, type ProductTiles } from "./product-tiles.ts";
import type { QuadOperand } from "./quad-operands.ts";
import { splittingTile } from "./splitting-tile.ts";

/** Enough to keep a large GPU evenly busy. */
const MANY_WORKGROUPS = 512;

export function multiplyInParts(
  tiles: ProductTiles,
  operands: readonly QuadOperand[],
  applies: readonly string[],
): EmittedShader {
  const { stage } = tiles.product;
  const { pass, workgroupBytes } = multiplyParts(tiles, operands);
  const shader = new ShaderBuilder(stage);
  const cells = new Cells(tiles);
  const ending = finishTile(tiles, shader);
  return {
    ...shader.finish({
      schedule: "matrix units, in parts",
      threads: tiles.threads,
      declarations: `${declarePartials(shader, "read")}\n\n${ending.declarations}`,
      main: `${declareCounts(tiles, shader)}
        if (group >= tiles) { return; }
        ${tiles.declarePlace(shader, "group")}
        ${cells.declareFirst}
        var totals: array<f32, ${cells.count}>;
        for (var part = 0u; part < parts; part++) {
          ${eachCell(tiles, "part * tiles + group", (total, partial) => `${total} += ${partial};`)}
        }
        var greatest = 0u;
        ${repeat(cells.count, (cell) => `greatest = max(greatest, f32_magnitude(totals[${cell}]));`)}
        let may_be_spoilt = greatest >= 0x7f800000u;
        ${ending.code}`,
      workgroups: tileCountOf(stage, tiles.cuts),
      applies,
      workgroupBytes: Math.max(workgroupBytes, ending.workgroupBytes),
    }),
    preparation: {
      scratchBytes: `(shape) => [${4 * tiles.rows.size * tiles.columns.size} * ${workgroupsOf(tiles)}]`,
      overwritesScratch: "() => true",
      passes: [pass],
    },
  };
}

/** A part that may be spoilt leaves a NaN among its totals. */
function multiplyParts(
  tiles: ProductTiles,
  operands: readonly QuadOperand[],
): { pass: EmittedPass; workgroupBytes: number } {
  const { shader, ...tile } = splittingTile(tiles, operands);
  const { code, workgroups } = shader.finish({
    schedule: "",
    threads: tiles.threads,
    header: MATRIX_HEADER,
    declarations: `${declarePartials(shader, "read_write")}\n\n${tile.declarations}`,
    main: `${declareCounts(tiles, shader)}
      let part = group / tiles;
      if (part >= parts) { return; }
      ${tile.open("(group - part * tiles)")}
      let first_block = blocks * part / parts;
      let end_block = blocks * (part + 1u) / parts;
      for (var block = first_block; ; block++) {
        ${tile.multiply("block", "blocks")}
        var totals: array<f32, ${new Cells(tiles).count}>;
        if (block > first_block) {
          ${eachCell(tiles, "group", (total, partial) => `${total} = ${partial};`)}
        }
        ${tile.addToTotals}
        totals[0] = select(totals[0], f32_nan(), may_be_spoilt);
        ${eachCell(tiles, "group", (total, partial) => `${partial} = ${total};`)}
        if (block + 1u >= end_block) { break; }
        workgroupBarrier();
      }`,
    workgroups: workgroupsOf(tiles),
    applies: [],
  });
  return { pass: { code, workgroups, writesScratch: true }, workgroupBytes: tile.workgroupBytes };
}

function workgroupsOf({ product, cuts, blockLength }: ProductTiles): string {
  const tiles = `(${tileCountOf(product.stage, cuts)})`;
  const blocks = `Math.ceil(${product.iterations} / ${blockLength})`;
  return `${tiles} * Math.max(1, Math.min(${blocks}, Math.floor(${MANY_WORKGROUPS} / ${tiles})))`;
}

/** As `workgroupsOf` counts them. */
function declareCounts({ product, cuts, blockLength }: ProductTiles, shader: ShaderBuilder): string {
  const { setup, count } = new StatementPrinter(shader).numberIterations(product.contraction.head);
  return `${setup}
    let tiles = ${shader.tileCount(cuts)};
    let blocks = ceil_div(${count}, ${blockLength}u);
    let parts = max(1u, min(blocks, ${MANY_WORKGROUPS}u / tiles));`;
}

function declarePartials({ bindings }: ShaderBuilder, access: "read" | "read_write"): string {
  return `@group(0) @binding(${bindings.storage.length + 1}) var<storage, ${access}> partials: array<f32>;`;
}

/** Runs code for each of the thread's `totals`, and its place in the scratch of the first pass's workgroup with this number. */
function eachCell(tiles: ProductTiles, workgroup: string, code: (total: string, partial: string) => string): string {
  const { count } = new Cells(tiles);
  return `{
    let first = (${workgroup}) * ${count * tiles.threads}u + thread;
    ${repeat(count, (cell) => code(`totals[${cell}]`, `partials[first + ${cell * tiles.threads}u]`))}
  }`;
}
