/**
 * The loop of a tile that splits its own operands. As in `Accumulation`, each step multiplies its own fragments, reads the
 * next step's, and stages those of the step after.
 *
 * A turn splits what it loads before it ends, or the driver would put off the loads until the next turn, and then wait for them.
 * The pieces are then a step late for their turn: the first goes to its second step, and the second to the step after. A
 * block's last turn gives its second piece to the block's first step.
 */
import { repeat } from "../text.ts";
import { type GuessedScales, LOW_EXPONENT } from "./guessed-scales.ts";
import type { ProductTiles, ReadFragments } from "./product-tiles.ts";
import type { Pair, QuadSide } from "./quad-sides.ts";

/** With fewer in the loop's body, the driver unrolls it until its registers spill. */
const TURNS_IN_BODY = 2;
const PIECES = [0, 1];

export class SplittingLoop {
  readonly #tiles: ProductTiles;
  readonly #sides: readonly QuadSide[];
  readonly #scales: GuessedScales;
  readonly #count: string;

  constructor(tiles: ProductTiles, sides: readonly QuadSide[], scales: GuessedScales, count: string) {
    this.#tiles = tiles;
    this.#sides = sides;
    this.#scales = scales;
    this.#count = count;
  }

  /** Declares the number of `turns`. Each of a block's two segments needs one. */
  prepare(): string {
    return `let turns = max(2u, ceil_div(${this.#count}, ${this.#tiles.turnLength}u));
      ${this.#eachSide((side) => `let ${side.name}_group = ${side.group};\n${side.route()}`)}`;
  }

  /**
   * Multiplies one block, on scales of its own. The high halves' products go to one set of fragments, and the others to
   * another. Halfway the sets change places, so that neither takes more than a segment of large terms. A result is then its
   * `sum`, plus its `rest` less `LOW_EXPONENT`.
   */
  multiplyBlock(block: string, blocks: string): string {
    const { sums, zeroFragment } = this.#tiles;
    const exchange = (sum: number): string => `{
      let large = subgroupMatrixScalarMultiply(sum_${sum}, 0x1p${LOW_EXPONENT}f);
      sum_${sum} = subgroupMatrixScalarMultiply(rest_${sum}, 0x1p-${LOW_EXPONENT}f);
      rest_${sum} = large;
    }`;
    return `let first_turn = turns * ${block} / ${blocks};
      let own_turns = turns * (${block} + 1u) / ${blocks} - first_turn;
      let last_turn = first_turn + own_turns - 1u;
      ${this.#begin()}
      ${repeat(sums, (sum) => `var sum_${sum} = ${zeroFragment};\nvar rest_${sum} = ${zeroFragment};`)}
      for (var segment = 0u; ; segment++) {
        let stop = first_turn + own_turns * (segment + 1u) / 2u;
        for (var turn = first_turn + own_turns * segment / 2u; ; turn += ${TURNS_IN_BODY}u) {
          ${repeat(TURNS_IN_BODY, (at) => `${this.#turn(`turn + ${at + 1}u`)}\nif (turn + ${at + 1}u >= stop) { break; }`)}
        }
        // This is 1, but the driver can't know it, and so makes no copy of the loop.
        if (segment == groups.z) { break; }
        ${repeat(sums, exchange)}
      }
      ${this.#scales.countLosses("own_turns")}`;
  }

  /** Up to the first step's first fragments. */
  #begin(): string {
    const scales = this.#scales;
    return `${this.#eachSide((side) => side.fetch("first", this.#firstOf("first_turn")))}
      ${this.#eachSide((side) => side.fetch("last", this.#firstOf("last_turn")))}
      ${this.#eachSide((side) => `${side.evaluate("first", "0u")}\n${side.evaluate("last", "0u")}`)}
      ${scales.guess("first", "last")}
      ${this.#eachSide((side) => scales.watch(side, "first"))}
      ${this.#eachPair("", PIECES, (halves) => `var ${halves}: vec2u;`)}
      ${this.#split("last", "last_turn", [1])}
      ${this.#stage(1)}
      ${this.#split("first", "first_turn", PIECES)}
      ${this.#stage(0)}
      workgroupBarrier();
      ${this.#read("left", "low", 0, "var ")}
      ${this.#read("right", "high", 0, "var ")}`;
  }

  #turn(next: string): string {
    const scales = this.#scales;
    const receive = `${this.#eachSide((side) => side.evaluate("fetched", scales.lateZero))}
      ${this.#eachSide((side) => scales.watch(side, "fetched"))}
      ${this.#split("fetched", next, PIECES)}`;
    return `{
      ${this.#eachSide((side) => side.fetch("fetched", this.#firstOf(next)))}
      ${this.#tiles.step(this.#read, 0, this.#stage(1), "rest")}
      ${this.#tiles.step(this.#read, 1, `${receive}\n${this.#stage(0)}`, "rest")}
    }`;
  }

  #firstOf(turn: string): string {
    return `(${turn}) * ${this.#tiles.turnLength}u`;
  }

  #eachSide(code: (side: QuadSide) => string): string {
    return this.#sides.map(code).join("\n");
  }

  /** `halves` names the variable that holds the pair once it is split. */
  #eachPair(
    quads: string,
    pieces: readonly number[],
    code: (halves: string, pair: Pair, side: QuadSide) => string,
  ): string {
    const ofPiece = (side: QuadSide, piece: number): string[] =>
      side.pairs(quads, piece, 1 - piece).map((pair, at) => code(`halves_${side.name}_${piece}_${at}`, pair, side));
    return this.#eachSide((side) => pieces.flatMap((piece) => ofPiece(side, piece)).join("\n"));
  }

  /** Past the last iteration, one side's zeros are enough. */
  #split(quads: string, turn: string, pieces: readonly number[]): string {
    const zeroed = this.#sides.find((side) => side.operand.isAlongLoop) ?? this.#sides[0];
    return this.#eachPair(quads, pieces, (halves, pair, side) => {
      const isReal = side === zeroed ? `${this.#firstOf(turn)} + ${pair.iteration} < ${this.#count}` : undefined;
      return `${halves} = ${this.#scales.split(side, pair, isReal)};`;
    });
  }

  /**
   * Threads write different words of one vector, which every compiler for these units stores singly. `staged` needs
   * vectors so that its fragments are aligned. Neighbouring words are written in a row, so that their stores can be joined.
   */
  #stage(piece: number): string {
    const store = (isLow: boolean): string =>
      this.#eachPair("", [piece], (halves, { element, word }, { toLow }) =>
        isLow ? `staged[${element} + ${toLow}u][${word}] = ${halves}.y;` : `staged[${element}][${word}] = ${halves}.x;`,
      );
    return `${store(false)}\n${store(true)}`;
  }

  readonly #read: ReadFragments = (factor, half, buffer, opening) => {
    const [side, first] = factor === "left" ? [this.#sides[0], "rows_in"] : [this.#sides[1], "columns_in"];
    return this.#tiles.read(factor, half, opening, (line) => {
      const high = side.fragment(first, line, buffer);
      return half === "high" ? high : { ...high, start: `${high.start} + ${side.toLow}u` };
    });
  };
}
