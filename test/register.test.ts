import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { PROGRAM, RESIDENT, STEPS, sumAfter } from "./bundlers/program.ts";
import { cli, Workspace } from "./support/homp.ts";

const REGISTER = ["--import", "homp/register"];
const statsOf = (app) => JSON.parse(app.read("stats.json"));
const ON_CPU = { HOMP_TARGET: "cpu", HOMP_STATS: "stats.json" };
const ran = { status: 0, stdout: `${sumAfter()}\n`, stderr: "" };

describe("the cache", () => {
  const app = new Workspace({
    ...PROGRAM,
    "homp.config.json": '{ "target": "webgpu", "stats": "stats.json" }',
  });
  const env = { HOMP_CACHE: app.path("cache") };
  const builds = () =>
    fs.readdirSync(app.path("cache"), { recursive: true }).filter((name) => name.endsWith("record.json"));

  test("register and `homp run` share one build, and both obey the config file", () => {
    for (const command of [REGISTER, [cli, "run"]]) {
      expect(app.node([...command, "src/app.ts"], env)).toEqual(ran);
      expect(statsOf(app)).toMatchObject(RESIDENT);
      fs.rmSync(app.path("stats.json"));
    }
    expect(builds()).toHaveLength(1);
  });

  test("the environment overrides the config file, and a flag both", () => {
    app.node([...REGISTER, "src/app.ts"], { ...env, HOMP_TARGET: "js" });
    expect(statsOf(app).calls.js).toBe(STEPS);
    app.node([cli, "run", "src/app.ts", "--target", "cpu"], { ...env, HOMP_TARGET: "js" });
    expect(statsOf(app).calls.cpu).toBe(STEPS);
  });

  test("an edit that keeps a file's size and time is seen, and undoing it needs no build", () => {
    const file = app.path("src/report.ts");
    const { atime, mtime } = fs.statSync(file);
    app.write({ "src/report.ts": PROGRAM["src/report.ts"].replace("sum = 0", "sum = 1") });
    fs.utimesSync(file, atime, mtime);
    expect(app.node([cli, "run", "src/app.ts", "--target", "js"], env).stdout).toBe(`${sumAfter() + 1}\n`);
    app.write(PROGRAM);
    expect(app.node([cli, "run", "src/app.ts", "--target", "js"], env)).toEqual(ran);
    expect(builds()).toHaveLength(2);
  });

  test("a damaged build is made again, and that clears away a program that has not run for long", () => {
    app.write({ "cache/builds-1/forgotten/build/manifest.json": "{}" });
    fs.utimesSync(app.path("cache/builds-1/forgotten"), 0, 0);
    for (const record of builds()) app.write({ [`cache/${record.replace("record.json", "homp-kernels.mjs")}`]: "" });
    const compiled = fs.readdirSync(app.path("cache/code-1")).map((name) => app.path(`cache/code-1/${name}`));
    expect(compiled).toHaveLength(3);
    for (const file of compiled) fs.writeFileSync(file, fs.readFileSync(file).fill(7, 1000, 100_000));
    expect(app.node([cli, "run", "src/app.ts", "--target", "js"], env)).toEqual(ran);
    expect(fs.readdirSync(app.path("cache/builds-1"))).toHaveLength(1);
    for (const file of compiled) expect(fs.readFileSync(file).includes(Buffer.alloc(1000, 7))).toBe(false);
  });
});

test("a new file that takes over an import spoils the cached build", () => {
  const app = new Workspace({
    "app.ts": 'import { n } from "./n";\nconsole.log(n);',
    "n/index.ts": "export const n = 1;",
  });
  expect(app.homp("run", "app.ts").stdout).toBe("1\n");
  app.write({ "n.ts": "export const n = 2;" });
  expect(app.homp("run", "app.ts").stdout).toBe("2\n");
});

test("each import gets the file that Node would load, and `--conditions` has a build of its own", () => {
  const named = (...files) =>
    files.map((file) => [file, `${file.endsWith(".cjs") ? "exports." : "export const "}name = "${file}";`]);
  const app = new Workspace({
    "app.js": `import { name as a } from "#platform";\nimport { name as b } from "#mode";\nimport { name as c } from "linked";
import { name as d } from "./twin.js";\nimport e from "./old.cjs";\nconsole.log(a, b, c, d, e);`,
    "old.cjs": 'module.exports = require("#dual").name;',
    ...Object.fromEntries(
      named("node.js", "other.js", "dual.cjs", "twin.js", "twin.ts", "linked/src.ts", "linked/dist.js"),
    ),
    "linked/package.json": '{ "type": "module", "exports": { "types": "./src.ts", "default": "./dist.js" } }',
    "package.json": JSON.stringify({
      type: "module",
      imports: {
        "#platform": { node: "./node.js", default: "./other.js" },
        "#mode": { testing: "./node.js", default: "./other.js" },
        "#dual": { require: "./dual.cjs", default: "./other.js" },
      },
    }),
  });
  fs.symlinkSync(app.path("linked"), app.path("node_modules/linked"));
  for (const [flags, mode] of [
    [[], "other.js"],
    [["-C", "testing"], "node.js"],
  ])
    expect(app.node([...flags, ...REGISTER, "app.js"]).stdout).toBe(
      `node.js ${mode} linked/dist.js twin.js dual.cjs\n`,
    );
});

test("a CommonJS project with paths and an unbuilt referenced project runs, with nowhere to cache", () => {
  const app = new Workspace({
    "app/main.ts": `${PROGRAM["src/app.ts"].replace("./sim", "sim").replace("./report", "@/report")}\nrequire("node:assert")(__dirname);`,
    "app/lib/report.ts": PROGRAM["src/report.ts"],
    "app/tsconfig.json": '{ "files": [], "references": [{ "path": "./tsconfig.app.json" }] }',
    "app/tsconfig.app.json":
      '{ "extends": "../base.json", "include": ["**/*.ts"], "references": [{ "path": "../sim" }] }',
    "base.json": '// shared\n{ "compilerOptions": { "paths": { "@/*": ["./app/lib/*"] } } }',
    "sim/src/index.ts": PROGRAM["src/sim.ts"],
    "sim/package.json": '{ "name": "sim", "main": "dist/index.js", "types": "dist/index.d.ts" }',
    "sim/tsconfig.json": '{ "compilerOptions": { "composite": true, "rootDir": "src", "outDir": "dist" } }',
    "package.json": "{}",
    "tmp/.keep": "",
  });
  fs.symlinkSync(app.path("sim"), app.path("node_modules/sim"));
  const env = { ...ON_CPU, HOMP_CACHE: app.path("package.json"), TMPDIR: app.path("tmp") };
  expect(app.node([...REGISTER, "app/main.ts"], env)).toEqual(ran);
  expect(statsOf(app)).toMatchObject({ ...RESIDENT, calls: { cpu: STEPS, js: 0 } });
  expect(fs.readdirSync(app.path("tmp"))).toEqual([".keep"]);
});

test("a file that no import names sees current data, and a worker gets a build of its own", () => {
  const app = new Workspace({
    ...PROGRAM,
    "src/app.ts": `import { Worker } from "node:worker_threads";\nimport { loadPlugin } from "host";\n${PROGRAM["src/app.ts"]}
await loadPlugin(new URL("plugin.js", import.meta.url));
new Worker(new URL("worker.ts", import.meta.url));`,
    "src/plugin.js": `import { advance, grid } from "./sim.ts";\nadvance();\nconsole.log(grid.reduce((sum, cell) => sum + cell));`,
    "src/worker.ts": `import { advance, grid } from "./sim";\nadvance();\nconsole.log(grid[7]);`,
    "node_modules/host/index.js": "exports.loadPlugin = (url) => import(url);",
  });
  expect(app.node([...REGISTER, "src/app.ts"], ON_CPU)).toEqual({
    status: 0,
    stdout: `${sumAfter()}\n${sumAfter(STEPS + 1)}\n10\n`,
    stderr: expect.stringMatching(/^homp: warning: .* arrays are copied at every call\n$/),
  });
  expect(statsOf(app).calls).toMatchObject({ cpu: STEPS + 1, js: 0 });
});

test("register reports a mistake as the CLI does", () => {
  const app = new Workspace("// #pragma homp codlet\nfunction f() {}");
  const failed = {
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(/^app\.ts:1:4: error [\s\S]*with 1 error\.\n$/),
  };
  expect(app.node([...REGISTER, "app.ts"])).toEqual(failed);
  app.write({ "homp.config.json": '{ "taget": "cpu" }' });
  for (const command of [REGISTER, [cli, "run"]]) {
    expect(app.node([...command, "app.ts"])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("did you mean `target`?"),
    });
  }
});
