// How much moves for host code of many shapes, and how many barriers it runs. The arrays are 128 rows of 128.
import { beforeAll, expect, test } from "vitest";
import { type Outcome, runCases } from "./run-cases.ts";

const N = 128;
const ALL = N * N;
const PAGE = 1024;
const FEW = 40;
/** An object from code that could call back and launch. */
const OUTSIDE = 'const lib = new Function("step", "return { gain: 3 }")(() => { @bump(a); });';

/** The code, the elements fetched and sent, and at most how many barriers run. */
const cases: Record<string, [string, number, number, number?]> = {
  "a probe": ["r = a[77];", 1, 0],
  "a store": ["a[77] = 1;", 0, 1],
  "an update": ["a[77] += 1;", 1, 1],
  "a whole read": ["for (let i = 0; i < a.length; i++) r += a[i];", ALL, 0],
  "a whole overwrite": ["for (let y = 0; y < n; y++) for (let x = 0; x < n; x++) a[y * n + x] = x ^ y;", 0, ALL],
  "a row": ["const row = 37 * n; for (let x = 0; x < n; x++) a[row + x] = x;", 0, N],
  "a row through a local": [
    "for (let y = 3; y < 5; y++) { const at = y * n; for (let x = 0; x < n; x++) a[at + x]++; }",
    2 * N,
    2 * N,
  ],
  "a column": ["for (let y = 0; y < n; y++) a[y * n + 5] = 0;", 0, N],
  "a block": ["for (let y = 2; y < 6; y++) for (let x = 10; x <= 19; x++) r += a[y * n + x];", 40, 0],
  "a loop that counts down": ["for (let i = 99; i >= 90; i--) a[i] = i;", 0, 10],
  "a loop that never runs": ["for (let i = 0; i < r; i++) for (let x = 0; x < size; x++) a[x] = 1;", 0, 0],
  "a fractional bound": ["for (let i = 0; i < 5 / 2; i++) a[i * n + 3] = 1;", 0, 3],
  "interleaved stores": ["for (let i = 0; i < size / 2; i++) { a[2 * i] = 1; a[2 * i + 1] = 2; }", 0, ALL],
  "a store that is seldom made": [
    "rows: for (let i = 0; i < size; i++) { if (i % 5000 === 17) { if (i < 100) continue rows; a[i] = i; if (i > 5000) break; } }",
    PAGE,
    PAGE,
  ],
  "a seldom store in the last iteration": [
    "for (let i = size; i > 0; i--) {\n/** Seldom. */\nif(i===1)a[i] = 7; }",
    PAGE - 1,
    PAGE - 1,
  ],
  "two counters": ["for (let i = 0, p = 8; i < 10; i++, p += 2) { a[p] = b[i]; a[p + 1] = 0; }", 10, 20],
  "a copy": ["for (let i = 0; i < size; i++) a[i] = b[i];", ALL, ALL],
  "a refill by a closure": [
    "let s = 1; const next = () => (s = (s * 75) % 65537); for (let i = 0; i < size; i++) a[i] = next();",
    0,
    ALL,
  ],
  "an overwrite by a function that is handed out above its constants": [
    "const later = new Function('f', 'return f')(clear); const cells = a, count = size, value = 7; later(); function clear() { for (let i = 0; i < count; i++) cells[i] = value; }",
    0,
    ALL,
  ],
  "an overwrite that assigns variables which may be in their dead zone": [
    "const later = new Function('f', 'return f')(refill); let s = 1, last; later(); function next() { return (s = (s * 75) % 65537); } function refill() { for (let i = 0; i < size; i++) { last = i; a[i] = next(); } }",
    0,
    ALL,
  ],
  "a refill by a helper that is handed out above its state": [
    "new Function('f', '')(next); let s = 1; function next() { return (s = (s * 75) % 65537); } for (let i = 0; i < size; i++) a[i] = next();",
    0,
    ALL,
  ],
  "a refill by a factory's function that is listed above its state": [
    "function make() { const api = { next }; let s = 1; return api; function next() { return (s = (s * 75) % 65537); } } const random = make(); for (let i = 0; i < size; i++) a[i] = random.next();",
    0,
    ALL,
  ],
  "a refill by a factory's function that is stored above its state": [
    "function make() { const api: any = {}; api.next = next; let s = 1; return api; function next() { return (s = (s * 75) % 65537); } } const random = make(); for (let i = 0; i < size; i++) a[i] = random.next();",
    0,
    ALL,
  ],
  "a field": [
    "class G { cells = a; w = n; clear(y: number) { for (let x = 0; x < this.w; x++) this.cells[y * this.w + x] = 0; } } new G().clear(4);",
    0,
    N,
  ],
  "an index helper": [
    "const at = (x: number, y: number) => y * n + x; for (let x = 0; x < n; x++) r += a[at(x, 9)];",
    N,
    0,
  ],
  "a getter and a setter function": [
    `function get(g: Int32Array, x: number, y: number) { return g[y * n + x]; }
     function put(g: Int32Array, x: number, y: number, v: number) { g[y * n + x] = v; }
     for (let y = 0; y < 4; y++) for (let x = 0; x < n; x++) put(b, x, y, get(a, x, y));`,
    4 * N,
    4 * N,
  ],
  "methods that call methods": [
    `class G { #cells = a; at(i: number) { return this.#cells[i]; } cell(x: number, y: number) { return this.at(y * n + x); }
       sum() { let s = 0; for (let y = 0; y < n; y++) for (let x = 0; x < n; x++) s += this.cell(x, y); return s; } }
     r = new G().sum();`,
    ALL,
    0,
  ],
  "a private field, from outside its class": [
    "class G { #cells = a; #w = n; at(x: number, y: number) { return this.#cells[y * this.#w + x]; } } const g = new G(); for (let x = 0; x < n; x++) r += g.at(x, 2);",
    N,
    0,
  ],
  "a helper that is also called with effects": [
    "const get = (i: number) => a[i]; let k = 500; for (let x = 0; x < n; x++) r += get(x); r += get(k++) + get(k++);",
    N + 2,
    0,
  ],
  "a new array before its first launch": [
    "const c = new Int32Array(n); let k = 0; const add = (v: number) => { c[k++] = v; }; for (let i = 0; i < n; i++) add(i); @r = total(c);",
    0,
    N,
    0,
  ],
  "a counter in the body": [
    "let p = 9; for (let y = 0; y < 3; y++) { for (let x = 0; x < n; x++) { a[p++] = x; a[p++] = y; } a[p] = 0; p += 1; }",
    0,
    3 * (2 * N + 1),
  ],
  "a while loop": ["let i = 5; while (i < n) { r += a[i]; i++; }", N - 5, 0],
  "a callback with an index": ["r = Array.from({ length: n }, (_, i) => a[i + n]).join();", N, 0],
  rows: [
    "const rows = [a.subarray(0, n), b.subarray(n, 2 * n)]; for (let y = 0; y < 2; y++) for (let x = 0; x < n; x++) r += rows[y][x];",
    2 * N,
    0,
  ],
  "a triangle": ["for (let y = 0; y < 4; y++) for (let x = 0; x <= y; x++) a[y * n + x] = 1;", 0, 10],
  "a data view": ["const v = new DataView(a.buffer); for (let i = 0; i < n; i++) r += v.getInt32(4 * i, true);", N, 0],
  "a condition that never holds": ["for (let i = 0; i < size; i++) if (r > 0) a[i] = 0;", 0, 0],
  "a condition that holds once": ["for (let i = 0; i < size; i++) if (i === 5000) a[i] = 0;", PAGE, PAGE],
  "a search that ends early": ["for (let i = 0; i < size; i++) if (a[i] > 9) { r = i; break; }", PAGE, 0],
  "a few indirect probes": ["for (const at of [3, 9000, 4]) r += a[at];", 2 * PAGE, 0],
  "a scatter over everything": ["for (let i = 0; i < size; i++) a[b[i] % size]++;", 2 * ALL, ALL],
  "a dense conditional loop, once it is known": [
    "for (let t = 0; t < 8; t++) { @bump(a); for (let i = 0; i < size; i++) if (i % 3) r += a[i]; }",
    8 * ALL,
    0,
    2 * ALL,
  ],
  "sets of a few rows": [
    "const row = new Int32Array(n).fill(3); for (let y = 4; y < 7; y++) a.set(row, y * n);",
    0,
    3 * N,
  ],
  "short fills of an array that is on the device alone": [
    "for (let t = 0; t < 4; t++) { @bump(a); for (let i = 0; i < size; i += 4) a.fill(t, i, i + 4); }",
    0,
    4 * ALL,
    5 * ALL,
  ],
  "fills of a small rectangle, after many of a large one": [
    "const rect = (side: number) => { for (let y = 0; y < side; y++) a.fill(y, y * n, y * n + side); }; for (let t = 0; t < 9; t++) { rect(t < 5 ? n : 2); @total(a); }",
    0,
    5 * ALL + 16,
    2 * ALL,
  ],
  "short sets of an array that is at home": [
    "for (let t = 0; t < 9; t++) { @total(a); for (let i = 0; i < size; i += 4) a.set([t, 1, 2, 3], i); }",
    0,
    9 * ALL,
    2 * ALL,
  ],
  fill: ["a.fill(1, 10, -size + 20);", 0, 10],
  set: ["a.set([1, 2, 3], 50); a.set(b.subarray(4, 8));", 4, 7],
  "slice and at": ["r = a.slice(-5).join() + a.at(7);", 6, 0],
  copyWithin: ["a.copyWithin(0, 100, 110);", 10, 10],
  "a chain of views": ["r = a.subarray(10).subarray(5, 9).reduce((s, v) => s + v);", 4, 0],
  "a pattern": ["const [x, , z] = a; r = x + z;", 3, 0],
  "an exposed array in a loop, after one that iterates over it": [
    "new Function('a', '')(a); for (const v of a.subarray(0, 1)) { @bump(a); } console.log(); for (let t = 0; t < 9; t++) { @bump(a); }",
    ALL,
    2 * ALL,
  ],
  "an overwrite with a number from outside": [
    `${OUTSIDE} const v: number = lib.gain; for (let i = 0; i < size; i++) a[i] = v;`,
    0,
    ALL,
  ],
  "an update by a field from outside": [`${OUTSIDE} for (let i = 0; i < n; i++) a[i] += lib.gain;`, N, N],
  "a built-in that converts an object from outside": [
    `${OUTSIDE} r = a.subarray(0, 3).join(lib); @bump(a); @bump(a);`,
    3,
    0,
  ],
  "a built-in that awaits a value from outside": [`${OUTSIDE} a.fill(await lib.gain, 0, 3); @bump(a); @bump(a);`, 0, 3],
  "a built-in that throws on a value from outside": [
    `${OUTSIDE} try { a.set(lib, -1); } catch {} @bump(a); @bump(a);`,
    ALL,
    ALL,
  ],
  "an exposed array in a loop": [
    "new Function('a', '')(a); for (let t = 0; t < 9; t++) { @bump(a); }",
    2 * ALL,
    2 * ALL,
  ],
};

let outcomes: Outcome[];
beforeAll(async () => {
  outcomes = await runCases(
    Object.values(cases).map(([code]) => `const n = ${N}; ${code}`),
    ALL,
  );
});

test.for(Object.keys(cases))("%s", (name) => {
  const [, fetched, sent, barriers = FEW] = cases[name];
  const outcome = outcomes[Object.keys(cases).indexOf(name)];
  expect(outcome).toMatchObject({ printed: outcome.expected, downloaded: 4 * fetched, uploaded: 4 * sent });
  expect(outcome.barriers).toBeLessThanOrEqual(barriers);
});
