/**
 * The scratch buffers of a product on the matrix units.
 *
 * A line is a row of the left operand or a column of the right one. Each batch's rows, then its columns, are numbered in
 * one sequence, padded to whole tiles. `facts` holds the number of inexact elements, then for each line its greatest
 * magnitude and what splitting it lost. `halves` holds fragments of `side` lines by `side` iterations, eight f16s to an
 * element, each high fragment followed by its low one, in the order in which the loop walks them.
 */
import type { Variable } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import type { Contraction } from "../../../kernel/analysis/contraction.ts";
import { Definitions } from "../../../kernel/analysis/definitions.ts";
import { eachPoint, exactIterationsOf, tileCountOf } from "../launch-shape.ts";
import { StatementPrinter } from "../print-statements.ts";
import { type Cut, ShaderBuilder } from "../shader-builder.ts";

export interface MatrixUnits {
  readonly vendor: string;
  /** Of the square fragments that they multiply. */
  readonly side: 8 | 16;
  /** Threads in a subgroup: a multiple of `side`. */
  readonly lanes: number;
}

export interface MatrixTile {
  /** A subgroup's fragments, and a workgroup's subgroups, along the rows and along the columns: at most 4 each. */
  readonly fragments: readonly [number, number];
  readonly subgroups: readonly [number, number];
  /** The units truncate as they add, so after this many iterations their sums are added up by ordinary means. */
  readonly segment: number;
}

/** Fragments along the loop that one turn of the multiplication takes: one for each of its two buffers. */
export const STEPS_PER_TURN = 2;
/** Iterations are padded to whole turns of the largest fragments. */
const DEPTH_GRAIN = 16 * STEPS_PER_TURN;

/** A line is scaled so that its greatest element has this exponent, which leaves f16 the most room below it. */
export const TOP_EXPONENT = 14;
/** `facts` counts losses in units of the least f16. */
export const LOSS_EXPONENT = -24;

/** Past this many inexact elements for each line, many results would fail their check, and ordinary tiles are faster. */
const INEXACT_PER_LINE = 4;

export class SplitLayout {
  readonly stage: Stage;
  readonly contraction: Contraction;
  readonly units: MatrixUnits;
  readonly tile: MatrixTile;
  readonly batch: readonly Cut[];
  readonly rows: Cut;
  readonly columns: Cut;

  constructor(stage: Stage, contraction: Contraction, units: MatrixUnits, tile: MatrixTile) {
    this.stage = stage;
    this.contraction = contraction;
    this.units = units;
    this.tile = tile;
    const { row, column } = contraction;
    const cut = (axis: Variable, position: number): Cut => ({
      axis,
      size: units.side * tile.fragments[position] * tile.subgroups[position],
    });
    this.batch = eachPoint(stage.axes.filter((axis) => axis !== row && axis !== column));
    this.rows = cut(row, 0);
    this.columns = cut(column, 1);
  }

  /** Elements of `halves` in one fragment. */
  get fragmentLength(): number {
    return this.units.side ** 2 / 8;
  }

  /** A tile's rows and columns together. */
  get tileLines(): number {
    return this.rows.size + this.columns.size;
  }

  /** JavaScript for the number of lines. */
  get lineCount(): string {
    const padded = [this.rows, this.columns].map((cut) => `${tileCountOf(this.stage, [cut])} * ${cut.size}`);
    return `${tileCountOf(this.stage, this.batch)} * (${padded.join(" + ")})`;
  }

  /** JavaScript for the number of iterations, padded. */
  get depth(): string {
    const iterations = exactIterationsOf(this.contraction.head, this.stage, new Definitions([]));
    return `Math.ceil(${iterations} / ${DEPTH_GRAIN}) * ${DEPTH_GRAIN}`;
  }

  get scratchBytes(): string {
    return `(shape) => [4 + 8 * ${this.lineCount}, 4 * ${this.lineCount} * ${this.depth}]`;
  }

  /** A builder for one of the passes, with what they all declare. `setup` opens the entry point. */
  open(writesScratch: boolean): OpenPass {
    const shader = new ShaderBuilder(this.stage);
    const printer = new StatementPrinter(shader);
    const first = shader.bindings.storage.length + 1;
    const [access, fact] = writesScratch ? ["read_write", "atomic<u32>"] : ["read", "u32"];
    const { setup, count, counterAt } = printer.numberIterations(this.contraction.head);
    return {
      shader,
      printer,
      count,
      counterAt,
      declarations: `@group(0) @binding(${first}) var<storage, ${access}> facts: array<${fact}>;
        @group(0) @binding(${first + 1}) var<storage, ${access}> halves: array<vec4u>;

        // Infinities, NaN and extreme scales are left to ordinary arithmetic.
        fn can_split(greatest: u32) -> bool { return (greatest == 0u) | (greatest - 0x0e000000u < 0x63000000u); }

        fn scale_exponent(greatest: u32) -> i32 {
          return select(${TOP_EXPONENT} - f32_exponent(bitcast<f32>(greatest)), 0, greatest == 0u);
        }`,
      setup: `${setup}
        let depth = ceil_div(${count}, ${DEPTH_GRAIN}u) * ${DEPTH_GRAIN}u;
        let row_lines = ${shader.tileCount([this.rows])} * ${this.rows.size}u;
        let batch_lines = row_lines + ${shader.tileCount([this.columns])} * ${this.columns.size}u;
        let lines = ${shader.tileCount(this.batch)} * batch_lines;
        let most_inexact = lines * ${INEXACT_PER_LINE}u;`,
    };
  }
}

export interface OpenPass {
  readonly shader: ShaderBuilder;
  readonly printer: StatementPrinter;
  readonly declarations: string;
  readonly setup: string;
  readonly count: string;
  counterAt(ordinal: string): string;
}
