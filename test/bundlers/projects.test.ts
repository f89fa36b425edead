import { promisify } from "node:util";
import { expect, test } from "vitest";
import { Workspace } from "../support/homp.ts";
import { BUNDLERS, load } from "./bundlers.ts";
import { PROGRAM, RESIDENT, STEPS, sumAfter } from "./program.ts";

const { esbuild, rollup, vite, webpack } = Object.fromEntries(BUNDLERS);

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

const SUM = PROGRAM["src/report.ts"].replace(/export |: \w+/g, "");

test.each(Object.entries({ esbuild, vite }))(
  "%s: a `require` gets the package's file for `require`",
  async (_, bundler) => {
    const app = new Workspace({
      "app.cjs": `const { report } = require("#report");\nconst a = new Int32Array(100);
// #pragma homp region\nfor (let i = 0; i < a.length; i++) a[i] = i;\nconsole.log(report(a));`,
      "report.mjs": `export ${SUM}`,
      "report.cjs": `exports.report = ${SUM}`,
      "package.json":
        '{ "type": "module", "imports": { "#report": { "import": "./report.mjs", "require": "./report.cjs" } } }',
    });
    if (bundler === esbuild) {
      await load("esbuild").build({ ...esbuild.config(app, {}), format: "cjs", splitting: false });
      app.write({ "out/package.json": "{}" });
    } else expect(await bundler.build(app, {})).toEqual({ warnings: [], errors: [] });
    expect(app.run("cpu")).toMatchObject({
      stdout: "4950\n",
      stats: { calls: { cpu: 1, js: 0 }, downloadedBytes: 400 },
    });
  },
);

test("a bundler that loads another file than it named ahead fails the build", async () => {
  const app = new Workspace({ ...PROGRAM, "src/twin.ts": PROGRAM["src/report.ts"] });
  const config = esbuild.config(app, {});
  let questions = 0;
  const wavers = (build) =>
    build.onResolve({ filter: /report$/ }, () => (questions++ > 0 ? { path: app.path("src/twin.ts") } : undefined));
  config.plugins.push({ name: "wavers", setup: wavers });
  await expect(load("esbuild").build(config)).rejects.toThrow(/hidden-module.*src\/report\.ts[\s\S]*`exclude`/);
});

test("Rollup's CommonJS plugin, which loads each file that it resolves, does not block the analysis", async () => {
  const app = new Workspace({ ...PROGRAM, "src/app.ts": PROGRAM["src/app.ts"].replace("./report", "./report.ts") });
  const config = rollup.config(app, {});
  config.plugins.unshift({
    name: "commonjs--resolver",
    async resolveId(specifier, importer, options) {
      const found = await this.resolve(specifier, importer, { ...options, skipSelf: true });
      if (found && !found.external) await this.load(found);
      return found;
    },
  });
  await (await load("rollup").rollup(config)).write(config.output);
  expect(app.run("cpu")).toMatchObject({ stdout: `${sumAfter()}\n`, stats: { ...RESIDENT, calls: { cpu: STEPS } } });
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

test("a plugin that takes a file before homp's fails the build, since the file would lack its barriers", async () => {
  const config = esbuild.config(new Workspace(PROGRAM), {});
  const takes = (build) =>
    build.onLoad({ filter: /report\.ts$/ }, () => ({ contents: PROGRAM["src/report.ts"], loader: "ts" }));
  config.plugins.unshift({ name: "takes", setup: takes });
  await expect(load("esbuild").build(config)).rejects.toThrow(
    /hidden-module.*src\/report\.ts[\s\S]*put homp's plugin first/,
  );
});

test("a loader of the user's gets TypeScript, with a source map that it can read", async () => {
  const app = new Workspace({
    ...PROGRAM,
    "loader.cjs": `module.exports = function (code, map) {
  if (code.includes("$homp") && !(map.sources.length === 1 && code.includes(": Int32Array"))) throw new Error("unreadable");
  return require(${JSON.stringify(load.resolve("esbuild"))}).transformSync(code, { loader: "ts" }).code;
};`,
  });
  const config = webpack.config(app, {});
  config.module.rules[0].loader = app.path("loader.cjs");
  expect((await promisify(load("webpack"))(config)).compilation.errors).toEqual([]);
  expect(app.run("cpu")).toMatchObject({ stdout: `${sumAfter()}\n`, stats: { ...RESIDENT, calls: { cpu: STEPS } } });
});

test("an excluded file is left alone, and still sees current data", async () => {
  const app = new Workspace(PROGRAM);
  expect(await esbuild.build(app, { options: { exclude: ["src/report.ts"] } })).toEqual({ warnings: [], errors: [] });
  expect(/function report\(.*?\n\}/s.exec(app.read("out/app.js"))[0]).not.toContain("homp");
  expect(app.run("cpu")).toMatchObject({ stdout: `${sumAfter()}\n`, stats: { calls: { cpu: STEPS, js: 0 } } });
});

test("the config file's profile is read, and its stale parts are a warning of the bundler's", async () => {
  const app = new Workspace({ ...PROGRAM, "homp.config.json": '{ "profile": "profiles/app.json" }' });
  expect((await esbuild.build(app, {})).errors).toEqual([expect.stringContaining("record one with `homp profile`")]);
  app.profile([], ["--target", "cpu"]);
  expect(await esbuild.build(app, {})).toEqual({ warnings: [], errors: [] });
  app.write({ "src/report.ts": PROGRAM["src/report.ts"].replace("sum +=", "sum -=") });
  expect((await esbuild.build(app, {})).warnings).toEqual([expect.stringMatching(/stale.*report in src\/report\.ts/)]);
});

test("a wrong option gets a suggestion", async () => {
  const { errors } = await esbuild.build(new Workspace(PROGRAM), { options: { entires: [] } });
  expect(errors).toEqual([expect.stringContaining("did you mean `entries`?")]);
});
