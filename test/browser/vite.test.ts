// The example, built by Vite, and a profile recorded through its dev server.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { build, createServer } from "vite";
import { expect, onTestFinished, test } from "vitest";
import { eventually, ISOLATED, serve, visit } from "../support/browser.ts";
import { root, Workspace } from "../support/homp.ts";

// An import would have Vitest transform the whole compiler.
const homp = createRequire(import.meta.url)("homp/vite");

/** The files of a production build, which must give no warning of homp's. */
async function builtFiles(folder, plugins) {
  const warnings = [];
  const rolldownOptions = { onwarn: ({ plugin, message }) => plugin === "homp" && warnings.push(message) };
  const { output } = await build({
    root: folder,
    configFile: false,
    logLevel: "error",
    plugins,
    build: { write: false, rolldownOptions },
    worker: { rolldownOptions },
  });
  expect(warnings).toEqual([]);
  return Object.fromEntries(output.map((file) => [file.fileName, file.code ?? file.source]));
}

test("the example draws the same in both modes, takes drops, and shows each frame rate", async () => {
  const files = await builtFiles(path.join(root, "examples/browser"), [homp()]);
  // The test, and not the screen, says when there is a frame.
  const stepper = "<script>requestAnimationFrame = (frame) => { globalThis.nextFrame = frame; }</script>";
  const address = await serve(
    { ...files, "index.html": files["index.html"].replace("<head>", `<head>${stepper}`) },
    ISOLATED,
  );

  for (const [target, device] of [
    ["webgpu", /^WebGPU \(.+\)$/],
    ["cpu", /^CPU \(WebAssembly SIMD/],
  ]) {
    const { page, errors } = await visit(`${address}?width=160&target=${target}`);
    const frame = () => page.evaluate(() => nextFrame());
    const shown = (...selectors) => frame().then(() => Promise.all(selectors.map((one) => page.textContent(one))));
    const pictureIn = async (mode) => {
      await page.click(`#${mode}`);
      await frame();
      await page.click("button");
      await page.click("canvas", { position: { x: 40, y: 40 } });
      await frame();
      await frame();
      return page.evaluate(() => [
        ...document.querySelector("canvas").getContext("2d").getImageData(0, 0, 160, 120).data,
      ]);
    };

    await eventually(() => shown("#device", "#uploadedBytes", "#downloadedBytes", "#homp .rate")).toEqual([
      expect.stringMatching(device),
      "nothing",
      "74 KiB a frame",
      expect.stringMatching(/^\d/),
    ]);
    const [accelerated, plain] = [await pictureIn("homp"), await pictureIn("plain")];
    expect(accelerated.filter((level, at) => Math.abs(level - plain[at]) > 1)).toEqual([]);
    const scale = 160 / (await page.locator("canvas").boundingBox()).width;
    const greenAt = (x, y) => plain[4 * (160 * Math.round(scale * y) + Math.round(scale * x)) + 1];
    expect(greenAt(40, 40)).toBeGreaterThan(greenAt(10, 10) + 50);
    await eventually(() => shown("#device", "#plain .rate", "#gain")).toEqual([
      "JavaScript",
      expect.stringMatching(/^\d/),
      expect.stringMatching(/times as/),
    ]);
    expect(errors).toEqual([]);
  }
});

const program = (name, steps, end) => `
  // #pragma homp codelet
  function ${name}(from: Int32Array, to: Int32Array): void {
    for (let i = 0; i < from.length; i++) to[i] += from[i];
  }
  const from = new Int32Array(1000).fill(1);
  const to = new Int32Array(1000);
  let sum = 0;
  for (let step = 0; step < ${steps}; step++) {
    if (step % 10 === 0) for (let i = 0; i < 100; i++) from[i]++;
    performance.now();
    // #pragma homp callsite
    ${name}(from, to);
    performance.now();
    if (step > 0) for (let i = 0; i < 1000; i++) sum += to[i];
  }
  ${end}`;

test("the dev server records one profile of a page and its worker, which a build then uses", async () => {
  const app = new Workspace({
    "index.html": `<link rel="icon" href="data:,"><script type="module" src="/page.ts"></script>`,
    "page.ts": program(
      "inPage",
      30,
      `const first = to[0];
       new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }).onmessage = ({ data }) => {
         document.body.textContent = first + " " + data;
       };`,
    ),
    "homp.config.json": `{ "target": "cpu", "threads": 2 }`,
    "worker.ts": program("inWorker", 20, "postMessage(to[0]); export {};"),
  });
  const profile = "homp.profile.json";
  const server = await createServer({
    root: app.folder,
    base: "/app/",
    configFile: false,
    logLevel: "error",
    plugins: [homp({ profile, record: profile })],
    define: { HOMP_SETTINGS: { threads: 1 } },
    server: { host: "127.0.0.1", port: 0, fs: { allow: [app.folder, root] } },
  });
  onTestFinished(() => server.close());
  const [address] = (await server.listen()).resolvedUrls.local;
  const recorded = () => (fs.existsSync(app.path(profile)) ? JSON.parse(app.read(profile)) : { sites: {} });
  const callsOnCpu = () =>
    Object.entries(recorded().sites).map(([key, { times }]) => [key.split("#")[0], times.cpu.calls]);

  const { page, warnings, errors } = await visit(address);
  await eventually(() => page.textContent("body")).toBe("90 50");
  await eventually(callsOnCpu).toEqual([
    ["page.ts", 30],
    ["worker.ts", 20],
  ]);
  expect(
    Object.values(recorded().choices).map(({ counts }) => Object.values(counts).sort((a, b) => a - b)),
  ).toContainEqual([3, 27]);
  await page.reload();
  await eventually(callsOnCpu).toEqual([
    ["page.ts", 60],
    ["worker.ts", 40],
  ]);
  expect([...warnings, ...errors]).toEqual([]);

  const before = app.read(profile);
  expect((await fetch(`${address}@homp/profile/unknown`, { method: "POST", body: "{}" })).status).toBe(410);
  expect(app.read(profile)).toBe(before);

  const [guided, unguided] = [
    await builtFiles(app.folder, [homp({ profile })]),
    await builtFiles(app.folder, [homp()]),
  ];
  expect(guided).not.toEqual(unguided);
  const built = await visit(await serve(guided));
  await eventually(() => built.page.textContent("body")).toBe("90 50");
});
