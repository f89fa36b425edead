/** The rows or the columns of a tile that splits its own operands, and their way from buffers to `staged`. */
import { reference } from "../../../ir/build.ts";
import { upTo } from "../text.ts";
import type { PlainOperand } from "./plain-operands.ts";
import { type Half, STEPS_PER_TURN, type StagedFragment } from "./product-tiles.ts";
import { type Access, type SideContext, SideSources } from "./side-sources.ts";
import { type Offset, type ThreadShare, threadShare } from "./thread-shares.ts";

export const PIECES: readonly number[] = upTo(STEPS_PER_TURN);

/** One of the values that a thread has in a turn. */
export interface TurnValue {
  /** It can be assigned. */
  readonly code: string;
  /** Counted from the turn's first. */
  readonly iteration: string;
  /** Among the tile's lines, where the rows come first. */
  readonly line: string;
}

export class SplitSide {
  readonly name: "row" | "column";
  readonly operand: PlainOperand;
  readonly share: ThreadShare;
  readonly stagedLength: number;
  readonly #context: SideContext;
  readonly #sources: SideSources;
  /** Its first element in `staged`. */
  readonly #base: number;
  /** Elements of `staged` from high halves to their low ones, from a line (or slot) to the next, and between the buffers. */
  readonly #toLow: number;
  readonly #stride: number;
  readonly #toBuffer: number;

  constructor(context: SideContext, name: "row" | "column", operand: PlainOperand, base: number) {
    const { tiles, width } = context;
    const { side } = tiles.product.units;
    const cut = tiles[`${name}s`];
    this.name = name;
    this.operand = operand;
    this.share = threadShare(tiles, cut.size, operand.isAlongLoop, width);
    this.#context = context;
    this.#sources = new SideSources(context, name, operand, this.#accesses);
    this.#base = base;
    // Strides are odd, so that they start in different banks.
    if (this.share.byLines) {
      this.#toLow = side / 8;
      this.#toBuffer = 2 * this.#toLow;
      this.#stride = STEPS_PER_TURN * this.#toBuffer + 1;
      this.stagedLength = cut.size * this.#stride;
    } else {
      this.#toLow = cut.size / 8;
      this.#stride = 2 * this.#toLow + 1;
      this.#toBuffer = side * this.#stride;
      this.stagedLength = STEPS_PER_TURN * this.#toBuffer;
    }
  }

  /** Declares where the thread's values come from, and where they go. */
  route(): string {
    const { name, share } = this;
    const [line, slot] = [`${name}_line`, `${name}_slot`];
    const [outer, inner] = share.byLines ? [line, slot] : [slot, line];
    return `let ${line} = ${share.line};
      let ${slot} = ${share.slot};
      let ${name}_target = ${outer} * ${this.#stride}u + ${inner} / 8u;
      let ${name}_word = ${inner} % 8u / 2u;
      ${this.#sources.declare(line, `${STEPS_PER_TURN}u * ${slot}`)}`;
  }

  /** Loads the turn that begins with the iteration `first`, under the name `set`. All of it must lie in the loop. */
  fetch(set: string, first: string): string {
    const sources = this.#sources;
    return sources.accesses
      .map((access) => `var ${this.#nameOf(set, access)} = ${sources.load(access, first)};`)
      .join("\n");
  }

  values(set: string, pieces = PIECES): TurnValue[] {
    const firstLine = this.name === "row" ? 0 : this.#context.tiles.rows.size;
    const valueAt = (offset: Offset, piece: number): TurnValue => {
      const { access, component } = this.#find(offset, piece);
      return {
        code: `${this.#nameOf(set, access)}${this.#context.width === 1 ? "" : `.${"xyzw"[component]}`}`,
        iteration: `${STEPS_PER_TURN}u * ${this.name}_slot + ${STEPS_PER_TURN * offset.slot + piece}u`,
        line: `${this.name}_line + ${firstLine + offset.line}u`,
      };
    };
    return pieces.flatMap((piece) => this.share.offsets.map((offset) => valueAt(offset, piece)));
  }

  /** Turns the loaded elements into the operand's values. `zero` holds this back until it is known. */
  evaluate(set: string, zero: string): string {
    const { shader, printer } = this.#context;
    const { load, valueFrom } = this.operand;
    if (valueFrom(load) === load) return "";
    const evaluateOne = ({ code }: TurnValue): string => {
      const loaded = shader.names.standIn(`bitcast<f32>(bitcast<u32>(${code}) + ${zero})`, "f32");
      return `{\n${printer.using([valueFrom(reference(loaded, load.span))], (value) => `${code} = ${value};`)}\n}`;
    };
    return this.values(set).map(evaluateOne).join("\n");
  }

  /** The word of `staged` for one half of a piece's values `2 * pair` and the next. */
  word(pair: number, half: Half, buffer: number): string {
    const { line, slot } = this.share.offsets[2 * pair];
    const [outer, inner] = this.share.byLines ? [line, slot] : [slot, line];
    const element = this.#startOf(half, buffer) + outer * this.#stride + Math.floor(inner / 8);
    return `staged[${this.name}_target + ${element}u][${this.name}_word + ${(inner % 8) / 2}u]`;
  }

  /** `first` is the subgroup's first line, and `line` counts from there. */
  fragment(first: string, line: number, half: Half, buffer: number): StagedFragment {
    const { byLines } = this.share;
    const stride = this.#stride;
    const [toFirst, toLine] = byLines ? [`${first} * ${stride}u`, line * stride] : [`${first} / 8u`, line / 8];
    return { start: `${toFirst} + ${this.#startOf(half, buffer) + toLine}u`, stride, byLines };
  }

  #startOf(half: Half, buffer: number): number {
    return this.#base + buffer * this.#toBuffer + (half === "low" ? this.#toLow : 0);
  }

  get #accesses(): Access[] {
    const found = PIECES.flatMap((piece) => this.share.offsets.map((offset) => this.#find(offset, piece)));
    return found.filter(({ component }) => component === 0).map(({ access }) => access);
  }

  #find({ line, slot }: Offset, piece: number): { access: Access; component: number } {
    const iteration = STEPS_PER_TURN * slot + piece;
    const component = (this.operand.isAlongLoop ? iteration : line) % this.#context.width;
    const access = this.operand.isAlongLoop
      ? { line, iteration: iteration - component }
      : { line: line - component, iteration };
    return { access, component };
  }

  #nameOf(set: string, { line, iteration }: Access): string {
    return `${set}_${this.name}_${line}_${iteration}`;
  }
}

export function splitSides(
  context: SideContext,
  operands: readonly PlainOperand[],
): [rows: SplitSide, columns: SplitSide] {
  const rows = new SplitSide(context, "row", operands[0], 0);
  return [rows, new SplitSide(context, "column", operands[1], rows.stagedLength)];
}
