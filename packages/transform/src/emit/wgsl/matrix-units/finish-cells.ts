/** From a thread's scaled `totals` to its results. Those that splitting may have spoilt are computed again by the original loop. */
import { runPoint } from "../schedules/grid.ts";
import type { ShaderBuilder } from "../shader-builder.ts";
import { repeat } from "../text.ts";
import { LOSS_EXPONENT, type SplitLayout, TOP_EXPONENT } from "./split-layout.ts";

/** A result stands if the losses of its row and column, times the other's greatest element, are under 2^-21 of it. */
const LEAST_RESULT_PER_LOSS = 2 ** (LOSS_EXPONENT + TOP_EXPONENT + 1 + 21);
/** Of a total and two factors within this power of two, any pair has a product that is exact. */
const MODERATE_EXPONENT = 60;

/**
 * Loaded before the loop, which hides the wait, and shared after it: `drain` then has the factor that undoes each line's
 * scale, and its part of the least result that stands. The results of a line that wasn't split are 0, and so never do.
 */
export function lineFacts(layout: SplitLayout, threads: number): { load: string; share: string } {
  const turns = Math.ceil(layout.tileLines / threads);
  const load = (turn: number): string => `let own_line_${turn} = ${turn * threads}u + thread;
    let facts_${turn} = 2u * ${layout.lineOf(`own_line_${turn} % ${layout.tileLines}u`)};
    let greatest_${turn} = facts[facts_${turn}];
    let lost_${turn} = facts[facts_${turn} + 1u];`;
  const share = (turn: number): string => `if (own_line_${turn} < ${layout.tileLines}u) {
    let was_split = can_split(greatest_${turn});
    drain[2u * own_line_${turn}] = f32_scale(1f, select(0, -scale_exponent(greatest_${turn}), was_split));
    drain[2u * own_line_${turn} + 1u] = select(1f, f32(lost_${turn}) * ${LEAST_RESULT_PER_LOSS}f, was_split);
  }`;
  return { load: repeat(turns, load), share: `${repeat(turns, share)}\nworkgroupBarrier();` };
}

/** `sign` is that of the products in the fold. If the code that finishes a point `isLight`, the usual case is unrolled. */
export function finishCells(layout: SplitLayout, shader: ShaderBuilder, sign: 1 | -1, isLight: boolean): string {
  return new CellWriter(layout, shader, sign).write(isLight);
}

function factsOf(name: string, line: string): string {
  return `let ${name}_factor = drain[2u * (${line})];
    let ${name}_least = drain[2u * (${line}) + 1u];`;
}

class CellWriter {
  readonly #layout: SplitLayout;
  readonly #shader: ShaderBuilder;
  readonly #sign: string;
  /** How many rows and columns a thread has. */
  readonly #rows: number;
  readonly #columns: number;
  readonly #perFragment: number;

  constructor(layout: SplitLayout, shader: ShaderBuilder, sign: 1 | -1) {
    const { units, tile } = layout;
    this.#layout = layout;
    this.#shader = shader;
    this.#sign = sign < 0 ? "-" : "";
    this.#perFragment = units.side ** 2 / units.lanes;
    this.#rows = tile.fragments[0] * this.#perFragment;
    this.#columns = tile.fragments[1];
  }

  write(unrolls: boolean): string {
    const { units, rows } = this.#layout;
    return `let beside = columns_in + lane % ${units.side}u;
      ${repeat(this.#columns, (at) => factsOf(`column_${at}`, `${rows.size + at * units.side}u + beside`))}
      ${unrolls ? this.#allAtOnce() : ""}
      ${this.#oneByOne()}`;
  }

  /** Usually one test holds for all of a thread's results, and they need no branch each. */
  #allAtOnce(): string {
    const { rows, columns } = this.#layout;
    const { bindings } = this.#shader;
    const eachRow = (code: string): string =>
      repeat(this.#rows, (at) => `{\nconst own_row = ${at}u;\n${this.#declareRow()}\n${code}\n}`);
    const note = (name: string, side: "x" | "y"): string => `least.${side} = max(least.${side}, ${name}_least);
      factors = vec2f(min(factors.x, ${name}_factor), max(factors.y, ${name}_factor));`;
    const measure = (at: number): string => `smallest = min(smallest, abs(${this.#total("totals", at)}));`;
    const store = (at: number): string => `{
      ${this.#declareColumn(`${at}u`)}
      ${this.#finish(`${this.#sign}${this.#total("totals", at)} * row_factor * column_${at}_factor`)}
    }`;
    return `var least = vec2f();
      var factors = vec2f(1f);
      var smallest = abs(totals[0]);
      ${repeat(this.#columns, (at) => note(`column_${at}`, "x"))}
      ${eachRow(`${note("row", "y")}\n${repeat(this.#columns, measure)}`)}
      let is_whole = (${bindings.to(rows.axis)} - top >= ${rows.size}) & (${bindings.to(columns.axis)} - left >= ${columns.size});
      let is_moderate = (factors.x >= 0x1p-${MODERATE_EXPONENT}f) & (factors.y <= 0x1p${MODERATE_EXPONENT}f);
      if (is_whole & is_moderate & (smallest >= least.x + least.y)) {
        ${eachRow(repeat(this.#columns, store))}
        return;
      }`;
  }

  /** It indexes a copy, so that `totals` can stay in registers. */
  #oneByOne(): string {
    const { rows, columns } = this.#layout;
    const { names, bindings } = this.#shader;
    const inside = [rows, columns].map(({ axis }) => `(${names.of(axis)} < ${bindings.to(axis)})`).join(" & ");
    const finishCell = (at: number): string => `{
      ${this.#declareColumn(`${at}u`)}
      let total = ${this.#total("copies", at)};
      let is_inside = ${inside};
      let stands = abs(total) >= row_least + column_${at}_least;
      spoilt[${at}] |= select(0u, 1u << own_row, is_inside & !stands);
      if (is_inside & stands) {
        ${this.#finish(`f32_scale(${this.#sign}total, f32_exponent(row_factor) + f32_exponent(column_${at}_factor))`)}
      }
    }`;
    return `var copies = totals;
      var spoilt = vec4u();
      for (var own_row = 0u; own_row < ${this.#rows}u; own_row++) {
        ${this.#declareRow()}
        ${repeat(this.#columns, finishCell)}
      }
      for (var own_column = 0u; own_column < ${this.#columns}u; own_column++) {
        for (var rest = spoilt[own_column]; rest != 0u; rest &= rest - 1u) {
          let own_row = countTrailingZeros(rest);
          ${this.#declareRow()}
          ${this.#declareColumn("own_column")}
          ${runPoint(this.#shader)}
        }
      }`;
  }

  /** Declares the axis as the thread's row number `own_row`, with that line's facts. */
  #declareRow(): string {
    const { units, rows } = this.#layout;
    return `let below = rows_in + own_row * ${units.lanes / units.side}u + lane / ${units.side}u;
      let ${this.#shader.names.of(rows.axis)} = top + i32(below);
      ${factsOf("row", "below")}`;
  }

  #declareColumn(ownColumn: string): string {
    const { units, columns } = this.#layout;
    return `let ${this.#shader.names.of(columns.axis)} = left + i32(beside + ${ownColumn} * ${units.side}u);`;
  }

  #total(array: string, ownColumn: number): string {
    const each = `${this.#perFragment}u`;
    return `${array}[(own_row / ${each} * ${this.#columns}u + ${ownColumn}u) * ${each} + own_row % ${each}]`;
  }

  #finish(partial: string): string {
    const point = this.#layout.stage.axes.map((axis) => this.#shader.names.of(axis));
    return `finish_point(${[...point, partial].join(", ")});`;
  }
}
