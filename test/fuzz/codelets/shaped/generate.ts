/** A random codelet that has several schedules, with a call for each, at sizes on both sides of their tiles' edges. */
import { Dice } from "../dice.ts";
import type { Call, Case } from "../generate.ts";
import type { Parameter } from "./nest.ts";
import { Shapes } from "./shapes.ts";

/** One more than a stage can have schedules. */
const CALLS = 14;
const SIZES = [1, 2, 5, 8, 17, 31, 32, 33, 63, 64, 65, 70, 129, 140, 257, 300];
const MOST_PER_PLANE = 5000;
const MOST_POINTS = 200_000;

export function generateShapedCase(seed: number): Case {
  const dice = new Dice(seed);
  const shapes = new Shapes(dice);
  const body = shapes.any();
  const { arrays } = shapes.nest;
  const name = `case${seed}`;
  const signature = ["n", "m", "k", "s"].map((size) => `${size}: number`);
  const codelet = [
    `// #pragma homp ${name} codelet`,
    `function ${name}(${[...signature, ...arrays.map((array) => `${array.name}: ${array.type}`)].join(", ")}) {`,
    ...body.map((line) => `  ${line}`),
    "}",
  ].join("\n");
  return {
    seed,
    name,
    codelet,
    parameters: ["n", "m", "k", "s", ...arrays.map((array) => array.name)],
    calls: Array.from({ length: CALLS }, () => generateCall(dice, arrays)),
    mayBail: false,
    // Only so that a zero may have either sign.
    tolerance: Number.MIN_VALUE,
    isSingleRange: true,
  };
}

function generateCall(dice: Dice, arrays: readonly Parameter[]): Call {
  let [n, m, k, s] = [0, 0, 0, 0];
  do [n, m, k, s] = [dice.pick(SIZES), dice.pick(SIZES), dice.pick(SIZES), dice.between(1, 3)];
  while (s * Math.max(n * m, n * k, m * k) > MOST_PER_PLANE || n * m * k * s > MOST_POINTS);
  const isSpecial = dice.chance(0.15);
  const declarations = arrays.map(({ name, type, length }) => {
    const kinds = { Float32Array: isSpecial ? "special" : "plain", Uint8Array: "small", Uint32Array: "small" };
    return `const ${name} = new ${type}(data(${length}, ${dice.between(1, 999)}, "${kinds[type] ?? "signed"}"));`;
  });
  return { setup: [`const n = ${n}, m = ${m}, k = ${k}, s = ${s};`, ...declarations].join("\n"), suitsGpu: false };
}
