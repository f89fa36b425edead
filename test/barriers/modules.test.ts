// How much moves where the order in which modules run leaves it open whether a variable is initialized.
import { expect, test } from "vitest";
import { Workspace } from "../support/homp.ts";

const STEP = `
// #pragma homp codelet
function bump(a: Int32Array): void { for (let i = 0; i < a.length; i++) a[i] = (a[i] * 3 + i) & 0xffff; }
function step(a: Int32Array): void {
  // #pragma homp callsite
  bump(a);
}`;
const PAGE_BYTES = 4096;

test("an overwrite in a cycle of imports fetches nothing", () => {
  const workspace = new Workspace({
    "app.ts": `import { frame } from "./sim.ts"; for (let t = 0; t < 3; t++) console.log(frame(t));`,
    "sim.ts": `import { next, OFFSET } from "./random.ts"; ${STEP}
      export const N = 65536;
      const a = new Int32Array(N);
      export function frame(t: number) {
        step(a);
        const probe = a[5];
        for (let i = 0; i < N; i++) a[i] = next() + OFFSET + t;
        return probe;
      }`,
    "random.ts": `import { N } from "./sim.ts";
      export const OFFSET = 3;
      let state = 1;
      export function next() { return (state = (state * 75) % (N + 1)); }`,
  });
  expect(workspace.build().check("webgpu").downloadedBytes).toBeLessThanOrEqual(3 * PAGE_BYTES);
});

test("an overwrite that throws on a member of a module that hasn't run keeps the device's values", () => {
  const workspace = new Workspace({
    "app.ts": `import "./constants.ts";`,
    "constants.ts": `import "./sim.ts"; export const K = 3;`,
    "sim.ts": `import * as constants from "./constants.ts"; ${STEP}
      const a = new Int32Array(65536);
      step(a);
      try { for (let i = 0; i < 65536; i++) a[i] = constants.K; } catch { console.log("threw"); }
      console.log(a[5]);`,
  });
  expect(workspace.build().run("webgpu")).toMatchObject({ stdout: "threw\n5\n", stats: { calls: { webgpu: 1 } } });
});

test("a module that is loaded twice keeps its arrays on the device", () => {
  const workspace = new Workspace({
    "app.ts": `import "./sim.ts"; await import("./sim.js" + "?again");`,
    "sim.ts": `${STEP}
      setTimeout(main, 0);
      const a = new Int32Array(65536);
      function main() { step(a); let s = 0; for (let i = 0; i < 100; i++) s += a[i]; console.log(s); }`,
  });
  const { stdout, stderr, stats } = workspace.build().run("webgpu");
  expect(stdout).toBe("4950\n4950\n");
  expect(stderr).not.toContain("loaded twice");
  expect(stats.downloadedBytes).toBeLessThanOrEqual(2 * PAGE_BYTES);
});
