/** The pass on the matrix units. Three products of halves give 22 bits; that of the low ones is too small to count. */
import { reference } from "../../../ir/build.ts";
import { withPartials } from "../../../kernel/analysis/contraction.ts";
import type { EmittedShader } from "../emitted-shader.ts";
import { tileCountOf } from "../launch-shape.ts";
import { pointFunction, runPoint } from "../schedules/grid.ts";
import type { ShaderBuilder } from "../shader-builder.ts";
import { repeat } from "../text.ts";
import { LOSS_EXPONENT, type SplitLayout, STEPS_PER_TURN, TOP_EXPONENT } from "./split-layout.ts";

const HEADER = `enable f16;
  enable subgroups;
  enable chromium_experimental_subgroup_matrix;
  diagnostic(off, chromium.subgroup_matrix_uniformity);
`;

/** A result stands if the losses of its row and column, times the other's greatest element, are under 2^-21 of it. */
const LEAST_RESULT_PER_LOSS = 2 ** (LOSS_EXPONENT + TOP_EXPONENT + 1 + 21);

/** `sign` is that of the products in the fold. */
export function multiplyHalves(layout: SplitLayout, sign: 1 | -1, applies: readonly string[]): EmittedShader {
  const { shader, printer, declarations, setup } = layout.open(false);
  const { stage, contraction, units, tile, rows, columns } = layout;
  const { names, bindings } = shader;
  const { side, lanes } = units;
  const [down, across] = tile.fragments;
  const subgroups = tile.subgroups[0] * tile.subgroups[1];
  const cuts = [...layout.batch, rows, columns];
  const corners = new Map([
    [rows.axis, "top"],
    [columns.axis, "left"],
  ]);
  const partial = reference(names.standIn("partial", "f32"), stage.span);
  const drainLength = subgroups * across * side ** 2;
  return shader.finish({
    schedule: "matrix units",
    threads: subgroups * lanes,
    header: HEADER,
    declarations: `${declarations}

      var<workgroup> drain: array<f32, ${drainLength}>;

      ${pointFunction(shader)}

      fn finish_point(${shader.pointParameters.join(", ")}, partial: f32) {
        ${printer.block(withPartials(stage, contraction, () => partial))}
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
      ${accumulate(layout)}
      ${finishCells(layout, shader, sign)}`,
    workgroups: tileCountOf(stage, cuts),
    applies,
    workgroupBytes: 4 * drainLength,
  });
}

/**
 * Stores this thread's results a row at a time, so that a line's facts are loaded once and the loads of a row's totals
 * overlap. Few threads fit beside each other, so nothing else would hide the wait for each.
 */
function finishCells({ stage, units, tile, rows, columns }: SplitLayout, shader: ShaderBuilder, sign: 1 | -1): string {
  const { names, bindings } = shader;
  const { side, lanes } = units;
  const [down, across] = tile.fragments;
  const perFragment = side ** 2 / lanes;
  const [row, column] = [rows, columns].map(({ axis }) => names.of(axis));
  const factsOf = (name: string, line: string): string => `let ${name}_greatest = facts[1u + 2u * (${line})];
    let ${name}_lost = facts[2u + 2u * (${line})];`;
  const withColumn = (at: string, code: string): string => `let ${column} = left + i32(beside + ${at} * ${side}u);
    if (${column} < ${bindings.to(columns.axis)}) {
      ${code}
    }`;
  const finish = (at: number): string => `let is_split = can_split(row_greatest) & can_split(column_${at}_greatest);
    if (is_split & (abs(total_${at}) >= f32(row_lost + column_${at}_lost) * ${LEAST_RESULT_PER_LOSS}f)) {
      let scale = scale_exponent(row_greatest) + scale_exponent(column_${at}_greatest);
      let partial = f32_scale(${sign < 0 ? "-" : ""}total_${at}, -scale);
      finish_point(${[...stage.axes.map((axis) => names.of(axis)), "partial"].join(", ")});
    } else {
      spoilt |= ${2 ** at}u;
    }`;
  return `let beside = columns_in + lane % ${side}u;
    ${repeat(across, (at) => factsOf(`column_${at}`, `tile_column_line + beside + ${at * side}u`))}
    for (var own_row = 0u; own_row < ${down * perFragment}u; own_row++) {
      let below = rows_in + (own_row * ${lanes}u + lane) / ${side}u;
      let ${row} = top + i32(below);
      if (${row} >= ${bindings.to(rows.axis)}) { break; }
      ${factsOf("row", "tile_row_line + below")}
      let cell = own_row / ${perFragment}u * ${across * perFragment}u + own_row % ${perFragment}u;
      ${repeat(across, (at) => `let total_${at} = totals[cell + ${at * perFragment}u];`)}
      var spoilt = 0u;
      ${repeat(across, (at) => `{\n${withColumn(`${at}u`, finish(at))}\n}`)}
      for (; spoilt != 0u; spoilt &= spoilt - 1u) {
        ${withColumn("countTrailingZeros(spoilt)", runPoint(shader))}
      }
    }`;
}

function eachSum({ tile }: SplitLayout, code: (sum: string, row: number, column: number) => string): string {
  const [down, across] = tile.fragments;
  return repeat(down, (row) => repeat(across, (column) => code(`sum_${row}_${column}`, row, column)));
}

/** One fragment's worth of iterations. Loading straight from the buffer is as fast as staging in workgroup memory. */
function multiplyStep(layout: SplitLayout, step: string): string {
  const { units, tile, fragmentLength } = layout;
  const load = (operand: "left" | "right", half: "high" | "low", at: number): string => {
    const type = `subgroup_matrix_${operand}<f16, ${units.side}, ${units.side}>`;
    const fragment = `(2u * (${step}) + ${Number(half === "low")}u) * ${fragmentLength}u`;
    const source = `&halves, ${operand}_panel + ${at}u * panel + ${fragment}, ${units.side / 8}u`;
    const order = operand === "left" ? "row_major" : "col_major";
    return `let ${operand}_${half}_${at} = subgroupMatrixLoad<${type}, ${order}>(${source});`;
  };
  const loads = (["high", "low"] as const).flatMap((half) => [
    repeat(tile.fragments[0], (row) => load("left", half, row)),
    repeat(tile.fragments[1], (column) => load("right", half, column)),
  ]);
  const multiply = (left: string, right: string): string =>
    eachSum(layout, (sum, row, column) => {
      return `${sum} = subgroupMatrixMultiplyAccumulate(left_${left}_${row}, right_${right}_${column}, ${sum});`;
    });
  return ["{", ...loads, multiply("low", "high"), multiply("high", "low"), multiply("high", "high"), "}"].join("\n");
}

/** Adds one row of the subgroup's fragments to its threads' totals. A fragment's elements can be reached only in memory. */
function drainRow({ units: { side, lanes }, tile }: SplitLayout, row: number): string {
  const across = tile.fragments[1];
  const perThread = (across * side ** 2) / lanes;
  const start = `subgroup * ${across * side ** 2}u`;
  const store = (column: number): string =>
    `subgroupMatrixStore<row_major>(&drain, ${start} + ${column * side ** 2}u, sum_${row}_${column}, ${side}u);`;
  return `${repeat(across, store)}
    workgroupBarrier();
    ${repeat(perThread, (cell) => `totals[${row * perThread + cell}] += drain[${start} + ${cell * lanes}u + lane];`)}
    workgroupBarrier();`;
}

/** Leaves this thread's share of the subgroup's results in `totals`. */
function accumulate(layout: SplitLayout): string {
  const { units, tile, fragmentLength } = layout;
  const { side, lanes } = units;
  const [down, across] = tile.fragments;
  const [segment, turn] = [tile.segment / side, STEPS_PER_TURN];
  return `let steps = depth / ${side}u;
    let panel = steps * ${2 * fragmentLength}u;
    let left_panel = (tile_row_line + rows_in) / ${side}u * panel;
    let right_panel = (tile_column_line + columns_in) / ${side}u * panel;
    var totals: array<f32, ${(down * across * side ** 2) / lanes}>;
    for (var first = 0u; first < steps; first += ${segment}u) {
      ${eachSum(layout, (sum) => `var ${sum} = subgroup_matrix_result<f32, ${side}, ${side}>();`)}
      for (var at = first; at < min(steps, first + ${segment}u); at += ${turn}u) {
        ${repeat(turn, (step) => multiplyStep(layout, `at + ${step}u`))}
      }
      ${repeat(down, (row) => drainRow(layout, row))}
    }`;
}
