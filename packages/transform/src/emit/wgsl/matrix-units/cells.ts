/**
 * The results that a thread finishes when operands were split first. A fragment's elements can be reached only in memory,
 * so they pass through the workgroup's. Rows there are padded by half a fragment, and lanes read rows that are two apart,
 * so that no accesses meet in a bank.
 */
import type { ShaderBuilder } from "../shader-builder.ts";
import { repeat } from "../text.ts";
import type { ProductTiles } from "./product-tiles.ts";

export class Cells {
  /** How many rows and columns a thread has, and how many results of each fragment. */
  readonly rows: number;
  readonly columns: number;
  readonly perFragment: number;
  readonly #tiles: ProductTiles;
  readonly #side: number;
  /** Rows that a subgroup reads at once. */
  readonly #rowsAtOnce: number;

  constructor(tiles: ProductTiles) {
    const { units, tile } = tiles.product;
    this.#tiles = tiles;
    this.#side = units.side;
    this.#rowsAtOnce = units.lanes / units.side;
    this.perFragment = units.side / this.#rowsAtOnce;
    this.rows = tile.fragments[0] * this.perFragment;
    this.columns = tile.fragments[1];
  }

  /** Declares the thread's first row and column, counted from the tile's. */
  get declareFirst(): string {
    return `let first_below = rows_in + lane / ${this.#side}u * 2u;
      let first_beside = columns_in + lane % ${this.#side}u;`;
  }

  /** The `vec4u`s that `pass` needs for so many fragments. */
  roomFor(fragments: number): number {
    return this.#tiles.subgroups * this.#side * this.#pitch(fragments);
  }

  /** Stores fragments side by side in an array that is free. `take` then gets a function for the value of the thread's cell in each. */
  pass(
    array: string,
    fragments: readonly string[],
    take: (value: (fragment: number, cell: number) => string) => string,
  ): string {
    const side = this.#side;
    const pitch = this.#pitch(fragments.length);
    const store = (at: number): string =>
      `subgroupMatrixStore<row_major>(&${array}, first + ${(at * side) / 4}u, ${fragments[at]}, ${pitch}u);`;
    const value = (fragment: number, cell: number): string => {
      return `bitcast<f32>(${array}[own + ${this.#below(cell) * pitch + (fragment * side) / 4}u][lane % 4u])`;
    };
    return `{
      let first = subgroup * ${side * pitch}u;
      let own = first + lane / ${side}u * ${2 * pitch}u + lane % ${side}u / 4u;
      ${repeat(fragments.length, store)}
      workgroupBarrier();
      ${take(value)}
    }`;
  }

  /** The place in `totals` of a fragment's cell. */
  indexOf(sum: number, cell: number): number {
    return sum * this.perFragment + cell;
  }

  /** The element of such an array for the thread's row number `own_row`. */
  total(array: string, ownColumn: number): string {
    const each = `${this.perFragment}u`;
    return `${array}[(own_row / ${each} * ${this.columns}u + ${ownColumn}u) * ${each} + own_row % ${each}]`;
  }

  /** Declares the axis as the thread's row number `own_row`, and `below`, its distance from the first of them. */
  declareRow({ names }: ShaderBuilder): string {
    return `let below = own_row / 2u * ${2 * this.#rowsAtOnce}u + own_row % 2u;
      let ${names.of(this.#tiles.rows.axis)} = top + i32(first_below) + i32(below);`;
  }

  declareColumn({ names }: ShaderBuilder, ownColumn: string): string {
    return `let ${names.of(this.#tiles.columns.axis)} = left + i32(first_beside + ${ownColumn} * ${this.#side}u);`;
  }

  /** Among the tile's lines, where the rows come first. */
  lineOfColumn(ownColumn: number): string {
    return `first_beside + ${this.#tiles.rows.size + ownColumn * this.#side}u`;
  }

  /** Runs code with each `own_row` as a constant. */
  eachRow(shader: ShaderBuilder, code: string): string {
    return repeat(this.rows, (at) => `{\nconst own_row = ${at}u;\n${this.declareRow(shader)}\n${code}\n}`);
  }

  /** Whether the declared point lies in the launch. */
  isInside({ names, bindings }: ShaderBuilder): string {
    const { rows, columns } = this.#tiles;
    return [rows, columns].map(({ axis }) => `(${names.of(axis)} < ${bindings.to(axis)})`).join(" & ");
  }

  /** Whether all of the tile does. */
  isWhole({ bindings }: ShaderBuilder): string {
    const { rows, columns } = this.#tiles;
    return `(${bindings.to(rows.axis)} - top >= ${rows.size}) & (${bindings.to(columns.axis)} - left >= ${columns.size})`;
  }

  /** How far one of the thread's rows lies from its first. */
  #below(ownRow: number): number {
    return Math.floor(ownRow / 2) * 2 * this.#rowsAtOnce + (ownRow % 2);
  }

  #pitch(fragments: number): number {
    return ((fragments + 0.5) * this.#side) / 4;
  }
}
