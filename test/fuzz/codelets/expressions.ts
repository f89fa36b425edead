/**
 * Random expressions whose value the spec fixes to the last bit, so that no tolerance can hide a fault. Integers are
 * exact by the spec. Floats are multiples of a small power of two, and are kept to as many bits as an `f32` has.
 */
import type { Dice } from "./dice.ts";
import type { Objects } from "./objects.ts";

/** Its size is at most 2^bits, and it is a multiple of 2^-fraction. */
export interface Float {
  code: string;
  bits: number;
  fraction: number;
}

export interface Scope {
  /** Counters, innermost last. */
  counters: string[];
  /** The index that no other iteration has. */
  own: string;
  integers: string[];
  floats: Float[];
  booleans: string[];
  /** Instances of `Pair`, and elements of `items`. */
  pairs: string[];
  items: string[];
}

/** What the float arrays hold. */
export const STORED = { bits: 4, fraction: 2 };
const F32_BITS = 24;
const EDGE_INTEGERS = [255, 256, 1000, 65537, 16777217, 48271, 2147483647, -2147483648, 2654435761, 4294967295];
const COMPARISONS = ["<", "<=", ">", ">=", "===", "!=="];

export class Expressions {
  /** Whether the call may rightly be left to the original. */
  mayBail = false;
  integerArrays = ["a", "b"];
  floatArrays = ["x", "y"];
  objects: Objects | undefined;

  /** `leafChance` is how often an expression ends before its depth is used up. */
  constructor(
    private readonly dice: Dice,
    private readonly leafChance: number,
  ) {}

  index(scope: Scope, depth = 1): string {
    const { dice } = this;
    const counter = dice.pick(scope.counters);
    const shift = dice.pick([1, 1, 2, 3, "m"]);
    return dice.weighted(
      [10, () => scope.own],
      [4, () => counter],
      [2, () => `${scope.own} ${dice.pick(["+", "-"])} ${shift}`],
      [1, () => `n - 1 - ${counter}`],
      [1, () => `${counter} * ${shift} + ${dice.pick(scope.counters)}`],
      [1, () => `${counter} - ${dice.pick(scope.counters)}`],
      [1, () => `(${counter} + n - ${shift}) % n`],
      [1, () => `Math.min(Math.max(${counter} ${dice.pick(["+", "-"])} ${shift}, 0), n - 1)`],
      [1, () => dice.pick([`${counter} >> 1`, `${counter} / 2`, `Math.floor(${counter} / m)`, `${counter} ^ 1`, "0"])],
      [depth > 0 ? 2 : 0, () => `${this.integer(scope, depth - 1)} ${dice.pick(["& 7", "% n", "% 5 + 2"])}`],
      [depth > 0 ? 1 : 0, () => this.integer(scope, depth - 1)],
      [
        depth > 0 ? 1 : 0,
        () => `Math.floor(${this.storable(scope, -1)}) * m + Math.round(${this.storable(scope, -1)})`,
      ],
    );
  }

  /** An integer that isn't a bare element, which could be `undefined`. */
  number(scope: Scope, depth: number): string {
    const code = this.integer(scope, depth);
    return code.endsWith("]") ? `(${code} * 1)` : code;
  }

  integer(scope: Scope, depth: number): string {
    const { dice } = this;
    if (depth >= 0 && this.objects && dice.chance(0.2)) return this.objects.integer(scope, depth);
    if (depth <= 0 || dice.chance(this.leafChance)) return this.#integerLeaf(scope, depth);
    const any = () => this.integer(scope, depth - 1);
    const number = () => this.number(scope, depth - 1);
    const rounding = () => `Math.${dice.pick(["floor", "ceil", "round", "trunc"])}`;
    return dice.weighted(
      [8, () => `(${any()} ${dice.pick(["+", "-", "*"])} ${any()})`],
      [2, () => `(${any()} % ${this.#divisor(scope, depth)})`],
      // Without the `+`, TypeScript may take `<< (` for the start of type arguments.
      [4, () => `(${any()} ${dice.pick(["&", "|", "^", "<< +", ">>", ">>>"])} ${any()})`],
      [2, () => `(${any()} ${dice.pick(["| 0", ">>> 0", ">> 3", "<< 4", "& 255", ">>> 28"])})`],
      [1, () => `(${dice.pick(["-", "~", "~~"])}(${any()}))`],
      [2, () => `${rounding()}(${this.quotient(scope, depth)})`],
      [1, () => `(${this.quotient(scope, depth)} | 0)`],
      [2, () => `Math.${dice.pick(["min", "max", "imul"])}(${any()}, ${any()})`],
      [1, () => `Math.${dice.pick(["abs", "sign", "clz32", "floor", "fround"])}(${any()})`],
      [2, () => `(${this.boolean(scope, depth - 1)} ? ${number()} : ${number()})`],
      [0.5, () => `(${number()} ${dice.pick(["||", "&&"])} ${number()})`],
      [0.5, () => `Number(${this.boolean(scope, depth - 1)})`],
      [1.5, () => `(${rounding()}(${this.float(scope, depth - 1).code}) ${dice.pick(["| 0", ">>> 0", "& 255"])})`],
      [0.5, () => `(${this.float(scope, depth - 1).code} | 0)`],
      [0.3, () => dice.pick([`((${any()} % 100) ** ${dice.between(2, 5)})`, `(2 ** (${any()} & 31))`])],
      [0.3, () => `Math.floor(Math.sqrt(${any()}))`],
      [0.1, () => `${rounding()}(Math.${dice.pick(["log2", "log10", "cbrt"])}(${any()} >>> 0))`],
      [0.5, () => dice.pick([`mix(${number()}, ${number()})`, `clamp(${number()}, ${number()})`])],
      [0.1, () => this.#bailing(`(${dice.pick(this.integerArrays)}[${this.index(scope, 0)}] ?? 3)`)],
    );
  }

  quotient(scope: Scope, depth: number): string {
    return `(${this.integer(scope, depth - 1)} / ${this.#divisor(scope, depth)})`;
  }

  /** An integer small enough that thousands of them add up exactly in any order. */
  term(scope: Scope, depth: number): string {
    const limit = this.dice.pick(["| 0", ">>> 0", "% 1000", "& 255", "% 1e11"]);
    return this.dice.chance(0.4)
      ? this.#load(this.integerArrays, scope, 0)
      : `(${this.integer(scope, depth)} ${limit})`;
  }

  boolean(scope: Scope, depth: number): string {
    const { dice } = this;
    if (depth >= 0 && this.objects && dice.chance(0.25)) return this.objects.boolean(scope);
    const compare = (left: string, right: string) => {
      const operator = dice.pick(COMPARISONS);
      // TypeScript takes `a < (b > (` for the start of type arguments.
      return operator === "<" && /^\(*\w+ > /.test(right) ? `(${right} > ${left})` : `(${left} ${operator} ${right})`;
    };
    const counter = dice.pick(scope.counters);
    const predicate = () => `Number.${dice.pick(["isNaN", "isFinite", "isInteger"])}`;
    const float = () => `(${this.float(scope, depth - 1).code} * 1)`;
    return dice.weighted(
      [4, () => compare(this.number(scope, depth - 1), this.number(scope, depth - 1))],
      [
        4,
        () =>
          compare(
            dice.pick([counter, `${counter} + 1`, scope.own]),
            dice.pick(["0", "2", "n - 1", "m", "n / 2", ...scope.counters]),
          ),
      ],
      [2, () => compare(float(), float())],
      [1, () => compare(this.quotient(scope, depth), this.number(scope, depth - 1))],
      [0.5, () => `(1 / ${this.number(scope, depth)} < 0)`],
      [
        0.7,
        () =>
          `${predicate()}(${dice.pick([float, () => this.number(scope, depth), () => this.quotient(scope, depth)])()})`,
      ],
      [0.5, () => `!${this.integer(scope, depth - 1)}`],
      [1, () => dice.pick(scope.booleans)],
      [
        depth > 0 ? 3 : 0,
        () => `(${this.boolean(scope, depth - 1)} ${dice.pick(["&&", "||"])} ${this.boolean(scope, depth - 1)})`,
      ],
    );
  }

  float(scope: Scope, depth: number): Float {
    const float =
      depth <= 0 || this.dice.chance(this.leafChance)
        ? this.#floatLeaf(scope, depth)
        : this.#floatOperation(scope, depth);
    return float.bits + float.fraction <= F32_BITS ? float : this.#floatLeaf({ ...scope, floats: [] }, 0);
  }

  /** A float that the arrays of floats can take back. */
  storable(scope: Scope, depth: number): string {
    const { code, bits, fraction } = this.float(scope, depth);
    const coarse = fraction > STORED.fraction ? `Math.floor(${code} * 4) / 4` : code;
    return bits > STORED.bits ? `(${coarse}) % 16` : coarse;
  }

  /** One rounded operation on exact operands, which is right to a few units in the last place. */
  approximate(scope: Scope): string {
    const { dice } = this;
    const operand = () => this.float(scope, 1).code;
    const unary =
      "sqrt cbrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh";
    return dice.weighted(
      [3, () => `Math.${dice.pick(unary.split(" "))}(${operand()})`],
      [1, () => `Math.${dice.pick(["hypot", "pow"])}(${operand()}, ${operand()})`],
      [1, () => `Math.atan2(Math.abs(${operand()}), ${operand()} + 0.125)`],
      [1, () => `${operand()} / Math.abs(${operand()})`],
      [1, () => `${this.term(scope, 2)} ${dice.pick(["* 0.1", "/ 3", "* 1e-3"])}`],
    );
  }

  #floatOperation(scope: Scope, depth: number): Float {
    const { dice } = this;
    const [a, b] = [this.float(scope, depth - 1), this.float(scope, depth - 1)];
    const either = { bits: Math.max(a.bits, b.bits), fraction: Math.max(a.fraction, b.fraction) };
    return dice.weighted<Float>(
      [4, () => ({ ...either, code: `(${a.code} ${dice.pick(["+", "-"])} ${b.code})`, bits: either.bits + 1 })],
      [3, () => ({ code: `(${a.code} * ${b.code})`, bits: a.bits + b.bits, fraction: a.fraction + b.fraction })],
      [1, () => ({ ...a, code: `(${a.code} / 4)`, fraction: a.fraction + 2 })],
      [1, () => ({ ...either, code: `(${a.code} % ${b.code})` })],
      [1, () => ({ ...either, code: `Math.${dice.pick(["min", "max"])}(${a.code}, ${b.code})` })],
      [
        1,
        () => ({
          ...a,
          code: `${dice.pick(["Math.abs", "Math.round", "Math.floor", "Math.sign", "Math.fround"])}(${a.code})`,
        }),
      ],
      [0.5, () => ({ ...a, code: `(-(${a.code}))` })],
      [1, () => ({ ...either, code: `(${this.boolean(scope, depth - 1)} ? ${a.code} * 1 : ${b.code} * 1)` })],
      [0.3, () => ({ ...either, code: `(${a.code} || ${b.code} * 1)` })],
    );
  }

  #floatLeaf(scope: Scope, depth: number): Float {
    const { dice } = this;
    if (depth >= 0 && this.objects && dice.chance(0.3))
      return { ...STORED, code: `${this.objects.item(scope)}.weight` };
    return dice.weighted<Float>(
      [6, () => ({ ...STORED, code: this.#load(this.floatArrays, scope, depth) })],
      [scope.floats.length > 0 ? 3 : 0, () => dice.pick(scope.floats)],
      [2, () => ({ ...STORED, code: dice.pick(["s", "s", "0.25", "1.5", "(-2.75)", "2", "0"]) })],
      [depth >= 0 ? 1 : 0, () => ({ bits: 4, fraction: 0, code: `(${this.integer(scope, depth - 1)} % 16)` })],
    );
  }

  #integerLeaf(scope: Scope, depth: number): string {
    const { dice } = this;
    return dice.weighted(
      [6, () => this.#load(this.integerArrays, scope, depth)],
      [4, () => dice.pick(scope.counters)],
      [scope.integers.length > 0 ? 4 : 0, () => dice.pick(scope.integers)],
      [3, () => `(${dice.between(-3, 9)})`],
      [1, () => `(${dice.pick(EDGE_INTEGERS)})`],
      [2, () => dice.pick(["k", "k", "n", "m", "a.length"])],
    );
  }

  #divisor(scope: Scope, depth: number): string {
    return this.dice.chance(0.6)
      ? this.dice.pick(["2", "3", "7", "256", "m", "k", "2147483647"])
      : this.integer(scope, depth - 1);
  }

  #load(arrays: readonly string[], scope: Scope, depth: number): string {
    return `${this.dice.pick(arrays)}[${this.index(scope, depth >= 0 && this.dice.chance(0.6) ? 1 : 0)}]`;
  }

  #bailing(code: string): string {
    this.mayBail = true;
    return code;
  }
}
