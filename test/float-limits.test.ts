// Where a float's range or precision would show in far more than rounding.
import { beforeAll, expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

let program: Workspace;
beforeAll(() => {
  program = new Workspace(`
    const factorial = (k: number) => { let f = 1; for (let i = 2; i <= k; i++) f *= i; return f; };
    const choices = new Float32Array(41), squares = new Int32Array(200), roots = new Float32Array(300), steps = new Int32Array(20);
    // #pragma homp region
    for (let k = 0; k <= 40; k++) choices[k] = factorial(40) / (factorial(k) * factorial(40 - k));
    // #pragma homp region
    for (let a = 0; a < 200; a++) for (let b = 3000; b < 3300; b++) {
      const c = Math.sqrt((a + 3000) * (a + 3000) + b * b);
      squares[a] += Number(Number.isInteger(c)) + 100 * Number(c === Math.floor(c));
    }
    // #pragma homp region
    for (let i = 0; i < roots.length; i++) {
      let x = 1;
      while (Math.abs(x * x - (i + 2)) > 1e-10) x = (x + (i + 2) / x) / 2;
      roots[i] = x;
    }
    // #pragma homp region
    for (let i = 0; i < steps.length; i++) {
      let x = i / 2, taken = 0;
      while (Math.abs(x) < 10000) { x += 0.5; taken++; }
      steps[i] = taken;
    }
    const halves = new Int32Array(14);
    // #pragma homp region
    for (let i = 0; i < halves.length; i++) {
      const at = (100000000 + i) / 7;
      halves[i] = at - Math.floor(at) > 0.5 ? 1 : 0;
    }
    for (const values of [halves, choices, squares, roots, steps]) console.log(values.join(" "));`).build();
});

test.each(["cpu", "webgpu"])("huge quotients, perfect squares and tight tolerances come out right on %s", (target) => {
  const { calls, fallbacks } = program.check(target, { tolerance: 1e-6 });
  expect(calls).toMatchObject({ [target]: 4, js: 1 });
  expect(Object.keys(fallbacks)).toEqual([expect.stringContaining("doesn't converge in floats")]);
});
