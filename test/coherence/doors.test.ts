// Every way in which a program can touch an array between calls.
import { expect, test } from "vitest";
import { Workspace } from "../support/homp.ts";
import { withBump } from "./prelude.ts";

const BYTES = 4 * 64;

/** Each door gets an array of its own, with two calls before it and three after. */
function programOf(doors: string[], imports = "") {
  const visits = doors.map(
    (door, at) => `{
      const a = Int32Array.from({ length: 64 }, (_, i) => i + 1);
      for (let t = 0; t < 2; t++) { @bump(a); }
      let r: unknown;
      ${door};
      console.log(r);
      for (let t = 0; t < 3; t++) { @bump(a); console.log(); }
      show("door ${at}", a);
    }`,
  );
  return imports + withBump(visits.join("\n"));
}

const METHODS =
  `at(-3) copyWithin(0,40) entries().next().value every((v)=>v>9) fill(7,2,4) filter((v)=>v%2).join() find((v)=>v>99)
  findIndex((v)=>v>99) findLast((v)=>v<99) findLastIndex((v)=>v<99) forEach((v,i,self)=>{self[i]=v+1}) includes(31) indexOf(31)
  join("-") keys().next().value lastIndexOf(31) map((v)=>v+1).join() reduce((s,v)=>s+v) reduceRight((s,v)=>s-v) reverse()[0]
  set([5,6],1) slice(3,9).join() some((v)=>v===31) sort((p,q)=>q-p)[0] subarray(3)[1]++ toLocaleString("en") toReversed().join()
  toSorted().join() toString() values().next().value with(1,2).join()`.split(/\s+/);

const WITHIN_THE_BUILD = [
  ...METHODS.map((call) => `r = String(a.${call})`),
  "new Uint8Array(a.buffer)[5] ^= 1",
  "r = new Float32Array(a.buffer, 8, 2)[1] > 0",
  "new DataView(a.buffer).setInt16(8, -2, true); r = new DataView(a.buffer, 4).getUint32(8)",
  "r = new Int32Array(a.buffer.slice(4, 12)).join()",
  "r = new Float64Array(a).join() + Int16Array.from(a).join() + Array.from(a).join()",
  "[a[0], a[7]] = [a[7], a[0]]",
  "const [x, , ...rest] = a; const { 5: y } = a; r = x + y + rest.join()",
  "r = Math.max(...a) + [...a.entries()].join() + new Set(a).size",
  "r = 0; for (const v of a) r += v; for (const k in a) r += a[k]",
  "r = JSON.stringify({ list: [a] }) + Object.values(a) + Object.entries({ ...a })",
  'r = `${a}` + ([a] + "") + String({ toString: () => a[1] })',
  "r = structuredClone({ a }).a.join(); console.log({ a })",
  "Object.assign(a, { 2: 42 }); Reflect.set(a, 3, 43); r = Reflect.get(a, 9)",
  "Atomics.add(a, 4, 44); r = Atomics.load(a, 5)",
  '(a as any)["5"] = 45; const lie = a as unknown as string[]; r = lie[6]',
  "Array.prototype.reverse.call(a); r = Int32Array.prototype.join.apply(a, ['+'])",
  "const fill = a.fill.bind(a); fill(1, 0, 2)",
  "const name: string = 'reverse'; a[name]()",
  "class Box { #held = a; get held() { return this.#held; } set first(v: number) { this.#held[0] = v; } } const box = new Box(); box.first = box.held[3]",
  "const map = new Map([['key', { a }]]); for (const [, value] of map) value.a[1]++; r = map.get('key')?.a[2]",
  "const weak = new WeakMap([[show, a]]); weak.get(show)![1] = new WeakRef(a).deref()![2]",
  "const poke = ((held) => (i: number) => held[i]++)(a); r = [1, 2].map(poke).join()",
  "try { throw { a }; } catch (caught) { r = caught.a[3]++; }",
  "function* each() { yield* a.subarray(0, 2); a[0] = yield a[5]; } r = [...each()].join()",
  "(await Promise.resolve({ a })).a[1] = await (async () => a[2])()",
  "await new Promise((resolve) => setTimeout(() => resolve(a[1]++), 1))",
  "await new Promise((resolve) => queueMicrotask(() => resolve(a.fill(2, 9))))",
  "Buffer.from(a.buffer).writeInt32LE(99, 12); r = Buffer.from(a.buffer).toString('hex')",
  "fs.writeFileSync('door.bin', a); const fd = fs.openSync('door.bin', 'r'); fs.readSync(fd, a, 0, 8, 16); fs.closeSync(fd)",
  "r = new Int32Array(structuredClone(a.subarray(0, 1)).buffer).join()",
  "r = Array.prototype.map.call({ get length() { return a[0] % 9; } }, String).length",
  "r = [{ toLocaleString: () => a[1] }].toLocaleString() + { get [Symbol.toStringTag]() { return `${a[2]}`; } }",
  "console.log(new DataView(a.buffer, 200))",
  "r = await new Promise((resolve) => Object.assign(setTimeout(function (this: any) { resolve(this.held[9]); }), { held: a }))",
  "r = createHash('sha1').update(a).digest('hex') + new TextDecoder().decode(a).length",
];

test.each(["webgpu", "cpu"])("an array that only the build touches stays on the %s between calls", (target) => {
  const imports = 'import fs from "node:fs"; import { createHash } from "node:crypto";';
  const stats = built("private", () => programOf(WITHIN_THE_BUILD, imports)).check(target);
  expect(stats.calls).toMatchObject({ [target]: 5 * WITHIN_THE_BUILD.length, js: 0 });
  expect(stats.uploadedBytes).toBeLessThanOrEqual(2 * BYTES * WITHIN_THE_BUILD.length);
  expect(stats.downloadedBytes).toBeLessThanOrEqual(2 * BYTES * WITHIN_THE_BUILD.length);
});

const workspaces = new Map<string, Workspace>();
function built(name: string, source: () => string) {
  if (!workspaces.has(name)) workspaces.set(name, new Workspace(source()).build());
  return workspaces.get(name);
}

const PACKAGE = {
  "node_modules/keeper/package.json": '{"type":"module","main":"index.js"}',
  "node_modules/keeper/index.js": `
    let kept;
    export function keep(find, value) { kept = () => find(value); }
    export function poke() { return kept()[1] += 1000; }
    export function make() { const made = new Int32Array(64).fill(3); kept = () => made; return made; }
    export const trap = { get value() { return poke(); }, valueOf: poke, *[Symbol.iterator]() { yield poke(); } };
    export const proxy = new Proxy({}, { get: poke });
    export const shelf = {};
    export function fromShelf() { kept = () => shelf.item; }
    export class Base { start() { kept = () => this.cells; } }
  `,
};

test("an array that outside code can reach is current whenever that code runs", () => {
  const escapes = [
    "keep((v) => v, a)",
    "keep((v) => v.inner[0], { inner: [a] })",
    "keep((v) => new Int32Array(v), a.buffer)",
    "keep((get) => get(), () => a)",
    "const box = { later: undefined }; keep((v) => v.later, box); box.later = a",
    "shelf.item = a; fromShelf()",
    "class Mine extends Base { cells = a; } new Mine().start()",
    "globalThis.leaked = a; keep(new Function('return globalThis.leaked'))",
    "a = make()",
    "class Relay extends EventEmitter { cells = a; on(name, listener) { keep((v) => v.cells, this); return this; } } new Relay().once('x', poke)",
  ];
  const returns = [
    "poke()",
    "trap.value",
    "+trap",
    "[...trap]",
    "proxy.anything",
    "await new Promise((go) => setImmediate(() => go(poke())))",
  ];
  const visits = escapes.flatMap((leak) =>
    returns.map(
      (use) =>
        `{ let a = new Int32Array(64); @bump(a); ${leak}; for (let t = 0; t < 2; t++) { @bump(a); console.log(${use}); } show("", a); }`,
    ),
  );
  const imports =
    'import { EventEmitter } from "node:events"; import { Base, fromShelf, keep, make, poke, proxy, shelf, trap } from "keeper";';
  const workspace = new Workspace({ "app.ts": imports + withBump(visits.join("\n")), ...PACKAGE });
  expect(workspace.build().check("cpu").calls).toMatchObject({ cpu: 3 * visits.length, js: 0 });
});

test("code that is reached in an unusual way sees current data", () => {
  const uses = [
    "Object.values(all).map((f) => f(a))",
    "JSON.stringify(new (class { get x() { return a[3]; } })(), ['x'])",
    "(class extends Array { head() { return this[0][4]; } }).of(a).head()",
    "(class extends Promise { head() { return a[5]; } }).resolve().head()",
    "Cursor.walk(a)",
    "[...Object.setPrototypeOf([], { *[Symbol.iterator]() { yield a[7]; } })]",
    "((_, kept) => () => kept[6])`${a}`",
  ];
  const source = withBump(`
    import * as all from "./all.ts";
    import * as tables from "./tables.ts";
    namespace Cursor {
      export let at = 0;
      export function walk(a: Int32Array) { let s = 0; for (let i = 0; i < 3; i++) { Cursor.at += 1100; s += a[at]; } return s; }
    }
    ${uses.map((use) => `{ const a = new Int32Array(4096); @bump(a); const r = ${use}; console.log(r.call?.() ?? r); }`).join("\n")}
    @bump(tables.table);
    console.log(JSON.stringify(tables));

    const bytes = Buffer.alloc(64);
    // #pragma homp region
    for (let i = 0; i < 64; i++) bytes[i] = i;
    const part = bytes.slice(8, 16);
    console.log(part[1]);

    const foreign: Int32Array = new Function("return new Int32Array(64).fill(1)")();
    let made = new Int32Array(1), sum = 0;
    for (let t = 0; t < 2; t++) {
      // #pragma homp region
      { const next = new Int32Array(64); for (let i = 0; i < 64; i++) next[i] = foreign[i] + t; made = next; }
      sum += made[5];
    }
    console.log(sum);

    const [set, stored] = [new Int32Array(64), new Int32Array(64)];
    const launching = (a: Int32Array): any => ({ valueOf() { @bump(a); return 7; } });
    new DataView(set.buffer).setInt32(8, launching(set), true);
    stored[2] = launching(stored);
    console.log(set.join(), stored.join());
  `);
  const workspace = new Workspace({
    "app.ts": source,
    "all.ts": 'export * from "./head.ts";',
    "head.ts": "export const head = (a: Int32Array) => a[2];",
    "tables.ts": 'export * from "./table.ts";',
    "table.ts": "export const table = new Int32Array(4);",
  });
  expect(workspace.build().check("cpu").calls).toMatchObject({ cpu: uses.length + 6, js: 0 });
});

test("an exposed array stays on the device while outside code can't run, or if it is declared resident", () => {
  const source = withBump(`
    import { make, poke } from "keeper";
    const held = make();
    for (let t = 0; t < 20; t++) { @bump(held); }
    console.log(poke());
    // #pragma homp resident
    const promised = make();
    make();
    for (let t = 0; t < 20; t++) { @bump(promised); poke(); }
    show("promised", promised);
  `);
  const stats = new Workspace({ "app.ts": source, ...PACKAGE }).build().check("cpu");
  expect(stats).toMatchObject({ calls: { cpu: 40 }, uploadedBytes: 2 * BYTES, downloadedBytes: 2 * BYTES });
});

test("a library that homp built serves plain code, and keeps arrays on the device within a call", () => {
  const workspace = new Workspace(
    withBump(`
      export function simulate(a: Int32Array, steps: number): void {
        for (let t = 0; t < steps; t++) { @bump(a); a[0] = t; }
      }
      export function create(steps: number): { cells: Int32Array; step(): void } {
        const cells = new Int32Array(64).fill(1);
        for (let t = 0; t < steps; t++) { @bump(cells); }
        return { cells, step() { @bump(cells); } };
      }
    `),
  ).build();
  const caller = (library) => `
    import { create, simulate } from "./${library}";
    const a = new Int32Array(64).fill(2);
    simulate(a, 20);
    const made = create(20);
    made.cells[3] = a[9];
    made.step();
    console.log(a.join(), made.cells.join());
  `;
  workspace.write({ "caller.js": caller("out/app.js") });
  const { stdout, stderr } = workspace.node(["caller.js"], { HOMP_TARGET: "cpu", HOMP_STATS: "stats.json" });
  const plain = new Workspace({ "caller.ts": caller("app.ts"), "app.ts": workspace.read("app.ts") }).plain();
  expect(stdout, stderr).toBe(plain.stdout);
  const stats = JSON.parse(workspace.read("stats.json"));
  expect(stats.calls.cpu).toBe(41);
  expect(stats.downloadedBytes).toBeLessThanOrEqual(3 * BYTES);
  expect(stats.uploadedBytes).toBeLessThanOrEqual(3 * BYTES + 20 * 4);
});

test("shared, resized and transferred buffers", () => {
  const source = withBump(`
    import { Worker } from "node:worker_threads";
    const shared = new Int32Array(new SharedArrayBuffer(256));
    const worker = new Worker(\`
      const { workerData: a, parentPort } = require("node:worker_threads");
      parentPort.on("message", (sent) => parentPort.postMessage(sent ? sent.join() : (a[1] += a[2])));
    \`, { eval: true, workerData: shared, execArgv: [] });
    const answer = () => new Promise((resolve) => worker.once("message", resolve));
    for (let t = 0; t < 2; t++) { @bump(shared); worker.postMessage(null); console.log(await answer()); }
    show("shared", shared);

    for (const send of [(a) => worker.postMessage(a, [a.buffer]), (a) => worker.postMessage(structuredClone(a, { transfer: [a.buffer] }))]) {
      const given = new Int32Array(8);
      @bump(given);
      send(given);
      console.log(await answer(), given.length, given[0]);
    }
    await worker.terminate();

    const buffer = new ArrayBuffer(16, { maxByteLength: 64 });
    const growing = new Int32Array(buffer);
    for (const bytes of [32, 8, 24]) { @bump(growing); buffer.resize(bytes); }
    show("resized", growing);
  `);
  expect(new Workspace(source).build().check("cpu").calls).toMatchObject({ cpu: 7, js: 0 });
});

test("hints and barriers pass over a transferred buffer", () => {
  const source = withBump(`
    const send = new Function("a", "structuredClone(a, { transfer: [a.buffer] })");
    let frame = new Int32Array(1 << 14);
    for (let t = 0; t < 3; t++) { @bump(frame); frame = structuredClone(frame, { transfer: [frame.buffer] }); }
    show("frame", frame);

    // #pragma homp resident
    const grid = new Int32Array(1 << 14);
    @bump(grid);
    send(grid);
    let column = 0;
    for (let row = 0; row < 4; row++) column += grid[row * 4096] ?? 1;
    console.log(column);
  `);
  const stats = new Workspace(source).build().check("webgpu", { env: { HOMP_TRANSFERS: "asap" } });
  expect(stats.calls).toMatchObject({ webgpu: 4, js: 0 });
});

test("exceptions, early exits, generators, interleaved tasks and exit handlers see and make changes", () => {
  const source = withBump(`
    const state = new Int32Array(64);
    function step(): void { @bump(state); }
    function writeUntil(limit: number): void {
      for (let i = 0; i < state.length; i++) {
        if (i === limit) throw new RangeError("stop");
        state[i] = i;
      }
    }
    step();
    try { writeUntil(20); } catch { step(); } finally { show("exception", state); }
    outer: for (let i = 0; i < 8; i++) for (let j = 0; j < 8; j++) { state[i * 8 + j] = 0; if (i * j === 12) break outer; }
    step();
    function* feed() { for (let i = 0; i < 3; i++) { state[i] = state[i + 1]; yield i; } }
    for (const _ of feed()) step();
    async function actor(offset: number): Promise<void> {
      for (let round = 0; round < 3; round++) {
        step();
        await new Promise((resolve) => setImmediate(resolve));
        state[offset + round] = state[offset + 9];
      }
    }
    await Promise.all([actor(0), actor(8)]);
    process.on("exit", () => { step(); show("at exit", state); });
  `);
  expect(new Workspace(source).build().check("webgpu").calls).toMatchObject({ webgpu: 13, js: 0 });
});

test("code that runs while classes and modules are still being set up sees and makes changes", () => {
  const workspace = new Workspace({
    "app.ts": withBump(`
      import { score } from "./score.ts";
      function cellOf(holder: typeof Table, i: number): number { let s = 0; for (let k = 0; k < i; k++) s += holder.at(k); return s; }
      class Table {
        static cells = new Int32Array(64);
        static at(i: number): number { return Table.cells[i]; }
        static step(): void { @bump(Table.cells); }
        static { Table.step(); Table.cells[0] = -1; Table.step(); }
        static sum = cellOf(this, 9);
        static { Table.step(); }
        static middle = Table.cells[32];
      }
      export const weights = new Int32Array(64);
      @bump(weights);
      console.log(Table.sum, Table.middle, Table.cells[0], score(true));
    `),
    "score.ts": `
      import * as app from "./app.ts";
      import { weights } from "./app.ts";
      export function score(isWeighted: boolean): number {
        let s = 0;
        for (let i = 0; i < 3; i++) s += isWeighted ? weights[i] + app.weights[i + 9] : 1;
        return s;
      }
      console.log(score(false));`,
  });
  expect(workspace.build().check("cpu").calls).toMatchObject({ cpu: 4, js: 0 });
});
