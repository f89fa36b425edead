import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { expectSameOutput, root, Workspace } from "./support/homp.ts";

const cases = fs.readFileSync(path.join(root, "test/fixtures/blas/cases.js"), "utf8");

function statsOf(workspace, args, env) {
  const { status, stdout, stderr } = workspace.node(args, { HOMP_STATS: "stats.json", ...env });
  expect(status, stderr).toBe(0);
  return { stdout, ...JSON.parse(workspace.read("stats.json")) };
}

describe("against a plain reference", () => {
  const workspace = new Workspace({ "cases.js": cases });
  beforeAll(() => void workspace.build());

  describe.each(["cases.js", "out/cases.js"])("%s", (program) => {
    test.each([
      ["s", "webgpu", "webgpu"],
      ["s", "cpu", "cpu"],
      ["d", "webgpu", "cpu"],
    ])("every layout, transpose, stride and scale: %s on %s", (precision, target, device) => {
      const args = [program, precision, "gemm", "gemv", "vectors"];
      const { stdout, calls } = statsOf(workspace, args, { HOMP_TARGET: target });
      expect(stdout).toBe("106\n");
      expect(calls).toMatchObject({ webgpu: 0, cpu: 0, js: 0, [device]: 106 });
    });
  });

  test.each([
    ["large gemm", /^tiles of/, 8],
    ["large gemv", /^teams of/, 16],
  ])("each case of a %s gets its schedule", (group, schedule, launches) => {
    const { launchesBySchedule } = statsOf(workspace, ["cases.js", "s", group], { HOMP_TARGET: "webgpu" });
    const scheduled = Object.entries(launchesBySchedule).filter(([name]) => schedule.test(name));
    expect(scheduled.reduce((sum, [, count]) => sum + count, 0)).toBe(launches);
  });

  test("what doesn't fit is streamed", () => {
    const args = ["cases.js", "s", "large gemm", "large gemv", "large vectors"];
    const stats = statsOf(workspace, args, { HOMP_TARGET: "webgpu", HOMP_DEVICE_MEMORY: "256K" });
    expect(stats.calls).toMatchObject({ webgpu: 32, cpu: 0, js: 0 });
    expect(Object.keys(stats.plans)).toHaveLength(4);
    expect(stats.peakDeviceBytes).toBeLessThanOrEqual(256 * 1024);
  });
});

test("blocks of one matrix and of one arena run in parallel, and change only the output", () => {
  const workspace = new Workspace({
    "app.js": `import { saxpy, sgemm, sgemv } from "homp/blas";
      const [n, b, r] = [24, 8, 16];
      const filled = () => Float32Array.from({ length: n * n }, (_, i) => (i * i) % 5);
      const calls = [
        (from, to) => sgemm("row-major", "N", "N", r, r, b, -1, from(b * n), n, from(b), n, 1, to(b * n + b), n),
        (from, to) => sgemm("column-major", "T", "T", r, r, b, 2, from(b * n), n, from(b), n, 0, to(b * n + b), n),
        (from, to) => sgemm("row-major", "N", "N", b, b, b, 1, from(0), b, from(128), b, 1, to(64), b),
        (from, to) => sgemv("row-major", "N", r, b, 1, from(b * n), n, from(b), -n, 1, to(b * n + b), n),
        (from, to) => saxpy(100, 3, from(0), 1, to(200), 2),
      ];
      for (const call of calls) {
        const [one, source, target] = [filled(), filled(), filled()];
        call((at) => one.subarray(at), (at) => one.subarray(at));
        call((at) => source.subarray(at), (at) => target.subarray(at));
        console.log(one.join() === target.join(), one.join() === source.join());
      }`,
  });
  const { stdout, calls } = statsOf(workspace, ["app.js"], { HOMP_TARGET: "webgpu" });
  expect(stdout).toBe("true false\n".repeat(5));
  expect(calls).toMatchObject({ webgpu: 10, cpu: 0, js: 0 });
});

test("quick returns and errors", () => {
  const attempts = {
    "sgemm(101, 'N', 'N', 0, 2, 2, 1, none, 2, none, 2, 0, none, 2)": "undefined 1,2,3,4",
    "sgemm(101, 'N', 'N', 2, 2, 2, 0, none, 2, none, 2, 1, c, 2)": "undefined 1,2,3,4",
    "sgemm(101, 'N', 'N', 2, 2, 0, Infinity, none, 1, none, 2, 2, c, 2)": "undefined 2,4,6,8",
    "sgemv(101, 'N', 2, 0, 1, none, 1, none, 1, 0, c, 1)": "undefined 1,2,3,4",
    "sgemv(102, 'N', 2, 2, 0, none, 2, none, -1, 2, c, 2)": "undefined 2,2,6,4",
    "saxpy(1, 0, Float32Array.of(NaN), 1, c, 1)": "undefined 1,2,3,4",
    "saxpy(4, 1, a, -1, c, 0)": "undefined 11,2,3,4",
    "sdot(-1, none, 1, none, 1)": "0 1,2,3,4",
    "sgemm(100, 'N', 'N', 2, 2, 2, 1, a, 2, a, 2, 0, c, 2)": "sgemm: layout must be",
    "sgemm(101, 'N', 'X', 2, 2, 2, 1, a, 2, a, 2, 0, c, 2)": "sgemm: transB must be",
    "sgemm(101, 'N', 'N', 2, 2, -1, 1, a, 2, a, 2, 0, c, 2)": "sgemm: K must be at least 0, but is -1",
    "sgemm(102, 'T', 'N', 1, 1, 2, 1, a, 1, a, 2, 0, c, 2)": "sgemm: lda must be at least 2, but is 1",
    "sgemm(101, 'N', 'N', 2, 2, 2, 1, a, 2, a, 2, 0, c, 3)": "sgemm: C is too short: it has 4 elements, and needs 5",
    "sgemm(101, 'N', 'N', 2, 2, 2, '1', a, 2, a, 2, 0, c, 2)": 'sgemm: alpha must be a number, but is "1"',
    "dgemm(101, 'N', 'N', 2, 2, 2, 1, a, 2, a, 2, 0, c, 2)": "dgemm: A must be a Float64Array",
    "sgemv(101, 'N', 2, 2, 1, a, 2, a, 0, 0, c, 1)": "sgemv: incX must be positive or negative, but is 0",
    "dot(1.5, a, 1, c, 1)": "sdot: N must be an integer, but is 1.5",
    "axpy(3, 1, a, -2, c, 1)": "saxpy: X is too short",
  };
  const workspace = new Workspace({
    "app.js": `import * as blas from "homp/blas";
      const [a, none] = [Float32Array.of(1, 2, 3, 4), new Float32Array(0)];
      for (const attempt of [${Object.keys(attempts).map((call) => `(c) => blas.${call}`)}]) {
        const c = a.slice();
        try { console.log(attempt(c), c.join()); } catch (error) { console.log(error.message); }
      }`,
  });
  const { stdout, calls } = statsOf(workspace, ["app.js"], { HOMP_TARGET: "cpu" });
  expect(stdout.trimEnd().split("\n")).toEqual(Object.values(attempts).map((text) => expect.stringContaining(text)));
  expect(calls).toMatchObject({ cpu: 3, js: 0 });
});

describe("a loop of calls", () => {
  const n = 96;
  const loop = `
    const n = ${n};
    const filled = (length) => Float32Array.from({ length }, (_, i) => (i % 3) + 1);
    const [a, b, c] = [filled(n * n), filled(n * n), filled(n * n)];
    const [x, y, z] = [filled(n), filled(n), filled(n)];
    for (let step = 0; step < 10; step++) {
      sgemm("row-major", "N", "T", n, n, n, 1, a, n, b, n, 1, c, n);
      sgemv("column-major", "N", n, n, 1, c, n, x, 1, 1, y, 1);
      axpy(n, 2, x, 1, z, 1);
    }
    console.log(c.join(), y.join(), dot(n, x, 1, z, 1));`;
  const names = "{ axpy, dot, sgemm, sgemv }";
  const imported = `import ${names} from "homp/blas";${loop}`;
  const once = { uploadedBytes: 12 * (n * n + n), downloadedBytes: 4 * (n * n + n), calls: { webgpu: 31, js: 0 } };
  const env = { HOMP_TARGET: "webgpu" };

  test("moves each array once, with homp installed", () => {
    const workspace = new Workspace(imported);
    fs.rmSync(workspace.path("node_modules/homp"));
    for (const name of ["package.json", ...JSON.parse(fs.readFileSync(`${root}/package.json`, "utf8")).files]) {
      fs.cpSync(path.join(root, name), workspace.path(`node_modules/homp/${name}`), { recursive: true });
    }
    fs.symlinkSync(path.join(root, "node_modules"), workspace.path("node_modules/homp/node_modules"));
    expect(workspace.node(["node_modules/homp/bin/homp.js", "build", "app.ts", "--outdir", "out"]).stderr).toBe("");
    expect(fs.readdirSync(workspace.path("out"), { recursive: true }).join()).not.toContain("node_modules");
    expect(workspace.check("webgpu")).toMatchObject(once);
  });

  test("and under `homp run`, from CommonJS, with homp not installed", () => {
    const workspace = new Workspace({ "app.cjs": `const ${names} = require("homp/blas");${loop}` });
    const plain = statsOf(workspace, ["app.cjs"], { HOMP_TARGET: "js" });
    fs.rmSync(workspace.path("node_modules"), { recursive: true });
    const stats = statsOf(workspace, [path.join(root, "bin/homp.js"), "run", "app.cjs"], env);
    expectSameOutput(stats.stdout, plain.stdout);
    expect(stats).toMatchObject(once);
  });
});

test("a program that doesn't import it is built without it", () => {
  const workspace = new Workspace("console.log(1);").build();
  expect(fs.existsSync(workspace.path("out/_homp"))).toBe(false);
  expect(workspace.read("out/homp-kernels.js")).not.toContain("blas");
});
