import { describe, expect, test } from "vitest";
import { expectSameOutput, Workspace } from "./support/homp.ts";

const CAP = 64 * 1024;
const GRID = "for (let y = 0; y < h; y++) for (let x = 0; x < w; x++)";
const CELLS = "for (let i = 0; i < w * h; i++)";

/** Each array is larger than the cap. `a` and `b` are inputs, `c` the output, and `small` fits. */
const KERNELS = {
  product: `${GRID} { let s = 0; for (let k = 0; k < h; k++) s += a[y * w + k] * b[k * w + x]; c[y * w + x] = s; }`,
  outerProducts: `for (let k = 0; k < h; k++) ${GRID} c[y * w + x] += a[k * w + y] * b[k * w + x];`,
  triangle: `for (let y = 0; y < h; y++) for (let x = 0; x <= y; x++) c[y * w + x] = a[y * w + x] + b[x * w + y];`,
  transpose: `${GRID} c[x * h + y] = a[y * w + x];`,
  interior: `for (let y = 1; y < h - 1; y++) for (let x = 1; x < w - 1; x++) { const at = y * w + x; c[at] = a[at - 1] + a[at + 1] + a[at - w] + a[at + w]; }`,
  clamped: `${GRID} { let s = 0; for (let d = -2; d <= 2; d++) s += a[Math.min(h - 1, Math.max(0, y + d)) * w + x]; c[y * w + x] = s; }`,
  guarded: `${GRID} c[y * w + x] = (y > 0 ? a[(y - 1) * w + x] : a[(h - 1) * w + x]) + (x + 1 < w ? b[y * w + x + 1] : 0);`,
  wrapped: `${GRID} c[y * w + x] = a[((y + h - 1) % h) * w + x] + a[((y + 70) % h) * w + ((x + 2) % w)] + y;`,
  wrappedByHand: `${GRID} { let up = y - 1; if (up < 0) up += h; c[y * w + x] = a[up * w + x]; }`,
  split: `${CELLS} { const y = Math.floor(i / w); const x = i % w; c[i] = a[(h - 1 - y) * w + x] + x; }`,
  splitExactly: `${CELLS} { const x = i % w, y = (i - x) / w; c[i] = a[Math.max(y - 1, 0) * w + x] + y; }`,
  exactTranspose: `${CELLS} { const x = i % w, y = (i - x) / w; c[x * h + y] = a[i]; }`,
  exactVolume: `for (let i = 0; i < w * 250; i++) { const x = i % w, row = (i - x) / w, y = row % 25, z = (row - y) / 25; c[i] = a[((9 - z) * 25 + y) * w + x]; }`,
  blockStarts: `${CELLS} c[i] = a[i & ~7] + b[-64 & i];`,
  lastButterfly: `for (let i = 0; i < 65536; i++) c[i] = b[i & ~32768] - b[i | 32768] + a[Math.max(0, (i - 3) & ~3)];`,
  splitDownward: `for (let i = w * h - 1; i >= w; i--) { const x = i % w, y = (i - x) / w; c[i] = a[(y - 1) * w + x]; }`,
  resized: `${GRID} c[y * w + x] = b[Math.floor((y * h) / w) * w + (((x * h) / w) | 0)];`,
  nearest: `for (let i = 0; i < w - 278; i++) { let least = 1e6, at = -1; for (let k = 0; k < w * h; k++) { const d = Math.abs(b[k] * 9 - a[k] - i); if (d < least) { least = d; at = k; } } c[i] = 8 * at + least; }`,
  lastMatch: `for (let i = 0; i < w - 278; i++) { let at = -1, seen = false; for (let k = w * h - 1; k >= 0; k--) if (b[k] === i && a[k] < 9) { at = k; seen = true; } c[i] = seen ? at : -7; }`,
  hashes: `for (let i = 0; i < w - 280; i++) { let s = i; for (let k = 1; k <= w * h - 1; k += 3) s = (s * 3 + b[k]) & 1023; c[i] = s; }`,
  halves: `const m = (w * h) >> 1; for (let i = 0; i < 2; i++) { let s = 0; for (let k = i * m; k < (i + 1) * m; k++) s += b[k] * a[k]; c[i] = s; }`,
  torus: `${GRID} { let s = 0; for (let j = -1; j <= 1; j++) for (let i = -1; i <= 1; i++) s += b[((y + j + h) % h) * w + ((x + i + w) % w)] * (3 * j + i); c[y * w + x] = s; }`,
  ring: `${CELLS} { let s = 0; for (let d = -3; d <= 3; d++) { let at = i + d; if (at < 0) at += w * h; s += a[at % (w * h)] * d; } c[i] = s; }`,
  masked: `for (let y = 0; y < 256; y++) for (let x = 0; x < 256; x++) { let s = 0; for (let d = -1; d <= 1; d++) s += b[(((y + d) & 255) << 8) + ((x + d) & 255)]; c[(y << 8) + x] = s; }`,
  gram: `for (let k = 0; k < (w * h) >> 1; k++) for (let i = 0; i < 2; i++) for (let j = 0; j < 2; j++) small[i * 2 + j] += b[k * 2 + i] * a[k * 2 + j];`,
  guardedSums: `for (let i = 0; i < w - 260; i++) { if (i % 5) continue; let s = 0; for (let k = 1; k <= w * h - w; k++) s += b[i + k]; c[i] = s; }`,
  butterfly: `for (let i = 0; i < 65536; i++) c[i] = a[i] - b[i ^ 4096];`,
  flatTranspose: `for (let i = 0; i < w * h - 5; i++) c[(i % w) * h + ((i / w) | 0)] = a[i];`,
  flatVolume: `for (let i = 0; i < w * 25 * 10; i++) c[((i % w) * 10 + Math.floor(i / (w * 25))) * 25 + (Math.floor(i / w) % 25)] = b[i];`,
  flatColumnSums: `${CELLS} c[i % w] += a[i];`,
  reversed: `${CELLS} c[w * h - 1 - i] = a[i] + small[b[i] & 63];`,
  strided: `for (let i = 0; i < (w * h) >> 1; i++) { c[2 * i] = a[i]; c[2 * i + 1] += b[2 * i]; }`,
  pastTheEnds: `${CELLS} c[i + 3] = a[i - 2] + a[i + 5];`,
  volume: `for (let z = 1; z < 9; z++) for (let y = 0; y < 15; y++) for (let x = 0; x < w; x++) { const at = (z * 15 + y) * w + x; c[at] = a[at - 15 * w] + a[at + 15 * w]; }`,
  columnSums: `${GRID} c[x] += a[y * w + x];`,
  total: `let s = 7; ${CELLS} s += a[i] * b[i]; c[0] = s;`,
  histogram: `${CELLS} small[a[i] & 15]++;`,
  search: `let at = -1; ${CELLS} if (a[i] === 250 && b[i] > 20) { at = i; break; } small[0] = at;`,
  resampled: `for (let i = 0; i < 60000; i++) { const at = (i * 160) / 147; c[i] = a[Math.floor(at)]; }`,
  redAndBlack: `let most = 0; for (let color = 0; color < 2; color++) for (let y = 1; y < h - 1; y++) for (let x = 1 + ((y + color) & 1); x < w - 1; x += 2) { const at = y * w + x; b[at] = b[at - w] - b[at + 1]; most = Math.max(most, b[at]); } small[0] = most;`,
  prefixSum: `let s = 0; ${CELLS} { s += a[i]; c[i] = s; }`,
};

const app = new Workspace(`
${Object.entries(KERNELS)
  .map(
    ([name, body]) => `// #pragma homp codelet
function ${name}(w: number, h: number, a: Uint8Array, b: Int16Array, c: Int32Array, small: Int32Array): void { ${body} }`,
  )
  .join("\n")}
// #pragma homp codelet
function gather(w: number, h: number, a: Uint8Array, b: Int16Array, c: Int32Array, small: Int32Array): void {
  ${CELLS} c[i] = b[c[i]];
}
// #pragma homp codelet, precision=df64
function longSums(w: number, h: number, a: Uint8Array, b: Int16Array, c: Int32Array, small: Int32Array): void {
  for (let i = 0; i < 3; i++) { let s = 0.5; for (let k = 0; k < w * h - 3; k++) s += 1024.25 * b[i + k] * a[k]; c[i] = 4 * s; }
}
// #pragma homp codelet
function strides(w: number, h: number, a: Uint8Array, b: Int16Array, c: Int32Array, small: Int32Array): void {
  ${CELLS} c[i] = b[(i * 7919) % (w * h)];
}
// #pragma homp codelet
function prefixes(w: number, h: number, a: Uint8Array, b: Int16Array, c: Int32Array, small: Int32Array): void {
  for (let i = 0; i < 64; i++) { let s = 0; for (let k = 0; k < i * 1100; k++) s = (s * 3 + b[k]) & 1023; small[i] = s; }
}
const [w, h] = [283, 251];
const hash = (values: Int32Array) => values.reduce((sum, value) => (Math.imul(sum, 31) + value) | 0, 0);
for (const name of process.argv.slice(2)) {
  const a = Uint8Array.from({ length: w * h + 1 }, (_, i) => (i * 7919) % 251).subarray(1);
  const b = Int16Array.from({ length: w * h }, (_, i) => ((i * 104729) % 61) - 30);
  const c = Int32Array.from({ length: w * h }, (_, i) => (i * 31) % (w * h));
  const small = Int32Array.from({ length: 64 }, (_, i) => i * i);
  ${[...Object.keys(KERNELS), "gather", "longSums", "strides", "prefixes"].map((name) => `// #pragma homp callsite\n  if (name === "${name}") ${name}(w, h, a, b, c, small);`).join("\n  ")}
  console.log(name, hash(c), hash(small));
}`).build();

const all = [...Object.keys(KERNELS), "longSums"];
const capped = (extra = {}) => ({ HOMP_DEVICE_MEMORY: `${CAP}`, ...extra });

test.each(["webgpu", "webgpu,webgpu,cpu"])("every kind of index runs in tiles on %s, under the cap", (target) => {
  const { stdout, stderr, stats } = app.run(target, all, capped());
  expectSameOutput(stdout, app.plain(all).stdout);
  expect(stderr).toBe("");
  expect(stats.calls).toMatchObject({ webgpu: all.length, js: 0 });
  expect(stats.calls.cpu > 0).toBe(target.includes("cpu"));
  expect(stats.peakDeviceBytes).toBeLessThanOrEqual(CAP);
});

test("a stencil moves each array about once, and doesn't upload what it overwrites", () => {
  const { arrays } = app.check("webgpu", { args: ["wrapped"], env: capped() });
  expect(arrays["wrapped.c"]).toEqual({ uploadedBytes: 0, downloadedBytes: 4 * 283 * 251 });
  expect(arrays["wrapped.a"].uploadedBytes).toBeLessThan(2.2 * 283 * 251);
});

test("explain says along which loops each nest can be cut, and what stays whole", () => {
  const { plans } = app.explain();
  const planOf = (name) => plans.filter(({ codelet }) => codelet === name);
  expect(planOf("product")).toMatchObject([{ along: ["y", "x"], reduction: "k", whole: [] }]);
  expect(planOf("gather")).toMatchObject([{ along: ["i"], whole: ["b"] }]);
  expect(planOf("interior")).toMatchObject([{ along: ["y", "x"] }]);
  expect(planOf("total")[0]).toMatchObject({ along: ["i"], whole: [] });
});

describe("which cut", () => {
  const run = (plan) => {
    const stats = app.check("webgpu", { args: ["product"], env: capped({ HOMP_PLAN: plan }) });
    return { ...Object.values(stats.plans)[0], moved: stats.uploadedBytes + stats.downloadedBytes, calls: stats.calls };
  };

  test("either plan can be forced, and the planner's own choice moves little more than the better", () => {
    const [pumma, summa, auto] = ["pumma", "summa", "auto"].map(run);
    expect([pumma.kind, summa.kind]).toEqual(["pumma", "summa"]);
    expect(auto.moved).toBeLessThanOrEqual(1.1 * Math.min(pumma.moved, summa.moved));
    expect(Math.abs(summa.predictedBytes - summa.moved)).toBeLessThan(0.25 * summa.moved);
    expect(summa.predictedMs).toBeGreaterThan(0);
  });

  test("rows alone don't do where one operand is larger than the device", () => {
    const { stderr, stats } = app.run("webgpu", ["product"], capped({ HOMP_PLAN: "rows" }));
    expect(stats.calls).toMatchObject({ webgpu: 0, cpu: 1 });
    expect(stderr).toContain("under --plan rows every tile needs most of product.b;");
  });
});

test("an array with indirect indices that can't fit sends the call to the CPU, with a cap that would do", () => {
  const { stdout, stderr, stats } = app.run("webgpu", ["gather"], capped());
  expectSameOutput(stdout, app.plain(["gather"]).stdout);
  expect(stats.calls).toMatchObject({ webgpu: 0, cpu: 1 });
  const [, least] =
    /runs on the CPU.*gather\.b, whose indices can't be bounded.*would do is about (\d+K)/.exec(stderr) ?? [];
  expect(app.check("webgpu", { args: ["gather"], env: { HOMP_DEVICE_MEMORY: least } }).calls).toMatchObject({
    webgpu: 1,
    cpu: 0,
  });
});

test.each([
  ["holds the largest tile too", "prefixes"],
  ["is one at which tiles aren't mostly gaps", "strides"],
])("the cap that is advised %s", (_, name) => {
  const [, least] = /would do is about (\d+K)/.exec(app.run("webgpu", [name], capped()).stderr) ?? [];
  const { calls } = app.check("webgpu", { args: [name], env: { HOMP_DEVICE_MEMORY: least } });
  expect(calls).toMatchObject({ webgpu: 1, cpu: 0 });
});

test("a command that the GPU refuses among the tiles leaves the rest to the CPU", () => {
  const { stdout, stats } = app.run("webgpu", ["total", "strided"], capped({ HOMP_INJECT_FAULTS: "invalid:9" }));
  expectSameOutput(stdout, app.plain(["total", "strided"]).stdout);
  expect(stats.devices.map(({ kind }) => kind)).toEqual(["webgpu", "cpu"]);
});

test("a cap that leaves nothing beside the staging buffers is told one that would do", () => {
  expect(app.run("webgpu", ["total"], { HOMP_DEVICE_MEMORY: "2K" }).stderr).toMatch(/would do is about \d+K/);
});

test.each(["lost:4", "memory:5-6", "lost:2-"])("after the fault %s, only the unfinished tiles run again", (faults) => {
  const args = ["outerProducts", "strided"];
  const { stdout, stats } = app.run("webgpu", args, capped({ HOMP_INJECT_FAULTS: faults }));
  expectSameOutput(stdout, app.plain(args).stdout);
  expect(stats.calls.js).toBe(0);
  expect(stats.recovery.lostDevices > 0).toBe(faults.startsWith("lost"));
});
