import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { evaluate } from "../protocol/formula.ts";
import { readFormula } from "./read-formula.ts";

const shape = { from: [3, 0], to: [700, 129], origins: [], uniforms: [40000, -2] };
const functionOf = (text: string) => new Function(`let f; ${text}; return f;`)();

test.each([
  "Math.ceil((shape.to[0] - shape.from[0]) / 64) * (shape.to[1] - shape.from[1])",
  "Math.max(8, (Math.imul(shape.uniforms[0], 100000) | 0) / (-shape.uniforms[1])) >= (shape.to[1] < 2048 ? 512 : 8192)",
  "shape.to[0] > 4294967296 || (!(shape.to[1] <= 128) && true)",
])("%s means the same as a formula, minified too", (expression) => {
  const source = `f = (shape) => ${expression}`;
  for (const text of [source, transformSync(source, { minify: true, supported: { arrow: false } }).code])
    expect(evaluate(readFormula(functionOf(text)), shape)).toBe(Number(functionOf(source)(shape)));
});

test.each(["Math.random()", "limit * 2", "shape.to.length", "{ count++; return 1; }"])("%s is no formula", (body) => {
  expect(readFormula(functionOf(`f = (shape) => ${body}`))).toBeUndefined();
});
