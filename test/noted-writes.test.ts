import { expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const app = new Workspace(`
// #pragma homp codelet
function total(a: Int32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i];
  return sum;
}
const whole = new Int32Array(262_144).fill(1);
const view = whole.subarray(1001);
const period = Number(process.argv[2]);
for (let step = 0; step < 20; step++) {
  for (let pass = 0; pass < step % 3; pass++) {
    for (let i = 0; i < view.length; i++) if ((i + 7 * step + pass) % period === 0) view[i] = i + step;
  }
  // #pragma homp callsite
  console.log(total(whole));
}`).build();

test.each(["webgpu", "cpu"])(
  "rare stores to an array at home send only their pages to %s, and dense ones arrive too",
  (target) => {
    const rare = app.check(target, { args: ["100000"] });
    expect(rare.calls[target]).toBe(20);
    expect(rare.uploadedBytes).toBeLessThanOrEqual(2 ** 20 + 20 * 4 * 4096);
    expect(app.check(target, { args: ["3"] }).calls[target]).toBe(20);
  },
);
