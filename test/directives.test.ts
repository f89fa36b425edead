import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const BODY = "{ for (let i = 0; i < a.length; i++) a[i] += i + 1; }";

test("every kind of function is a codelet, from any file, and keeps its name", () => {
  const app = new Workspace({
    "src/app.ts": `
import anonymous, { bump as renamed } from "../lib/kernels.js"
import * as kernels from "../lib/kernels.ts"
const a = new Int32Array(8)
// #pragma homp callsite
hoisted(a)
/**
 * Adds to each element.
 * #pragma homp codelet,
 *   target=webgpu:cpu
 */
function hoisted(a: Int32Array): void ${BODY}
/* #PRAGMA  HOMP Codelet */ const arrow = (a: Int32Array): void => ${BODY}
class Base {
  // #pragma homp codelet
  method(a: Int32Array): void ${BODY}
  // #pragma homp codelet
  static shared(a: Int32Array): void ${BODY}
  // #pragma homp codelet
  #hidden(a: Int32Array): void ${BODY}
  // #pragma homp codelet
  field = (a: Int32Array): void => ${BODY}
  all(): void {
    // #pragma homp callsite
    { this.method(a); Base.shared(a); this.#hidden(a); this.field(a) }
  }
}
class Derived extends Base {
  override method(a: Int32Array): void { a[0] = -1 }
}
const table = {
  // #pragma homp codelet
  member(a: Int32Array): void ${BODY},
}
let made = 0
const make = (): Base | undefined => (made++ === 0 ? new Base() : undefined)
new Base().all()
new Derived().all()
for (let round = 0; round < 2; round++)
  // #pragma homp callsite
  make()?.method(a)
// #pragma homp callsite
arrow(a), renamed(a), kernels.bump<number>(a,), anonymous(a), table.member(a)
for (const step of [arrow, (a: Int32Array) => void a.reverse()]) {
  // #pragma homp arrow callsite
  step(a)
}
console.log(a.join(), made, arrow.name, new Base().field.name, "// #pragma homp in a string")`,
    "lib/kernels.ts": `
// #pragma homp codelet
export function bump<T>(a: Int32Array): void ${BODY}
// #pragma homp codelet
export default (a: Int32Array): void => ${BODY}`,
  });
  expect(app.build().check("webgpu").calls).toMatchObject({ webgpu: 15, js: 2 });
});

describe("data directives", () => {
  const app = new Workspace(`
// #pragma homp axpy codelet, args[x].io=in, args[y].io=inout
function axpy(alpha: number, x: Int32Array, y: Int32Array): void {
  for (let i = 0; i < y.length; i++) y[i] += alpha * x[i];
}
// #pragma homp codelet, target=cpu
function onCpu(a: Int32Array): void ${BODY}
const scenario = process.argv[2];
const x = new Int32Array(1000).fill(1);
const holder = { y: new Int32Array(1000).fill(2) };
let picks = 0;
const pick = () => (picks++, x);
if (scenario === "early") {
  // #pragma homp axpy allocate
  // #pragma homp axpy advancedload, args[x]
  // #pragma homp axpy callsite, cond="picks > 0"
  axpy(1, x, holder.y);
} else if (scenario === "stored" || scenario === "unread") {
  // #pragma homp axpy callsite, asynchronous
  axpy(2, x, holder.y);
  // #pragma homp axpy synchronize, await
  if (scenario === "stored") {
    // #pragma homp axpy delegatedstore, args[y]
  }
} else if (scenario === "misplaced") {
  for (const count of [10, 5000, 6000]) {
    // #pragma homp axpy advancedload
    x[5] = count;
    // #pragma homp axpy callsite, cond="count > 1000"
    axpy(count, pick(), holder.y);
    console.log(holder.y[5]);
    // #pragma homp axpy release
  }
  axpy(1, x, holder.y);
  console.log(holder.y.join(), picks);
} else {
  // #pragma homp callsite
  onCpu(x);
}
console.log("done");`).build();
  const check = (scenario) => app.check("webgpu", { args: [scenario] });

  test("advancedload uploads its arguments alone, even if no call comes", () => {
    expect(check("early")).toMatchObject({ calls: { webgpu: 0, js: 1 }, uploadedBytes: 4000 });
  });

  test("a result that nobody reads comes home only for delegatedstore", () => {
    expect(check("unread")).toMatchObject({ calls: { webgpu: 1 }, downloadedBytes: 0 });
    expect(check("stored")).toMatchObject({ calls: { webgpu: 1 }, downloadedBytes: 4000 });
  });

  test("badly placed ones change no result, and evaluate nothing twice", () => {
    expect(check("misplaced").calls).toMatchObject({ webgpu: 2, js: 1 });
  });

  test("a codelet runs only on its own targets", () => {
    expect(check("target").calls).toMatchObject({ webgpu: 0, cpu: 1 });
  });
});

test("every mistake is reported in one build, with its place, code, frame and fix", () => {
  const lines = [
    ["// #pragma homp good codelet"],
    [`function double(a: Float32Array): void ${BODY}`],
    ["// #pragma homp good codelet", "duplicate-label"],
    [`function again(a: Float32Array): void ${BODY}`],
    ["// #pragma homp codelet, precision=f32"],
    ["// #pragma homp codelet, precision=exact", "conflicting-directives"],
    ['// #pragma homp codelet, wgsl="missing.wgsl"', "missing-wgsl"],
    [`function third(a: Float32Array): void ${BODY}`],
    ["// #pragma homp codelet, args[b].io=inout", "unknown-argument", "`a`"],
    [`function fourth(a: Float32Array): void ${BODY}`],
    ["// #pragma homp codelet, target=cuda", "bad-clause", "`webgpu`"],
    ["function noise(a: Float32Array): void { a[0] = Math.random(); }", "impure-random"],
    ["// #pragma homp codlet", "unknown-directive", "`codelet`"],
    [`function misspelt(a: Float32Array): void ${BODY}`],
    ["// #pragma homp callsite"],
    ["misspelt(new Float32Array(4));"],
    ["// #pragma homp codelet", "misplaced-directive"],
    ["const data = new Float32Array(4);"],
    ["// #pragma homp good advanceload", "unknown-directive", "`advancedload`"],
    ["// #pragma homp good release, arg[a]", "unknown-clause", "`args`"],
    ["// #pragma homp good release, args[b]", "unknown-argument", "`a`"],
    ["// #pragma homp god callsite", "unknown-label", "`good`"],
    ["double(data);"],
    ['// #pragma homp callsite, cond="dta.length > 1"', "bad-clause", "`data`"],
    ["double(data);"],
    ['// #pragma homp callsite, cond="data.fill(0)"', "bad-clause", "side effect"],
    ["double(data);"],
    ["// #pragma homp good callsite", "no-codelet-call", "`third`"],
    ["third(data);"],
    ["// #pragma homp good callsite", "no-codelet-call", "call `double` directly, without `.call`"],
    ["double.call(null, data);"],
    ["// #pragma homp callsite"],
    ["double?.(data);", "unsupported-call", "remove the `?.`"],
    ["double(data); // #pragma homp callsite", "misplaced-directive", "line of its own"],
    ["// #pragma homp independent", "misplaced-directive", "`// #pragma homp region`"],
    ["for (const value of data) console.log(value);"],
    ["// #pragma homp region", "misplaced-directive", "a loop or block"],
    ["// #pragma homp resident", "misplaced-directive", "declaration"],
    ["console.log(data);"],
    ["function later() { /* #pragma homp synchronize await */ }", "misplaced-directive", "not async"],
    ["// #pragma homp callsite"],
    ["({ double })?.double(data)?.toString();", "unsupported-call"],
    ["// #pragma homp callsite", "misplaced-directive"],
  ];
  const app = new Workspace(lines.map(([text]) => text).join("\n"));
  const { status, stderr } = app.homp("build", "app.ts", "--outdir", "out");
  expect(status).toBe(1);
  const reports = stderr.split("\n\n").slice(0, -1);
  const expected = lines.flatMap(([text, code, words = ""], at) => (code ? [{ text, code, words, line: at + 1 }] : []));
  expect(reports.map((report) => /^app\.ts:(\d+):\d+: \w+ ([\w-]+):/.exec(report)?.slice(1).join(" "))).toEqual(
    expected.map(({ line, code }) => `${line} ${code}`),
  );
  for (const [at, { text, words }] of expected.entries()) {
    for (const part of [`| ${text}\n`, "^", "fix: ", words]) expect(reports[at]).toContain(part);
  }
});

test("two builds in one process, of the same text, each read their own modules' variables", () => {
  const app = new Workspace({
    "lib.ts": `import { cells, get, scaled } from "./state.ts";
export { setScale } from "./state.ts";
export function run(): number {
  const own = cells();
  // #pragma homp region
  for (let i = 0; i < own.length; i++) own[i] = scaled(i);
  let sum = 0;
  for (let i = 0; i < 4096; i++) sum += get(i);
  return sum;
}`,
    "state.ts": `let scale = 1;
const grid = new Int32Array(4096);
export const cells = () => grid;
export function setScale(to: number): void { scale = to; }
export function scaled(i: number): number { return (i & 1) * scale; }
export function get(i: number): number { return grid[i]; }`,
    "both.js": `import * as one from "./out/lib.js";\nimport * as two from "./copy/lib.js";
one.setScale(2);\ntwo.setScale(3);\nconsole.log(one.run(), two.run());`,
  }).build();
  fs.cpSync(app.path("out"), app.path("copy"), { recursive: true });
  expect(app.read("out/lib.js")).toMatch(/\.captured\([\s\S]*\.offered\(/);
  const { stdout } = app.node(["both.js"], { HOMP_TARGET: "cpu", HOMP_STATS: "stats.json" });
  expect(stdout).toBe("4096 6144\n");
  expect(JSON.parse(app.read("stats.json")).calls).toMatchObject({ cpu: 2, js: 0 });
});

test("a module that a query loads a second time has its own variables and arrays", () => {
  const app = new Workspace({
    "app.ts": `import { scaled, setScale } from "./state.js";
import * as one from "./sim.js";
import * as two from "./sim.js?again";
one.step();
two.step();
two.step();
console.log(one.a[5], two.a[5]);
setScale(2);
(await import(\`./state.js?\${process.pid}\`)).setScale(7);
const b = new Int32Array(100);
// #pragma homp region
for (let i = 0; i < b.length; i++) b[i] = scaled(i);
console.log(b[5]);`,
    "sim.js": `export const a = new Int32Array(100);
export function step() {\n// #pragma homp region\nfor (let i = 0; i < a.length; i++) a[i] += i;\n}`,
    "state.js":
      "let scale = 1;\nexport const setScale = (to) => { scale = to; };\nexport const scaled = (i) => i * scale;",
  });
  expect(app.build().run("cpu")).toMatchObject({ stdout: "5 10\n10\n", stats: { calls: { cpu: 3, js: 1 } } });
});
