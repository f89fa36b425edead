// Under `--all`, what `homp suggest` chooses depends on counts alone, so these tests say nothing of times.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { cli, root, Workspace } from "./support/homp.ts";

const read = (file) => fs.readFileSync(path.join(root, file), "utf8");

function suggest(app: Workspace, args: string[], input?: string) {
  const result = app.node([cli, "suggest", app.entry, "--json", "--all", "--target", "cpu", ...args], {}, input);
  expect(result.stdout, result.stderr).not.toBe("");
  const { loops } = JSON.parse(result.stdout);
  return { ...result, loops, at: (place) => loops.find(({ file, line }) => `${file}:${line}` === place) };
}

/** The text with the directive that each remark asks for, on the line above. */
function asRemarked(text: string) {
  return text.replace(/^( *).*\/\/ ((?:region|codelet|callsite).*)$/gm, "$1// #pragma homp $2\n$&");
}

describe("a program with loops in every kind of place", () => {
  const [main, field] = ["app.ts", "field.ts"].map((name) => read(`test/fixtures/suggest/${name}`));
  const onWindows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n").replaceAll("  ", "\t")}`;
  const app = new Workspace({ "app.ts": main, "field.ts": onWindows(field) });
  fs.chmodSync(app.path("app.ts"), 0o750);
  const first = suggest(app, ["--write", "--", "200000"]);

  test("--write adds the comments in each file's own style, and changes nothing else", () => {
    expect(first).toMatchObject({ status: 0, stderr: expect.stringContaining("added 9 comments") });
    expect(app.read("app.ts")).toBe(asRemarked(main));
    expect(app.read("field.ts")).toBe(onWindows(asRemarked(field)));
    expect(fs.statSync(app.path("app.ts")).mode & 0o777).toBe(0o750);
  });

  test("what is offloaded was tried, and the rest has a cause and a fix", () => {
    expect(first.at("field.ts:9")).toMatchObject({
      function: "relax",
      calls: 6,
      verdict: "offload",
      gain: { device: "cpu", measured: true },
    });
    const obstacleAt = (place) => first.at(place).obstacles[0];
    expect(obstacleAt("field.ts:22")).toMatchObject({ code: "impure-random", fix: expect.stringContaining("hash") });
    expect(obstacleAt("app.ts:26")).toMatchObject({ code: "no-place", fix: expect.stringContaining("`for` loop") });
    expect(obstacleAt("app.ts:29")).toMatchObject({ code: "sequential", cause: expect.stringContaining("`state`") });
  });

  test("the result prints the same, with every call on the device", () => {
    expect(app.build().check("cpu", { args: ["200000"] }).calls).toMatchObject({ cpu: 16, js: 0 });
  });

  test("a second run adds only the directives that are missing", () => {
    const whole = app.read("app.ts");
    app.write({ "app.ts": whole.replace(/ *\/\/ #pragma homp callsite\n(?= *field\.relax)/, "") });
    const again = suggest(app, ["--write", "--", "200000"]);
    expect(again.stderr).toContain("added 1 comment to app.ts.");
    expect(again.loops.filter(({ verdict }) => verdict === "offloaded")).toHaveLength(5);
    expect([app.read("app.ts"), app.read("field.ts")]).toEqual([whole, onWindows(asRemarked(field))]);
  });
});

test("an example gets back what it had: every call on the device, and no array sent twice", () => {
  const app = new Workspace({
    "app.ts": read("examples/conjugate-gradients.ts").replace(/^.*#pragma.*\n/gm, ""),
    "support.ts": read("examples/support.ts"),
  });
  suggest(app, ["--write", "--", "150", "12"]);
  const stats = app.build().check("cpu", { args: ["20", "8"], tolerance: 2e-4 });
  expect(stats.calls).toMatchObject({ cpu: 33, js: 0 });
  expect(stats.uploadedBytes).toBeLessThanOrEqual(4 * (401 + 2 * 1920 + 2 * 400));
});

test("a program that reads its input and then fails is run once, and reported on, but not changed", () => {
  const source = `const fs = require("node:fs");
    const n = Number(fs.readFileSync(0, "utf8"));
    fs.appendFileSync("runs", "once");
    const [a, b, c] = [new Float32Array(n), new Float32Array(n), new Float32Array(n)];
    const lists = [Array(n).fill(1), Array(n).fill(2)];
    function wave(to, from) {
      for (let i = 0; i < n; i++) to[i] = Math.sin(from[i]) * Math.cos(i);
    }
    function add(to, from) {
      for (let i = 0; i < n; i++) to[i] += from[i];
    }
    function tiny(k) {
      for (let i = 0; i < k; i++) c[i] = Math.sin(i);
    }
    function ramp(to, step) {
      for (let i = 0; i < n; i++) to[i] = Math.sin(i * step);
    }
    for (let step = 0; step < 10; step++) {
      for (let i = 0; i < n; i++) a[i] = Math.random();
      wave(b, a);
      add(lists[0], lists[1]);
      for (let k = 0; k < 2000; k++) tiny(Math.random() < 2 ? 20 : 0);
      ramp(c, step > 99 ? 1 : "2");
      b.indexOf(2);
    }
    const [filled, summed] = [new Array(n * 4), new Array(n * 4)];
    for (let i = 0; i < n * 4; i++) filled[i] = Math.sin(i) * Math.cos(i) * Math.exp(-i) * Math.log(i + 1);
    for (let i = 0; i < n * 4; i++) summed[i] = (summed[i] ?? 1) + Math.sin(i) * Math.cos(i) * Math.exp(-i) * Math.log(i + 1);
    document.title = "done";`;
  const app = new Workspace({ "app.cjs": source });
  const result = suggest(app, ["--write"], "50000");
  expect(result).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/app\.cjs:29.*need a browser.*nothing was written/s),
  });
  expect([app.read("runs"), app.read("app.cjs")]).toEqual(["once", source]);
  // At each step the host rewrites what `wave` reads, and reads what it wrote.
  expect(result.at("app.cjs:7")).toMatchObject({ verdict: "offload", gain: { transferredBytes: 10 * 2 * 4 * 50000 } });
  expect(result.at("app.cjs:10")).toMatchObject({ verdict: "unprofitable", obstacles: [{ code: "transfers" }] });
  expect(result.at("app.cjs:16").obstacles).toMatchObject([{ cause: expect.stringContaining("`step` is not what") }]);
  expect(result.at("app.cjs:28").obstacles).toMatchObject([{ cause: expect.stringContaining("starts with holes") }]);
  const comments = result.loops.flatMap(({ comments }) => comments.map(({ line, text }) => `${line} ${text}`));
  expect(comments.sort()).toEqual(["27 // #pragma homp region", "7 // #pragma homp region"]);
});

test("Ctrl-C on an endless program gives the advice so far", async () => {
  const app = new Workspace({
    "app.js": `import fs from "node:fs";
      const a = new Float32Array(1e5);
      const isSaved = () => fs.readdirSync("tmp").some((name) => fs.existsSync("tmp/" + name + "/loops.json"));
      for (let step = 0, told = false; ; step++) {
        for (let i = 0; i < a.length; i++) a[i] = Math.sin(a[i] + i);
        if (!told && (told = isSaved())) fs.writeSync(1, "running\\n");
      }`,
    "tmp/.keep": "",
  });
  const env = { ...process.env, TMPDIR: app.path("tmp"), FORCE_COLOR: "1" };
  const child = spawn(process.execPath, [cli, "suggest", "app.js"], { cwd: app.folder, env });
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  await once(child.stdout, "data");
  child.kill("SIGINT");
  expect(await once(child, "close")).toEqual([null, "SIGINT"]);
  expect(output).toMatch(/^running\n.*Untried, but expect about .* times as fast/s);
  expect(output).toContain("Add above app.js:5:  \x1b[36m// #pragma homp region\x1b[39m\n");
  expect(fs.readdirSync(app.path("tmp"))).toEqual([".keep"]);
});
