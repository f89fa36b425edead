/** Random loop nests. Every loop ends after a number of turns that the sizes `n` and `m` bound. */
import type { Dice } from "./dice.ts";
import { Expressions, type Scope, STORED } from "./expressions.ts";
import { Lists } from "./lists.ts";
import { Objects } from "./objects.ts";

export class Statements {
  readonly expressions: Expressions;
  /** Declarations that go before the loops, and the names that the codelet returns. */
  readonly header: string[] = [];
  readonly results: string[] = [];
  readonly #lists: Lists | undefined;
  #names = 0;

  constructor(
    private readonly dice: Dice,
    private readonly isSmall: boolean,
    extra?: "objects" | "lists",
  ) {
    this.expressions = new Expressions(dice, isSmall ? 0.5 : 0.15);
    const name = (prefix: string): string => this.#name(prefix);
    if (extra === "objects") this.expressions.objects = new Objects(dice, this.expressions, name);
    if (extra === "lists") this.#lists = new Lists(dice, this.expressions, name);
  }

  /** Writes its own element of one array, and so must run on a GPU if its precision allows. */
  map(): string[] {
    const scope = this.#scope(["i"], "i");
    const body = [...this.#locals(scope, this.#count(this.dice.between(0, 3), 0), 1), this.#store(scope, "i")];
    return ["for (let i = 0; i < n; i++) {", ...body, "}"];
  }

  nest(): string[] {
    const { dice } = this;
    const [i, j] = [this.#name("i"), this.#name("j")];
    return dice.weighted(
      [6, () => this.#loop(i, "0", dice.pick(["n", "n", "a.length"]), () => this.#body(this.#scope([i], i)))],
      [
        3,
        () =>
          this.#loop(i, "0", "n", () =>
            this.#loop(j, "0", "m", () => this.#body(this.#scope([i, j], `${i} * m + ${j}`))),
          ),
      ],
      [
        1,
        () =>
          this.#loop(j, "0", "m", () =>
            this.#loop(i, dice.pick(["0", j]), "n", () => this.#body(this.#scope([j, i], i))),
          ),
      ],
      [
        1,
        () =>
          this.#loop(i, "0", "m", () =>
            this.#loop(j, "0", `${i} + 1`, () => this.#body(this.#scope([i, j], `${i} * m + ${j}`))),
          ),
      ],
      [1, () => this.#overElements(i)],
      [0.7, () => this.#rows(i, j)],
    );
  }

  /** Loops over one range, which may be fused. */
  neighbours(count: number): string[] {
    const isFlat = this.dice.chance(0.7);
    return Array.from({ length: count }, () => {
      const [i, j] = [this.#name("i"), this.#name("j")];
      const head = (counter: string, end: string) => `for (let ${counter} = 0; ${counter} < ${end}; ${counter}++) {`;
      if (isFlat) return [head(i, "n"), ...this.#body(this.#scope([i], i)), "}"];
      return [head(i, "n"), head(j, "m"), ...this.#body(this.#scope([i, j], `${i} * m + ${j}`)), "}", "}"];
    }).flat();
  }

  #overElements(i: string): string[] {
    const scope = this.#scope([i], i);
    const value = this.#name("value");
    scope.integers.push(value);
    if (this.dice.chance(0.5)) return [`a.forEach((${value}, ${i}) => {`, ...this.#body(scope, false), "});"];
    return [`let ${i} = -1;`, `for (const ${value} of a) {`, `${i}++;`, ...this.#body(scope), "}"];
  }

  #rows(i: string, j: string): string[] {
    const { dice, expressions } = this;
    const scope = this.#scope([i, j], j);
    const end = dice.pick([`rows[${i}].length`, "m"]);
    const value = `rows[${i}][${dice.pick([j, j, `${j} + 1`])}] + ${expressions.integer(scope, 1)}`;
    const target = dice.pick([`rows[${i}][${j}]`, `p[${i} * m + ${j}]`]);
    return this.#loop(i, "0", "rows.length", () => this.#loop(j, "0", end, () => [`${target} = ${value};`]));
  }

  #loop(i: string, start: string, end: string, body: () => string[]): string[] {
    const head = this.dice.weighted(
      [10, () => `for (let ${i} = ${start}; ${i} < ${end}; ${i}++) {`],
      [1, () => `for (let ${i} = ${start} + 1; ${i} <= ${end} - 2; ++${i}) {`],
      [1, () => `for (let ${i} = ${end} - 1; ${i} >= ${start}; ${i}--) {`],
      [1, () => `for (let ${i} = ${start}; ${i} < ${end}; ${i} += ${this.dice.pick(["2", "3", "m"])}) {`],
      [0.5, () => `for (let ${i} = ${end}; ${i} > ${start}; ${i} -= 2) {`],
      [0.5, () => `for (let ${i} = 1; ${i} < ${end}; ${i} *= 2) {`],
      [1, () => `let ${i} = ${start} - 1; while (++${i} < ${end}) {`],
    );
    return [head, ...body(), "}"];
  }

  #body(scope: Scope, mayJump = true): string[] {
    const { dice, expressions } = this;
    const locals = this.#locals(scope, this.#count(dice.between(0, 2), 0), 2);
    const jump =
      mayJump && dice.chance(0.15)
        ? [`if (${expressions.boolean(scope, 1)}) ${dice.pick(["continue", "continue", "break"])};`]
        : [];
    const effects = Array.from({ length: this.#count(dice.pick([1, 1, 2, 2, 3]), 1) }, () => this.#effect(scope, 1));
    return [...locals, ...jump, ...effects.flat()];
  }

  #effect(scope: Scope, depth: number): string[] {
    const { dice, expressions } = this;
    if (this.#lists && dice.chance(0.5)) return this.#lists.effect(scope, this.header, this.results);
    if (expressions.objects && dice.chance(0.2)) return expressions.objects.reduction(scope, this.header, this.results);
    const nested = () => this.#effect(scope, depth - 1);
    return dice.weighted(
      [8, () => [this.#store(scope, dice.chance(0.85) ? scope.own : expressions.index(scope))]],
      [2, () => [this.#scatter(scope)]],
      [4, () => this.#reduction(scope)],
      [
        depth > 0 ? 3 : 0,
        () => [
          `if (${expressions.boolean(scope, 2)}) {`,
          ...nested(),
          ...(dice.chance(0.4) ? ["} else {", ...nested()] : []),
          "}",
        ],
      ],
      [
        depth > 0 ? 0.5 : 0,
        () => [
          `switch (${expressions.number(scope, 1)} % 3) {`,
          "case 0:",
          ...nested(),
          "case 1:",
          ...nested(),
          "break;",
          "default:",
          ...nested(),
          "}",
        ],
      ],
      [0.15, () => [this.#bailing(`if (${expressions.boolean(scope, 1)} && k > 5) throw new RangeError("refused");`)]],
    );
  }

  #store(scope: Scope, index: string): string {
    const { dice, expressions } = this;
    const operator = dice.pick(["=", "=", "=", "=", "+=", "*=", "^=", "%=", ">>>="]);
    return dice.weighted(
      [8, () => `${dice.pick(["p", "q"])}[${index}] ${operator} ${expressions.integer(scope, 3)};`],
      [
        1.5,
        () =>
          `${dice.pick(["p", "q"])}[${index}] = ${dice.chance(0.6) ? expressions.quotient(scope, 2) : expressions.float(scope, 2).code};`,
      ],
      [3, () => `u[${index}] = ${expressions.storable(scope, 3)};`],
      [2, () => `wide[${index}] = ${expressions.number(scope, 3)};`],
      [1, () => `sums[${index}] = ${this.#floatTerm(scope)} * 1;`],
      [1.5, () => `near[${index}] = ${expressions.approximate(scope)};`],
    );
  }

  #scatter(scope: Scope): string {
    const { dice, expressions } = this;
    const index = dice.pick([`${expressions.integer(scope, 1)} & 7`, expressions.index(scope)]);
    const [cell, term] = [`${dice.pick(["p", "q"])}[${index}]`, expressions.term(scope, 1)];
    return dice.weighted(
      [2, () => `${cell}++;`],
      [3, () => this.#bailing(`${cell} ${dice.pick(["+=", "-=", "|=", "^=", "&="])} ${term};`)],
      [1, () => this.#bailing(`${cell} = Math.${dice.pick(["min", "max"])}(${cell}, ${term});`)],
      [2, () => `sums[${index}] += ${this.#floatTerm(scope)};`],
    );
  }

  /** Updates a variable that is declared in `into`, before the loop. */
  #reduction(scope: Scope, into = this.header, results = this.results): string[] {
    const { dice, expressions } = this;
    const name = this.#name("r");
    const fold = (start: string, ...updates: string[]): string[] => {
      into.push(`let ${name} = ${start};`);
      results.push(name);
      return updates;
    };
    const extreme = `Math.${dice.pick(["min", "max"])}`;
    const limit = dice.pick(["0", "Infinity", "-Infinity", "1e30", "k"]);
    const argument = (): string[] => {
      const [key, where] = [this.#name("key"), this.#name("where")];
      into.push(`let ${where} = -1;`);
      results.push(where);
      const value = dice.chance(0.5) ? expressions.number(scope, 1) : `${this.#floatTerm(scope)} * 1`;
      const test = `${key} ${dice.pick(["<", "<=", ">", ">="])} ${name}`;
      const start = dice.pick(["0", "Infinity", "-Infinity"]);
      return fold(start, `{ const ${key} = ${value};`, `if (${test}) { ${name} = ${key}; ${where} = ${scope.own}; } }`);
    };
    return dice.weighted(
      [
        4,
        () =>
          fold(dice.pick(["0", "5", "k"]), `${name} ${dice.pick(["+=", "+=", "-="])} ${expressions.term(scope, 2)};`),
      ],
      [1, () => fold("0", `if (${expressions.boolean(scope, 1)}) ${name}++;`)],
      [into === this.header ? 2 : 0, () => fold(dice.pick(["0", "s"]), `${name} += ${this.#floatTerm(scope)};`)],
      [2, () => fold(limit, `${name} = ${extreme}(${name}, ${expressions.integer(scope, 2)});`)],
      [
        into === this.header ? 1 : 0,
        () =>
          fold(
            dice.pick(["0", "Infinity", "-Infinity"]),
            `${name} = ${extreme}(${name}, Math.floor(${this.#floatTerm(scope)}));`,
          ),
      ],
      [
        1,
        () =>
          fold(
            dice.pick(["0", "-1", "k"]),
            `${name} ${dice.pick(["^=", "|=", "&="])} ${expressions.integer(scope, 2)};`,
          ),
      ],
      [0.5, () => fold("1", this.#bailing(`${name} *= ${expressions.boolean(scope, 1)} ? 2 : -1;`))],
      [into === this.header ? 1.5 : 0, argument],
      [0.7, () => fold("-1", `if (${expressions.boolean(scope, 1)}) ${name} = ${expressions.number(scope, 1)};`)],
      [
        1,
        () =>
          fold(
            "k",
            `${name} = (${name} * ${dice.pick([31, 48271, 1664525])} + ${expressions.term(scope, 1)}) ${dice.pick(["| 0", ">>> 0", "% 1000003"])};`,
          ),
      ],
      [
        into === this.header ? 1 : 0,
        () =>
          fold(
            "0",
            `${name} += ${expressions.term(scope, 1)};`,
            `${dice.pick(["wide", "p"])}[${scope.own}] = ${name};`,
          ),
      ],
      [
        into === this.header ? 0.5 : 0,
        () => fold("0", `if (${expressions.boolean(scope, 1)}) p[${name}++] = ${expressions.integer(scope, 1)};`),
      ],
    );
  }

  /** Declares variables, and adds them to the scope. */
  #locals(scope: Scope, count: number, depth: number): string[] {
    const { dice, expressions } = this;
    const declare = (prefix: string, value: string, add: (name: string) => void): string[] => {
      const name = this.#name(prefix);
      add(name);
      return [`const ${name} = ${value};`];
    };
    const float = (): string[] => {
      const value = expressions.float(scope, 2);
      return declare("f", `${value.code} * 1`, (code) => scope.floats.push({ ...value, code }));
    };
    const extra = expressions.objects ?? this.#lists;
    return Array.from({ length: count + Number(extra !== undefined && dice.chance(0.3)) }).flatMap(() =>
      dice.weighted(
        [extra ? 12 : 0, () => extra?.local(scope) ?? []],
        [4, () => declare("v", expressions.number(scope, 2), (name) => scope.integers.push(name))],
        [2, float],
        [1, () => declare("c", expressions.boolean(scope, 1), (name) => scope.booleans.push(name))],
        [depth > 0 ? 3 : 0, () => this.#innerLoop(scope, depth)],
        [1, () => this.#dotProduct(scope)],
        [1, () => this.#whileLoop(scope)],
        [1, () => this.#scratch(scope)],
      ),
    );
  }

  #innerLoop(scope: Scope, depth: number): string[] {
    const { dice, expressions } = this;
    const t = this.#name("t");
    const counter = scope.counters.at(-1);
    const [start, end] = dice.pick([
      ["0", "m"],
      ["0", "m"],
      ["-1", "2"],
      [`${counter} - 2`, `${counter} + 3`],
      ["0", `${counter} % 5`],
      [`(${expressions.integer(scope, 0)} % 4)`, `(${expressions.integer(scope, 0)} % 9)`],
    ]);
    const inner = {
      ...scope,
      counters: [...scope.counters, t],
      integers: [...scope.integers],
      floats: [...scope.floats],
      booleans: [...scope.booleans],
      pairs: [...scope.pairs],
      items: [...scope.items],
    };
    const [declarations, results]: string[][] = [[], []];
    const loop = this.#loop(t, start, end, () => [
      ...this.#locals(inner, this.#count(dice.between(0, 1), 0), depth - 1),
      ...(dice.chance(0.2) ? [`if (${expressions.boolean(inner, 1)}) ${dice.pick(["break", "continue"])};`] : []),
      ...this.#reduction(inner, declarations, results),
    ]);
    scope.integers.push(...results);
    return [...declarations, ...loop];
  }

  #dotProduct(scope: Scope): string[] {
    const [sum, t] = [this.#name("dot"), this.#name("t")];
    const [row, column] = [scope.counters[0], scope.counters.at(-1)];
    scope.floats.push({ code: sum, bits: 2 * STORED.bits + 4, fraction: 2 * STORED.fraction });
    const term = `x[${row} * m + ${t}] * y[${this.dice.pick([t, `${t} * m + ${column}`])}]`;
    return [`let ${sum} = 0;`, `for (let ${t} = 0; ${t} < m; ${t}++) ${sum} += ${term};`];
  }

  #whileLoop(scope: Scope): string[] {
    const { dice, expressions } = this;
    const [value, turns] = [this.#name("w"), this.#name("turns")];
    const start = `let ${value} = ${expressions.number(scope, 1)}, ${turns} = 0;`;
    scope.integers.push(value, turns);
    const update = dice.pick([
      `${value} = ${expressions.number(scope, 2)};`,
      `${value} >>= 1;`,
      `${value} += ${turns};`,
      `${value}--;`,
    ]);
    const test = `${turns} < ${dice.pick(["m", "6"])} && ${dice.pick([`${value} > 0`, `${value} !== 1`, expressions.boolean(scope, 1)])}`;
    if (dice.chance(0.3)) return [start, `do { ${update} ${turns}++; } while (${test});`];
    return [start, `while (${test}) { ${update} ${turns}++; }`];
  }

  #scratch(scope: Scope): string[] {
    const { dice, expressions } = this;
    const [list, picked] = [this.#name("list"), this.#name("v")];
    const creation = dice.pick(["new Int32Array(4)", "new Uint8Array(4)", "new Int16Array(m + 3)", "[1, 2, 3, 4]"]);
    const slot = () => `${expressions.integer(scope, 1)} & 3`;
    const lines = [
      `const ${list} = ${creation};`,
      `${list}[${slot()}] = ${expressions.number(scope, 1)};`,
      `${list}[${slot()}] += ${expressions.number(scope, 1)};`,
      `const ${picked} = ${list}[${slot()}] - ${list}[1];`,
    ];
    scope.integers.push(picked);
    return lines;
  }

  /** A multiple of 1/4, of at most 16. */
  #floatTerm(scope: Scope): string {
    return `(${this.expressions.storable(scope, 1)})`;
  }

  /** A small case has the least, and now and then one more. */
  #count(full: number, least: number): number {
    return this.isSmall ? least + Number(this.dice.chance(0.15)) : full;
  }

  #scope(counters: string[], own: string): Scope {
    return { counters, own, integers: [], floats: [], booleans: ["flag"], pairs: [], items: [] };
  }

  #name(prefix: string): string {
    return `${prefix}${this.#names++}`;
  }

  #bailing(code: string): string {
    this.expressions.mayBail = true;
    return code;
  }
}
