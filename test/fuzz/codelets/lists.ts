/** Random lists that grow. */
import type { Dice } from "./dice.ts";
import type { Expressions, Scope } from "./expressions.ts";

export class Lists {
  readonly #numbers: string[] = [];

  constructor(
    private readonly dice: Dice,
    private readonly expressions: Expressions,
    private readonly name: (prefix: string) => string,
  ) {}

  /** Grows a list that is declared in `into`, before the loops, and returned. */
  effect(scope: Scope, into: string[], results: string[]): string[] {
    const { dice, expressions } = this;
    const number = () => expressions.number(scope, 1);
    const declare = (type: string, start = "[]"): string => {
      const list = this.name("grown");
      into.push(`const ${list}: ${type} = ${start};`);
      results.push(list, type === "number[]" ? `${list}.length` : `${list}.map((row) => row.length)`);
      if (type === "number[]") this.#numbers.push(list);
      return list;
    };
    const numbers = (): string =>
      this.#numbers.length > 0 && dice.chance(0.6)
        ? dice.pick(this.#numbers)
        : declare("number[]", dice.pick(["[]", "[]", "[k, 2]"]));
    if (dice.chance(0.05)) results.push(`a.filter((one) => one % 3 !== k).reverse()`);
    const lines = dice.weighted(
      [8, () => [`${numbers()}.push(${dice.chance(0.2) ? `${number()}, ${number()}` : number()});`]],
      [1, () => [`${numbers()}[${dice.chance(0.8) ? scope.own : expressions.index(scope)}] = ${number()};`]],
      [1, () => [this.#rereading(numbers(), scope)]],
      [1, () => [`${declare("number[][]")}.push([${number()}, ${number()}]);`]],
      [2, () => this.#row(scope, declare("number[][]"))],
    );
    return ["{", ...lines, "}"];
  }

  /** Declares an integer that comes from a list of the iteration's own, and adds it to the scope. */
  local(scope: Scope): string[] {
    const { dice, expressions } = this;
    const [list, value] = [this.name("grown"), this.name("v")];
    const lines = [`const ${list}: number[] = [];`, this.#filling(scope, (term) => `${list}.push(${term});`)];
    if (dice.chance(0.3)) lines.push(`if (${expressions.boolean(scope, 1)}) ${list}.pop();`);
    const summary = dice.pick([
      `${list}.reduce((all, one) => (all * 3 + one) | 0, 1)`,
      `${list}[${expressions.integer(scope, 0)} & 3] * 1`,
      `(${list}.pop() ?? 7) + ${list}.length`,
      `Math.max(...${list}.slice(1))`,
      `${list}.filter((one) => one > ${expressions.number(scope, 0)}).reverse()[0] * 1`,
    ]);
    scope.integers.push(value);
    return [...lines, `const ${value} = ${summary};`];
  }

  #rereading(list: string, scope: Scope): string {
    return this.dice.pick([
      `${list}.push(((${list}.at(-1) ?? 0) + ${this.expressions.term(scope, 1)}) | 0);`,
      `${list}.push(${list}.length);`,
      `${list}.push(${list}.pop() ?? 4, 1);`,
      `if (${list}.length < m) ${list}.push(${scope.own});`,
    ]);
  }

  #row(scope: Scope, rows: string): string[] {
    const row = this.name("row");
    const pushes = () => this.#filling(scope, (term) => `${row}.push(${term});`);
    return this.dice.weighted(
      [4, () => [`const ${row}: number[] = [];`, pushes(), `${rows}.push(${row});`]],
      [1, () => [`const ${row}: number[] = [];`, `${rows}.push(${row});`, pushes()]],
      [2, () => [`${rows}.push([]);`, `const ${row} = ${rows}[${rows}.length - 1];`, pushes()]],
      [
        2,
        () => [
          `${rows}[${scope.own}] = [];`,
          this.#filling(scope, (term, at) => `${rows}[${scope.own}][${at}] = ${term};`),
        ],
      ],
    );
  }

  #filling(scope: Scope, add: (term: string, counter: string) => string): string {
    const { dice, expressions } = this;
    const [t, counter] = [this.name("t"), scope.counters.at(-1)];
    const inner = { ...scope, counters: [...scope.counters, t] };
    const head = dice.pick([
      `let ${t} = 0; ${t} < m; ${t}++`,
      `let ${t} = 0; ${t} < 3; ${t}++`,
      `let ${t} = 0; ${t} <= ${counter} % 5; ${t}++`,
      `let ${t} = Math.max(0, ${counter} - 1); ${t} < Math.min(n, ${counter} + 2); ${t}++`,
      `let ${t} = m; ${t} > 0; ${t} >>= 1`,
    ]);
    const guard = dice.chance(0.3) ? `if (${expressions.boolean(inner, 1)}) ` : "";
    return `for (${head}) ${guard}${add(expressions.number(inner, 1), t)}`;
  }
}
