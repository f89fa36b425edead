// How a built program starts, ends and reports, with a real GPU thread.
import { describe, expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const program = new Workspace({
  "app.ts": `import { isMainThread, Worker } from "node:worker_threads";
    // #pragma homp codelet
    function spin(a: Int32Array, turns: number): void {
      for (let i = 0; i < a.length; i++) for (let k = 0; k < turns; k++) a[i] = Math.imul(a[i], 3) + 1;
    }
    const values = new Int32Array(4096);
    function step(turns = 1): void {
      // #pragma homp callsite
      spin(values, turns);
    }
    const how = isMainThread ? process.argv[2] : "end";
    step(how === "large" ? 5e5 : 1);
    if (how === "busy") for (let round = 0; round < 200; round++) step(100);
    if (how === "exit" || how === "busy") process.exit(7);
    if (how === "throw") throw new Error("my own error");
    if (how === "worker") new Worker(new URL(import.meta.url));
    if (how === "await") {
      let turned = false;
      setImmediate(() => (turned = true));
      // #pragma homp spin synchronize, await
      console.log(turned);
    }
    process.on("exit", () => {
      step();
      console.log(values[5]);
      if (how === "exit twice") process.exit(9);
    });`,
  "noisy.cjs": 'console.log("preloaded");',
}).build();

function run(how: string, env: Record<string, string> = {}, nodeFlags: string[] = []) {
  return program.node([...nodeFlags, "out/app.js", how], { HOMP_TARGET: "webgpu", HOMP_STATS: `${how}.json`, ...env });
}

const statsOf = (how: string) => JSON.parse(program.read(`${how}.json`));

describe("the process ends by itself, with its own code and output, and then writes its stats", () => {
  test.each([
    ["end", 0, "4\n", 2],
    ["exit", 7, "", 1],
    ["busy", 7, "", 201],
    ["exit twice", 9, "4\n", 2],
    ["await", 0, "true\n4\n", 2],
    ["worker", 0, "4\n4\n", 2],
  ])("%s", (how, status, stdout, calls) => {
    expect(run(how)).toEqual({ status, stdout, stderr: "" });
    expect(statsOf(how).calls.webgpu).toBe(calls);
  });

  test("with an upload that waits behind a launch", () => {
    const ending = new Workspace(`// #pragma homp codelet
      function churn(a: Int32Array): void {
        for (let i = 0; i < a.length; i++) for (let k = 0; k < 200; k++) a[i] = (a[i] * 3 + k) & 0xffff;
      }
      const a = new Int32Array(1 << 20);
      export function step(): void {
        // #pragma homp callsite
        churn(a);
      }
      step();
      for (let i = 0; i < a.length; i++) a[i] = i;`).build();
    // Whether the upload is still under way is a race.
    for (let attempt = 0; attempt < 4; attempt++) {
      const outcome = ending.node(["out/app.js"], { HOMP_TARGET: "webgpu", HOMP_STATS: "stats.json" });
      expect(outcome).toEqual({ status: 0, stdout: "", stderr: "" });
    }
    expect(JSON.parse(ending.read("stats.json")).uploadedBytes).toBe(4 << 20);
  });

  test("throw", () => {
    const { status, stderr } = run("throw");
    expect([status, statsOf("throw").calls.webgpu]).toEqual([1, 1]);
    expect(stderr).toMatch(/my own error\n.*app\.ts:15/);
  });
});

test("the program's preloads don't reach the GPU's thread", () => {
  expect(run("end", { NODE_OPTIONS: "--require ./noisy.cjs" }, ["--require", "./noisy.cjs"]).stdout).toBe(
    "preloaded\n4\n",
  );
});

test("the trace names launches and transfers by their source lines", () => {
  run("end", { HOMP_TRACE: "reports/trace.json" });
  const { version, traceEvents } = JSON.parse(program.read("reports/trace.json"));
  expect(version).toBe(1);
  const seen = new Set(traceEvents.map(({ cat, args }) => `${cat} ${args.source}`));
  expect(seen).toEqual(new Set(["launch app.ts:4", "call app.ts:9", "download app.ts:9"]));
});

test("a bad setting is a usage error", () => {
  expect(run("end", { HOMP_TARGET: "gpu" })).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining("HOMP_TARGET"),
  });
});

describe.runIf(process.platform === "linux")("with no adapter", () => {
  const noDriver = { VK_DRIVER_FILES: "/nonexistent.json" };

  test("--target webgpu is an error", () => {
    expect(run("end", noDriver)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^homp: error: .*no WebGPU adapter.*\n$/),
    });
  });

  // The call is large enough for auto to wait for a GPU, rather than start it on the side.
  test("auto runs, and says so once", () => {
    const { status, stderr } = run("large", { ...noDriver, HOMP_TARGET: "auto", HOMP_THREADS: "1" });
    expect([status, stderr]).toEqual([0, "homp: warning: no WebGPU adapter was found, so codelets run on the CPU\n"]);
    expect(statsOf("large").calls).toMatchObject({ webgpu: 0 });
  });
});
