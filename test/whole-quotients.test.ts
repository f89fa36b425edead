import { expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const app = new Workspace(`
  // #pragma homp codelet
  function rows(w: number, a: Int32Array, out: Float32Array): void {
    for (let i = -20; i < 20; i++) { const x = i % w, y = (i - x) / w; out[i + 20] = y; out[i + 60] = a[y * w + x]; }
  }
  // #pragma homp codelet
  function turn(w: number, h: number, a: Int32Array, out: Float32Array): void {
    for (let i = 0; i < 40; i++) { const x = i % w; out[x * h + (i - x) / w] = a[i]; }
  }
  const a = Int32Array.from({ length: 40 }, (_, i) => 3 * i + 1);
  const show = (out: Float32Array) => console.log(Array.from(out, (value) => (Object.is(value, -0) ? "-0" : value)).join());
  for (const w of [1, 3, 7, 64, 0, -4, 2 ** 40]) {
    const out = new Float32Array(80);
    // #pragma homp callsite
    rows(w, a, out);
    show(out);
    // #pragma homp callsite
    turn(w, 6, a, out);
    show(out);
  }
`).build();

// With rows of 1, 3 or -4 the scatter's stores may collide, and rows of 0 or 2^40 leave it to the original.
test.each([
  ["cpu", { cpu: 12, js: 2 }],
  ["webgpu", { webgpu: 9, cpu: 3, js: 2 }],
])("a count less its remainder divides exactly on %s, for any sign and for a divisor of 0", (target, calls) => {
  expect(app.check(target).calls).toMatchObject(calls);
});
