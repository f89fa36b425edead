// A built program, bundled and minified, in Chromium against the same source as plain TypeScript.
import fs from "node:fs";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { beforeAll, describe, expect, test } from "vitest";
import * as plain from "../fixtures/browser/app.ts";
import { eventually, ISOLATED, serve, visit } from "../support/browser.ts";
import { Workspace } from "../support/homp.ts";

const HARNESS = `
  import * as homp from "homp/browser";
  import * as app from "./out/app.js";
  let canvasReads = 0;
  const { getImageData } = OffscreenCanvasRenderingContext2D.prototype;
  OffscreenCanvasRenderingContext2D.prototype.getImageData = function (...box) {
    canvasReads++;
    return getImageData.apply(this, box);
  };
  const run = async ([name, ...args]) => ({ result: await { ...app, ...homp }[name](...args), stats: homp.stats(), canvasReads });
  const attempt = (request) => run(request).catch((error) => ({ thrown: error.message }));
  if (globalThis.FIRST) globalThis.first = attempt(FIRST);
  if (globalThis.document) globalThis.run = attempt;
  else onmessage = async ({ data }) => postMessage(await attempt(data));`;

const RELAY = `
  const worker = new Worker("app.js");
  globalThis.run = (request) => new Promise((resolve) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.postMessage(request);
  });`;

const WHOLE_RUNTIME = `import * as runtime from "homp/runtime"; globalThis.runtime = runtime;`;

const LENGTH = 10_000;
const BYTES = 4 * LENGTH;

let bundle;
let harness;
beforeAll(() => {
  const source = fs.readFileSync(new URL("../fixtures/browser/app.ts", import.meta.url), "utf8");
  const program = new Workspace({ "app.ts": source, "harness.js": HARNESS, "runtime.js": WHOLE_RUNTIME }).build();
  const options = { absWorkingDir: program.folder, bundle: true, minify: true, write: false, metafile: true };
  bundle = (entry) => buildSync({ ...options, entryPoints: [entry] });
  harness = bundle("harness.js").outputFiles[0].text;
});

/** `prelude` runs before the bundle, in the page or worker that has it. */
async function open(settings, { place = "page", headers = {}, prelude = "" } = {}) {
  const files = {
    "index.html": `<script src="${place === "page" ? "app.js" : "relay.js"}"></script>`,
    "app.js": `var HOMP_SETTINGS = ${JSON.stringify(settings)}; ${prelude};\n${harness}`,
    "relay.js": RELAY,
  };
  const { page, warnings, errors } = await visit(await serve(files, headers));
  const run = (...request) => page.evaluate((request) => run(request), request);
  const check = async (name, ...args) => {
    const outcome = await run(name, ...args);
    expect(outcome).toMatchObject({ result: await Reflect.get(plain, name)(...args) });
    return outcome;
  };
  const warned = (...patterns) =>
    eventually(() => warnings).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
  return { page, run, check, warned, warnings, errors };
}

async function openReady(settings, options?) {
  const opened = await open(settings, options);
  await opened.run("ready");
  return opened;
}

const calls = (counts) => ({ webgpu: 0, cpu: 0, js: 0, ...counts });

test("a built program's bundle holds only the runtime, which is under 60 KB gzipped", () => {
  const { metafile } = bundle("out/app.js");
  const others = Object.keys(metafile.inputs).filter((file) => !file.startsWith("out/"));
  expect(others).toEqual([expect.stringMatching(/dist\/runtime\.browser\.js$/)]);
  expect(Object.values(metafile.outputs).flatMap(({ imports }) => imports)).toEqual([]);
  expect(gzipSync(bundle("runtime.js").outputFiles[0].contents).length).toBeLessThan(60_000);
});

describe.each(["page", "worker"])("in a %s", (place) => {
  test("an array stays on the GPU across a loop, and is read with no await", async () => {
    const { run, check, warnings, errors } = await open({ target: "webgpu" }, { place });
    const { stats } = await check("stepsOnceReady", LENGTH, 100);
    expect(stats).toMatchObject({ calls: calls({ webgpu: 100 }), uploadedBytes: BYTES, downloadedBytes: BYTES });
    expect((await check("oddBytes")).stats.calls).toMatchObject(calls({ webgpu: 102 }));
    expect((await run("trace")).result.traceEvents).toEqual([]);
    expect([...warnings, ...errors]).toEqual([]);
  });

  test("a loop that awaits the GPU stops reading through the canvas", async () => {
    const { check } = await openReady({ target: "webgpu" }, { place });
    const { canvasReads: atStart } = await check("frames", LENGTH, 1);
    const { canvasReads: afterOne } = await check("frames", LENGTH, 1);
    const { canvasReads: afterEight, stats } = await check("frames", LENGTH, 8);
    expect(stats).toMatchObject({ calls: calls({ webgpu: 10 }), downloadedBytes: 10 * BYTES });
    expect(stats.uploadedBytes).toBe(3 * BYTES + 4 * 7);
    expect(afterOne).toBeGreaterThan(atStart);
    expect(afterEight - afterOne).toBe(afterOne - atStart);
  });

  test("without isolation the CPU has one thread, and says so", async () => {
    const { check, warned, errors } = await open({ target: "cpu", threads: 3 }, { place });
    const { stats } = await check("steps", LENGTH, 100);
    expect(stats).toMatchObject({ calls: calls({ cpu: 100 }), uploadedBytes: BYTES, downloadedBytes: BYTES });
    expect(stats.devices).toMatchObject([{ name: "CPU (WebAssembly SIMD, 1 thread)" }]);
    await check("oddBytes");
    await warned(/uses one thread.*Cross-Origin-Embedder-Policy/);
    expect(errors).toEqual([]);
  });

  test("with isolation other threads take part", async () => {
    const { check, warnings, errors } = await openReady({ target: "cpu", threads: 3 }, { place, headers: ISOLATED });
    await check("oddBytes");
    let { stats } = await check("heavy");
    const before = stats.devices[0].tilesOnOtherThreads;
    while (stats.devices[0].tilesOnOtherThreads === before) ({ stats } = await check("heavy"));
    expect(stats).toMatchObject({
      calls: { webgpu: 0, js: 0 },
      devices: [{ name: "CPU (WebAssembly SIMD, 3 threads)" }],
    });
    expect([...warnings, ...errors]).toEqual([]);
  });
});

test("calls run on the CPU until the GPU has started, with a warning", async () => {
  const { page, check, warned } = await open(
    { target: "webgpu", threads: 1 },
    { prelude: `var FIRST = ["steps", 500, 3]` },
  );
  expect(await page.evaluate(() => first)).toMatchObject({
    result: plain.steps(500, 3),
    stats: { calls: calls({ cpu: 3 }) },
  });
  await warned(/until the GPU has started.*synchronize, await/);
  expect((await check("stepsOnceReady", 500, 4)).stats.calls).toMatchObject(calls({ cpu: 3, webgpu: 4 }));
});

test("an array larger than one canvas comes back whole, and one larger than the cap is streamed", async () => {
  const whole = await openReady({ target: "webgpu" });
  expect((await whole.check("steps", 1_050_000, 1)).stats).toMatchObject({
    calls: calls({ webgpu: 1 }),
    downloadedBytes: 4_200_000,
  });
  const capped = await openReady({ target: "webgpu", deviceMemory: "128K", trace: true });
  const { stats } = await capped.check("heavy");
  expect(stats).toMatchObject({ calls: calls({ webgpu: 1 }), uploadedBytes: 200_000, downloadedBytes: 200_000 });
  expect(stats.peakDeviceBytes).toBeLessThanOrEqual(128 << 10);
  expect((await capped.run("trace")).result.traceEvents.filter(({ cat }) => cat === "launch").length).toBeGreaterThan(
    1,
  );
});

test("a list of devices shares a call", async () => {
  const { check } = await openReady({ target: "webgpu,webgpu,cpu", threads: 1 });
  const { stats } = await check("steps", LENGTH, 1);
  expect(stats).toMatchObject({ calls: calls({ webgpu: 1, cpu: 1 }), launchesByDevice: { webgpu: 2, cpu: 1 } });
});

test("a Proxy's traps still run", async () => {
  const { check, warned } = await open({ target: "cpu", threads: 1 });
  expect((await check("proxies")).stats.calls).toMatchObject(calls({ cpu: 1, js: 2 }));
  await warned(/`values` is not what its type says/, /a getter or a Proxy/);
});

test("a loop may paint an ImageData by its own fields", async () => {
  const { run } = await open({ target: "cpu", threads: 1 });
  expect(await run("painted")).toMatchObject({ result: [2, 0, 255], stats: { calls: calls({ cpu: 1 }) } });
});

describe("when the GPU fails", () => {
  const breakPrototype = (name, method, body) =>
    `{ const real = ${name}.prototype.${method}; let count = 0;
       ${name}.prototype.${method} = function (...args) { count++; ${body} }; }`;

  test.each([
    // A lost GPU's canvas may be blank or old.
    { fault: "lost:3", warning: /the GPU (was lost|refused a command)/ },
    { fault: "invalid:3", warning: /the GPU refused a command/ },
    { fault: "compile:1", warning: /runs on the CPU, since its shader did not compile/ },
    { fault: "memory:1-", warning: /runs on the CPU, since it does not fit/ },
  ])("with $fault, the result is right and homp says why", async ({ fault, warning }) => {
    const { check, warnings } = await openReady({ target: "webgpu", threads: 1, injectFaults: fault });
    const { stats } = await check("steps", LENGTH, 6);
    expect(stats.recovery.replayedLaunches + stats.calls.cpu).toBe(6);
    await eventually(() => warnings.join("\n")).toMatch(warning);
  });

  test("a small buffer that was refused in silence is noticed at the next read", async () => {
    const body =
      "return real.call(this, args[0].size > 30000 && args[0].size < 50000 ? { ...args[0], usage: 0 } : args[0]);";
    const prelude = breakPrototype("GPUDevice", "createBuffer", body);
    const { check, warned } = await openReady({ target: "webgpu", threads: 1 }, { prelude });
    expect((await check("steps", LENGTH, 6)).stats.recovery).toMatchObject({ lostDevices: 1, replayedLaunches: 6 });
    await warned(/a submit was dropped.*going on with the CPU/);
  });

  test.each([
    { from: 1, warning: /can't be read through a canvas/ },
    { from: 2, warning: /the data changed on its way.*going on with the CPU/ },
  ])(
    "noise in a canvas from read $from on, as a guard against fingerprinting adds, never reaches the program",
    async ({ from, warning }) => {
      const body = `const image = real.apply(this, args); if (count >= ${from}) image.data[2001] ^= 1; return image;`;
      const prelude = breakPrototype("OffscreenCanvasRenderingContext2D", "getImageData", body);
      const { run, check, warned } = await openReady({ target: "webgpu", threads: 1 }, { prelude });
      await (from === 1 ? run : check)("steps", LENGTH, 6);
      await warned(warning);
    },
  );
});

describe("without WebGPU", () => {
  const prelude = "delete Navigator.prototype.gpu";

  test("auto moves heavy calls to the CPU", async () => {
    const { check, warned } = await openReady({ threads: 1 }, { prelude });
    let { stats } = await check("heavy");
    while (stats.calls.cpu === 0) ({ stats } = await check("heavy"));
    expect(stats.calls.webgpu).toBe(0);
    await warned(/there is no WebGPU here.*codelets run on the CPU/);
  });

  test("the target webgpu is an error", async () => {
    const { run } = await open({ target: "webgpu" }, { prelude });
    expect((await run("stepsOnceReady", 10, 1)).thrown).toMatch(/needs a GPU, but there is no WebGPU here/);
  });
});

test("a policy that forbids threads or WebAssembly costs only speed", async () => {
  const policy = (text) => ({ headers: { ...ISOLATED, "Content-Security-Policy": text } });
  const alone = await openReady({ target: "cpu", threads: 2 }, policy("worker-src 'none'"));
  expect((await alone.check("heavy")).stats).toMatchObject({
    calls: calls({ cpu: 1 }),
    devices: [{ tilesOnOtherThreads: 0 }],
  });
  await alone.warned(/other threads did not start.*worker-src blob:/);
  const strict = await open(
    { target: "cpu", threads: 1 },
    { ...policy("script-src 'self'"), prelude: `var FIRST = ["heavy"]` },
  );
  expect(await strict.page.evaluate(() => first)).toMatchObject({
    result: plain.heavy(),
    stats: { calls: calls({ js: 1 }) },
  });
  await strict.warned(/runs as plain JavaScript.*Content Security/i);
});

test.each([
  [{ target: "gpu" }, /takes auto, webgpu, cpu/],
  [{ traget: "cpu" }, /no setting "traget". It takes target, /],
])("the settings %j are refused", async (settings, message) => {
  await (await open(settings)).warned(message);
});
