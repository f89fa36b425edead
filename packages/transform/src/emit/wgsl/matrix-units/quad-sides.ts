/**
 * The rows or the columns of a tile that splits its own operands, and their way from buffers to `staged`.
 *
 * A turn's iterations are loaded together, as quads. The first two of every four go to one step, and the others to
 * another: these are the turn's two pieces. Threads that have the same lines make a group, which shares one vector of `scales`.
 */
import { reference } from "../../../ir/build.ts";
import type { StatementPrinter } from "../print-statements.ts";
import type { Cut, ShaderBuilder } from "../shader-builder.ts";
import { repeat, upTo } from "../text.ts";
import { lineInSlot, type ProductTiles, STEPS_PER_TURN, type StagedFragment } from "./product-tiles.ts";
import type { QuadOperand } from "./quad-operands.ts";

export interface SideContext {
  readonly tiles: ProductTiles;
  readonly shader: ShaderBuilder;
  readonly printer: StatementPrinter;
  /** The number of iterations. */
  readonly count: string;
  counterAt(ordinal: string): string;
}

/** Two elements that become one word of high halves, and one of low halves. */
export interface Pair {
  readonly values: string;
  /** Their scales, as a swizzle of the group's. */
  readonly swizzle: string;
  /** Their iteration, or the first of their quad's, counted from the turn's first. */
  readonly iteration: string;
  /** Where the high halves go: an element of `staged`, and its word. */
  readonly element: string;
  readonly word: string;
}

export abstract class QuadSide {
  readonly name: "row" | "column";
  readonly operand: QuadOperand;
  protected readonly context: SideContext;
  protected readonly cut: Cut;
  protected readonly side: number;
  /** Its first element in `staged`. */
  protected readonly base: number;

  constructor(context: SideContext, name: "row" | "column", operand: QuadOperand, base: number) {
    this.name = name;
    this.operand = operand;
    this.context = context;
    this.cut = context.tiles[`${name}s`];
    this.side = context.tiles.product.units.side;
    this.base = base;
  }

  /** Quads that each thread loads in a turn. */
  get quads(): number {
    const { turnLength, threads } = this.context.tiles;
    return (this.cut.size * turnLength) / 4 / threads;
  }

  /** Threads in a group. */
  get members(): number {
    return this.context.tiles.threads / this.groups;
  }

  abstract readonly groups: number;
  abstract readonly stagedLength: number;
  /** Elements from a high half to its low one. */
  abstract readonly toLow: number;
  /** The thread's group. */
  abstract readonly group: string;
  abstract member(group: string, member: number): string;
  /** The group's lines, in the order of its scales. */
  abstract linesOf(group: string): string[];
  /** Of the group's lines, the greatest magnitudes among the quads with this name. */
  abstract greatest(quads: string): string;
  abstract route(): string;
  /** The position of a quad of the turn that begins with the iteration `first`. Those past the end repeat the last. */
  protected abstract position(quad: number, first: string): string;
  abstract pairs(quads: string, piece: number, buffer: number): Pair[];
  /** Of the high halves. `first` is the subgroup's first line, and `line` counts from there. */
  abstract fragment(first: string, line: number, buffer: number): StagedFragment;

  quadNames(quads: string): string[] {
    return upTo(this.quads).map((quad) => `${quads}_${this.name}_${quad}`);
  }

  fetch(into: string, first: string): string {
    const array = this.context.shader.names.of(this.operand.load.array, "a");
    return this.quadNames(into)
      .map((name, quad) => `var ${name} = ${array}[${this.position(quad, first)}];`)
      .join("\n");
  }

  /** Turns the loaded elements into the operand's values. `zero` holds this back until it is known. */
  evaluate(quads: string, zero: string): string {
    const { shader, printer } = this.context;
    const { load, valueFrom } = this.operand;
    if (valueFrom(load) === load) return "";
    const evaluateOne = (element: string): string => {
      const loaded = shader.names.standIn(`bitcast<f32>(bitcast<u32>(${element}) + ${zero})`, "f32");
      return `{\n${printer.using([valueFrom(reference(loaded, load.span))], (value) => `${element} = ${value};`)}\n}`;
    };
    return this.quadNames(quads)
      .flatMap((name) => [..."xyzw"].map((component) => evaluateOne(`${name}.${component}`)))
      .join("\n");
  }

  /** Declares the position of the quad that starts at an iteration of a line. Lines past the edge repeat the last `run`. */
  protected locate(name: string, line: string, ordinal: string, run: number): string {
    const { shader, printer, counterAt } = this.context;
    const { names, bindings } = shader;
    const { array, index } = this.operand.load;
    const { axis } = this.cut;
    const corner = this.name === "row" ? "top" : "left";
    return `var ${name}: u32;
      {
        let ${names.of(axis)} = min(${corner} + i32(${line}), ${bindings.to(axis)} - ${run});
        ${counterAt(ordinal)}
        ${printer.using([index], (code) => `${name} = u32((${bindings.origin(array)} + ${code}) >> 2u);`)}
      }`;
  }
}

/** Each quad holds four iterations of a line. A line is staged with both steps' halves side by side. */
class AlongLoop extends QuadSide {
  readonly #lanes = this.context.tiles.turnLength / 4;
  readonly groups = this.context.tiles.threads / this.#lanes;
  readonly toLow = this.side / 8;
  readonly #stride = STEPS_PER_TURN * 2 * this.toLow + 1;
  readonly stagedLength = this.cut.size * this.#stride;
  readonly group = `thread / ${this.#lanes}u`;
  readonly #lane = `thread % ${this.#lanes}u`;

  member(group: string, member: number): string {
    return `${group} * ${this.#lanes}u + ${member}u`;
  }

  linesOf(group: string): string[] {
    return upTo(this.quads).map((quad) => `${lineInSlot(group)} + ${quad * this.groups}u`);
  }

  greatest(quads: string): string {
    const names = this.quadNames(quads);
    return `vec4f(${upTo(4).map((line) => `greatest_in(${names[line % names.length]})`)})`;
  }

  route(): string {
    const lines = this.linesOf(`${this.name}_group`);
    return `${repeat(this.quads, (quad) => this.locate(`${this.name}_source_${quad}`, lines[quad], "0u", 1))}
      let ${this.name}_target = (${lines[0]}) * ${this.#stride}u + ${this.#lane} / 4u;`;
  }

  protected position(quad: number, first: string): string {
    return `${this.name}_source_${quad} + min(${first} / 4u + ${this.#lane}, ${this.context.count} / 4u - 1u)`;
  }

  pairs(quads: string, piece: number, buffer: number): Pair[] {
    return this.quadNames(quads).map((name, quad) => ({
      values: `${name}.${piece === 0 ? "xy" : "zw"}`,
      swizzle: "xyzw"[quad].repeat(2),
      iteration: `${this.#lane} * 4u`,
      element: `${this.name}_target + ${this.#place(quad * this.groups, buffer)}u`,
      word: "thread % 4u",
    }));
  }

  fragment(first: string, line: number, buffer: number): StagedFragment {
    const stride = this.#stride;
    return { start: `${first} * ${stride}u + ${this.#place(line, buffer)}u`, stride, byLines: true };
  }

  #place(line: number, buffer: number): number {
    return this.base + line * this.#stride + buffer * 2 * this.toLow;
  }
}

/** Each quad holds an iteration of four lines. An iteration is staged with all lines' high halves, and then their low ones. */
class AcrossLoop extends QuadSide {
  readonly groups = this.cut.size / 4;
  readonly toLow = this.cut.size / 8;
  readonly #stride = 2 * this.toLow + 1;
  readonly stagedLength = this.context.tiles.turnLength * this.#stride;
  readonly group = `thread % ${this.groups}u`;
  /** Which of a step's iterations the thread's first quad holds. */
  readonly #slot = `(thread / ${this.groups}u)`;

  member(group: string, member: number): string {
    return `${group} + ${member * this.groups}u`;
  }

  linesOf(group: string): string[] {
    return upTo(4).map((line) => `4u * ${group} + ${line}u`);
  }

  greatest(quads: string): string {
    return this.quadNames(quads).reduce((others, name) => `max(${others}, abs(${name}))`, "vec4f()");
  }

  route(): string {
    const { name } = this;
    const [line] = this.linesOf(`${name}_group`);
    return `${this.locate(`${name}_source`, line, "0u", 4)}
      ${this.locate(`${name}_next`, line, "1u", 4)}
      let ${name}_target = ${this.#slot} * ${this.#stride}u + ${name}_group / 2u;`;
  }

  protected position(quad: number, first: string): string {
    const { name } = this;
    const iteration = `min(${first} + ${this.#iteration(quad)}, ${this.context.count} - 1u)`;
    return `${name}_source + ${iteration} * (${name}_next - ${name}_source)`;
  }

  pairs(quads: string, piece: number, buffer: number): Pair[] {
    return this.quadNames(quads).flatMap((name, quad) => {
      if (quad % STEPS_PER_TURN !== piece) return [];
      const slot = buffer * this.side + Math.floor(quad / STEPS_PER_TURN) * this.members;
      return ["xy", "zw"].map((swizzle, word) => ({
        values: `${name}.${swizzle}`,
        swizzle,
        iteration: this.#iteration(quad),
        element: `${this.name}_target + ${this.base + slot * this.#stride}u`,
        word: `thread % 2u * 2u + ${word}u`,
      }));
    });
  }

  fragment(first: string, line: number, buffer: number): StagedFragment {
    const stride = this.#stride;
    return { start: `${first} / 8u + ${this.base + buffer * this.side * stride + line / 8}u`, stride, byLines: false };
  }

  #iteration(quad: number): string {
    const offset = 2 * (Math.floor(quad / STEPS_PER_TURN) * this.members + (quad % STEPS_PER_TURN));
    return `${this.#slot} / 2u * 4u + ${this.#slot} % 2u + ${offset}u`;
  }
}

export function quadSides(context: SideContext, operands: readonly QuadOperand[]): [rows: QuadSide, columns: QuadSide] {
  const make = (name: "row" | "column", operand: QuadOperand, base: number): QuadSide =>
    new (operand.isAlongLoop ? AlongLoop : AcrossLoop)(context, name, operand, base);
  const rows = make("row", operands[0], 0);
  return [rows, make("column", operands[1], rows.stagedLength)];
}
