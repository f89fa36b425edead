import fs from "node:fs";
import { expect, test } from "vitest";
import { load } from "./bundlers/bundlers.ts";
import { PROGRAM, RESIDENT, sumAfter } from "./bundlers/program.ts";
import { root, Workspace } from "./support/homp.ts";

const { build, BuildError, formatDiagnostics } = load("homp");

test("build returns the files, and writes them unless told not to", async () => {
  const app = new Workspace(PROGRAM);
  const options = { entry: app.path(app.entry), outdir: app.path("out") };
  const { files, warnings } = await build({ ...options, write: false });
  expect([warnings, fs.existsSync(options.outdir)]).toEqual([[], false]);
  await build(options);
  expect(app.read("out/sim.js")).toBe(files.get(app.path("out/sim.js")));
  expect(app.run("webgpu")).toMatchObject({ stdout: `${sumAfter()}\n`, stats: RESIDENT });
});

test("mistakes come as diagnostics, and a wrong option gets a suggestion", async () => {
  const app = new Workspace("// #pragma homp codlet\nfunction f() {}");
  const options = { entry: app.path("app.ts"), outdir: app.path("out") };
  const error = await build(options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(BuildError);
  expect(error.diagnostics).toMatchObject([{ severity: "error", code: "unknown-directive", span: { line: 1 } }]);
  expect(formatDiagnostics(error.diagnostics, app.folder)).toMatch(/^app\.ts:1:4: error/);
  await expect(build({ ...options, profil: "p.json" })).rejects.toThrow("did you mean `profile`?");
  await expect(build({ ...options, target: "cpu" })).rejects.toThrow(/`target` is not a key/);
});

test("the declarations check a user's code", () => {
  const app = new Workspace({
    "use.ts": `import { build, BuildError, type Diagnostic } from "homp";
import { stats } from "homp/browser";
import esbuild from "homp/esbuild";
import "homp/register";
import rollup, { type Options } from "homp/rollup";
const options: Options = { entries: ["src"] };
export const names: string[] = [esbuild().name, rollup(options).name];
export const calls: number = stats().calls.cpu;
export const found: readonly Diagnostic[] = new BuildError((await build({ entry: "a", outdir: "b" })).warnings).diagnostics;
export const line: string = found[0].span.line;
rollup({ treshold: 1 });`,
    "tsconfig.json":
      '{ "compilerOptions": { "module": "nodenext", "strict": true, "noEmit": true, "types": [], "lib": ["esnext", "webworker"], "skipDefaultLibCheck": true } }',
  });
  const { stdout } = app.node([`${root}node_modules/typescript/bin/tsc`]);
  expect(stdout.trim().split("\n")).toEqual([
    expect.stringMatching(/^use\.ts\(10,.*'number' is not assignable to type 'string'/),
    expect.stringMatching(/^use\.ts\(11,.*'treshold'/),
  ]);
});
