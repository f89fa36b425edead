/**
 * The results that a thread finishes in a tile that split its own operands: a column, or a few, in all of its subgroup's rows.
 * A subgroup then stores a row in one access, which spans the fewest partial sectors of memory if the row isn't aligned.
 */
import { repeat, upTo } from "../text.ts";
import type { ProductTiles } from "./product-tiles.ts";

/** Counted among the thread's own. */
export interface Cell {
  readonly row: number;
  readonly column: number;
  /** Its element of `totals`. */
  readonly total: string;
}

export class Strips {
  readonly rows: number;
  readonly columns: number;
  readonly #tiles: ProductTiles;
  /** `vec4u`s from one row to the next in `staged`. Half a fragment of padding keeps a fragment's rows in different banks. */
  readonly #pitch: number;

  constructor(tiles: ProductTiles) {
    const { units, tile } = tiles.product;
    const [down, across] = tile.fragments;
    this.#tiles = tiles;
    this.rows = down * units.side;
    this.columns = (across * units.side) / units.lanes;
    this.#pitch = ((2 * across + 0.5) * units.side) / 4;
  }

  /** The `vec4u`s that `pass` needs. */
  get room(): number {
    return this.#tiles.subgroups * this.#tiles.product.units.side * this.#pitch;
  }

  /** One of the thread's columns, counted from the tile's first. */
  columnAt(column: number): string {
    return `columns_in + lane + ${column * this.#tiles.product.units.lanes}u`;
  }

  /** Those of a column in one band, which is a row of the subgroup's fragments. */
  cells(band: number, column: number): Cell[] {
    const { side } = this.#tiles.product.units;
    return upTo(side).map((inBand) => {
      const row = band * side + inBand;
      return { row, column, total: `totals[${column * this.rows + row}]` };
    });
  }

  /** A fragment's elements can be reached only in memory, so both sets pass through `staged`, a band at a time. */
  pass(take: (cell: Cell, sum: string, rest: string) => string): string {
    const { units, tile } = this.#tiles.product;
    const { side, lanes } = units;
    const [down, across] = tile.fragments;
    const toRest = (across * side) / 4;
    const store = (band: number, at: number): string => {
      const [sum, start] = [band * across + at, (at * side) / 4];
      return `subgroupMatrixStore<row_major>(&staged, first + ${start}u, sum_${sum}, ${this.#pitch}u);
        subgroupMatrixStore<row_major>(&staged, first + ${toRest + start}u, rest_${sum}, ${this.#pitch}u);`;
    };
    const read = (element: number): string => `bitcast<f32>(staged[first + lane / 4u + ${element}u][lane % 4u])`;
    const takeCell = (cell: Cell): string => {
      const element = (cell.row % side) * this.#pitch + (cell.column * lanes) / 4;
      return take(cell, read(element), read(element + toRest));
    };
    const passBand = (band: number): string => `workgroupBarrier();
      ${repeat(across, (at) => store(band, at))}
      workgroupBarrier();
      ${repeat(this.columns, (column) => this.cells(band, column).map(takeCell).join("\n"))}`;
    return `{
      let first = subgroup * ${side * this.#pitch}u;
      ${repeat(down, passBand)}
    }`;
  }
}
