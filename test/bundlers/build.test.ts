import { describe, expect, test, vi } from "vitest";
import { Workspace } from "../support/homp.ts";
import { BUNDLERS } from "./bundlers.ts";
import { BYTES, PROGRAM, RESIDENT, STEPS, sumAfter } from "./program.ts";

const CLEAN = { warnings: [], errors: [] };

/** Code that no analysis sees: it imports one file by two names, steps the simulation, and reads the grid with no barrier. */
const meddler = (app) => `import { advance } from ${JSON.stringify(app.path("src/sim.ts"))};
import { grid } from ${JSON.stringify(`${app.path("src")}/../src/sim.ts`)};
advance();
console.log(grid.reduce((sum, cell) => sum + cell, 0));`;

describe.each(BUNDLERS)("%s", (name, bundler) => {
  test("keeps an array on the device across files, and its source map leads home", async () => {
    const app = new Workspace({
      ...PROGRAM,
      "src/report.ts": `${PROGRAM["src/report.ts"]}\ninterface Unused {}\nif (process.argv[2]) throw new Error("asked");`,
    });
    expect(await bundler.build(app, {})).toEqual(CLEAN);
    expect(app.run("webgpu")).toMatchObject({ stdout: `${sumAfter()}\n`, stderr: "", stats: RESIDENT });
    expect(app.node(["--enable-source-maps", "out/app.js", "throw"]).stderr).toMatch(/at .*src\/report\.ts:7:28/);
  });

  test("minified, with a dynamic import and a second entry that shares the files", async () => {
    const app = new Workspace({
      ...PROGRAM,
      "src/other.ts": `const { advance, grid } = await import("./sim");\nadvance();\nconsole.log(grid[7]);\nexport {};`,
    });
    expect(await bundler.build(app, { minify: true, entries: ["src/app.ts", "src/other.ts"] })).toEqual(CLEAN);
    expect(app.run("webgpu")).toMatchObject({ stdout: `${sumAfter()}\n`, stats: RESIDENT });
    expect(app.node(["out/other.js"], { HOMP_TARGET: "cpu" })).toEqual({ status: 0, stdout: "10\n", stderr: "" });
  });

  test("a virtual module that imports an inner file sees current data", async () => {
    const app = new Workspace({ ...PROGRAM, "src/app.ts": `${PROGRAM["src/app.ts"]}\nawait import("generated");` });
    const { warnings } = await bundler.build(app, { virtual: meddler(app) });
    // webpack can build the files again, so it needs no guard.
    expect(warnings).toEqual(name === "webpack" ? [] : [expect.stringMatching(/unforeseen-import.*src\/sim\.ts/)]);
    const stdout = `${sumAfter()}\n${sumAfter(STEPS + 1)}\n`;
    expect(app.run("cpu")).toMatchObject({ stdout, stats: { calls: { cpu: STEPS + 1, js: 0 } } });
  });

  test("a mistake in a directive fails the build, with its place and fix", async () => {
    const app = new Workspace({ ...PROGRAM, "src/sim.ts": PROGRAM["src/sim.ts"].replace("callsite", "calsite") });
    const { errors } = await bundler.build(app, {});
    expect(errors).toEqual([expect.stringMatching(/src\/sim\.ts:7:\d+: error [\s\S]*did you mean `callsite`/)]);
  });

  test("in watch mode, an edit of one file gives another its barriers", async () => {
    const before = `import { advance } from "./sim";\nimport { report } from "./report";\nadvance();\nconsole.log(report(Int32Array.of(1, 2)));`;
    const app = new Workspace({ ...PROGRAM, "src/app.ts": before });
    const built = vi.fn(() => {});
    const stop = await bundler.watch(app, built);
    const patiently = { timeout: 150_000, interval: 250 };
    // A spare rebuild may be rewriting the output at any time.
    const expectRun = (outcome) => vi.waitFor(() => expect(app.run("cpu")).toMatchObject(outcome), patiently);
    try {
      await vi.waitFor(() => expect(built).toHaveBeenCalled(), patiently);
      await expectRun({ stdout: "3\n", stats: { downloadedBytes: 0 } });
      // A watcher may start looking only after its first build has ended, so the edit is saved until it is seen.
      const edited = () => app.read("out/app.js").includes("step <");
      await vi.waitFor(
        () => {
          if (!edited()) app.write({ "src/app.ts": PROGRAM["src/app.ts"] });
          expect(edited()).toBe(true);
        },
        { ...patiently, interval: 1000 },
      );
      await expectRun({
        stdout: `${sumAfter()}\n`,
        stats: { calls: { cpu: STEPS }, uploadedBytes: BYTES, downloadedBytes: BYTES },
      });
    } finally {
      await stop();
    }
  });
});
