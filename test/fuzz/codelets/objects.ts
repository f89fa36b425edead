/** Random uses of instances that a codelet makes, and of an array of objects, `items`, which has at least four. */
import type { Dice } from "./dice.ts";
import type { Expressions, Scope } from "./expressions.ts";

/** A `Pair` never changes, and a `Tally` does. The numbers of an item are small enough for any precision. */
export const CLASSES = `
class Pair {
  constructor(readonly first: number, readonly second = 1) {}
  static of(both: number): Pair { return new Pair(both, both); }
  get swapped(): Pair { return new Pair(this.second, this.first); }
  plus({ first, second }: Pair): Pair { return new Pair((this.first + first) | 0, this.second ^ second); }
  larger(other: Pair): Pair { return other.first > this.first ? other : this; }
}
class Tally {
  #sum = 0;
  count = 0;
  get sum(): number { return this.#sum; }
  add(term: number): this { this.#sum += term; this.count++; return this; }
}
class Item {
  readonly cells: Int16Array;
  readonly place: { row: number };
  readonly rank?: number;
  readonly isOpen: boolean;
  constructor(readonly id: number, readonly weight: number) {
    this.cells = new Int16Array(data(id & 3, id + 30, "wide"));
    this.place = { row: id % 3 };
    if (id % 3) this.rank = id & 7;
    this.isOpen = id % 4 < 2;
  }
  get pair(): Pair { return new Pair(this.id | 0, this.cells.length); }
  shifted(by: number): number { return (this.id | 0) + by; }
}
function itemsOf(count: number, seed: number): Item[] {
  const weights = data(count, seed, "special");
  const items = data(count, seed, "signed").map((id, at) => new Item(id, weights[at]));
  return [...items, items[0]];
}
`;

export class Objects {
  constructor(
    private readonly dice: Dice,
    private readonly expressions: Expressions,
    private readonly name: (prefix: string) => string,
  ) {}

  item(scope: Scope): string {
    const { dice } = this;
    const any = () => `items[${this.expressions.integer(scope, -1)} & 3]`;
    return dice.weighted(
      [3, any],
      [2, () => `items[Math.abs(${dice.pick(scope.counters)}) % items.length]`],
      [scope.items.length > 0 ? 6 : 0, () => dice.pick(scope.items)],
      [0.5, () => `(${dice.pick(scope.booleans)} ? ${any()} : ${any()})`],
    );
  }

  pair(scope: Scope, depth: number): string {
    const { dice, expressions } = this;
    const number = () => expressions.number(scope, depth - 1);
    const inner = () => this.pair(scope, depth - 1);
    return dice.weighted(
      [3, () => dice.pick([`new Pair(${number()}, ${number()})`, `new Pair(${number()})`, `Pair.of(${number()})`])],
      [scope.pairs.length > 0 ? 5 : 0, () => dice.pick(scope.pairs)],
      [1, () => `${this.item(scope)}.pair`],
      [depth > 0 ? 1 : 0, () => `${inner()}.swapped`],
      [depth > 0 ? 2 : 0, () => `${inner()}.${dice.pick(["plus", "larger"])}(${inner()})`],
      [depth > 0 ? 1 : 0, () => `(${expressions.boolean(scope, depth - 1)} ? ${inner()} : ${inner()})`],
    );
  }

  /** An integer that is never `undefined`. */
  integer(scope: Scope, depth: number): string {
    const { dice, expressions } = this;
    const item = () => this.item(scope);
    return dice.weighted(
      [5, () => `${this.pair(scope, depth)}.${dice.pick(["first", "second"])}`],
      [3, () => `(${item()}.${dice.pick(["id", "place.row", "cells.length"])} | 0)`],
      [1, () => `((${item()}.rank ?? 9) | 0)`],
      [1, () => `((items[${expressions.index(scope, 0)}]?.id ?? -1) | 0)`],
      [1, () => `(${item()}.cells[${dice.pick(scope.counters)} & 3] * 1)`],
      [1, () => `${item()}.shifted(${expressions.number(scope, depth - 1)})`],
      [0.5, () => `items.findIndex((one) => one.id > ${dice.pick(scope.counters)})`],
      [0.5, () => `items.indexOf(${item()})`],
    );
  }

  boolean(scope: Scope): string {
    const { dice } = this;
    const item = () => this.item(scope);
    return dice.weighted(
      [3, () => `${item()}.isOpen`],
      [2, () => `(${item()} ${dice.pick(["===", "!=="])} ${item()})`],
      [1, () => `(${item()}.rank === undefined)`],
      [1, () => `items.${dice.pick(["some", "every"])}(({ id }) => id < ${dice.pick(scope.counters)})`],
    );
  }

  /** Declares variables, and adds them to the scope. */
  local(scope: Scope): string[] {
    const { dice } = this;
    const declare = (names: string[], prefix: string, lines: (name: string) => string[]) => (): string[] => {
      const name = this.name(prefix);
      const code = lines(name);
      names.push(name);
      return code;
    };
    return dice.weighted(
      [2, declare(scope.pairs, "pair", (name) => [`const ${name} = ${this.pair(scope, 2)};`])],
      [2, declare(scope.pairs, "pair", (name) => this.#foldedPair(scope, name))],
      [1, declare(scope.items, "item", (name) => [`const ${name} = ${this.item(scope)};`])],
      [2, declare(scope.items, "best", (name) => this.#chosenItem(scope, name))],
      [2, declare(scope.integers, "v", (name) => this.#tallies(scope, name))],
    );
  }

  /** Changes an instance that is declared in `into`, before the loop. */
  reduction(scope: Scope, into: string[], results: string[]): string[] {
    const { dice, expressions } = this;
    const name = this.name("r");
    if (dice.chance(0.5)) {
      into.push(`const ${name} = new Tally();`);
      results.push(`${name}.sum`, `${name}.count`);
      return [`${name}.add(${expressions.term(scope, 1)});`];
    }
    const method = dice.pick(["plus", "larger"]);
    into.push(`let ${name} = new Pair(${dice.pick(["0", "k", method === "plus" ? "7" : "-Infinity"])});`);
    results.push(`${name}.first`, `${name}.second`);
    // A wrapping sum gives up on a NaN.
    if (method === "plus") expressions.mayBail = true;
    return [`${name} = ${name}.${method}(${this.pair(scope, 1)});`];
  }

  #overItems(scope: Scope, body: (inner: Scope, item: string) => string): string {
    const item = this.name("item");
    const code = body({ ...scope, items: [...scope.items, item, item] }, item);
    return this.dice.chance(0.7)
      ? `for (const ${item} of items) { ${code} }`
      : `items.forEach((${item}) => { ${code} });`;
  }

  #foldedPair(scope: Scope, name: string): string[] {
    const update = (inner: Scope): string =>
      `if (${this.expressions.boolean(inner, 1)}) ${name} = ${this.pair({ ...inner, pairs: [...inner.pairs, name] }, 2)};`;
    return [
      `let ${name} = ${this.pair(scope, 1)};`,
      this.dice.chance(0.5) ? update(scope) : this.#overItems(scope, update),
    ];
  }

  #chosenItem(scope: Scope, name: string): string[] {
    const { dice, expressions } = this;
    if (dice.chance(0.3))
      return [`const ${name} = items.find((one) => one.id > ${dice.pick(scope.counters)}) ?? items[1];`];
    const choose = (inner: Scope, item: string): string =>
      `if (${dice.chance(0.5) ? `${item}.weight > ${name}.weight` : expressions.boolean(inner, 1)}) ${name} = ${item};`;
    return [`let ${name} = ${this.item(scope)};`, this.#overItems(scope, choose)];
  }

  /** Changes one of two instances under a third name. */
  #tallies(scope: Scope, name: string): string[] {
    const { dice, expressions } = this;
    const [left, right, either] = ["left", "right", "either"].map(this.name);
    const add = (inner: Scope): string => `${dice.pick([left, either])}.add(${expressions.term(inner, 1)});`;
    return [
      `const [${left}, ${right}] = [new Tally(), new Tally().add(${expressions.term(scope, 0)})];`,
      `const ${either} = ${expressions.boolean(scope, 1)} ? ${left} : ${right};`,
      add(scope),
      dice.chance(0.5) ? add(scope) : this.#overItems(scope, add),
      `const ${name} = ${left}.sum - ${right}.sum + ${either}.count;`,
    ];
  }
}
