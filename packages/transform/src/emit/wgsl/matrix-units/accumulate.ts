/**
 * The loop on the matrix units. A step is one fragment's worth of iterations. Few threads fit beside each other, so
 * nothing else would hide a wait, and each step works on four: it multiplies its own fragments, reads the next step's
 * from workgroup memory, copies there those of the step after, and starts to fetch the next ones.
 */
import { repeat, upTo } from "../text.ts";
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

  /** Leaves this thread's share of the subgroup's results in `totals`. */
  code(): string {
    const { units, tile } = this.#layout;
    const { side } = units;
    const segment = tile.segment / side;
    const zero = `subgroup_matrix_result<f32, ${side}, ${side}>()`;
    const sums = upTo(tile.fragments[0] * tile.fragments[1]);
    return `let steps = depth / ${side}u;
      ${repeat(this.#copies, (copy) => this.#route(copy))}
      ${this.#fetch("0u", "let first")}
      ${this.#fetch("1u", "let second")}
      ${this.#fetch("2u", "var fetched")}
      ${this.#stage(0, "first")}
      ${this.#stage(1, "second")}
      workgroupBarrier();
      ${this.#read("left", "low", 0, "var ")}
      ${this.#read("right", "high", 0, "var ")}
      var totals: array<f32, ${sums.length * this.perFragment}>;
      ${repeat(sums.length, (sum) => `var sum_${sum} = ${zero};`)}
      for (var base = 0u; ; base += ${segment}u) {
        for (var at = base; at < min(steps, base + ${segment}u); at += ${STEPS_PER_TURN}u) {
          ${repeat(STEPS_PER_TURN, (step) => this.#step(step))}
        }
        if (base + ${segment}u >= steps) { break; }
        ${repeat(sums.length, (sum) => `${this.#drain(sum)}\nsum_${sum} = ${zero};`)}
      }
      ${this.#drainThroughStaged(sums)}`;
  }

  /** Where one of this thread's copies comes from in the first step, and where it goes. */
  #route(copy: number): string {
    const { units, fragmentLength } = this.#layout;
    const [pair, perLine] = [2 * fragmentLength, units.side / 8];
    const [line, within] = [`line_${copy}`, `within_${copy}`];
    return `let ${line} = (${copy * this.threads}u + thread) / ${pair}u * ${units.side}u;
      let ${within} = (${copy * this.threads}u + thread) % ${pair}u;
      let source_${copy} = ${this.#layout.lineOf(line)} / ${units.side}u * steps * ${pair}u + ${within};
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

  /** `opening` goes before each fragment's name. */
  #read(operand: Side, half: Half, buffer: number, opening = ""): string {
    const { units, rows, tile } = this.#layout;
    const { side } = units;
    const [first, order] = operand === "left" ? ["rows_in", "row"] : [`${rows.size}u + columns_in`, "col"];
    const type = `subgroup_matrix_${operand}<f16, ${side}, ${side}>, ${order}_major`;
    return repeat(tile.fragments[operand === "left" ? 0 : 1], (at) => {
      const start = buffer * this.#stepLength + at * side * this.#lineStride + (half === "low" ? side / 8 : 0);
      const source = `&staged, (${first}) * ${this.#lineStride}u + ${start}u, ${this.#lineStride}u`;
      return `${opening}${operand}_${half}_${at} = subgroupMatrixLoad<${type}>(${source});`;
    });
  }

  #multiply(left: Half, right: Half): string {
    const [down, across] = this.#layout.tile.fragments;
    return repeat(down * across, (sum) => {
      const factors = `left_${left}_${Math.floor(sum / across)}, right_${right}_${sum % across}`;
      return `sum_${sum} = subgroupMatrixMultiplyAccumulate(${factors}, sum_${sum});`;
    });
  }

  /**
   * Past its barrier, all have read this step's buffer, and have written the other. In this order each fragment's
   * registers are free in time for its successor, which leaves no spare ones to spill.
   */
  #step(buffer: number): string {
    return `{
      ${this.#read("left", "high", buffer, "let ")}
      ${this.#read("right", "low", buffer, "let ")}
      ${this.#multiply("low", "high")}
      workgroupBarrier();
      ${this.#read("left", "low", 1 - buffer)}
      ${this.#stage(buffer)}
      ${this.#fetch(`at + ${buffer + 3}u`)}
      ${this.#multiply("high", "high")}
      ${this.#read("right", "high", 1 - buffer)}
      ${this.#multiply("high", "low")}
    }`;
  }

  /** `read` takes an element's place in the fragment, less the lane. */
  #addToTotals(sum: number, read: (place: number) => string): string {
    const { lanes } = this.#layout.units;
    return repeat(this.perFragment, (cell) => `totals[${sum * this.perFragment + cell}] += ${read(cell * lanes)};`);
  }

  /** Adds a fragment to its threads' totals. Its elements can be reached only in memory. */
  #drain(sum: number): string {
    const { side } = this.#layout.units;
    const start = `subgroup * ${side ** 2}u`;
    return `subgroupMatrixStore<row_major>(&drain, ${start}, sum_${sum}, ${side}u);
      workgroupBarrier();
      ${this.#addToTotals(sum, (place) => `drain[${start} + ${place}u + lane]`)}
      workgroupBarrier();`;
  }

  /** After the last step `staged` is free too, and takes several fragments of each subgroup between two barriers. */
  #drainThroughStaged(sums: readonly number[]): string {
    const { side } = this.#layout.units;
    const atOnce = Math.floor((4 * STEPS_PER_TURN * this.#stepLength) / this.drainLength);
    const start = (at: number): string => `(subgroup * ${atOnce}u + ${at}u) * ${side ** 2 / 4}u`;
    const store = (sum: number, at: number): string =>
      `subgroupMatrixStore<row_major>(&staged, ${start(at)}, sum_${sum}, ${side / 4}u);`;
    const add = (sum: number, at: number): string =>
      this.#addToTotals(sum, (place) => `bitcast<f32>(staged[${start(at)} + ${place / 4}u + lane / 4u][lane % 4u])`);
    return repeat(Math.ceil(sums.length / atOnce), (round) => {
      const some = sums.slice(round * atOnce, (round + 1) * atOnce);
      return ["workgroupBarrier();", ...some.map(store), "workgroupBarrier();", ...some.map(add)].join("\n");
    });
  }
}
