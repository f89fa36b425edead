/** Ends a tile that split its own operands. If any result may be spoilt, the workgroup starts again on an ordinary tile. */
import { tileParts } from "../schedules/tiles.ts";
import type { ShaderBuilder } from "../shader-builder.ts";
import { repeat, upTo } from "../text.ts";
import { Cells } from "./cells.ts";
import type { ProductTiles } from "./product-tiles.ts";

/** So that the ordinary tile's memory fits beside `staged`. */
const ORDINARY_DEPTH = 8;

export interface Ending {
  readonly declarations: string;
  readonly workgroupBytes: number;
  /** A barrier, which declares that the tile `is_spoilt` if any thread's results `may_be_spoilt`. */
  readonly vote: string;
  /** After that, finishes the tile numbered `group` from `totals`. */
  readonly code: string;
}

export function finishTile(tiles: ProductTiles, shader: ShaderBuilder): Ending {
  const { contraction, tile } = tiles.product;
  const ordinary = tileParts(shader, contraction, { ...tile.ordinary, depth: ORDINARY_DEPTH }, 0);
  const rows = finishRows(tiles, shader);
  return {
    declarations: `var<workgroup> has_doubts: atomic<u32>;

      ${rows.declarations}

      ${ordinary.declarations}

      fn ordinary_tile(group: u32, thread: u32) {
        ${ordinary.main}
      }`,
    vote: `if (may_be_spoilt) { atomicStore(&has_doubts, 1u); }
      let is_spoilt = workgroupUniformLoad(&has_doubts) != 0u;`,
    code: `if (is_spoilt) {
        ordinary_tile(group, thread);
        return;
      }
      ${rows.code}`,
    workgroupBytes: 16 + (ordinary.workgroupBytes ?? 0),
  };
}

function finishRows(tiles: ProductTiles, shader: ShaderBuilder): Pick<Ending, "declarations" | "code"> {
  const cells = new Cells(tiles);
  const { declaration, call, isLight } = tiles.finishing(shader);
  const place = [...tiles.batch.map(({ axis }) => shader.names.of(axis)), "top", "left"];
  const parameters = [
    ...place.map((name) => `${name}: i32`),
    ...["first_below", "first_beside", "own_row"].map((name) => `${name}: u32`),
    "is_whole: bool",
    ...upTo(cells.columns).map((at) => `total_${at}: f32`),
  ];
  const finishCell = (at: number): string => `{
    ${cells.declareColumn(shader, `${at}u`)}
    if (is_whole | (${cells.isInside(shader)})) { ${call(`total_${at}`)} }
  }`;
  const finishRow = (ownRow: string, isWhole: boolean, total: (column: number) => string): string =>
    `finish_row(${[...place, "first_below", "first_beside", ownRow, isWhole, ...upTo(cells.columns).map(total)].join(", ")});`;
  const eachRow = (isWhole: boolean): string =>
    repeat(cells.rows, (row) => finishRow(`${row}u`, isWhole, (column) => `totals[${cells.indexAt(row, column)}]`));
  const unrolled = `if (${cells.isWhole(shader)}) {\n${eachRow(true)}\n} else {\n${eachRow(false)}\n}`;
  // It indexes a copy, so that `totals` can stay in registers.
  const looped = `var copies = totals;
    for (var own_row = 0u; own_row < ${cells.rows}u; own_row++) {
      ${finishRow("own_row", false, (column) => cells.total("copies", column))}
    }`;
  return {
    declarations: `${declaration}

      fn finish_row(${parameters.join(", ")}) {
        ${cells.declareRow(shader)}
        ${repeat(cells.columns, finishCell)}
      }`,
    code: isLight ? unrolled : looped,
  };
}
