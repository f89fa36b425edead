/** Random nests of the shapes that have schedules of their own. Their sums are exact in any order. */
import type { Dice } from "../dice.ts";
import { type Counter, Nest } from "./nest.ts";

const BATCH: Counter = { name: "b", size: "s" };
const ROW: Counter = { name: "i", size: "n" };
const COLUMN: Counter = { name: "j", size: "m" };
const DEPTH: Counter = { name: "t", size: "k" };

interface Fold {
  start: string;
  update: string[];
  result: string;
}

export class Shapes {
  readonly nest: Nest;
  #folds = 0;

  constructor(private readonly dice: Dice) {
    this.nest = new Nest(dice);
  }

  any(): string[] {
    return this.dice.weighted(
      [5, () => this.#product()],
      [2, () => this.#convolution()],
      [5, () => this.#rows()],
      [4, () => this.#stencil()],
      [3, () => this.#pairs()],
      [2, () => this.#scatter()],
      [2, () => this.#transpose()],
    );
  }

  #product(): string[] {
    const { dice, nest } = this;
    const batch = dice.chance(0.25) ? [BATCH] : [];
    const operand = (...counters: Counter[]) => nest.element([...(dice.chance(0.7) ? batch : []), ...counters]);
    const [left, right] = [operand(ROW, DEPTH), operand(DEPTH, COLUMN)];
    const axes = [...batch, ...nest.shuffled([ROW, COLUMN])];
    if (dice.chance(0.25)) {
      const update = `${nest.element(axes, "output")} ${dice.pick(["+=", "-="])} ${left} * ${right};`;
      return nest.loops(nest.shuffled([...axes, DEPTH]), this.#guarded([update], axes));
    }
    const folds = this.#several(() => this.#fold(this.#term(left, dice.chance(0.8) ? right : operand(COLUMN, DEPTH))));
    const updates = this.#guarded(
      folds.flatMap(({ update }) => update),
      [DEPTH, dice.pick(axes)],
    );
    return this.#points(axes, folds, nest.loop(DEPTH, updates));
  }

  #convolution(): string[] {
    const { dice, nest } = this;
    const [taps, stride] = [dice.pick([2, 3, 5]), dice.pick([1, 1, 2])];
    const [channel, tap] = [
      { name: "c", size: "s" },
      { name: "d", size: `${taps}` },
    ];
    const isPadded = dice.chance(0.5);
    const signal = nest.array([channel, { name: "x", size: isPadded ? "m" : `(m * ${stride} + ${taps})` }], "input");
    const fold = this.#fold(`${signal("c", "x")} * ${nest.element([ROW, channel, tap])}`);
    const inside = isPadded ? ["if (x < 0 || x >= m) continue;"] : [];
    const place = `const x = j * ${stride} + d${isPadded ? ` - ${taps >> 1}` : ""};`;
    const loops = nest.loops(nest.shuffled([channel, tap]), [place, ...inside, ...fold.update]);
    return this.#points([ROW, COLUMN], [fold], loops);
  }

  /** Several passes along each row, with code between them that depends on what they found. */
  #rows(): string[] {
    const { dice, nest } = this;
    const axes = dice.pick([[ROW], [ROW], [BATCH, ROW]]);
    const known: string[] = [];
    const values = [nest.element([...axes, DEPTH])];
    const pass = (): string[] => {
      const value = dice.pick(values);
      if (known.length > 0 && dice.chance(0.5)) {
        const stored = nest.element([...axes, DEPTH], "output");
        values.push(stored);
        return nest.loop(DEPTH, [`${stored} = ${value} > ${dice.pick(known)} % 8 ? ${value} : 1;`]);
      }
      const folds = this.#several(() =>
        this.#fold(dice.chance(0.5) ? value : this.#term(value, nest.element([DEPTH]))),
      );
      known.push(...folds.map(({ result }) => result));
      const loop = nest.loop(
        DEPTH,
        this.#guarded(
          folds.flatMap(({ update }) => update),
          [DEPTH],
        ),
      );
      const turn = { name: "turn", size: dice.pick(["2", "s"]) };
      return [...folds.map(({ start }) => start), ...(dice.chance(0.15) ? nest.loop(turn, loop) : loop)];
    };
    const between = (): string[] => {
      const [name, last] = [`v${this.#folds++}`, known.at(-1)];
      const [lines, isNamed] = dice.weighted<[string[], boolean]>(
        [4, () => [[], false]],
        [1, () => [[`if (${last} > 20) continue;`], false]],
        [1, () => [[`${nest.element(axes, "output")} = ${last};`], false]],
        [1, () => [[`let ${name} = 1;`, `while (${name} < 64 && ${name} < ${last}) ${name} *= 2;`], true]],
        [1, () => [[`const ${name} = ${nest.array([{ name: "", size: "8" }], "input")(`(${last} & 7)`)};`], true]],
      );
      if (isNamed) known.push(name);
      return lines;
    };
    const passes = Array.from({ length: dice.between(1, 3) }).flatMap(() => [...pass(), ...between()]);
    return nest.loops(axes, [...passes, `${nest.element(axes, "output")} = ${dice.pick(known)};`]);
  }

  #stencil(): string[] {
    const { dice, nest } = this;
    const reach = dice.between(1, 3);
    const edge = dice.pick(["border", "border", "guard", "clamp", "wrap"]);
    const batch = dice.chance(0.25) ? [BATCH] : [];
    const sides = [ROW, COLUMN].map(({ name, size }) => ({
      name,
      size: edge === "border" ? `(${size} + ${2 * reach})` : size,
    }));
    const grid = nest.array([...batch, ...sides], "input");
    const neighbour = (...steps: string[]): string => {
      const moved = sides.map(({ name }, at) => `${name} + ${steps[at]}`);
      const places = sides.map(({ size }, at) => {
        if (edge === "clamp") return `Math.min(Math.max(${moved[at]}, 0), ${size} - 1)`;
        if (edge === "wrap") return `((${moved[at]} + ${reach} * ${size}) % ${size})`;
        return `(${moved[at]}${edge === "border" ? ` + ${reach}` : ""})`;
      });
      const load = grid(...batch.map(({ name }) => name), ...places);
      const inside = sides.map(({ size }, at) => `${moved[at]} >= 0 && ${moved[at]} < ${size}`).join(" && ");
      return edge === "guard" ? `(${inside} ? ${load} : 0)` : load;
    };
    const axes = [...batch, ...(dice.chance(0.8) ? [ROW, COLUMN] : [COLUMN, ROW])];
    if (dice.chance(0.5)) {
      const step = (): string => `${dice.between(-reach, reach)}`;
      const terms = Array.from(
        { length: dice.between(3, 7) },
        () => `${dice.between(-2, 4)} * ${neighbour(step(), step())}`,
      );
      return nest.loops(axes, this.#guarded([`${nest.element(axes, "output")} = ${terms.join(" + ")};`], axes));
    }
    const window = ["r", "c"].map((name) => ({ name, size: `${2 * reach + 1}` }));
    const fold = this.#fold(this.#term(neighbour(`r - ${reach}`, `c - ${reach}`), nest.element(window)), "r");
    return this.#points(axes, [fold], nest.loops(window, fold.update));
  }

  /** Every point meets the same elements, in an order that may matter. */
  #pairs(): string[] {
    const { dice, nest } = this;
    const part = { name: "d", size: dice.pick(["3", "9", "s"]) };
    const hasParts = dice.chance(0.5);
    const [own, other] = [ROW, DEPTH].map((counter) => nest.element(hasParts ? [counter, part] : [counter]));
    const distance = hasParts
      ? ["let gap = 0;", ...nest.loop(part, [`gap += Math.abs(${own} - ${other});`])]
      : [`const gap = ${this.#term(own, other)};`];
    const hash = (): Fold => {
      const result = `v${this.#folds++}`;
      const update = [`${result} = (${result} * 3 + (gap | 0) + ${nest.element([DEPTH], "integers")}) & 1023;`];
      return { start: `let ${result} = i;`, update, result };
    };
    const folds = this.#several(() => (dice.chance(0.3) ? hash() : this.#fold("gap")));
    const skip = dice.chance(0.3) ? ["if (t === i) continue;"] : [];
    return this.#points(
      [ROW],
      folds,
      nest.loop(DEPTH, [...skip, ...distance, ...folds.flatMap(({ update }) => update)]),
    );
  }

  #scatter(): string[] {
    const { dice, nest } = this;
    const axes = dice.pick([[ROW, DEPTH], [ROW, COLUMN], [DEPTH]]);
    const scatter = (): string => {
      const cells = dice.pick([1, 16, 256, 4096]);
      const bins = nest.array([{ name: "", size: `${cells}` }], "output");
      const key = `((${nest.element(axes, "integers")} * ${dice.pick([1, 517])} + ${axes[0].name}) & ${cells - 1})`;
      return `${bins(key)}${dice.pick(["++", " += 2", ` += ${nest.element(axes)}`, ` -= ${nest.element(axes)}`])};`;
    };
    return nest.loops(axes, this.#guarded(this.#several(scatter), axes));
  }

  #transpose(): string[] {
    const { dice, nest } = this;
    const batch = dice.chance(0.3) ? [BATCH] : [];
    const axes = [...batch, ROW, COLUMN];
    const across = (): string => nest.array([...batch, COLUMN, ROW], "input")();
    const value = dice.chance(0.5) ? across() : this.#term(across(), dice.chance(0.5) ? across() : nest.element(axes));
    const store = `${nest.array(axes, "output")()} ${dice.pick(["=", "=", "+="])} ${value};`;
    return nest.loops(nest.shuffled(axes), this.#guarded([store], axes));
  }

  /** The nest that runs `loops` at each point and stores the folds' results. */
  #points(axes: readonly Counter[], folds: readonly Fold[], loops: string[]): string[] {
    const { dice, nest } = this;
    const stores = folds.map(({ result }) => {
      const place = nest.element(axes, "output");
      const bias = (): string => nest.element([dice.pick(axes)]);
      return dice.weighted(
        [4, () => `${place} = ${result};`],
        [1, () => `${place} = 2 * ${result} - ${place};`],
        [1, () => `${place} = Math.max(0, ${result} + ${bias()});`],
        [1, () => `if (${result} > ${bias()}) ${place} += ${result};`],
      );
    });
    return nest.loops(axes, this.#guarded([...folds.map(({ start }) => start), ...loops, ...stores], axes));
  }

  #guarded(body: string[], counters: readonly Counter[]): string[] {
    const { dice, nest } = this;
    if (dice.chance(0.7)) return body;
    const [first, second] = [counters[0].name, counters.at(-1).name];
    const test = dice.weighted(
      [2, () => `${second} ${dice.pick(["<=", "<", ">="])} ${first} + ${dice.between(0, 2)}`],
      [1, () => `(${first} + ${second}) % 3 !== 1`],
      [1, () => `${nest.element([dice.pick(counters)])} > 1`],
      [1, () => "s > 1"],
    );
    return dice.chance(0.5) ? [`if (!(${test})) continue;`, ...body] : [`if (${test}) {`, ...body, "}"];
  }

  #term(left: string, right: string): string {
    return this.dice.weighted(
      [6, () => `${left} * ${right}`],
      [1, () => `${left} + ${right}`],
      [1, () => `Math.abs(${left} - ${right})`],
      [1, () => `(${left} + 1) * (${right} > 0 ? 2 : -1)`],
      [1, () => `Math.min(${left}, ${right})`],
    );
  }

  #fold(term: string, position = "t"): Fold {
    const { dice } = this;
    const name = `v${this.#folds++}`;
    const fold = (start: string, update: string): Fold => ({
      start: `let ${name} = ${start};`,
      update: [update],
      result: name,
    });
    const where = (): Fold => ({
      start: `let ${name} = -1, ${name}Key = 300;`,
      update: [`if (${term} ${dice.pick(["<", "<="])} ${name}Key) { ${name}Key = ${term}; ${name} = ${position}; }`],
      result: name,
    });
    return dice.weighted(
      [8, () => fold(dice.pick(["0", "0", "3"]), `${name} ${dice.pick(["+=", "+=", "-="])} ${term};`)],
      [1, () => fold("999", `${name} = Math.min(${name}, ${term});`)],
      [1, () => fold("-999", `${name} = Math.max(${term}, ${name});`)],
      [1, () => fold("-999", `if (${term} > ${name}) ${name} = ${term};`)],
      [1, () => fold("0", `if (${term} > 2) ${name}++;`)],
      [1, () => fold("0", `${name} ${dice.pick(["|=", "^="])} ${term};`)],
      [position === "t" && !/\bx\b/.test(term) ? 1 : 0, where],
    );
  }

  #several<T>(make: () => T): T[] {
    return Array.from({ length: this.dice.pick([1, 1, 1, 2, 3]) }, make);
  }
}
