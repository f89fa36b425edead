import { expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const app = new Workspace(`
// #pragma homp wide codelet
function wide(a: Float64Array) { for (let i = 0; i < a.length; i++) a[i] *= 2; }
// #pragma homp onPurpose codelet, target=cpu
function onPurpose(a: Float64Array) { for (let i = 0; i < a.length; i++) a[i] *= 2; }
// #pragma homp running codelet
function running(a: Int32Array) { for (let i = 1; i <= 256; i++) a[i] += a[i - 1]; }
// #pragma homp hash codelet
function hash(a: Int32Array) {
  for (let i = 0; i < a.length; i++) {
    let [h, x] = [i, 0];
    for (let turn = 0; turn < 99; turn++) { h = (h + 77) | 0; x += h & 1; }
    a[i] = x;
  }
}
`);
const { stdout } = app.homp("explain", "app.ts");

test("explain says how doubles can reach a GPU, unless none is wanted", () => {
  expect(stdout).toContain("codelet wide (f64) runs on cpu, since it has doubles: a GPU needs `precision=df64`");
  expect(stdout).toContain("codelet onPurpose (f64) runs on cpu;");
});

test("explain lists no check that always passes", () => {
  expect(stdout).toContain("scan loop: checked at the call: `0 < a.length`, `256 < a.length`\n");
});

test("explain quotes the write and the read of a variable that ties iterations together", () => {
  expect(stdout).toMatch(
    /an iteration writes `h`, and the next one reads it \(`h[^`]*` at line 12 and `h` at line 12\)/,
  );
});
