/** Random functions that stress the front end: jumps, side effects within expressions, and variables of every kind. */

/** Each takes `(a: Int32Array, b: Int32Array, n: number)`, and ends whatever its data. */
export function randomFunction(name: string, random: () => number): string {
  const below = (count: number) => Math.floor(random() * count);
  const pick = <Item>(items: readonly Item[]): Item => items[below(items.length)];
  const oneOf = (...makers: (() => string)[]) => pick(makers)();
  let serial = 0;

  interface Scope {
    depth: number;
    /** Numbers that may only be read. */
    counters: string[];
    loops: string[];
    inHelper: boolean;
  }

  const variable = () => pick(["x", "y", "z", "state.total", "pair[0]"]);
  const array = () => pick(["a", "b", "p", "q", "view", "local"]);
  const index = (scope: Scope, depth: number) =>
    random() < 0.8 ? `(${number(scope, depth - 1)}) & 3` : pick(["0", "5", "-1", ...scope.counters]);
  const place = (scope: Scope, depth: number) => (random() < 0.6 ? variable() : `${array()}[${index(scope, depth)}]`);

  function number(scope: Scope, depth = 2): string {
    if (depth <= 0) return pick([String(below(7)), "n", variable(), ...scope.counters, ...scope.counters]);
    const operand = () => number(scope, depth - 1 - below(2));
    return oneOf(
      operand,
      () => `(${operand()} ${pick(["+", "-", "*", "^", "&", "+"])} ${operand()})`,
      () => `(${array()}[${index(scope, depth)}] ${pick(["?? 9", "|| 8", "| 0"])})`,
      () => `(${condition(scope, depth - 1)} ? ${operand()} : ${operand()})`,
      () =>
        oneOf(
          () => `(${place(scope, depth)}++)`,
          () => `(--${place(scope, depth)})`,
        ),
      () => `(${place(scope, depth)} ${pick(["=", "+=", "^=", "||=", "&&="])} ${operand()})`,
      () => `(${operand()} ${pick(["&&", "||", ","])} ${operand()})`,
      () => (scope.inHelper ? operand() : `helper(${operand()}, ${pick(["undefined", "maybe", operand()])})`),
      () => pick(["(maybe ?? 4)", `${array()}.length`, "pair[1]"]),
    );
  }

  function condition(scope: Scope, depth = 2): string {
    const comparison = () =>
      `${number(scope, depth)} ${pick(["<", ">=", "===", "!==", ">"])} ${number(scope, depth - 1)}`;
    if (depth <= 0) return `(${comparison()})`;
    const inner = () => condition(scope, depth - 1);
    return `(${oneOf(
      comparison,
      comparison,
      () => `!${inner()}`,
      () => `${inner()} ${pick(["&&", "||"])} ${inner()}`,
      () => "maybe === undefined",
    )})`;
  }

  function loop(scope: Scope): string {
    const [label, own] = [`loop${++serial}`, `i${serial}`];
    const shared = `k${scope.depth}`;
    const body = (counter?: string) =>
      block({
        ...scope,
        loops: [...scope.loops, label],
        counters: counter ? [...scope.counters, counter] : scope.counters,
      });
    const end = pick(["n", "3", "a.length", "2.5", "(a[0] & 3)", "(x & 3)"]);
    return oneOf(
      () =>
        `${label}: for (let ${own} = ${below(2)}; ${own} ${pick(["<", "<=", "+ 1 <"])} ${end}; ${own} += ${1 + below(2)}) ${body(own)}`,
      () =>
        `${label}: for (${shared} = ${end}; ${shared} ${pick([">", ">="])} 0; ${shared} -= ${1 + below(2)}) ${body(shared)}`,
      () => `${label}: for (${shared} = 0; ${shared} < ${end} && ${condition(scope, 0)}; ${shared}++) ${body(shared)}`,
      () => `${label}: for (var ${own} = 0; ${own} !== n; ++${own}) ${body(own)}`,
      () => `${shared} = ${below(4)}; ${label}: while (${shared}-- > 0) ${body(shared)}`,
      () => `${shared} = 0; ${label}: while (${shared} < ${end}) { y += ${shared}++; ${body(shared)} }`,
      () => `${shared} = 0; ${label}: do ${body(shared)} while (++${shared} < ${end});`,
      () => `${label}: for (const ${own} of ${pick([array(), "[x, 2, y]"])}) ${body(own)}`,
    );
  }

  function jump(scope: Scope): string {
    const result = scope.inHelper ? `return ${number(scope)};` : `return [${number(scope)}, x, y];`;
    if (scope.loops.length === 0 || random() < 0.15) return result;
    return `${pick(["break", "continue"])} ${pick(["", ...scope.loops])};`;
  }

  function statement(scope: Scope): string {
    const simple = [
      () => `${place(scope, 2)} ${pick(["=", "+=", "-="])} ${number(scope)};`,
      () => `${place(scope, 2)} = ${number(scope)};`,
      () => `${condition(scope, 1)} && (${place(scope, 1)} = ${number(scope, 1)});`,
      () =>
        pick([
          "[p, q] = [q, p];",
          "p = local;",
          "q = view;",
          "[x, y] = [y, x];",
          "maybe = undefined;",
          "z += k0 + k1;",
        ]),
      () => pick(["pair = [pair[1], pair[0] + 1];", "maybe = x;", "p = p.map((v) => v + 1);", "local.fill(y);"]),
      () => `if ${condition(scope, 1)} ${jump(scope)}`,
    ];
    if (scope.depth >= 3) return oneOf(...simple);
    const clause = (test: string) => `${test}: ${block(scope)} ${pick(["break;", "break;", ""])}`;
    return oneOf(
      ...simple,
      () => loop(scope),
      () => loop(scope),
      () => `if ${condition(scope)} ${block(scope)} else ${block(scope)}`,
      () => `switch (${number(scope, 1)} & 3) { ${["case 0", "default", "case 1: case 2"].map(clause).join(" ")} }`,
    );
  }

  function block(outer: Scope): string {
    const scope = { ...outer, depth: outer.depth + 1 };
    return `{\n${Array.from({ length: 1 + below(2) }, () => statement(scope)).join("\n")}\n}`;
  }

  const top: Scope = { depth: 0, counters: [], loops: [], inHelper: false };
  const helper: Scope = { depth: 2, counters: ["u", "v"], loops: [], inHelper: true };
  return `function ${name}(a: Int32Array, b: Int32Array, n: number) {
    let x = 1, y = n, z = a[0], k0 = 0, k1 = 0, k2, maybe;
    let p = a, q = b, pair = [3, 4];
    const view = b.subarray(1, 5), local = new Int32Array(a.length), state = { total: 0 };
    function helper(u: number, v = 6) { if ${condition(helper, 1)} return u; ${variable()} += v; return ${number(helper, 1)}; }
    ${Array.from({ length: 3 }, () => statement(top)).join("\n")}
    return [x, y, z, ${pick(["k0", "0"])}, ${pick(["k1", "0"])}, maybe, state.total, pair[0], p[1], q[1], local];
  }`;
}
