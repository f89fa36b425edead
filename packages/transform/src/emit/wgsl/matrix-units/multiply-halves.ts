/** The pass on the matrix units. Three products of halves give 22 bits; that of the low ones is too small to count. */
import { reference } from "../../../ir/build.ts";
import { withPartials } from "../../../kernel/analysis/contraction.ts";
import type { EmittedShader } from "../emitted-shader.ts";
import { tileCountOf } from "../launch-shape.ts";
import { isLight } from "../light-code.ts";
import { pointFunction, runPoint } from "../schedules/grid.ts";
import type { ShaderBuilder } from "../shader-builder.ts";
import { repeat } from "../text.ts";
import { Accumulation } from "./accumulate.ts";
import { LOSS_EXPONENT, type SplitLayout, TOP_EXPONENT } from "./split-layout.ts";

const HEADER = `enable f16;
  enable subgroups;
  enable chromium_experimental_subgroup_matrix;
  diagnostic(off, chromium.subgroup_matrix_uniformity);
`;

/** A result stands if the losses of its row and column, times the other's greatest element, are under 2^-21 of it. */
const LEAST_RESULT_PER_LOSS = 2 ** (LOSS_EXPONENT + TOP_EXPONENT + 1 + 21);

/** The number of one of the tile's lines, among which its rows come first. */
function lineOf({ rows }: SplitLayout, inTile: string): string {
  return `(select(tile_column_line - ${rows.size}u, tile_row_line, ${inTile} < ${rows.size}u) + ${inTile})`;
}

/** `sign` is that of the products in the fold. */
export function multiplyHalves(layout: SplitLayout, sign: 1 | -1, applies: readonly string[]): EmittedShader {
  const { shader, printer, declarations, setup } = layout.open(false);
  const { stage, contraction, units, tile, rows, columns } = layout;
  const { names, bindings } = shader;
  const { side, lanes } = units;
  const [down, across] = tile.fragments;
  const cuts = [...layout.batch, rows, columns];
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
      if (facts[0] > most_inexact || group >= ${shader.tileCount(cuts)}) { return; }
      ${shader.declareTile("group", cuts, corners)}
      let subgroup = thread / ${lanes}u;
      let lane = thread % ${lanes}u;
      let batch_line = group / (${shader.tileCount([rows, columns])}) * batch_lines;
      let tile_row_line = batch_line + u32(top - ${bindings.from(rows.axis)});
      let tile_column_line = batch_line + row_lines + u32(left - ${bindings.from(columns.axis)});
      let rows_in = subgroup / ${tile.subgroups[1]}u * ${down * side}u;
      let columns_in = subgroup % ${tile.subgroups[1]}u * ${across * side}u;
      ${facts.load}
      ${accumulation.code((inTile) => lineOf(layout, inTile))}
      ${facts.share}
      ${finishCells(layout, shader, sign, isLight(finish))}`,
    workgroups: tileCountOf(stage, cuts),
    applies,
    workgroupBytes: accumulation.workgroupBytes,
  });
}

/**
 * Loaded before the loop, which hides the wait, and shared after it: `drain` then has each line's exponent, and its
 * part of the least result that stands. The results of a line that wasn't split are 0, and so never do.
 */
function lineFacts(layout: SplitLayout, threads: number): { load: string; share: string } {
  const turns = Math.ceil(layout.tileLines / threads);
  const load = (turn: number): string => `let own_line_${turn} = ${turn * threads}u + thread;
    let facts_${turn} = 1u + 2u * ${lineOf(layout, `own_line_${turn} % ${layout.tileLines}u`)};
    let greatest_${turn} = facts[facts_${turn}];
    let lost_${turn} = facts[facts_${turn} + 1u];`;
  const share = (turn: number): string => `if (own_line_${turn} < ${layout.tileLines}u) {
    let least = f32(lost_${turn}) * ${LEAST_RESULT_PER_LOSS}f;
    drain[2u * own_line_${turn}] = f32(scale_exponent(greatest_${turn}));
    drain[2u * own_line_${turn} + 1u] = select(1f, least, can_split(greatest_${turn}));
  }`;
  return { load: repeat(turns, load), share: `${repeat(turns, share)}\nworkgroupBarrier();` };
}

/** Stores this thread's results, and computes again those that don't stand. Only unrolled do `totals` stay in registers. */
function finishCells(layout: SplitLayout, shader: ShaderBuilder, sign: 1 | -1, unrolls: boolean): string {
  const { stage, units, tile, rows, columns } = layout;
  const { names, bindings } = shader;
  const { side, lanes } = units;
  const [down, across] = tile.fragments;
  const perFragment = side ** 2 / lanes;
  const [row, column] = [rows, columns].map(({ axis }) => names.of(axis));
  const factsOf = (name: string, line: string): string => `let ${name}_exponent = i32(drain[2u * (${line})]);
    let ${name}_least = drain[2u * (${line}) + 1u];`;
  const declareRow = `let below = rows_in + own_row * ${lanes / side}u + lane / ${side}u;
    let ${row} = top + i32(below);`;
  const finishCell = (at: number): string => `{
    let ${column} = left + i32(beside + ${at * side}u);
    let total = totals[(own_row / ${perFragment}u * ${across}u + ${at}u) * ${perFragment}u + own_row % ${perFragment}u];
    let is_inside = (${row} < ${bindings.to(rows.axis)}) & (${column} < ${bindings.to(columns.axis)});
    let stands = abs(total) >= row_least + column_${at}_least;
    spoilt[${at}] |= select(0u, 1u << own_row, is_inside & !stands);
    if (is_inside & stands) {
      let partial = f32_scale(${sign < 0 ? "-" : ""}total, -row_exponent - column_${at}_exponent);
      finish_point(${[...stage.axes.map((axis) => names.of(axis)), "partial"].join(", ")});
    }
  }`;
  const finishRow = `${declareRow}\n${factsOf("row", "below")}\n${repeat(across, finishCell)}`;
  const finishRows = unrolls
    ? repeat(down * perFragment, (at) => `{\nconst own_row = ${at}u;\n${finishRow}\n}`)
    : `for (var own_row = 0u; own_row < ${down * perFragment}u; own_row++) {\n${finishRow}\n}`;
  return `let beside = columns_in + lane % ${side}u;
    ${repeat(across, (at) => factsOf(`column_${at}`, `${rows.size + at * side}u + beside`))}
    var spoilt = vec4u();
    ${finishRows}
    for (var own_column = 0u; own_column < ${across}u; own_column++) {
      for (var rest = spoilt[own_column]; rest != 0u; rest &= rest - 1u) {
        let own_row = countTrailingZeros(rest);
        ${declareRow}
        let ${column} = left + i32(beside + own_column * ${side}u);
        ${runPoint(shader)}
      }
    }`;
}
