/** From a thread's scaled `totals` to its results. Those that splitting may have spoilt are computed again by the original loop. */
import { runPoint } from "../schedules/grid.ts";
import type { ShaderBuilder } from "../shader-builder.ts";
import { repeat } from "../text.ts";
import type { Cells } from "./cells.ts";
import { type Finishing, MODERATE_EXPONENT } from "./product-tiles.ts";
import { LOSS_EXPONENT, type SplitLayout, TOP_EXPONENT } from "./split-layout.ts";

/** A result stands if the losses of its row and column, times the other's greatest element, are under 2^-21 of it. */
const LEAST_RESULT_PER_LOSS = 2 ** (LOSS_EXPONENT + TOP_EXPONENT + 1 + 21);

/**
 * Loaded before the loop, which hides the wait, and shared after it, before a barrier: `drain` then has the factor that undoes each
 * line's scale, and its part of the least result that stands. The results of a line that wasn't split are 0, and so never do.
 */
export function lineFacts(layout: SplitLayout): { load: string; share: string } {
  const { threads, tileLines } = layout;
  const turns = Math.ceil(tileLines / threads);
  const load = (turn: number): string => `let own_line_${turn} = ${turn * threads}u + thread;
    let facts_${turn} = 2u * ${layout.lineOf(`own_line_${turn} % ${tileLines}u`)};
    let greatest_${turn} = facts[facts_${turn}];
    let lost_${turn} = facts[facts_${turn} + 1u];`;
  const share = (turn: number): string => `if (own_line_${turn} < ${tileLines}u) {
    let was_split = can_split(greatest_${turn});
    let factor = f32_scale(1f, select(0, -scale_exponent(greatest_${turn}), was_split));
    let least = select(1f, f32(lost_${turn}) * ${LEAST_RESULT_PER_LOSS}f, was_split);
    drain[own_line_${turn}] = bitcast<vec4u>(vec4f(factor, least, 0f, 0f));
  }`;
  return { load: repeat(turns, load), share: repeat(turns, share) };
}

function factsOf(name: string, line: string): string {
  return `let ${name}_factor = bitcast<f32>(drain[${line}].x);
    let ${name}_least = bitcast<f32>(drain[${line}].y);`;
}

const ROW_FACTS = factsOf("row", "first_below + below");

export function finishCells(cells: Cells, shader: ShaderBuilder, finishing: Finishing): string {
  return `${cells.declareFirst}
    ${repeat(cells.columns, (at) => factsOf(`column_${at}`, cells.lineOfColumn(at)))}
    ${finishing.isLight ? allAtOnce(cells, shader, finishing) : ""}
    ${oneByOne(cells, shader, finishing)}`;
}

/** Usually one test holds for all of a thread's results, and they need no branch each. */
function allAtOnce(cells: Cells, shader: ShaderBuilder, { call }: Finishing): string {
  const note = (name: string, side: "x" | "y"): string => `least.${side} = max(least.${side}, ${name}_least);
    factors = vec2f(min(factors.x, ${name}_factor), max(factors.y, ${name}_factor));`;
  const measure = (at: number): string => `smallest = min(smallest, abs(${cells.total("totals", at)}));`;
  const store = (at: number): string => `{
    ${cells.declareColumn(shader, `${at}u`)}
    ${call(`${cells.total("totals", at)} * row_factor * column_${at}_factor`)}
  }`;
  return `var least = vec2f();
    var factors = vec2f(1f);
    var smallest = abs(totals[0]);
    ${repeat(cells.columns, (at) => note(`column_${at}`, "x"))}
    ${cells.eachRow(shader, `${ROW_FACTS}\n${note("row", "y")}\n${repeat(cells.columns, measure)}`)}
    let is_moderate = (factors.x >= 0x1p-${MODERATE_EXPONENT}f) & (factors.y <= 0x1p${MODERATE_EXPONENT}f);
    if (${cells.isWhole(shader)} & is_moderate & (smallest >= least.x + least.y)) {
      ${cells.eachRow(shader, `${ROW_FACTS}\n${repeat(cells.columns, store)}`)}
      return;
    }`;
}

/** It indexes a copy, so that `totals` can stay in registers. */
function oneByOne(cells: Cells, shader: ShaderBuilder, { call }: Finishing): string {
  const finishCell = (at: number): string => `{
    ${cells.declareColumn(shader, `${at}u`)}
    let total = ${cells.total("copies", at)};
    let is_inside = ${cells.isInside(shader)};
    let stands = abs(total) >= row_least + column_${at}_least;
    spoilt[${at}] |= select(0u, 1u << own_row, is_inside & !stands);
    if (is_inside & stands) {
      ${call(`f32_scale(total, f32_exponent(row_factor) + f32_exponent(column_${at}_factor))`)}
    }
  }`;
  return `var copies = totals;
    var spoilt = vec4u();
    for (var own_row = 0u; own_row < ${cells.rows}u; own_row++) {
      ${cells.declareRow(shader)}
      ${ROW_FACTS}
      ${repeat(cells.columns, finishCell)}
    }
    for (var own_column = 0u; own_column < ${cells.columns}u; own_column++) {
      for (var rest = spoilt[own_column]; rest != 0u; rest &= rest - 1u) {
        let own_row = countTrailingZeros(rest);
        ${cells.declareRow(shader)}
        ${cells.declareColumn(shader, "own_column")}
        ${runPoint(shader)}
      }
    }`;
}
