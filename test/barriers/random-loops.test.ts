// Seeded random loop nests. HOMP_FUZZ_CASES and HOMP_FUZZ_SEED make a longer or another run.
import fc from "fast-check";
import { expect, test } from "vitest";
import { runCases } from "./run-cases.ts";

const CASES = Number(process.env.HOMP_FUZZ_CASES ?? 150);
const SEED = Number(process.env.HOMP_FUZZ_SEED ?? 1);
const BATCH = 150;

const PRELUDE = `
  let c = a, k = 2;
  const n = 7, v = a.subarray(5, 2500), o = { g: b, w: 3, at(i: number) { return this.g[i]; } }, rows = [a, v, b];
  const get = (g: Int32Array, x: number, y: number) => g[y * n + x];
  function put(g: Int32Array, i: number, value: number) { g[i] = value; }
  function clip(g: Int32Array, i: number) { if (i < 0 || i > 900) return; g[i] = 1; }
  function wipe(g: Int32Array, from: number, count: number) { for (let i = 0; i < count; i++) g[from + i] = i; }
  const step = () => { @bump(b); return 2; };
`;

function generate(seed: number) {
  let state = seed;
  const below = (limit: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 8) % limit;
  };
  const pick = (...choices) => {
    const choice = choices[below(choices.length)];
    return typeof choice === "function" ? choice() : choice;
  };
  const names: string[] = [];
  const name = () => (names.length > 0 && below(5) > 0 ? pick(...names) : pick("k", "n", "o.w", `${below(9)}`));
  const array = () => pick("a", "a", "b", "c", "v", "o.g", () => `rows[${pick("0", "1", `${name()} & 1`)}]`);
  const index = () =>
    pick(
      name,
      () => `${name()} + ${below(4)}`,
      () => `${name()} * ${pick("n", "2", "100", "o.w", "-70")} + ${name()}`,
      () => `1030 - ${name()} - ${name()} * 80`,
      () => pick(`(${name()} * 611) % 2900`, `${name()} * ${name()}`, `${name()} / 2`),
      () => pick("k++", "k++", "++k", "k--", "k + 1"),
      () => `${array()}[${name()}] % 2900`,
    );
  const element = () => `${array()}[${index()}]`;
  const value = () =>
    pick(
      name,
      name,
      name,
      element,
      element,
      () => `get(${array()}, ${name()}, ${name()})`,
      () => pick(`o.at(${index()})`, "step()"),
    );
  const simple = () =>
    pick(
      () => `${element()} = ${value()};`,
      () => `${element()} = ${value()};`,
      () => `${element()} ${pick("+=", "^=", "&&=")} ${value()};`,
      () => `r = (r * 3 + (${value()} | 0)) | 0;`,
      () =>
        pick(
          `put(${array()}, ${index()}, ${value()});`,
          `clip(${array()}, ${index()});`,
          `wipe(${array()}, ${index()}, ${name()} % 9);`,
        ),
      () =>
        pick(`${array()}.fill(${name()}, ${index()}, ${index()});`, `[${element()}, ${element()}] = [${value()}, 1];`),
      () =>
        pick(
          "c = b;",
          "o.g = a;",
          "k++;",
          "k += n;",
          "k += 40;",
          "o.w = 5;",
          "rows.reverse();",
          "{ @bump(a); }",
          "{ @bump(b); }",
          "{ @r ^= total(c); }",
        ),
    );
  const test = () => pick(`${name()} % 3 === 1`, `${name()} > 2`, `${element()} & 1`);
  const loop = (depth: number) => {
    const i = `i${depth}`;
    const bound = pick("n", "o.w", "4", "0", "2.5", `${name()} % 6`);
    const [head, tail] = pick(
      [`for (let ${i} = 0; ${i} < ${bound}; ${i}++) {`, "}"],
      [`for (let ${i} = 0; ${i} < ${bound}; ${i}++) {`, "}"],
      [`for (let ${i} = 1; ${i} <= ${bound}; ${i} += 2) {`, "}"],
      [`for (let ${i} = ${bound}; ${i} >= 0; ${i}--) {`, "}"],
      [`for (let t = 0, ${i} = 3; t + 1 < ${bound}; t++, ${i} += n) {`, "}"],
      [`for (let t = 0; t < ${bound}; t++) { const ${i} = t * 90 + ${name()};`, "}"],
      [`for (const ${i} of [4, 1, 1500]) {`, "}"],
      [`{ let ${i} = 0; while (${i}++ < 3) {`, "} }"],
      [`{ let ${i} = 1; while (${i} < 6) { ${i} += 2;`, "} }"],
      [`[5, 6, 7].forEach((_, ${i}) => {`, "});"],
    );
    names.push(i);
    const exits = tail === "});" ? ["return;"] : ["break;", "continue;"];
    const body = Array.from({ length: 1 + below(3) }, () => statement(depth + 1, exits));
    names.pop();
    return `${head} ${body.join(" ")} ${tail}`;
  };
  const statement = (depth: number, exits: string[]) => {
    const choice = below(10);
    if (choice < 3 && depth < 3) return loop(depth);
    if (choice === 3) return `if (${test()}) ${pick(simple, simple, ...exits, "throw new RangeError();")}`;
    return simple();
  };
  return `${PRELUDE} try { ${loop(0)} } catch { r++; }`;
}

test("random loops compute what they do plainly", { timeout: 180_000 + 100 * CASES }, async () => {
  const seeds = fc.sample(fc.noBias(fc.nat()), { seed: SEED, numRuns: CASES });
  for (let from = 0; from < CASES; from += BATCH) {
    const snippets = seeds.slice(from, from + BATCH).map(generate);
    const outcomes = await runCases(snippets, 3000);
    expect(outcomes).toHaveLength(snippets.length);
    for (const [at, { printed, expected }] of outcomes.entries()) expect(printed, snippets[at]).toBe(expected);
  }
});
