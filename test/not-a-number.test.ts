// Drivers simplify arithmetic as if there were no NaN.
import { expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const CANCELLING = [
  "a - x[i]",
  "x[i * 1] - x[i + 0]",
  "a + -a",
  "a + b - a",
  "a - b + b",
  "a * b - b * a",
  "a * 2 - a - a",
  "a * b + a * -b",
  "copy - a",
];
const MASKED = [
  "a * (i - i)",
  "mask * a",
  "Number(b > 0) * a",
  "(b > 0 ? 0 : 1) * a",
  "weights[1] * a",
  "a * (1 - mask) + b * mask",
];
const EXPRESSIONS = [...CANCELLING, ...MASKED];

const source = `
// #pragma homp codelet
function evaluate(x: Float32Array, y: Float32Array, out: Float32Array): void {
  for (let i = 0; i < x.length; i++) {
    const a = x[i], b = y[i], weights = [-1, 0, 1];
    let mask = 0, copy = 1;
    if (b > 0) mask = 1;
    copy = a;
    ${EXPRESSIONS.map((code, at) => `out[${at} * x.length + i] = ${code};`).join("\n")}
  }
}
const values = [NaN, Infinity, -Infinity, 2, -4];
const x = Float32Array.from(values.flatMap((value) => values.map(() => value)));
const y = Float32Array.from(values.flatMap(() => values));
const out = new Float32Array(x.length * ${EXPRESSIONS.length});
// #pragma homp callsite
evaluate(x, y, out);
${JSON.stringify(EXPRESSIONS)}.forEach((code, at) => console.log(code, out.subarray(at * x.length, (at + 1) * x.length).join(" ")));
`;

test("NaN and the infinities survive terms that cancel and factors that are zero", () => {
  expect(new Workspace({ "app.ts": source }).build().check("webgpu").calls).toMatchObject({ webgpu: 1, js: 0 });
});
