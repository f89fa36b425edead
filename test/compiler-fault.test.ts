import { analyzeProgram } from "@homp/transform/analyze-program";
import { emitProgram } from "@homp/transform/emit-program";
import { explainProgram } from "@homp/transform/explain/explanation";
import { folderLayout } from "@homp/transform/output/layout";
import { DEFAULT_THRESHOLD, placeTransfers } from "@homp/transform/placement/place-transfers";
import { expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const app = new Workspace(`// #pragma homp codelet
function sound(a: Int32Array) { for (let i = 0; i < a.length; i++) a[i] += i; }
// #pragma homp codelet
function unlucky(a: Int32Array) { for (let i = 0; i < a.length; i++) a[i] *= 3; }
const a = new Int32Array(100);
for (let step = 0; step < 2; step++) {
  // #pragma homp callsite
  sound(a);
  // #pragma homp unlucky advancedload, args[a]
  // #pragma homp callsite
  unlucky(a);
}
console.log(a.join());
`);

test("a fault in the compiler costs one codelet its device, and the program is still right", async () => {
  const program = await analyzeProgram(app.path("app.ts"), (pass, text) => {
    if (pass === "parallelize" && text.includes("unlucky")) throw new TypeError("injected");
  });
  expect(program.warnings).toMatchObject([
    { code: "compiler-fault", span: { line: 3 }, cause: expect.stringMatching(/`unlucky`.*TypeError: injected/) },
  ]);
  const transfers = placeTransfers(program, undefined, DEFAULT_THRESHOLD);
  expect(explainProgram(program, transfers).codelets).toMatchObject([{ label: "sound" }]);
  for (const { path, code } of await emitProgram(program, transfers, folderLayout(program.project, app.path("out")))) {
    app.write({ [path.slice(app.folder.length)]: code });
  }
  const { calls, fallbacks } = app.check("webgpu");
  expect(calls).toMatchObject({ webgpu: 2, js: 2 });
  expect(fallbacks).toEqual({ "app.ts:11: it has no compiled form": 2 });
});
