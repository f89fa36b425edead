import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { cli, Workspace } from "./support/homp.ts";

const KERNEL = `
// #pragma homp codelet
function ramp(a: Int32Array): void {
  for (let i = 0; i < a.length; i++) a[i] += i;
}
const größe = new Int32Array(5);
// #pragma homp callsite
ramp(größe);
console.log(größe.join());`;

test("run leaves the streams, arguments, exit code and URL to the program, with no package around it", () => {
  const app = new Workspace(`import fs from "node:fs";${KERNEL}
const unrelated: string = 5;
console.log(process.argv.slice(2), fs.readFileSync(0, "utf8"), fs.existsSync(new URL("app.ts", import.meta.url)));
process.exit(5);`);
  for (const name of ["node_modules", "package.json"]) fs.rmSync(app.path(name), { recursive: true });
  const result = app.node(
    [cli, "run", "app.ts", "--target=webgpu", "--stats", "s.json", "--", "--help", "a b"],
    {},
    "typed",
  );
  expect(result).toEqual({ status: 5, stdout: "0,1,2,3,4\n[ '--help', 'a b' ] typed true\n", stderr: "" });
  expect(JSON.parse(app.read("s.json")).calls.webgpu).toBe(1);
});

test("a program with no directive still gets its stats", () => {
  const app = new Workspace("console.log(1);");
  expect(app.homp("run", "app.ts", "--stats", "s.json")).toMatchObject({ status: 0, stdout: "1\n" });
  expect(JSON.parse(app.read("s.json"))).toMatchObject({ launches: 0, calls: { js: 0 } });
});

test("a reader that leaves early is no error, as with the plain program", async () => {
  const app = new Workspace(`${KERNEL}\nsetTimeout(() => console.log("unread"), 300);`);
  const child = spawn(process.execPath, [cli, "run", "app.ts", "--target", "webgpu"], { cwd: app.folder });
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("stack traces name the user's lines, in a run and in a build", () => {
  const app = new Workspace({
    "src/app.ts": `import { fail } from "../lib/fail.ts";${KERNEL}\ninterface Unused {}\n\nfail(größe);`,
    "lib/fail.ts":
      "type Unused = 1;\n\nexport function fail(a: Int32Array): never {\n  throw new Error(String(a[1]));\n}",
  }).build();
  for (const { status, stderr } of [app.homp("run", "src/app.ts"), app.node(["out/app.js"])]) {
    expect(status).toBe(1);
    expect(stderr).toMatch(/at fail \(.*lib\/fail\.ts:4:9\)\n.*src\/app\.ts:12:1/);
  }
});

describe("source as people save it", () => {
  const untyped = KERNEL.replace(": Int32Array): void", ")");
  test.each([
    [
      "a BOM, CRLF and tabs",
      { "my dir/my app #1.ts": `\uFEFF${KERNEL.trim().replaceAll("\n", "\r\n").replaceAll("  ", "\t")}` },
    ],
    ["a top-level await and no import", { "app.ts": `await (async () => {${KERNEL}\n})();\nawait [0];` }],
    ["JavaScript with a shebang", { "app.js": `#!/usr/bin/env node${untyped}` }],
    [
      ".mts with JSON",
      { "app.mts": `import data from "./d.json";${KERNEL}\nif (data.n !== 1) throw 0;`, "d.json": '{"n":1}' },
    ],
    [
      ".tsx",
      { "app.tsx": `const React = { createElement: () => 0 };${KERNEL}\nconst view = <p>// #pragma homp text</p>;` },
    ],
    [
      "CommonJS",
      {
        "app.ts": `import { n } from "./n";${KERNEL}\nrequire("node:assert")(n && __dirname);`,
        "n.ts": "export const n = 1;",
        "package.json": "{}",
      },
    ],
  ])("%s builds and runs alike", (_, files) => {
    const app = new Workspace(files);
    expect(app.build().run("cpu")).toMatchObject({ stdout: "0,1,2,3,4\n", stats: { calls: { cpu: 1 } } });
    expect(app.homp("run", app.entry, "--target", "cpu")).toEqual({ status: 0, stdout: "0,1,2,3,4\n", stderr: "" });
  });
});

describe("a file that TypeScript loads with `require`", () => {
  const library = `
    // #pragma homp codelet
    function ramp(a) { for (let i = 0; i < a.length; i++) a[i] += i; }
    const held = new Int32Array(64);
    function step() {
      // #pragma homp callsite
      ramp(held);
    }
    module.exports = { ramp, held, step, peek: (a) => a[3], poke(a) { a[2] = 100; } };`;
  const uses = `
    const a = new Int32Array(64), { held, poke } = lib;
    for (let t = 0; t < 3; t++) {
      // #pragma homp ramp callsite
      lib.ramp(a);
      poke(a);
      lib.step();
      held[1] += 10;
      console.log(lib.peek(a), a[2], lib.held[1], held[5]);
    }`;
  const stdout = "3 100 11 5\n6 100 22 10\n9 100 33 15\n";
  const created = 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);';

  test.each([
    [
      "by way of another",
      {
        "app.ts": `declare const require: any; const lib = require("./between");${uses}`,
        "between.ts": 'module.exports = require("./lib");',
        "lib.ts": library,
        "package.json": "{}",
      },
    ],
    ["from .cts", { "app.cts": `const lib = require("./lib.cjs");${uses}`, "lib.cts": library }],
    [
      "from an ES module",
      { "app.ts": `${created} const lib = require("./lib.ts");${uses}`, "lib.ts": library, "package.json": "{}" },
    ],
  ])("is built and analysed: %s", (_, files) => {
    const app = new Workspace(files);
    expect(app.build().run("cpu")).toMatchObject({ stdout, stderr: "", stats: { calls: { cpu: 6, js: 0 } } });
    expect(app.homp("run", app.entry, "--target", "cpu")).toEqual({ status: 0, stdout, stderr: "" });
  });

  test("stays where it is, and as it is, if it is JavaScript", () => {
    const app = new Workspace({
      "app.ts": `declare const require: any;${KERNEL}\nconsole.log(require("./old").read(1));`,
      "old.js": `exports.read = function (a) { arguments[0] = 0644; return a + require("fs").readFileSync(__dirname + "/data.txt", "utf8"); };`,
      "old.d.ts": "export function read(a: number): string;",
      "data.txt": "!",
      "package.json": "{}",
    });
    const stdout = "0,1,2,3,4\n420!\n";
    expect(app.build().run("cpu").stdout).toBe(stdout);
    expect(app.homp("run", app.entry, "--target", "cpu").stdout).toBe(stdout);
  });

  test("stays outside code if the `require` is another function", () => {
    const app = new Workspace({
      "app.ts": `import { require } from "loader";${KERNEL}\nconsole.log(require("./lib.cjs").held.length);`,
      "lib.cts": library,
      "node_modules/loader/index.js": "exports.require = () => ({ held: [] });",
    });
    expect(app.build().run("cpu").stdout).toBe("0,1,2,3,4\n0\n");
    expect(fs.existsSync(app.path("out/lib.cjs"))).toBe(false);
  });
});

test("a strict tsconfig.json leaves a JavaScript file in the mode that it has under Node", () => {
  const app = new Workspace({
    "app.js": "(function (a) { arguments[0] = 2; console.log(a); })(1);",
    "tsconfig.json": '{ "compilerOptions": { "strict": true } }',
    "package.json": "{}",
  });
  expect(app.homp("run", "app.js").stdout).toBe("2\n");
});

describe("mistakes", () => {
  const app = new Workspace({ "app.js": "console.log(1);", "broken.ts": "const a = ;" });

  test("a folder is no profile", () => {
    expect(app.homp("run", "app.js", "--profile", ".")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("is a folder"),
    });
  });

  test.each([
    [[], "no command"],
    [["biuld", "app.js"], "did you mean `build`?"],
    [["run"], "no program"],
    [["run", "missing.ts"], "missing.ts does not exist"],
    [["run", "app"], "did you mean app.js?"],
    [["app.js"], "did you mean `homp run app.js`?"],
    [["run", "app.js", "--stats", "broken.ts"], "not a program such as broken.ts"],
    [["run", "package.json"], "not a TypeScript or JavaScript file"],
    [["run", "app.js", "--taget", "cpu"], "did you mean `--target`?"],
    [["run", "app.js", "--target"], "needs a value"],
    [["run", "app.js", "--target", "cuda"], "takes auto, webgpu"],
    [["run", "app.js", "100"], "after `--`"],
    [["run", "app.js", "--profile", "none.json"], "record one with `homp profile`"],
    [["explain", "app.js", "--threshold", "8"], "not a probability"],
    [["build", "app.js"], "--outdir"],
    [["build", "app.js", "--outdir", "."], "would overwrite its own source"],
  ])("%j is a usage error", (args, message) => {
    expect(app.homp(...args)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
  });

  test("what homp has built is not taken for source", () => {
    const built = 'import * as $homp from "homp/runtime";\n// #pragma homp region\n{ try {} catch {} }';
    const { stderr } = new Workspace({ "app.js": built }).homp("explain", "app.js");
    expect(stderr.match(/error [\w-]+:/g)).toEqual(["error already-built:"]);
  });

  test("a syntax error is a build error, and writes nothing", () => {
    const result = app.homp("build", "broken.ts", "--outdir", "out");
    expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining("broken.ts:1:11: error syntax-error") });
    expect(fs.existsSync(app.path("out"))).toBe(false);
  });

  test("an await that the parser misreads is refused, rather than run twice", () => {
    app.write({ "awaits.ts": "const v = await { then(r) { r(1); } }; String(v); console.log(2);" });
    expect(app.homp("run", "awaits.ts")).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining("in parentheses"),
    });
  });

  test("a build that can't be written whole leaves the old one", () => {
    app.write({ "old/app.js": "old", "old/homp-kernels.js/blocker": "" });
    expect(app.homp("build", "app.js", "--outdir", "old")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("nothing was written"),
    });
    expect(fs.readdirSync(app.path("old"))).toEqual(["app.js", "homp-kernels.js"]);
    expect(app.read("old/app.js")).toBe("old");
  });
});

test("Ctrl-C stops a profile run, keeps the old profile and leaves nothing behind", async () => {
  const app = new Workspace({ "app.ts": `${KERNEL}\nfor (;;);`, "homp.profile.json": "old", "tmp/.keep": "" });
  const env = { ...process.env, TMPDIR: app.path("tmp") };
  const child = spawn(process.execPath, [cli, "profile", "app.ts", "--target", "webgpu"], { cwd: app.folder, env });
  await once(child.stdout, "data");
  child.kill("SIGINT");
  expect(await once(child, "close")).toEqual([null, "SIGINT"]);
  expect(app.read("homp.profile.json")).toBe("old");
  expect(fs.readdirSync(app.path("tmp"))).toEqual([".keep"]);
  expect(fs.readdirSync(app.folder).sort()).toEqual([
    "app.ts",
    "homp.profile.json",
    "node_modules",
    "package.json",
    "tmp",
  ]);
});
