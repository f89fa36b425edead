import fs from "node:fs";
import { expect, test, vi } from "vitest";
import { root, Workspace } from "../support/homp.ts";
import { collectingLogs, load } from "./bundlers.ts";
import { BYTES, PROGRAM, STEPS, sumAfter } from "./program.ts";

const homp = load("homp/vite");

/** Stands for Vue's or Svelte's plugin: a component's code is its script. */
const components = {
  name: "components",
  transform: (code, id) =>
    id.endsWith(".vue") ? { code: /<script>([\s\S]*)<\/script>/.exec(code)[1], map: null } : null,
};

async function buildForNode(app, plugins, more = {}) {
  const config = { root: app.folder, configFile: false, logLevel: "silent", plugins, ...more };
  const { warnings, errors } = await collectingLogs((onLog) =>
    load("vite").build({ ...config, build: { ssr: app.entry, outDir: "out", rollupOptions: { onLog } } }),
  );
  expect(errors).toEqual([]);
  return warnings;
}

test("a component's imports are foreseen, its directives get a warning, and an alias is followed", async () => {
  const app = new Workspace({
    ...PROGRAM,
    "src/app.ts": `import "./View.vue";\nimport { simulate } from "~/private";\nconsole.log(simulate());`,
    "src/View.vue": `<script>\nimport { advance, grid } from "./sim";\n// #pragma homp callsite\nadvance();\nconsole.log(grid[7]);\n</script>`,
    "src/private.ts": `import { report } from "~/report";\n${PROGRAM["src/sim.ts"].replaceAll("export ", "")}
export function simulate(): number {\n  for (let step = 0; step < ${STEPS}; step++) advance();\n  return report(grid);\n}`,
  });
  expect(await buildForNode(app, [homp(), components], { resolve: { alias: { "~": app.path("src") } } })).toEqual([
    expect.stringMatching(/directive-in-component.*View\.vue/),
  ]);
  expect(app.run("cpu")).toMatchObject({
    stdout: `10\n${sumAfter()}\n`,
    stats: { calls: { cpu: STEPS + 1, js: 0 }, uploadedBytes: 2 * BYTES, downloadedBytes: 2 * BYTES },
  });
});

test("files that a glob brings in are safe, and with `entries` need no guard", async () => {
  const app = new Workspace({
    ...PROGRAM,
    "src/app.ts": `${PROGRAM["src/app.ts"]}\ngrid[0];\nfor (const load of Object.values(import.meta.glob("./pages/*.ts"))) await load();`,
    "src/pages/one.ts": `import { grid } from "../sim";\n// #pragma homp region
for (let i = 0; i < grid.length; i++) grid[i] += 1;\nconsole.log(grid.reduce((sum, cell) => sum + cell));`,
  });
  const ran = { stdout: `${sumAfter()}\n${sumAfter() + BYTES / 4}\n` };
  expect(await buildForNode(app, [homp()])).toEqual([expect.stringMatching(/unforeseen-import.*pages\/one\.ts/)]);
  expect(app.run("cpu")).toMatchObject(ran);
  app.write({ "homp.config.json": '{ "entries": ["src/pages"] }' });
  expect(await buildForNode(app, [homp()])).toEqual([]);
  expect(app.run("cpu")).toMatchObject({ ...ran, stats: { calls: { cpu: STEPS + 1, js: 0 }, uploadedBytes: BYTES } });
});

test("a file that an earlier plugin has changed keeps that change", async () => {
  const app = new Workspace(PROGRAM);
  const doubles = {
    name: "doubles",
    load: (id) => (id.endsWith("sim.ts") ? PROGRAM["src/sim.ts"].replace("* 3 + i", "* 2") : null),
  };
  expect(await buildForNode(app, [homp(), doubles])).toEqual([expect.stringMatching(/altered-source.*src\/sim\.ts/)]);
  expect(app.run("cpu").stdout).toBe(`${(BYTES / 4) * 2 ** STEPS}\n`);
});

test("the dev server reloads the page when an edit changes another file's barriers, and otherwise leaves that to Vite", async () => {
  const app = new Workspace({
    ...PROGRAM,
    "src/app.ts": `import { advance } from "./sim";\nimport { report } from "./report";\nimport "./label";\nadvance();\nreport(Int32Array.of(1));`,
    "src/label.ts": `document.title = "a";\nimport.meta.hot.accept();`,
    "index.html": '<script type="module" src="/src/app.ts"></script>',
  });
  const config = { root: app.folder, configFile: false, logLevel: "silent", plugins: [homp()] };
  const server = await load("vite").createServer({
    ...config,
    server: { middlewareMode: true, ws: false, watch: null },
  });
  try {
    const { client } = server.environments;
    const codeOf = async (name) => (await client.transformRequest(`/src/${name}.ts`)).code;
    const send = vi.spyOn(client.hot, "send");
    const edit = async (name, text) => {
      send.mockClear();
      app.write({ [name]: text });
      server.watcher.emit("change", app.path(name));
      await vi.waitFor(() => expect(send).toHaveBeenCalled(), { timeout: 150_000 });
      return send.mock.calls.map(([{ type }]) => type);
    };
    for (const name of ["app", "sim", "label"]) await codeOf(name);
    expect(await codeOf("report")).not.toContain("$homp");
    expect(await edit("src/label.ts", app.read("src/label.ts").replace('"a"', '"b"'))).toEqual(["update"]);
    expect(await edit("src/app.ts", PROGRAM["src/app.ts"])).toEqual(["full-reload"]);
    expect(await codeOf("report")).toContain("$homp");
  } finally {
    await server.close();
  }
});

test("a user's Vitest suite runs its calls on a device, and its mocks take effect", () => {
  const prelude = 'import { expect, test, vi } from "vitest";\nimport { stats } from "homp/browser";\n';
  const app = new Workspace({
    ...PROGRAM,
    "src/scale.ts": `import { factor } from "./factor";
export function scale(a: Int32Array): void {\n  // #pragma homp region\n  for (let i = 0; i < a.length; i++) a[i] *= factor();\n}`,
    "src/factor.ts": "export const factor = (): number => 2;",
    "src/sim.test.ts": `${prelude}import { advance, grid } from "./sim";
test("stays", () => {
  for (let step = 0; step < ${STEPS}; step++) advance();
  expect(grid.reduce((sum, cell) => sum + cell)).toBe(${sumAfter()});
  expect(stats()).toMatchObject({ calls: { cpu: ${STEPS}, js: 0 }, uploadedBytes: ${BYTES}, downloadedBytes: ${BYTES} });
});`,
    "src/app.test.ts": `${prelude}vi.mock("./report", () => ({ report: (cells) => cells[7] }));
test("a mock sees current data", async () => {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  await import("./app");
  expect([log.mock.calls, stats().calls.cpu]).toEqual([[[1090]], ${STEPS}]);
});`,
    "src/scale.test.ts": `${prelude}import { scale } from "./scale";\nvi.mock("./factor", () => ({ factor: () => 5 }));
test("a mocked helper is not compiled in", () => {
  const cells = Int32Array.of(1, 2);
  scale(cells);
  expect([...cells]).toEqual([5, 10]);
});`,
    "vitest.config.js": 'import homp from "homp/vite";\nexport default { plugins: [homp()], test: { maxWorkers: 1 } };',
    "homp.config.json": '{ "target": "cpu" }',
  });
  fs.symlinkSync(`${root}node_modules/vitest`, app.path("node_modules/vitest"));
  const { status, stdout, stderr } = app.node(["node_modules/vitest/vitest.mjs", "run"], { NO_COLOR: "1" });
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/Tests +3 passed/);
});
