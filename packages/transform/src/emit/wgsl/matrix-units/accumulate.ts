/**
 * The loop on the matrix units. A step is one fragment's worth of iterations. Few threads fit beside each other, so
 * nothing else would hide a wait, and each step works on four: it multiplies its own fragments, reads the next step's
 * from workgroup memory, copies there those of the step after, and starts to fetch the next ones.
 */
import { inGroups, repeat, upTo } from "../text.ts";
import type { Cells } from "./cells.ts";
import { type Factor, type Half, lineInSlot, STEPS_PER_TURN } from "./product-tiles.ts";
import type { SplitLayout } from "./split-layout.ts";

export class Accumulation {
  readonly #layout: SplitLayout;
  readonly #cells: Cells;
  /** Elements that a staged line has for a step: its two halves. */
  readonly #stepLength: number;
  /** From one line to the next: its steps, and one more so that lines start in different banks. */
  readonly #lineStride: number;
  readonly #stagedLength: number;
  /** Elements that each thread copies in a step. */
  readonly #copies: number;

  constructor(layout: SplitLayout, cells: Cells) {
    this.#layout = layout;
    this.#cells = cells;
    this.#stepLength = layout.product.units.side / 4;
    this.#lineStride = STEPS_PER_TURN * this.#stepLength + 1;
    this.#stagedLength = layout.tileLines * this.#lineStride;
    this.#copies = (layout.tileLines * this.#stepLength) / layout.threads;
  }

  /** `drain` is free once the loop has ended. */
  get declarations(): string {
    return `var<workgroup> staged: array<vec4u, ${this.#stagedLength}>;
      var<workgroup> drain: array<vec4u, ${this.#cells.roomFor(1)}>;`;
  }

  get workgroupBytes(): number {
    return 16 * (this.#stagedLength + this.#cells.roomFor(1));
  }

  /** Leaves the last segment's sums in their fragments, and this thread's share of the others in `totals`. */
  loop(): string {
    const { product, sums, zeroFragment } = this.#layout;
    const { side } = product.units;
    const segment = product.tile.segment / side;
    const drain = (sum: number): string => `${this.#addToTotals("drain", [sum])}
      workgroupBarrier();
      sum_${sum} = ${zeroFragment};`;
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
      var totals: array<f32, ${this.#layout.resultsPerThread}>;
      ${repeat(sums, (sum) => `var sum_${sum} = ${zeroFragment};`)}
      for (var base = 0u; ; base += ${segment}u) {
        for (var at = base; at < min(steps, base + ${segment}u); at += ${STEPS_PER_TURN}u) {
          ${repeat(STEPS_PER_TURN, (step) => this.#step(step))}
        }
        if (base + ${segment}u >= steps) { break; }
        ${repeat(sums, drain)}
      }`;
  }

  /** Adds those too. `staged` is free by then, and takes several fragments of each subgroup between two barriers. */
  addLastSegment(): string {
    const atOnce = upTo(this.#layout.sums).filter((sum) => this.#cells.roomFor(sum + 1) <= this.#stagedLength).length;
    return inGroups(upTo(this.#layout.sums), atOnce)
      .map((sums) => `workgroupBarrier();\n${this.#addToTotals("staged", sums)}`)
      .join("\n");
  }

  /** Where one of this thread's copies comes from in the first step, and where it goes. */
  #route(copy: number): string {
    const { product, fragmentLength, threads } = this.#layout;
    const { side } = product.units;
    const [pair, perLine] = [2 * fragmentLength, side / 8];
    const [line, within, slot] = [`line_${copy}`, `within_${copy}`, `slot_${copy}`];
    return `let ${line} = (${copy * threads}u + thread) / ${pair}u * ${side}u;
      let ${within} = (${copy * threads}u + thread) % ${pair}u;
      let ${slot} = ${within} % ${fragmentLength}u / ${perLine}u;
      let source_${copy} = ${this.#layout.lineOf(line)} / ${side}u * steps * ${pair}u + ${within};
      let target_${copy} = (${line} + ${lineInSlot(slot)}) * ${this.#lineStride}u
        + ${within} / ${fragmentLength}u * ${perLine}u + ${within} % ${perLine}u;`;
  }

  #fetch(step: string, into = "fetched"): string {
    const offset = `min(${step}, steps - 1u) * ${2 * this.#layout.fragmentLength}u`;
    return repeat(this.#copies, (copy) => `${into}_${copy} = halves[source_${copy} + ${offset}];`);
  }

  #stage(buffer: number, from = "fetched"): string {
    return repeat(this.#copies, (copy) => `staged[${buffer * this.#stepLength}u + target_${copy}] = ${from}_${copy};`);
  }

  #read(factor: Factor, half: Half, buffer: number, opening: string): string {
    const stride = this.#lineStride;
    const first = factor === "left" ? "rows_in" : `(${this.#layout.rows.size}u + columns_in)`;
    const inLine = (buffer + (half === "low" ? 0.5 : 0)) * this.#stepLength;
    return this.#layout.read(factor, half, opening, (line) => ({
      start: `${first} * ${stride}u + ${line * stride + inLine}u`,
      stride,
      byLines: true,
    }));
  }

  #step(buffer: number): string {
    const staging = `${this.#stage(buffer)}\n${this.#fetch(`at + ${buffer + 3}u`)}`;
    return this.#layout.step((...place) => this.#read(...place), buffer, staging, "sum");
  }

  #addToTotals(through: string, sums: readonly number[]): string {
    const cells = this.#cells;
    const fragments = sums.map((sum) => `sum_${sum}`);
    return cells.pass(through, fragments, (value) =>
      repeat(sums.length, (at) =>
        repeat(cells.perFragment, (cell) => `totals[${cells.indexOf(sums[at], cell)}] += ${value(at, cell)};`),
      ),
    );
  }
}
