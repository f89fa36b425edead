/**
 * A tile that splits its own operands must scale each line before it has seen it, so it goes by the first and last turns
 * of each block. Low halves are scaled up further, and summed apart, so that a guess may be far off. An element that is too large becomes an
 * infinity, which the results show. Each thread keeps the least that it met, in case that was too small.
 */
import { repeat, upTo } from "../text.ts";
import { MODERATE_EXPONENT, type ProductTiles } from "./product-tiles.ts";
import type { Pair, QuadSide } from "./quad-sides.ts";

/** The greatest element that was seen gets this exponent. Others may be 2^6 times as large, or 2^23 times as small. */
const GUESSED_EXPONENT = 9;
/** Low halves are this power of two larger than their worth. */
export const LOW_EXPONENT = 11;
const LEAST_NORMAL_HALF = 2 ** -14;
/**
 * A smaller element loses up to half of the least f16 in its low half, and as much again with the product of the low
 * halves. That, times the greatest f16, must be under 2^-21 of the terms' magnitudes.
 */
const LEAST_SIZE_PER_LOSS = 2 ** (-24 - LOW_EXPONENT + 16 + 21);

export class GuessedScales {
  readonly #tiles: ProductTiles;
  readonly #sides: readonly QuadSide[];
  /** The last of `scales` stays zero. */
  readonly #none: number;

  constructor(tiles: ProductTiles, sides: readonly QuadSide[]) {
    this.#tiles = tiles;
    this.#sides = sides;
    this.#none = sides[0].groups + sides[1].groups;
  }

  /** `factors` undo the lines' scales. */
  get declarations(): string {
    return `var<workgroup> scales: array<vec4f, ${this.#none + 1}>;
      var<workgroup> factors: array<f32, ${this.#tiles.tileLines}>;
      var<workgroup> lossy_terms: atomic<u32>;

      fn greatest_in(quad: vec4f) -> f32 { return max(max(abs(quad.x), abs(quad.y)), max(abs(quad.z), abs(quad.w))); }

      // Zeros wrap round to the top.
      fn least_in(quad: vec4f, two: u32, others: u32) -> u32 {
        let ranks = bitcast<vec4u>(quad) * two - 1u;
        return min(min(min(min(others, ranks.x), ranks.y), ranks.z), ranks.w);
      }

      fn split(pair: vec2f) -> vec2u {
        let high = pack2x16float(pair) + opaque_zero;
        return vec2u(high, pack2x16float((pair - unpack2x16float(high)) * 0x1p${LOW_EXPONENT}f));
      }`;
  }

  get workgroupBytes(): number {
    return 16 * (this.#none + 2) + 4 * this.#tiles.tileLines;
  }

  /** Zero, but not known before the last barrier. Work that uses it can't be moved up, to where its loads are still under way. */
  get lateZero(): string {
    return `bitcast<u32>(scales[${this.#none}].x)`;
  }

  /** From the quads with these names. It needs `staged` to be free. */
  guess(first: string, last: string): string {
    const { threads, rows } = this.#tiles;
    const share = (side: QuadSide, at: number): string =>
      `staged[${at * threads}u + thread] = bitcast<vec4u>(max(${side.greatest(first)}, ${side.greatest(last)}));
      var least_${side.name} = 0xffffffffu;`;
    const decide = (side: QuadSide, at: number): string => {
      const seen = upTo(side.members).map((member) => `staged[${at * threads}u + ${side.member("own", member)}]`);
      const fold = (pick: string): string => seen.reduce((others, one) => `${pick}(${others}, ${one})`);
      const record = (line: string, component: number): string =>
        `factors[${at * rows.size}u + ${line}] = bitcast<f32>((127 - exponents[${component}]) << 23u);`;
      return `if (thread - ${this.#firstOf(side)}u < ${side.groups}u) {
        let own = thread - ${this.#firstOf(side)}u;
        let of_line = ${fold("max")};
        // A few elements among zeros say little, so such a line goes by its neighbours.
        let of_all = subgroupMax(max(max(of_line.x, of_line.y), max(of_line.z, of_line.w)));
        let greatest = select(of_line, vec4u(of_all), ${fold("min")} == vec4u());
        let wanted = ${GUESSED_EXPONENT} - select(vec4i(greatest >> vec4u(23u)) - 127, vec4i(), greatest == vec4u());
        let exponents = clamp(wanted, vec4i(-${MODERATE_EXPONENT}), vec4i(${MODERATE_EXPONENT}));
        scales[thread] = bitcast<vec4f>((127 + exponents) << vec4u(23u));
        ${side.linesOf("own").map(record).join("\n")}
      }`;
    };
    return `if (thread == 0u) { atomicStore(&lossy_terms, 0u); }
      ${this.#sides.map(share).join("\n")}
      workgroupBarrier();
      ${this.#sides.map(decide).join("\n")}
      workgroupBarrier();`;
  }

  watch(side: QuadSide, quads: string): string {
    const least = `least_${side.name}`;
    const names = side.quadNames(quads);
    return repeat(names.length, (at) => `${least} = least_in(${names[at]}, 2u + ${this.lateZero}, ${least});`);
  }

  /** The pair's halves, which are zeros unless `isReal` holds. */
  split(side: QuadSide, { values, swizzle }: Pair, isReal = "true"): string {
    return `split(${values} * scales[select(${this.#none}u, ${this.#groupOf(side)}, ${isReal})].${swizzle})`;
  }

  /** After the loop. `leastSize` holds past the next barrier. */
  countLosses(turns: string): string {
    const count = (side: QuadSide): string => `{
      let own = scales[${this.#groupOf(side)}];
      let least_exact = ${LEAST_NORMAL_HALF}f / min(min(own.x, own.y), min(own.z, own.w));
      if (least_${side.name} / 2u < bitcast<u32>(least_exact)) {
        atomicAdd(&lossy_terms, ${turns} * ${this.#tiles.turnLength / side.members}u);
      }
    }`;
    return this.#sides.map(count).join("\n");
  }

  /** A scaled result stands if the magnitudes of its terms add up to this much. */
  get leastSize(): string {
    return `f32(atomicLoad(&lossy_terms)) * ${LEAST_SIZE_PER_LOSS}f`;
  }

  #firstOf(side: QuadSide): number {
    return side === this.#sides[0] ? 0 : this.#sides[0].groups;
  }

  #groupOf(side: QuadSide): string {
    return `${this.#firstOf(side)}u + ${side.name}_group`;
  }
}
