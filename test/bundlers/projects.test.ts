import { expect, test } from "vitest";
import { Workspace } from "../support/homp.ts";
import { BUNDLERS, load } from "./bundlers.ts";
import { PROGRAM, RESIDENT, STEPS, sumAfter } from "./program.ts";

const { esbuild, webpack } = Object.fromEntries(BUNDLERS);

test("CommonJS files are bundled, also as CommonJS", async () => {
  const app = new Workspace({
    "src/app.js": `const { advance, grid } = require("./sim");\nfor (let step = 0; step < ${STEPS}; step++) advance();
console.log(grid.reduce((sum, cell) => sum + cell));`,
    "src/sim.js": `${PROGRAM["src/sim.ts"].replace(/export |: \w+/g, "")}\nmodule.exports = { advance, grid };`,
    "package.json": "{}",
  });
  await load("esbuild").build({ ...esbuild.config(app, {}), format: "cjs", splitting: false });
  expect(app.run("webgpu")).toMatchObject({ stdout: `${sumAfter()}\n`, stats: RESIDENT });
});

test("homp/blas is built with the program, so its arrays stay on the device", async () => {
  const app = new Workspace(`import { saxpy } from "homp/blas";
const x = new Float32Array(4096).fill(1);
const y = new Float32Array(4096).fill(2);
for (let step = 0; step < 5; step++) saxpy(4096, 3, y, 1, x, 1);
console.log(x.reduce((sum, one) => sum + one));`);
  expect(await webpack.build(app, {})).toEqual({ warnings: [], errors: [] });
  expect(app.run("cpu")).toMatchObject({
    stdout: `${31 * 4096}\n`,
    stats: { calls: { cpu: 5, js: 0 }, uploadedBytes: 2 * 4 * 4096, downloadedBytes: 4 * 4096 },
  });
});

test("a wrong option gets a suggestion", async () => {
  const { errors } = await esbuild.build(new Workspace(PROGRAM), { options: { entires: [] } });
  expect(errors).toEqual([expect.stringContaining("did you mean `entries`?")]);
});
