/**
 * The loop on the matrix units. A step is one fragment's worth of iterations. Few threads fit beside each other, so
 * nothing else would hide a wait, and each step works on four: it multiplies its own fragments, reads the next step's
 * from workgroup memory, copies there those of the step after, and starts to fetch the next ones.
 */
import { repeat } from "../text.ts";
import { type SplitLayout, STEPS_PER_TURN } from "./split-layout.ts";

type Side = "left" | "right";
type Half = "high" | "low";

export class Accumulation {
  readonly threads: number;
  /** Of `drain`, which is free once the loop has ended. */
  readonly drainLength: number;
  /** How many results of each fragment a thread has in `totals`. */
  readonly perFragment: number;
  readonly #layout: SplitLayout;
  /** Elements from one staged line to the next: its two halves, and one more so that lines start in different banks. */
  readonly #lineStride: number;
  readonly #stepLength: number;
  /** Elements that each thread copies in a step. */
  readonly #copies: number;

  constructor(layout: SplitLayout) {
    const { units, tile, tileLines } = layout;
    const subgroups = tile.subgroups[0] * tile.subgroups[1];
    this.#layout = layout;
    this.threads = subgroups * units.lanes;
    this.drainLength = subgroups * units.side ** 2;
    this.perFragment = units.side ** 2 / units.lanes;
    this.#lineStride = units.side / 4 + 1;
    this.#stepLength = tileLines * this.#lineStride;
    this.#copies = (tileLines * units.side) / 4 / this.threads;
  }

  get declarations(): string {
    return `var<workgroup> staged: array<vec4u, ${STEPS_PER_TURN * this.#stepLength}>;
      var<workgroup> drain: array<f32, ${this.drainLength}>;`;
  }

  get workgroupBytes(): number {
    return 16 * STEPS_PER_TURN * this.#stepLength + 4 * this.drainLength;
  }

  /** Leaves this thread's share of the subgroup's results in `totals`. `lineOf` numbers one of the tile's lines. */
  code(lineOf: (inTile: string) => string): string {
    const { units, tile } = this.#layout;
    const { side } = units;
    const segment = tile.segment / side;
    const fragments = tile.fragments[0] * tile.fragments[1];
    const zero = `subgroup_matrix_result<f32, ${side}, ${side}>()`;
    return `let steps = depth / ${side}u;
      ${repeat(this.#copies, (copy) => this.#route(copy, lineOf))}
      ${this.#fetch("0u", "let first")}
      ${this.#fetch("1u", "let second")}
      ${this.#fetch("2u", "var fetched")}
      ${this.#stage(0, "first")}
      ${this.#stage(1, "second")}
      workgroupBarrier();
      ${this.#read("high", 0, "var ")}
      var totals: array<f32, ${fragments * this.perFragment}>;
      for (var base = 0u; base < steps; base += ${segment}u) {
        ${this.#eachSum((sum) => `var ${sum} = ${zero};`)}
        for (var at = base; at < min(steps, base + ${segment}u); at += ${STEPS_PER_TURN}u) {
          ${repeat(STEPS_PER_TURN, (step) => this.#step(step))}
        }
        ${this.#eachSum((sum, row, column) => this.#drain(sum, row * tile.fragments[1] + column))}
      }`;
  }

  /** Where one of this thread's copies comes from in the first step, and where it goes. */
  #route(copy: number, lineOf: (inTile: string) => string): string {
    const { units, fragmentLength } = this.#layout;
    const [pair, perLine] = [2 * fragmentLength, units.side / 8];
    const [line, within] = [`line_${copy}`, `within_${copy}`];
    return `let ${line} = (${copy * this.threads}u + thread) / ${pair}u * ${units.side}u;
      let ${within} = (${copy * this.threads}u + thread) % ${pair}u;
      let source_${copy} = ${lineOf(line)} / ${units.side}u * steps * ${pair}u + ${within};
      let target_${copy} = (${line} + ${within} % ${fragmentLength}u / ${perLine}u) * ${this.#lineStride}u
        + ${within} / ${fragmentLength}u * ${perLine}u + ${within} % ${perLine}u;`;
  }

  #fetch(step: string, into = "fetched"): string {
    const offset = `min(${step}, steps - 1u) * ${2 * this.#layout.fragmentLength}u`;
    return repeat(this.#copies, (copy) => `${into}_${copy} = halves[source_${copy} + ${offset}];`);
  }

  #stage(buffer: number, from = "fetched"): string {
    return repeat(this.#copies, (copy) => `staged[${buffer * this.#stepLength}u + target_${copy}] = ${from}_${copy};`);
  }

  #eachFragment(code: (operand: Side, at: number) => string): string {
    const [down, across] = this.#layout.tile.fragments;
    return `${repeat(down, (at) => code("left", at))}\n${repeat(across, (at) => code("right", at))}`;
  }

  /** `opening` goes before each fragment's name. */
  #read(half: Half, buffer: number, opening: string): string {
    const { units, rows } = this.#layout;
    const { side } = units;
    return this.#eachFragment((operand, at) => {
      const [first, order] = operand === "left" ? ["rows_in", "row"] : [`${rows.size}u + columns_in`, "col"];
      const start = buffer * this.#stepLength + at * side * this.#lineStride + (half === "low" ? side / 8 : 0);
      const source = `&staged, (${first}) * ${this.#lineStride}u + ${start}u, ${this.#lineStride}u`;
      const type = `subgroup_matrix_${operand}<f16, ${side}, ${side}>, ${order}_major`;
      return `${opening}${operand}_${half}_${at} = subgroupMatrixLoad<${type}>(${source});`;
    });
  }

  #eachSum(code: (sum: string, row: number, column: number) => string): string {
    const [down, across] = this.#layout.tile.fragments;
    return repeat(down, (row) => repeat(across, (column) => code(`sum_${row}_${column}`, row, column)));
  }

  #multiply(left: Half, right: Half): string {
    return this.#eachSum(
      (sum, row, column) =>
        `${sum} = subgroupMatrixMultiplyAccumulate(left_${left}_${row}, right_${right}_${column}, ${sum});`,
    );
  }

  /** Past its barrier, all have read this step's buffer, and have written the other. */
  #step(buffer: number): string {
    return `{
      ${this.#read("low", buffer, "let ")}
      ${this.#multiply("high", "high")}
      workgroupBarrier();
      ${this.#read("high", 1 - buffer, "let next_")}
      ${this.#stage(buffer)}
      ${this.#fetch(`at + ${buffer + 3}u`)}
      ${this.#multiply("low", "high")}
      ${this.#multiply("high", "low")}
      ${this.#eachFragment((operand, at) => `${operand}_high_${at} = next_${operand}_high_${at};`)}
    }`;
  }

  /** Adds a fragment to its threads' totals. Its elements can be reached only in memory. */
  #drain(sum: string, fragment: number): string {
    const { side, lanes } = this.#layout.units;
    const start = `subgroup * ${side ** 2}u`;
    const add = (cell: number): string =>
      `totals[${fragment * this.perFragment + cell}] += drain[${start} + ${cell * lanes}u + lane];`;
    return `subgroupMatrixStore<row_major>(&drain, ${start}, ${sum}, ${side}u);
      workgroupBarrier();
      ${repeat(this.perFragment, add)}
      workgroupBarrier();`;
  }
}
